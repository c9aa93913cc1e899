"""The terms on which a batch is voted on: who may vote, and what may be the answer."""

from typing import NamedTuple

from cbr.request import Request


class Terms(NamedTuple):
    """How a batch is voted on.

    Attributes:
        k: How many cases vote, beside those that tie.
        as_found: Whether the voters are just the matches that were retrieved.
        closed: As in `Question`.
        filtered: Likewise.
        deciding: Whether there are answers to decide. Otherwise only novelty is worked out.
    """

    k: int
    as_found: bool
    closed: bool
    filtered: bool
    deciding: bool = True


def terms_of(request: Request, voters: int | None, as_found: bool = False) -> Terms:
    """The terms for a ``request``, with the ``voters`` of an `Experience`. ``as_found`` is as in `Terms`."""
    queries, settings = request.queries, request.workspace.settings
    is_given = not (request.options.k is None and settings.k is None)
    filtered = as_found or bool(request.options.where) or queries.min_similarity > 0
    as_found = as_found or bool(queries.diversity or settings.rerank)
    if voters and not (is_given or as_found):
        return Terms(voters, False, filtered, filtered)
    return Terms(queries.k, as_found, True, filtered)
