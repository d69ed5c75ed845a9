"""A vector type for numba: `LANES` complex numbers, as their real parts and then their imaginary parts.

Each half fills one of the machine's registers. Arithmetic operators act on all parts alike.
Loads and stores index flat float64 arrays, and check no bounds.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# The features that numba compiles for. They are also part of the key of its cached code.
LANES = 8 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[-1] else 4  # pyright: ignore[reportAttributeAccessIssue]
WIDTH = 2 * LANES

# Neither numba's values nor llvmlite's have types that a checker can follow.
Vector: TypeAlias = Any
Value: TypeAlias = Any
Builder: TypeAlias = Any

_I32 = ir.IntType(32)
_HALF = ir.VectorType(ir.DoubleType(), LANES)
_WHOLE = ir.VectorType(ir.DoubleType(), WIDTH)
_WORDS = ir.VectorType(ir.IntType(64), WIDTH)
# The integers from 2^52 to 2^53 are the floats whose low 52 bits count up from zero.
_TWO_52 = 2.0**52
_TWO_52_BITS = 0x433 << 52


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Value, numba_type: Value) -> None:
        super().__init__(manager, numba_type, _WHOLE)


_VECTOR = _VectorType("hwgen_vector")
_PAIR = types.UniTuple(_VECTOR, 2)


def _instruction(result: Value) -> Callable[[Callable[..., Value]], Value]:
    """Makes `emit(builder, *operands)` callable from numba. An array operand arrives as its data pointer."""

    def define(emit: Callable[..., Value]) -> Value:
        def generate(context: Value, builder: Builder, signature: Value, packed: Value) -> Value:
            operands = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
                )
            ]
            value = emit(builder, *operands)
            if result is _PAIR:
                return context.make_tuple(builder, _PAIR, value)
            return context.get_dummy_value() if value is None else value

        def typed(_context: Value, *operands: Value) -> Value:
            return result(
                types.StarArgTuple.from_types([types.unliteral(kind) for kind in operands])
            ), generate

        typed.__name__ = emit.__name__
        return intrinsic(typed)

    return define


def _shuffle(builder: Builder, a: Value, b: Value, picks: Iterable[int]) -> Value:
    picks = list(picks)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(picks)), picks))


def _parts(builder: Builder, x: Value) -> tuple[Value, Value]:
    return _shuffle(builder, x, x, range(LANES)), _shuffle(builder, x, x, range(LANES, WIDTH))


def _join(builder: Builder, real: Value, imaginary: Value) -> Value:
    return _shuffle(builder, real, imaginary, range(WIDTH))


def _splat(builder: Builder, scalar: Value, count: int) -> Value:
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, count), None), scalar, _I32(0))
    return _shuffle(builder, first, first, [0] * count)


def _fma(builder: Builder, a: Value, b: Value, c: Value, *, must_fuse: bool = False) -> Value:
    name = f"llvm.{'fma' if must_fuse else 'fmuladd'}.v{a.type.count}f64"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type] * 3), name)
    return builder.call(function, [a, b, c])


def _address(builder: Builder, data: Value, index: Value, kind: Value) -> Value:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _multiply_add(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    (ar, ai), (br, bi), (cr, ci) = (_parts(builder, x) for x in (a, b, c))
    real = _fma(builder, builder.fneg(ai), bi, _fma(builder, ar, br, cr))
    return _join(builder, real, _fma(builder, ai, br, _fma(builder, ar, bi, ci)))


def _overload_operator(operation: Callable[..., Value], name: str) -> None:
    apply = _instruction(_VECTOR)(lambda builder, a, b: getattr(builder, name)(a, b))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


for _operation, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _overload_operator(_operation, _name)


@_instruction(_VECTOR)
def load(builder: Builder, data: Value, at: Value) -> Value:
    return builder.load(_address(builder, data, at, _WHOLE), align=8)


@_instruction(types.void)
def store(builder: Builder, data: Value, at: Value, x: Value) -> None:
    builder.store(x, _address(builder, data, at, _WHOLE), align=8)


@_instruction(_VECTOR)
def load_parts(builder: Builder, data: Value, real_at: Value, imaginary_at: Value) -> Value:
    parts = (builder.load(_address(builder, data, at, _HALF), align=8) for at in (real_at, imaginary_at))
    return _join(builder, *parts)


@_instruction(types.void)
def store_parts(builder: Builder, data: Value, real_at: Value, imaginary_at: Value, x: Value) -> None:
    for at, part in zip((real_at, imaginary_at), _parts(builder, x), strict=True):
        builder.store(part, _address(builder, data, at, _HALF), align=8)


@_instruction(types.void)
def prefetch(builder: Builder, data: Value, at: Value) -> None:
    """Asks for a line in the second-level cache. It is harmless past the array's end."""
    address = _address(builder, data, at, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _I32(0), _I32(2), _I32(1)])


@_instruction(_VECTOR)
def broadcast(builder: Builder, real: Value, imaginary: Value) -> Value:
    return _join(builder, _splat(builder, real, LANES), _splat(builder, imaginary, LANES))


@_instruction(_VECTOR)
def fma(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    """a b + c on each part, rounded once."""
    return _fma(builder, a, b, c, must_fuse=True)


@_instruction(_VECTOR)
def multiply_add(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    """The complex a b + c."""
    return _multiply_add(builder, a, b, c)


@_instruction(_PAIR)
def butterfly(builder: Builder, a: Value, b: Value, twiddle: Value) -> Value:
    """a + w b, and a - w b as 2a less that: six operations in all."""
    plus = _multiply_add(builder, twiddle, b, a)
    return plus, _fma(builder, a, _WHOLE([2.0] * WIDTH), builder.fneg(plus))


@_instruction(_PAIR)
def unbutterfly(builder: Builder, a: Value, b: Value, twiddle: Value) -> Value:
    """Twice the inverse of `butterfly`: a + b, and (a - b) times the twiddle's conjugate."""
    (dr, di), (wr, wi) = _parts(builder, builder.fsub(a, b)), _parts(builder, twiddle)
    real = _fma(builder, di, wi, builder.fmul(dr, wr))
    imaginary = _fma(builder, builder.fneg(dr), wi, builder.fmul(di, wr))
    return builder.fadd(a, b), _join(builder, real, imaginary)


def exchanged(distance: int) -> list[int]:
    """Where `exchange` takes each lane of its two results from, counting through a and then b."""
    lower = [lane - distance + LANES if lane & distance else lane for lane in range(LANES)]
    return lower + [pick + distance for pick in lower]


def exchange(distance: int) -> Callable[[Vector, Vector], tuple[Vector, Vector]]:
    """An instruction that brings lanes at this distance to one lane of two vectors. It undoes itself."""
    order = exchanged(distance)

    def emit(builder: Builder, a: Value, b: Value) -> Value:
        parts = list(zip(_parts(builder, a), _parts(builder, b), strict=True))
        halves = order[:LANES], order[LANES:]
        return [_join(builder, *(_shuffle(builder, x, y, picks) for x, y in parts)) for picks in halves]

    return _instruction(_PAIR)(emit)


@_instruction(_VECTOR)
def add_if_negative(builder: Builder, x: Value, step: Value) -> Value:
    return builder.select(builder.fcmp_ordered("<", x, _WHOLE(None)), builder.fadd(x, step), x)


@_instruction(_VECTOR)
def rescale(builder: Builder, x: Value, shift: Value, bias: Value) -> Value:
    """x + (x >> shift) + bias, for whole numbers in [0, 2^50), in a form that only `bit_field` reads."""
    words = builder.bitcast(builder.fadd(x, _WHOLE([_TWO_52] * WIDTH)), _WORDS)
    shifted = builder.lshr(words, _splat(builder, shift, WIDTH))
    bias = builder.sub(bias, builder.lshr(bias.type(_TWO_52_BITS), shift))
    return builder.bitcast(builder.add(builder.add(words, _splat(builder, bias, WIDTH)), shifted), _WHOLE)


@_instruction(_VECTOR)
def bit_field(builder: Builder, x: Value, place: Value, mask: Value) -> Value:
    """2^52 + ((x >> place) & mask)."""
    shifted = builder.lshr(builder.bitcast(x, _WORDS), _splat(builder, place, WIDTH))
    field = builder.and_(shifted, _splat(builder, mask, WIDTH))
    return builder.bitcast(builder.or_(field, _WORDS([_TWO_52_BITS] * WIDTH)), _WHOLE)
