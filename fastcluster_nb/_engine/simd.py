"""A vector type for compiled code, with lane-by-lane arithmetic.

A vector may span several registers; LLVM splits it for the target CPU. Its lane count is a power of
two. Operators and functions take like vectors, or scalars, which are broadcast. Comparisons give
boolean vectors and are false for NaN. Integer lanes are signed.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import inline, intrinsic

type Vec = Any  # A value of a `Vector` type. It exists only in compiled code.
type _Emit = Callable[..., Any]


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def lane_count(lanes: Any) -> int:
    """The number meant by a `lanes` argument: a constant, or a vector to be as wide as."""
    return int(lanes.lanes if isinstance(lanes, Vector) else lanes.literal_value)


def is_lane_count(lanes: Any) -> bool:
    return isinstance(lanes, Vector | types.IntegerLiteral)


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(order))(order))


def broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    scalar = context.cast(builder, value, source, vector.dtype)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return shuffle(builder, first, empty, [0] * vector.lanes)


def call_llvm(builder: Any, name: str, result: Any, args: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def mangled(vector: Any) -> str:
    """The suffix by which LLVM names an intrinsic's variant for an IR vector type."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _common_vector(operands: Any) -> Vector | None:
    vector = next((operand for operand in operands if isinstance(operand, Vector)), None)
    if vector and all(t == vector or isinstance(t, types.Number) for t in operands):
        return vector
    return None


def _lanewise(
    function: Any, arity: int, real: _Emit | None, whole: _Emit | None = None, dtype: Any = None
) -> None:
    """Define `function` on vectors, by the emitters for floating and for other lanes."""

    def emitter(vector: Vector) -> _Emit | None:
        return real if isinstance(vector.dtype, types.Float) else whole

    def typer(a: Any, b: Any = None, c: Any = None) -> Vector | None:
        vector = _common_vector((a, b, c)[:arity])
        return Vector(dtype or vector.dtype, vector.lanes) if vector and emitter(vector) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(operand for operand in signature.args if isinstance(operand, Vector))
        emit = emitter(vector)
        assert emit is not None
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(broadcast(context, builder, v, t, vector) for v, t in pairs))

    type_callable(function)(lambda context: typer)
    for scalars in range(arity):
        operands = [types.Number] * scalars + [Vector] + [types.Any] * (arity - scalars - 1)
        lower_builtin(function, *operands)(lower)


def _llvm(name: str) -> _Emit:
    return lambda builder, *args: call_llvm(
        builder, f"llvm.{name}.{mangled(args[0].type)}", args[0].type, args
    )


def _compare(symbol: str) -> tuple[_Emit, _Emit]:
    return (
        lambda builder, a, b: builder.fcmp_ordered(symbol, a, b),
        lambda builder, a, b: builder.icmp_signed(symbol, a, b),
    )


def _choose(test: _Emit) -> _Emit:
    return lambda builder, a, b: builder.select(test(builder, a, b), a, b)


def fma(a: Vec, b: Vec, c: Vec) -> Vec:
    """a * b + c, rounded once where the CPU can and twice elsewhere."""
    raise NotImplementedError("only compiled code has vectors")


def minimum(a: Vec, b: Vec) -> Vec:
    """The lesser in each lane, and `b` where either is NaN."""
    raise NotImplementedError("only compiled code has vectors")


def maximum(a: Vec, b: Vec) -> Vec:
    """The greater in each lane, and `b` where either is NaN."""
    raise NotImplementedError("only compiled code has vectors")


def sqrt(a: Vec) -> Vec:
    raise NotImplementedError("only compiled code has vectors")


def count_ones(a: Vec) -> Vec:
    """The number of set bits in each integer lane."""
    raise NotImplementedError("only compiled code has vectors")


def _define_operations() -> None:
    emit = ir.IRBuilder
    for name, real, whole in [
        ("add", emit.fadd, emit.add),
        ("sub", emit.fsub, emit.sub),
        ("mul", emit.fmul, emit.mul),
        ("truediv", emit.fdiv, None),
        ("and", None, emit.and_),
        ("or", None, emit.or_),
        ("xor", None, emit.xor),
        ("lshift", None, emit.shl),
        ("rshift", None, emit.ashr),
    ]:
        _lanewise(getattr(operator, f"__{name}__"), 2, real, whole)
        _lanewise(getattr(operator, f"__i{name}__"), 2, real, whole)
    for name, symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
        _lanewise(getattr(operator, name), 2, *_compare(symbol), types.boolean)
    _lanewise(operator.neg, 1, emit.fneg)
    _lanewise(operator.invert, 1, None, emit.not_)
    _lanewise(abs, 1, _llvm("fabs"))
    _lanewise(sqrt, 1, _llvm("sqrt"))
    _lanewise(count_ones, 1, None, _llvm("ctpop"))
    _lanewise(fma, 3, _llvm("fmuladd"))
    _lanewise(minimum, 2, *map(_choose, _compare("<")))
    _lanewise(maximum, 2, *map(_choose, _compare(">")))


_define_operations()


@intrinsic
def splat(typingctx: Any, value: Any, lanes: Any) -> Any:
    """`value`, with its own type, in every lane."""
    if not is_lane_count(lanes):
        return None
    vector = Vector(types.unliteral(value), lane_count(lanes))
    return vector(value, lanes), lambda c, b, s, args: broadcast(c, b, args[0], value, vector)


@intrinsic
def lane_numbers(typingctx: Any, lanes: Any) -> Any:
    """The int32 vector 0, 1, 2, ..."""
    if not is_lane_count(lanes):
        return None
    vector = Vector(types.int32, lane_count(lanes))
    return vector(lanes), lambda c, b, s, args: c.get_value_type(vector)([*range(vector.lanes)])


@intrinsic
def full_like(typingctx: Any, like: Any, value: Any) -> Any:
    """`value` in every lane of a vector of the type of `like`."""
    return like(like, value), lambda c, b, s, args: broadcast(c, b, args[1], value, like)


@intrinsic
def where(typingctx: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `mask` holds, else `otherwise`. One of them may be a scalar."""
    vector = _common_vector((then, otherwise))
    if vector is None:
        return None

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = broadcast(context, builder, args[1], then, vector)
        second = broadcast(context, builder, args[2], otherwise, vector)
        return builder.select(args[0], first, second)

    return vector(mask, then, otherwise), codegen


def convert_lanes(context: Any, builder: Any, value: Any, source: Vector, dtype: Any) -> Any:
    if source.dtype == dtype:
        return value
    grows = dtype.bitwidth > source.dtype.bitwidth
    if isinstance(source.dtype, types.Integer):
        emit = builder.sitofp
    else:
        emit = builder.fpext if grows else builder.fptrunc
    return emit(value, context.get_value_type(Vector(dtype, source.lanes)))


@intrinsic
def convert(typingctx: Any, vector: Any, dtype: Any) -> Any:
    """The lanes' values in a floating type: `np.float32`, `array.dtype` or another vector's."""
    result = Vector(dtype.dtype, vector.lanes)
    return result(vector, dtype), lambda c, b, s, args: convert_lanes(
        c, b, args[0], vector, result.dtype
    )


@intrinsic
def reinterpret(typingctx: Any, vector: Any) -> Any:
    """The same bits as integers if they were floats, and as floats if they were integers."""
    kind = types.Integer if isinstance(vector.dtype, types.Float) else types.Float
    name = f"{'int' if kind is types.Integer else 'float'}{vector.dtype.bitwidth}"
    result = Vector(kind(name), vector.lanes)
    return result(vector), lambda c, b, s, args: b.bitcast(args[0], c.get_value_type(result))


@intrinsic
def bits(typingctx: Any, mask: Any) -> Any:
    """A boolean vector as an integer, with lane 0 in the lowest bit."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), codegen


@intrinsic
def lowest_bit(typingctx: Any, word: Any) -> Any:
    """The position of the lowest set bit of a nonzero integer."""
    return types.int64(types.int64), lambda c, b, s, args: b.cttz(args[0], cgutils.true_bit)


@intrinsic
def swap_lanes(typingctx: Any, vector: Any, flipped: Any) -> Any:
    """Lane i takes the value of lane `i ^ flipped`, for a constant `flipped`."""
    if not isinstance(flipped, types.IntegerLiteral):
        return None
    order = [lane ^ flipped.literal_value for lane in range(vector.lanes)]
    return vector(vector, flipped), lambda c, b, s, args: shuffle(b, args[0], args[0], order)


def _reduction(combine: _Emit) -> Callable[[Vec], Any]:
    @intrinsic
    def reduce(typingctx: Any, vector: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = args[0]
            while (lanes := value.type.count) > 1:
                halves = (shuffle(builder, value, value, [*range(i, lanes, 2)]) for i in (0, 1))
                value = combine(builder, *halves)
            return builder.extract_element(value, cgutils.int32_t(0))

        return vector.dtype(vector), codegen

    return reduce


# Over the floating lanes of one vector: neighbours first, then neighbouring pairs, and so on.
sum_lanes = _reduction(ir.IRBuilder.fadd)
least_lane = _reduction(_choose(_compare("<")[0]))
greatest_lane = _reduction(_choose(_compare(">")[0]))


def _reduction_of_each(combine: _Emit) -> Callable[[Any], Vec]:
    @intrinsic
    def reduce(typingctx: Any, vectors: Any) -> Any:
        width = len(vectors)

        def fold(builder: Any, a: Any, b: Any) -> Any:
            return combine(
                builder, *(shuffle(builder, a, b, [*range(i, 2 * width, 2)]) for i in (0, 1))
            )

        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            items, starts = [], range(0, vectors.dtype.lanes, width)
            for vector in cgutils.unpack_tuple(builder, args[0]):
                parts = (shuffle(builder, vector, vector, [*range(s, s + width)]) for s in starts)
                items.append(functools.reduce(functools.partial(combine, builder), parts))
            while len(items) > 1:
                items = [fold(builder, a, b) for a, b in zip(items[::2], items[1::2], strict=True)]
            return items[0]

        return Vector(vectors.dtype.dtype, width)(vectors), codegen

    return reduce


# Over the lanes of each vector of a tuple, whose length divides their lanes, giving one vector. If
# the two are equal, the order is the same as above.
sum_of_each = _reduction_of_each(ir.IRBuilder.fadd)
least_of_each = _reduction_of_each(_choose(_compare("<")[0]))


@intrinsic
def unrolled(typingctx: Any, count: Any, function: Any, arguments: Any) -> Any:
    """The tuple of `function(r, *arguments)` for r below a constant `count`, with no loop.

    A tuple of vectors stays in registers only if every index into it is constant. LLVM unrolls a
    plain loop only below a size threshold, and past it the tile runs twenty times slower.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None
    call = function.get_call_type(typingctx, (types.intp, *map(types.unliteral, arguments)), {})
    result = types.UniTuple(call.return_type, count.literal_value)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit, rest = context.get_function(function, call), cgutils.unpack_tuple(builder, args[2])
        items = [emit(builder, [cgutils.intp_t(r), *rest]) for r in range(len(result))]
        return context.make_tuple(builder, result, items)

    return result(count, function, arguments), codegen


@inline
def repeated(r: int, value: Any) -> Any:
    """For `unrolled`, to fill a tuple with one value."""
    return value


def join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        order = [*range(2 * parts[0].type.count)]
        parts = [shuffle(builder, parts[i], parts[i + 1], order) for i in range(0, len(parts), 2)]
    return parts[0]


@intrinsic
def transpose(typingctx: Any, rows: Any) -> Any:
    """Transpose a tuple of vectors in registers. Its length is a power of two times their lanes."""
    height, side = len(rows), rows.dtype.lanes
    result = types.UniTuple(Vector(rows.dtype.dtype, height), side)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = list(cgutils.unpack_tuple(builder, args[0]))
        lines = [join(builder, given[r::side]) for r in range(side)]  # Squares, side by side.
        # Each round swaps the off-diagonal blocks of side `step` within blocks of twice that side.
        for step in (1 << power for power in range(side.bit_length() - 1)):
            low = [height + i - step if i & step else i for i in range(height)]
            high = [height + i if i & step else i + step for i in range(height)]
            for top in (i for i in range(side) if not i & step):
                one, other = lines[top], lines[top + step]
                lines[top] = shuffle(builder, one, other, low)
                lines[top + step] = shuffle(builder, one, other, high)
        return context.make_tuple(builder, result, lines)

    return result(rows), codegen
