"""A proposal by how well the cases fit a dialogue's answers, where a solve cannot weigh those."""

import numpy as np
from attrs import evolve

from casebase.schema.types.lists import member_key
from cbr.dialogue.pool import Pool
from cbr.dialogue.question import Members
from cbr.proposal import Proposal
from cbr.reuse.class_reasons import LISTED_RIVALS
from cbr.reuse.novelty import MOST_NOVEL_CONFIDENCE
from cbr.reuse.speaker import CHANCE_DECIMALS
from cbr.workspace import Workspace
from retrievers.queries import Queries

_LEAST_CHANCE = 0.01


def concluded(
    workspace: Workspace,
    query: Queries,
    pool: Pool,
    weights: np.ndarray,
    chances: np.ndarray,
    plain: Proposal,
) -> Proposal:
    """The ``plain`` proposal for a ``query``, with the class of the ``pool`` whose ``chances`` are greatest.

    Its matches are the cases of the ``workspace`` with the greatest ``weights``, and first one of that class.
    """
    order = np.argsort(-weights, kind="stable")
    best_of = order[np.unique(pool.classes[order], return_index=True)[1]]  # [class]
    likeliest = np.argsort(-chances, kind="stable")[: 1 + LISTED_RIVALS].tolist()
    likeliest = [likeliest[0], *(each for each in likeliest[1:] if chances[each] >= _LEAST_CHANCE)]
    rows = list(dict.fromkeys([best_of[likeliest[0]], *order[: query.k]]))[: query.k]
    scored = query._replace(local=True, conditions=())
    witnesses, matches = (
        workspace.matches(workspace.space.score(scored, pool.ids[chosen][None]))[0]
        for chosen in (best_of[likeliest], rows)
    )
    # A problem is seldom like a whole case of a catalogue, so only a value that no case has makes it novel.
    novel = "strange" in plain.evidence if pool.is_catalogue else plain.novel
    alternatives = [
        (witness.case.solution, round(float(chances[each]), CHANCE_DECIMALS))
        for witness, each in zip(witnesses, likeliest, strict=True)
    ]
    evidence = {"text": f"Of the cases with this solution, case {matches[0].id} fits the answers best."}
    if "strange" in plain.evidence:
        evidence["strange"] = plain.evidence["strange"]
    (solution, confidence), *_ = alternatives
    proposal = evolve(
        plain,
        solution=dict(solution),
        confidence=confidence,
        novel=False,
        matches=matches,
        evidence=evidence,
        alternatives=alternatives,
        adjustments=(),
    )
    return _as_novel(proposal) if novel else proposal


def with_denials(proposal: Proposal, members: Members, is_catalogue: bool) -> Proposal:
    """A ``proposal`` that names what its best case has though the ``members`` deny it.

    If the cases are a catalogue, ``is_catalogue``, then none of them fits, and the problem is novel.
    """
    case = proposal.matches[0].case
    denied = sorted(
        str(member)
        for name, answers in members.items()
        for member in case[name] or ()
        if answers.get(member_key(member)) is False
    )
    if not denied:
        return proposal
    text = f"{proposal.evidence['text']} But it has {', '.join(denied)}, and the answer to that was no."
    proposal = evolve(proposal, evidence=proposal.evidence | {"text": text, "denied": denied})
    return _as_novel(proposal) if is_catalogue else proposal


def _as_novel(proposal: Proposal) -> Proposal:
    confidence = proposal.confidence or 0
    scale = MOST_NOVEL_CONFIDENCE / max(confidence, MOST_NOVEL_CONFIDENCE)
    alternatives = [(solution, scale * (chance or 0)) for solution, chance in proposal.alternatives]
    return evolve(proposal, novel=True, confidence=scale * confidence, alternatives=alternatives)
