"""A numba type for 32 float32 lanes, held in the processor's vector registers.

A loop over an array would keep its running sums in memory, and vectorises only when LLVM can prove it
safe. These few operations state the intent directly, on any processor that LLVM supports.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 32
_I32, _F32 = ir.IntType(32), ir.FloatType()
_FLOATS, _INTS = ir.VectorType(_F32, WIDTH), ir.VectorType(_I32, WIDTH)
_SHORTS = ir.VectorType(ir.IntType(16), 2 * WIDTH)
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _LanesType()


def _operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a numba function from one that emits LLVM code. A parameter type of None takes any array."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                value if wanted else context.make_array(given)(context, builder, value).data
                for wanted, given, value in zip(parameters, signature.args, values, strict=True)
            ]
            return emit(builder, *arguments)

        def typed(*given: Any) -> Any:
            return result(*(wanted or kind for wanted, kind in zip(parameters, given, strict=True))), generate

        # numba reads the number of arguments from the function's signature.
        by_count = {
            1: lambda _, a: typed(a),
            2: lambda _, a, b: typed(a, b),
            3: lambda _, a, b, c: typed(a, b, c),
            4: lambda _, a, b, c, d: typed(a, b, c, d),
            5: lambda _, a, b, c, d, e: typed(a, b, c, d, e),
        }
        return intrinsic(by_count[len(parameters)])

    return decorate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _I32(0)), empty, _INTS(None))


def _read(builder: Any, data: Any, offset: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()), align=4)


@_operation(_LANES, None, types.int64)
def load(builder: Any, data: Any, offset: Any) -> Any:
    """The lanes that start at a flat offset of an array of float32, or of other 32-bit words."""
    return _read(builder, data, offset, _FLOATS)


@_operation(_LANES, None, types.int64)
def load_bytes(builder: Any, data: Any, offset: Any) -> Any:
    """The small whole numbers that start at a flat offset of an array of int8."""
    address = builder.bitcast(builder.gep(data, [offset]), _BYTES.as_pointer())
    return builder.sitofp(builder.load(address, align=1), _FLOATS)


@_operation(_LANES, _LANES, None, types.int64, types.int16)
def plus_bytes(builder: Any, shorts: Any, data: Any, offset: Any, factor: Any) -> Any:
    """Take the lanes for 64 unsigned ``shorts``, and add the 64 bytes at an offset, each times a ``factor``."""
    address = builder.bitcast(
        builder.gep(data, [offset]), ir.VectorType(ir.IntType(8), 2 * WIDTH).as_pointer()
    )
    first = builder.insert_element(_SHORTS(ir.Undefined), factor, _I32(0))
    factors = builder.shuffle_vector(first, first, ir.VectorType(_I32, 2 * WIDTH)(None))
    products = builder.mul(builder.zext(builder.load(address, align=1), _SHORTS), factors)
    return builder.bitcast(builder.add(builder.bitcast(shorts, _SHORTS), products), _FLOATS)


@_operation(_LANES, _LANES, types.boolean)
def half_of(builder: Any, shorts: Any, is_second: Any) -> Any:
    """The first or the second 32 of the ``shorts`` that `plus_bytes` gave, as floats."""
    shorts = builder.bitcast(shorts, _SHORTS)
    first, second = (
        builder.shuffle_vector(shorts, shorts, _INTS(list(range(at, at + WIDTH)))) for at in (0, WIDTH)
    )
    return builder.uitofp(builder.select(is_second, second, first), _FLOATS)


@_operation(types.void, None, types.int64, _LANES)
def store(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    """Write the lanes from a flat offset of a float32 array."""
    builder.store(lanes, builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer()), align=4)


@_operation(_LANES, types.float32)
def repeat(builder: Any, value: Any) -> Any:
    """One value in every lane."""
    return _repeat(builder, value)


@_operation(_LANES, _LANES, _LANES)
def plus(builder: Any, a: Any, b: Any) -> Any:
    """a + b, lane by lane."""
    return builder.fadd(a, b)


@_operation(_LANES, _LANES)
def root(builder: Any, a: Any) -> Any:
    """The square root of each lane."""
    return _call(builder, f"llvm.sqrt.v{WIDTH}f32", _FLOATS, a)


@_operation(_LANES, _LANES, _LANES)
def minus(builder: Any, a: Any, b: Any) -> Any:
    """a − b, lane by lane."""
    return builder.fsub(a, b)


@_operation(_LANES, _LANES, _LANES)
def times(builder: Any, a: Any, b: Any) -> Any:
    """a × b, lane by lane."""
    return builder.fmul(a, b)


@_operation(_LANES, _LANES, _LANES, _LANES)
def times_plus(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, in one step where the processor has it."""
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", _FLOATS, a, b, c)


@_operation(_LANES, _LANES)
def magnitude(builder: Any, a: Any) -> Any:
    """The absolute value of each lane."""
    return _call(builder, f"llvm.fabs.v{WIDTH}f32", _FLOATS, a)


@_operation(_LANES, _LANES, _LANES)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    """The lesser of each pair. It gives ``b`` where ``a`` is NaN, which is how a missing value gets the full loss."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_LANES, _LANES, _LANES)
def larger(builder: Any, a: Any, b: Any) -> Any:
    """The greater of each pair. It gives ``b`` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_LANES, None, types.int64, types.int32, _LANES, _LANES)
def where_bits(builder: Any, data: Any, offset: Any, bits: Any, a: Any, b: Any) -> Any:
    """``a`` where the 32-bit words at the offset have any of ``bits``, else ``b``."""
    shared = builder.and_(_read(builder, data, offset, _INTS), _repeat(builder, bits))
    return builder.select(builder.icmp_signed("==", shared, _INTS(None)), b, a)


@_operation(_LANES, None, types.int64, types.int32)
def shared_bits(builder: Any, data: Any, offset: Any, bits: Any) -> Any:
    """How many of ``bits`` each of the 32-bit words at the offset has."""
    shared = builder.and_(_read(builder, data, offset, _INTS), _repeat(builder, bits))
    return builder.sitofp(_call(builder, f"llvm.ctpop.v{WIDTH}i32", _INTS, shared), _FLOATS)


@_operation(_LANES, types.int32)
def repeat_bits(builder: Any, bits: Any) -> Any:
    """One 32-bit word, such as an id, in every lane. It may be moved and compared, but not calculated with."""
    return builder.bitcast(_repeat(builder, bits), _FLOATS)


@_operation(_LANES, _LANES, _LANES, _LANES, _LANES)
def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` where a < b, else ``otherwise``. It compares bits, so it serves ids, and floats from 0 up."""
    is_less = builder.icmp_signed("<", builder.bitcast(a, _INTS), builder.bitcast(b, _INTS))
    return builder.select(is_less, then, otherwise)


@_operation(_LANES, _LANES, _LANES)
def shifted(builder: Any, before: Any, a: Any) -> Any:
    """``a`` moved up by one lane, with the last lane of ``before`` as its first."""
    return builder.shuffle_vector(before, a, _INTS(list(range(WIDTH - 1, 2 * WIDTH - 1))))


@_operation(types.int64, _LANES, types.float32)
def at_most(builder: Any, a: Any, limit: Any) -> Any:
    """A bit for each lane that does not exceed the limit."""
    passing = builder.fcmp_ordered("<=", a, _repeat(builder, limit))
    return builder.zext(builder.bitcast(passing, ir.IntType(WIDTH)), ir.IntType(64))


@_operation(types.int64, _LANES, types.float32)
def at_least(builder: Any, a: Any, limit: Any) -> Any:
    """A bit for each lane that reaches the limit."""
    passing = builder.fcmp_ordered(">=", a, _repeat(builder, limit))
    return builder.zext(builder.bitcast(passing, ir.IntType(WIDTH)), ir.IntType(64))


@_operation(types.int64, _LANES)
def least_lane(builder: Any, a: Any) -> Any:
    """The lane with the least value, to 18 bits. Values must not be negative.

    Such floats sort as their bits do, so each lane's number can ride along in the lowest bits.
    """
    tagged = builder.or_(
        builder.and_(builder.bitcast(a, _INTS), _INTS([-WIDTH] * WIDTH)), _INTS(list(range(WIDTH)))
    )
    least = _call(builder, f"llvm.vector.reduce.smin.v{WIDTH}i32", _I32, tagged)
    return builder.zext(builder.and_(least, _I32(WIDTH - 1)), ir.IntType(64))


@_operation(types.int64, types.int64)
def first_bit(builder: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set, or 64 if none is."""
    return builder.cttz(bits, ir.IntType(1)(0))


@_operation(_LANES, _LANES, types.int64)
def without(builder: Any, a: Any, lane: Any) -> Any:
    """``a`` with infinity in one ``lane``, so that `least_lane` passes it over."""
    chosen = builder.icmp_signed("==", _INTS(list(range(WIDTH))), _repeat(builder, builder.trunc(lane, _I32)))
    return builder.select(chosen, _FLOATS([float("inf")] * WIDTH), a)


@_operation(types.void, None, types.int64)
def prefetch(builder: Any, data: Any, offset: Any) -> None:
    """Ask for the cache line at a flat offset."""
    address = builder.bitcast(builder.gep(data, [offset]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))
