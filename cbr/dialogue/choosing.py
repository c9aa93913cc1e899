"""Rank what could be asked in a situation, and say when nothing more is worth asking."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from casebase.schema.attributes import Attribute
from casebase.schema.types.lists import member_key
from cbr.dialogue.gains import entropy, gains
from cbr.dialogue.situation import Situation
from cbr.dialogue.topics import Topic

SURE = 0.98
_NO_HELP, _LITTLE_HELP = 0.005, 0.09  # in bits
# An answer is good enough to go without a little help if its doubt is at most this many times a whole problem's.
_DOUBTS, _GOOD_ENOUGH = 2, (0.5, 0.92)
_GOOD_IN_A_CATALOGUE = 0.95
_FREE = 1e-9  # stands for a cost of 0


class Candidate(NamedTuple):
    """A question about an ``attribute``, with its ``gain`` in bits. A text or the like has no ``topic``."""

    gain: float
    attribute: Attribute
    topic: Topic | None

    @property
    def member(self) -> Any:
        """The member of a set that it asks about, if any."""
        return None if self.topic is None else self.topic.member


def worth_asking(situation: Situation, sure: float) -> list[Candidate]:
    """The questions that would help in a ``situation``, best first. There are none if it is ``sure`` enough."""
    if not len(situation.pool.ids):
        return []
    confidence = situation.confidence
    if confidence is None:
        candidates = _open_candidates(situation)
        return sorted(candidates, key=lambda each: -_for_its_cost(each, _toward_an_answer(situation, each)))
    # A program may take its answer from a plain solve, so the questions go on while that gives another.
    assert situation.plain is not None and situation.proposal is not None
    is_agreed = situation.plain.solution == situation.proposal.solution
    if confidence < sure or not is_agreed:
        candidates = [each for each in _open_candidates(situation) if each.gain >= _NO_HELP]
    elif situation.own_share or not situation.pool.sets:
        return []
    else:
        # A solve takes a set for complete, so its confidence says nothing of further members.
        candidates = [
            each
            for each in _open_candidates(situation)
            if each.member is not None
            and each.attribute.name in situation.problem
            and each.gain >= _LITTLE_HELP
        ]
    is_little_left = all(each.gain < _LITTLE_HELP for each in candidates)
    may_stop = is_agreed and sure <= SURE
    if candidates and is_little_left and may_stop and _is_good_enough(situation, confidence):
        return []
    return sorted(candidates, key=lambda each: -_for_its_cost(each, each.gain))


def _open_candidates(situation: Situation) -> list[Candidate]:
    return [each for each in _candidates(situation) if _is_open(situation, each)]


def _candidates(situation: Situation) -> Iterator[Candidate]:
    pool, attributes = situation.pool, situation.workspace.schema.attributes
    told = gains(pool, situation.weights, situation.chances).tolist()
    for gain, topic in zip(told, pool.topics, strict=True):
        if topic.column in situation.compared:
            yield Candidate(gain, attributes[topic.column], topic)
    doubt = float(entropy(situation.chances).sum())
    for column in pool.open_columns:
        if column in situation.compared and attributes[column].name not in situation.problem:
            yield Candidate(doubt * pool.share_told_by(column), attributes[column], None)


def _is_open(situation: Situation, candidate: Candidate) -> bool:
    name = candidate.attribute.name
    if candidate.member is None:
        return name not in situation.problem
    given, member = situation.problem.get(name, frozenset()), member_key(candidate.member)
    return (
        given is not None
        and member not in situation.members.get(name, ())
        and member not in map(member_key, given)
    )


def _is_good_enough(situation: Situation, confidence: float) -> bool:
    """Short of that, attributes that each tell little may tell much together, as the squares of a board do."""
    if situation.own_share == 1:
        # Whole problems cannot be tried on a catalogue, and a set may have any further member.
        return confidence > _GOOD_IN_A_CATALOGUE and not situation.pool.sets
    if situation.pool.codes is not None:  # a number may straddle two stretches
        confidence = min(confidence, situation.chances.max())
    return bool(confidence > np.clip(1 - _DOUBTS * (1 - situation.usual_confidence), *_GOOD_ENOUGH))


def _toward_an_answer(situation: Situation, candidate: Candidate) -> float:
    """Its worth while there is no proposal. Even a reply that tells nothing may give something to compare."""
    gives_a_value = 1.0
    if candidate.topic and candidate.member is not None:
        gives_a_value = float(situation.weights @ (candidate.topic.bins == 1))
    return candidate.gain + _LITTLE_HELP * gives_a_value


def _for_its_cost(candidate: Candidate, worth: float) -> float:
    return worth / max(candidate.attribute.cost, _FREE)
