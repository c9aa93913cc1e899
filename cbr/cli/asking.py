"""Commands of the 4R cycle."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casebase.errors import InputError, counted
from cbr.cli import options, views
from cbr.cli.output import done, emit, emit_all, listed, plain, say

if TYPE_CHECKING:
    from cbr.proposal import Proposal
    from cbr.reasoner import Reasoner

_problems = options.stacked(
    options.base,
    options.values,
    click.option(
        "--from",
        "source",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A file with a problem in each row.",
    ),
    options.query,
    options.retriever,
    options.as_json,
    options.cluster,
    options.roles,
    options.reading,
)


def _one_or_file(values: dict[str, str], source: Path | None, cluster: str | None) -> None:
    if bool(values) == bool(source):
        raise InputError("give one problem as ATTR=VALUE, or a file of problems with --from")
    if cluster and not source:
        raise InputError("--cluster is for a file of problems; give one with --from")


@click.command()
@_problems
def retrieve(
    base: Path,
    values: dict[str, str],
    source: Path | None,
    query: dict[str, Any],
    choices: dict[str, Any],
    as_json: bool,
    cluster: str | None,
    roles: dict[str, Any],
    read: dict[str, Any],
) -> None:
    """Find the most similar cases.

    \b
    Example:
      cbr retrieve penguins.cbr bill_length_mm=46 -k 3 --where island=Dream
    """
    from cbr.matches import matches_json

    _one_or_file(values, source, cluster)
    reasoner = options.reasoner_on(options.open_any(base, roles, read), choices)
    with options.dask_client(cluster) as client:
        found = (
            reasoner.iter_retrieve(source, client=client, read=options.for_queries(read), **query)
            if source
            else iter([reasoner.retrieve(values, **query)])
        )
        if as_json:
            emit_all(map(matches_json, found))
        elif source:
            for row, matches in enumerate(found, 1):
                say(
                    f"{row}: "
                    + (
                        ", ".join(f"case {match.id} ({match.similarity:.3f})" for match in matches)
                        or "no match"
                    )
                )
        else:
            schema = reasoner.cases.schema
            views.show_matches(schema, schema.parse(values) if schema.problem else values, next(found))


@click.command()
@_problems
@click.option("--review", is_flag=True, help="Ask to accept, correct or reject each answer, and retain it.")
def solve(
    base: Path,
    values: dict[str, str],
    source: Path | None,
    query: dict[str, Any],
    choices: dict[str, Any],
    as_json: bool,
    cluster: str | None,
    roles: dict[str, Any],
    read: dict[str, Any],
    review: bool,
) -> None:
    """Propose a solution, with its reasons.

    \b
    Example:
      cbr solve penguins.cbr bill_length_mm=46 flipper_length_mm=195 --review
    """
    _one_or_file(values, source, cluster)
    cases = options.open_any(base, roles, read, writing=review)
    if not cases.schema.solution:
        raise InputError("there is no solution attribute; name one with --solution, or use cbr retrieve")
    if review and as_json:
        raise InputError("--review asks questions, so it cannot print JSON")
    reasoner = options.reasoner_on(cases, choices)
    with options.dask_client(cluster) as client:
        proposals = (
            reasoner.iter_solve(source, client=client, read=options.for_queries(read), **query)
            if source
            else iter([reasoner.solve(values, **query)])
        )
        if as_json:
            emit_all(proposal.to_json() for proposal in proposals)
            return
        for row, proposal in enumerate(proposals, 1):
            if not source:
                views.show_proposal(cases.schema, proposal)
            elif review and proposal.matches:  # ask again, so that each answer has learned from the last
                proposal = reasoner.solve(proposal.problem, **query)
                views.show_proposal(cases.schema, proposal)
            else:
                say(f"{row}: {views.verdict(proposal)}  from cases {listed(m.id for m in proposal.matches)}")
            if review:
                _review(reasoner, proposal)


def _review(reasoner: "Reasoner", proposal: "Proposal") -> None:
    allowed = ["accept", "correct", "reject"][proposal.solution is None :]

    def choice(text: str) -> str:
        chosen = [word for word in allowed if word.startswith(text.strip().lower() or "?")]
        if not chosen:
            raise click.BadParameter(f"answer {' or '.join(allowed)}")
        return chosen[0]

    chosen = click.prompt(
        "\n" + ", ".join(f"[{word[0]}]{word[1:]}" for word in allowed), value_proc=choice, err=True
    )
    while True:
        names = (
            [attribute.name for attribute in reasoner.cases.schema.solution] if chosen == "correct" else []
        )
        solution = {name: click.prompt(plain(name), err=True) for name in names}
        try:
            revised = reasoner.revise(proposal, solution or None, reject=chosen == "reject")
            break
        except InputError as error:
            click.echo(plain(str(error)), err=True)
    case_id = reasoner.retain(revised)
    say("Nothing was retained." if case_id is None else f"Retained as case {case_id}.")


@click.command()
@options.base
@options.values
@options.as_json
def retain(base: Path, values: dict[str, str], as_json: bool) -> None:
    """Store a solved case. The next query sees it.

    \b
    Example:
      cbr retain penguins.cbr bill_length_mm=46 island=Dream species=Chinstrap
    """
    cases = options.open_stored(base)
    highest = cases.store.current().highest_id
    case_id = options.reasoner_on(cases).retain(values)
    text = (
        f"Retained as case {case_id}." if (case_id or 0) > highest else f"Already stored as case {case_id}."
    )
    done(as_json, {"id": case_id}, text if case_id else "Not retained: the case base already solves it.")


@click.command()
@options.base
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--group", type=click.IntRange(1), metavar="N", help="Retain this group's problems, with --label."
)
@click.option("--label", multiple=True, metavar="ATTR=VALUE", help="The solution of that group.")
@options.retriever
@options.as_json
@options.reading
def discover(
    base: Path,
    file: Path,
    group: int | None,
    label: tuple[str, ...],
    choices: dict[str, Any],
    as_json: bool,
    read: dict[str, Any],
) -> None:
    """Group the novel problems in a file, and label a group as a new class.

    \b
    Example:
      cbr discover penguins.cbr seen.csv --retriever bpc --group 1 --label species=Emperor
    """
    from cbr.discovery import discover as find_groups

    if bool(group) != bool(label):
        raise InputError("--group and --label go together")
    groups = find_groups(
        options.reasoner_on(options.open_stored(base), choices), file, read=options.for_queries(read)
    )
    if group:
        if group > len(groups):
            raise InputError(f"there is no group {group}; {file} has {counted(len(groups), 'group')}")
        ids = groups[group - 1].label(options.pairs(label))
        done(as_json, {"ids": ids}, f"Retained {counted(len(ids))}.")
    elif as_json:
        emit({"groups": [[row + 1 for row in found.rows] for found in groups]})
    else:
        say(f"{counted(len(groups), 'group')} of novel problems.")
        for number, found in enumerate(groups, 1):
            example = f"row {found.rows[0] + 1}: {views.named(found.proposals[0].problem)}"
            say(f"{number}: {counted(len(found.rows), 'problem')}, such as {example}")


COMMANDS = [retrieve, solve, retain, discover]
