"""Short vectors that live in registers, for compiled code that must not depend on the vectoriser.

Arithmetic works lane by lane, wraps around, and rounds alike on every processor. A plain number
beside a vector stands for a vector full of it. A comparison gives a *mask*: a `uint64` with one
bit per lane. A vector of width 1 compiles to scalar code.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from solvers.engine.compiler import inlined

_MASK = ir.IntType(64)
_CACHE_LINE = 64


class Vector(types.Type):
    """The numba type. Its `dtype` lets a vector name its element type, as an array does."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype}, {width})")


def _several(element: Any, width: int) -> Any:
    return element if width == 1 else ir.VectorType(element, width)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, _several(element, kind.width))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, kind: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    value = context.cast(builder, value, given, kind.dtype)
    if kind.width == 1:
        return value
    empty = context.get_value_type(kind)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), kind.width)(None))


def _operator(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """`emit(builder, kind, left, right)` generates `function` for two vectors of one kind."""

    def vector_among(*operands: Any) -> Any:
        kinds = {operand for operand in operands if not isinstance(operand, types.Number)}
        kind = kinds.pop() if len(kinds) == 1 else None
        return kind if isinstance(kind, Vector) else None

    @type_callable(function)
    def _type(context: Any) -> Any:
        def result(left, right):  # type: ignore[no-untyped-def]
            kind = vector_among(left, right)
            return types.uint64 if kind and compares else kind

        return result

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = vector_among(*signature.args)
        pairs = zip(arguments, signature.args, strict=True)
        result = emit(builder, kind, *(_as_vector(context, builder, *pair, kind) for pair in pairs))
        if compares:
            return builder.zext(builder.bitcast(result, ir.IntType(kind.width)), _MASK)
        return result

    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(generate)


def _arithmetic(function: Any, whole: str, real: str = "", unsigned: str = "") -> None:
    def emit(builder: Any, kind: Vector, left: Any, right: Any) -> Any:
        name = real if kind.is_float else whole if kind.dtype.signed else unsigned or whole
        return getattr(builder, name)(left, right)

    _operator(function, emit)


def _comparison(function: Any, symbol: str) -> None:
    def emit(builder: Any, kind: Vector, left: Any, right: Any) -> Any:
        if kind.is_float:
            return builder.fcmp_ordered(symbol, left, right)
        compare = builder.icmp_signed if kind.dtype.signed else builder.icmp_unsigned
        return compare(symbol, left, right)

    _operator(function, emit, compares=True)


_arithmetic(operator.add, "add", "fadd")
_arithmetic(operator.sub, "sub", "fsub")
_arithmetic(operator.mul, "mul", "fmul")
_arithmetic(operator.truediv, "", "fdiv")
_arithmetic(operator.and_, "and_")
_arithmetic(operator.or_, "or_")
_arithmetic(operator.xor, "xor")
_arithmetic(operator.rshift, "ashr", unsigned="lshr")
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.eq, "==")


@type_callable(operator.neg)
def _type_negative(context: Any) -> Any:
    return lambda vector: vector if isinstance(vector, Vector) else None


@lower_builtin(operator.neg, Vector)
def _negative(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return (builder.fneg if signature.args[0].is_float else builder.neg)(*arguments)


def _call(builder: Any, name: str, value: Any) -> Any:
    prototype = ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), [value])


def _address(context: Any, builder: Any, kinds: Any, arguments: Any, vector: Vector) -> Any:
    data = context.make_array(kinds[0])(context, builder, arguments[0]).data
    first = builder.gep(data, [context.cast(builder, arguments[1], kinds[1], types.intp)])
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, width: Any) -> Any:
    """`array[start : start + width]`, unchecked. `width` is a constant, at most 64."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    kind = Vector(array.dtype, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, arguments, kind), align=1)

    return kind(array, start, width), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write `vector` to `array` from `start` on, unchecked."""
    if array.dtype != vector.dtype:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature.args, arguments, vector)
        builder.store(arguments[2], address, align=1)
        return context.get_dummy_value()

    return types.none(array, start, vector), generate


@intrinsic(prefer_literal=True)
def full(typing: Any, width: Any, value: Any, element: Any) -> Any:
    """`width` times `value`. An `element` is a NumPy type, or an array or vector of that type."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    kind = Vector(element.dtype, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[1], value, kind)

    return kind(width, value, element), generate


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes whose bit is set, and `otherwise` in the others."""
    kind = chosen if isinstance(chosen, Vector) else otherwise

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(kind.width))
        pairs = zip(arguments[1:], (chosen, otherwise), strict=True)
        return builder.select(
            builder.bitcast(bits, _several(ir.IntType(1), kind.width)),
            *(_as_vector(context, builder, *pair, kind) for pair in pairs),
        )

    return kind(types.uint64, chosen, otherwise), generate


@intrinsic
def settled(typing: Any, vector: Any) -> Any:
    """The same vector, with its origin hidden from the optimiser.

    That would otherwise carry a mask into a loop in its place, which without AVX-512 it does one
    lane at a time.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = vector.width * vector.dtype.bitwidth // 32
        if vector.width == 1:
            return arguments[0]
        fenced = builder.bitcast(arguments[0], ir.VectorType(ir.FloatType(), floats))
        fenced = _call(builder, f"llvm.arithmetic.fence.v{floats}f32", fenced)
        return builder.bitcast(fenced, arguments[0].type)

    return vector(vector), generate


@intrinsic
def count_lanes(typing: Any, mask: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(*arguments)


@intrinsic
def first_lane(typing: Any, mask: Any) -> Any:
    """The lowest lane whose bit is set, or 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@intrinsic
def convert(typing: Any, vector: Any, element: Any) -> Any:
    """Resize signed integers, or narrow floats."""
    kind = Vector(element.dtype, vector.width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, wanted = arguments[0], context.get_value_type(kind)
        if vector.is_float:
            return builder.fptrunc(value, wanted)
        if kind == vector:
            return value
        grows = kind.dtype.bitwidth > vector.dtype.bitwidth
        return (builder.sext if grows else builder.trunc)(value, wanted)

    return kind(vector, element), generate


@intrinsic
def floor(typing: Any, vector: Any) -> Any:
    """Round float32 down."""
    name = f"llvm.floor.v{vector.width}f32" if vector.width > 1 else "llvm.floor.f32"
    return vector(vector), lambda _, builder, __, arguments: _call(builder, name, *arguments)


@intrinsic
def whole(typing: Any, vector: Any, element: Any) -> Any:
    """Round float32 towards 0, to signed integers as far as these reach.

    For integers of under 32 bits, which are clamped for free, the floats must be within ±2^31.
    """
    kind, bits = Vector(element.dtype, vector.width), element.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def clamped(value: Any, compare: Any, lowest: float, highest: float) -> Any:
            for symbol, bound in (("<", highest), (">", lowest)):
                bounds = value.type(bound if vector.width == 1 else [bound] * vector.width)
                value = builder.select(compare(symbol, value, bounds), value, bounds)
            return value

        value, wanted = arguments[0], context.get_value_type(kind)
        edge = 1 << (bits - 1)
        if bits >= 32:
            return builder.fptosi(
                clamped(value, builder.fcmp_ordered, -edge, edge * (1 - 2**-24)), wanted
            )
        value = builder.fptosi(value, _several(ir.IntType(32), vector.width))
        return builder.trunc(clamped(value, builder.icmp_signed, -edge, edge - 1), wanted)

    return kind(vector, element), generate


def _recast(kind: Vector) -> Callable[..., Any]:
    return lambda context, builder, _, arguments: builder.bitcast(
        arguments[0], context.get_value_type(kind)
    )


@intrinsic
def paired(typing: Any, vector: Any) -> Any:
    """The same bits, with each two lanes of 8 as one of 16. Wider lanes stay as they are."""
    kind = Vector(types.int16, vector.width // 2) if vector.dtype.bitwidth == 8 else vector
    return kind(vector), _recast(kind)


@intrinsic
def unpaired(typing: Any, vector: Any, like: Any) -> Any:
    return like(vector, like), _recast(like)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of a power of two of floats, added by halves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, width = arguments[0], vector.width
        while width := width // 2:
            places = ir.VectorType(ir.IntType(32), width)
            halves = (places(list(range(first, first + width))) for first in (0, width))
            value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in halves))
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), generate


@intrinsic
def bit_width(typing: Any, value: Any) -> Any:
    """The bits of an integer's type, or 1 for a bool: a constant that can serve as a width."""
    width = getattr(value, "bitwidth", 1)
    return types.literal(width)(value), lambda *_: _MASK(width)


@inlined
def aligned_zeros(count: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(count + _CACHE_LINE, dtype)
    skipped = -np.int64(room.ctypes.data) % _CACHE_LINE // room.itemsize
    return room[skipped : skipped + count]
