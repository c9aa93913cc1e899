"""The search of the covers: the nearest few first, and then all whose caps could still hold a match.

Within a cover, the members' cosines are added up stage by stage, until none of them can reach the floor.
"""

from typing import Any, NamedTuple

import numpy as np

from retrievers.indexes.boxes.best import offer, put_in_order
from retrievers.indexes.boxes.screen import Scratch
from retrievers.indexes.caps.blocks import add_stage, with_rests
from retrievers.indexes.caps.covers import Caps
from retrievers.indexes.leading.contest import (
    Contest,
    Heat,
    admit,
    begin,
    finish,
    is_worth_scoring,
    itemise,
    value_at,
)
from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, inlined, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.measures.vectors import Vectors, cosine

_SLIP = 1e-3  # for a root of what has been rounded to single precision
_TOP = 4.0  # above any bound. A *gap* is this less a cosine, which makes it fit for `lanes.least_lane`


class Sought(NamedTuple):
    """Some queries."""

    units: np.ndarray  # [query, dimension]
    scaled: np.ndarray  # [query, axis] the turned coordinates, times the frame's steps
    rests: np.ndarray  # [query, stage]


class Desk(NamedTuple):
    """One thread's working memory."""

    work: Scratch
    gaps: np.ndarray  # [cover] from the most that a member's cosine can be; infinity once it has been read
    nearest: np.ndarray  # the covers to read first
    nearest_gaps: np.ndarray  # from the cosines of their centres
    spare: np.ndarray  # [lane]


@inlined
def _gaps(cosines: Any) -> Any:
    return lanes.minus(lanes.repeat(_TOP), cosines)


@inlined
def _reaching(gaps: Any, floor: float) -> int:
    return lanes.at_most(gaps, _TOP - floor)


@inlined
def _cap_bounds(cosines: Any, radii: Any) -> Any:
    """cos(A − r), or 1 inside the cap, from the ``cosines`` of A and those of the ``radii``."""
    one, cosines = lanes.repeat(1.0), lanes.smaller(cosines, radii)
    sines = lanes.times(
        lanes.minus(one, lanes.times(cosines, cosines)), lanes.minus(one, lanes.times(radii, radii))
    )
    return lanes.times_plus(
        cosines, radii, lanes.plus(lanes.root(lanes.magnitude(sines)), lanes.repeat(_SLIP))
    )


@helper
def _bound_covers(caps: Caps, scaled: np.ndarray, rests: np.ndarray, desk: Desk) -> int:
    """Fill in the desk's gaps, and its nearest covers in order. Returns how many of those there are."""
    centres, found, limit, last = caps.centres, 0, 2 * _TOP, caps.centres.rests.shape[1] - 1
    for block in range((caps.size + WIDTH - 1) // WIDTH):
        products = lanes.load(centres.errors, block * WIDTH)
        for stage in range(last + 1):
            products = add_stage(centres, block, stage, scaled, products)
        cosines = with_rests(centres, block, last, rests[last], products)
        lanes.store(
            desk.gaps, block * WIDTH, _gaps(_cap_bounds(cosines, lanes.load(caps.cosines, block * WIDTH)))
        )
        lanes.store(desk.spare, 0, _gaps(products))
        near = lanes.at_most(_gaps(products), limit)
        while near:
            lane = lanes.first_bit(near)
            found = offer(desk.nearest, desk.nearest_gaps, found, block * WIDTH + lane, desk.spare[lane])
            near &= near - 1
        limit = desk.nearest_gaps[0] if found == len(desk.nearest) else limit
    put_in_order(desk.nearest, desk.nearest_gaps, found)
    return found


@helper
def _read(
    caps: Caps,
    vectors: Vectors,
    contest: Contest,
    sought: Sought,
    own: int,
    desk: Desk,
    heat: Heat,
    cover: int,
) -> Heat:
    """Admit the members of a ``cover`` that reach the floor, best first. ``own`` is the query's row in ``sought``."""
    members, scaled = caps.members, sought.scaled[own]
    products = gaps = lanes.load(members.errors, cover * WIDTH)
    for stage in range(members.rests.shape[1]):
        products = add_stage(members, cover, stage, scaled, products)
        gaps = _gaps(with_rests(members, cover, stage, sought.rests[own, stage], products))
        if not _reaching(gaps, heat.floor):
            return heat
    lanes.store(desk.spare, 0, gaps)
    while _reaching(gaps, heat.floor):
        lane = lanes.least_lane(gaps)
        gaps, value = lanes.without(gaps, lane), np.int64(caps.values[cover, lane])
        if is_worth_scoring(contest, desk.work, heat, value, _TOP - desk.spare[lane]):
            heat = admit(contest, desk.work, heat, value, cosine(vectors, sought.units[own], value))
    return heat


@kernel
def scan(
    caps: Caps, vectors: Vectors, contest: Contest, sought: Sought, desk: Desk, first_row: int, is_exact: bool
) -> int:
    """Hold the ``contest`` for the queries ``sought``, from its ``first_row``. Returns how many covers were read.

    Unless it ``is_exact``, it goes past the nearest covers only if they held too few matches.
    """
    read = 0
    for own in range(len(sought.units)):
        heat = begin(contest, first_row + own, desk.work)
        for cover in desk.nearest[: _bound_covers(caps, sought.scaled[own], sought.rests[own], desk)]:
            if desk.gaps[cover] <= _TOP - heat.floor:
                heat = _read(caps, vectors, contest, sought, own, desk, heat, cover)
                read += 1
            desk.gaps[cover] = np.inf
        goes_on = is_exact or heat.found < contest.ids.shape[1]
        for first in range(0, caps.size if goes_on else 0, WIDTH):
            hopeful = _reaching(lanes.load(desk.gaps, first), heat.floor)
            while hopeful:
                heat = _read(
                    caps, vectors, contest, sought, own, desk, heat, first + lanes.first_bit(hopeful)
                )
                hopeful &= hopeful - 1
                read += 1
        for place in range(finish(contest, heat)):
            score = cosine(vectors, sought.units[own], value_at(contest, heat, place))
            itemise(contest, desk.work, heat, place, score)
    return read


@kernel
def fill_ceilings(caps: Caps, sought: Sought, spare: np.ndarray, ceilings: np.ndarray) -> None:
    """The bound of each value for the first query ``sought``, in ``ceilings``. ``spare`` is room for a block."""
    members, last = caps.members, caps.members.rests.shape[1] - 1
    for cover in range(caps.size):
        products = lanes.load(members.errors, cover * WIDTH)
        for stage in range(last + 1):
            products = add_stage(members, cover, stage, sought.scaled[0], products)
        lanes.store(spare, 0, with_rests(members, cover, last, sought.rests[0, last], products))
        for lane in range(WIDTH):
            if spare[lane] > 0:
                ceilings[caps.values[cover, lane]] = spare[lane]
