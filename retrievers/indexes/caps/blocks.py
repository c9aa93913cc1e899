"""Turned vectors as bytes, side by side in blocks of 32, and the bound on their cosines with a query."""

from typing import Any, NamedTuple

import numpy as np

from casebase.arrays import with_room
from retrievers.indexes.caps.frame import STAGE, Frame, Turned
from retrievers.kernels import lanes
from retrievers.kernels.compiled import inlined
from retrievers.kernels.lanes import WIDTH

_SLIP = 1e-4  # for sums in single precision
_SPARE_AXES = 2  # so that the blocks' first stages do not all fall in the same sets of the processor's cache


class Blocks(NamedTuple):
    """A vector's *slot* is its block times 32, plus its lane."""

    codes: np.ndarray  # [block, axis, lane]
    rests: np.ndarray  # [block, stage, lane]
    errors: np.ndarray  # [block, lane] how far off the codes may make a cosine; -inf where there is no vector

    @classmethod
    def empty(cls, stages: int) -> Blocks:
        """No blocks yet, for vectors of this many ``stages``."""
        codes = np.zeros((0, stages * STAGE + _SPARE_AXES, WIDTH), np.int8)
        return cls(codes, np.zeros((0, stages, WIDTH), np.float32), np.zeros((0, WIDTH), np.float32))

    def with_room(self, count: int) -> Blocks:
        """These blocks, or a copy with at least this ``count`` of them."""
        return Blocks(
            with_room(self.codes, count), with_room(self.rests, count), with_room(self.errors, count, -np.inf)
        )

    def put(self, slots: np.ndarray, turned: Turned, frame: Frame) -> None:
        """Fill these ``slots`` with the vectors that were ``turned`` onto a ``frame``."""
        (blocks, own), (codes, errors) = np.divmod(slots, WIDTH), frame.codes_of(turned.coordinates)
        self.codes[blocks, : codes.shape[1], own] = codes
        self.rests[blocks, :, own], self.errors[blocks, own] = turned.rests, errors + _SLIP


@inlined
def add_stage(blocks: Blocks, block: int, stage: int, scaled: np.ndarray, products: Any) -> Any:
    """The ``products`` of a ``block`` with a query, one ``stage`` further. ``scaled`` is the query times the steps."""
    start, others = (block * blocks.codes.shape[1] + stage * STAGE) * WIDTH, lanes.repeat(0.0)
    for axis in range(0, STAGE, 2):  # two sums, so that neither waits for the other
        own = np.uint64(stage * STAGE + axis)
        codes, following = (
            lanes.load_bytes(blocks.codes, start + axis * WIDTH),
            lanes.load_bytes(blocks.codes, start + (axis + 1) * WIDTH),
        )
        products = lanes.times_plus(codes, lanes.repeat(scaled[own]), products)
        others = lanes.times_plus(following, lanes.repeat(scaled[own + np.uint64(1)]), others)
    return lanes.plus(products, others)


@inlined
def with_rests(blocks: Blocks, block: int, stage: int, rest: float, products: Any) -> Any:
    """The most that the cosines can be, given their ``products`` up to a ``stage``, and the query's ``rest`` there."""
    rests = lanes.load(blocks.rests, (block * blocks.rests.shape[1] + stage) * WIDTH)
    return lanes.times_plus(rests, lanes.repeat(rest), products)
