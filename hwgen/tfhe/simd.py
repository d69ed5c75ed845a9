"""A vector type for numba: eight complex numbers, as eight real parts and then eight imaginary parts.

LLVM maps it to whatever registers the machine has. Arithmetic operators act on all sixteen parts alike.
Loads and stores index flat float64 arrays, and check no bounds.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
WIDTH = 2 * LANES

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
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WHOLE)


_VECTOR = _VectorType("hwgen_vector")
_PAIR = types.UniTuple(_VECTOR, 2)
Vector = Any


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes `emit(builder, *operands)` callable from numba. An array operand arrives as its data pointer."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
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

        def typed(_context: Any, *operands: Any) -> Any:
            return result(
                types.StarArgTuple.from_types([types.unliteral(kind) for kind in operands])
            ), generate

        typed.__name__ = emit.__name__
        return intrinsic(typed)

    return define


def _shuffle(builder: Any, a: Any, b: Any, picks: Iterable[int]) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(picks)), picks))


def _parts(builder: Any, x: Any) -> tuple[Any, Any]:
    return _shuffle(builder, x, x, range(LANES)), _shuffle(builder, x, x, range(LANES, WIDTH))


def _join(builder: Any, real: Any, imaginary: Any) -> Any:
    return _shuffle(builder, real, imaginary, range(WIDTH))


def _splat(builder: Any, scalar: Any, count: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, count), None), scalar, _I32(0))
    return _shuffle(builder, first, first, [0] * count)


def _fma(builder: Any, a: Any, b: Any, c: Any, *, must_fuse: bool = False) -> Any:
    name = f"llvm.{'fma' if must_fuse else 'fmuladd'}.v{a.type.count}f64"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type] * 3), name)
    return builder.call(function, [a, b, c])


def _address(builder: Any, data: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    (ar, ai), (br, bi), (cr, ci) = (_parts(builder, x) for x in (a, b, c))
    real = _fma(builder, builder.fneg(ai), bi, _fma(builder, ar, br, cr))
    return _join(builder, real, _fma(builder, ai, br, _fma(builder, ar, bi, ci)))


def _overload_operator(operation: Callable[..., Any], name: str) -> None:
    apply = _instruction(_VECTOR)(lambda builder, a, b: getattr(builder, name)(a, b))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


for _operation, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _overload_operator(_operation, _name)


@_instruction(_VECTOR)
def load(builder: Any, data: Any, at: Any) -> Any:
    return builder.load(_address(builder, data, at, _WHOLE), align=8)


@_instruction(types.void)
def store(builder: Any, data: Any, at: Any, x: Any) -> None:
    builder.store(x, _address(builder, data, at, _WHOLE), align=8)


@_instruction(_VECTOR)
def load_parts(builder: Any, data: Any, real_at: Any, imaginary_at: Any) -> Any:
    parts = (builder.load(_address(builder, data, at, _HALF), align=8) for at in (real_at, imaginary_at))
    return _join(builder, *parts)


@_instruction(types.void)
def store_parts(builder: Any, data: Any, real_at: Any, imaginary_at: Any, x: Any) -> None:
    for at, part in zip((real_at, imaginary_at), _parts(builder, x), strict=True):
        builder.store(part, _address(builder, data, at, _HALF), align=8)


@_instruction(types.void)
def prefetch(builder: Any, data: Any, at: Any) -> None:
    """Asks for a line in the second-level cache. It is harmless past the array's end."""
    address = _address(builder, data, at, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _I32(0), _I32(2), _I32(1)])


@_instruction(_VECTOR)
def broadcast(builder: Any, real: Any, imaginary: Any) -> Any:
    return _join(builder, _splat(builder, real, LANES), _splat(builder, imaginary, LANES))


@_instruction(_VECTOR)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c on each part, rounded once."""
    return _fma(builder, a, b, c, must_fuse=True)


@_instruction(_VECTOR)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """The complex a b + c."""
    return _multiply_add(builder, a, b, c)


@_instruction(_PAIR)
def butterfly(builder: Any, a: Any, b: Any, twiddle: Any) -> Any:
    """a + w b, and a - w b as 2a less that: six operations in all."""
    plus = _multiply_add(builder, twiddle, b, a)
    return plus, _fma(builder, a, _WHOLE([2.0] * WIDTH), builder.fneg(plus))


@_instruction(_PAIR)
def unbutterfly(builder: Any, a: Any, b: Any, twiddle: Any) -> Any:
    """Twice the inverse of `butterfly`: a + b, and (a - b) times the twiddle's conjugate."""
    (dr, di), (wr, wi) = _parts(builder, builder.fsub(a, b)), _parts(builder, twiddle)
    real = _fma(builder, di, wi, builder.fmul(dr, wr))
    imaginary = _fma(builder, builder.fneg(dr), wi, builder.fmul(di, wr))
    return builder.fadd(a, b), _join(builder, real, imaginary)


def _permute(builder: Any, a: Any, b: Any, order: list[int]) -> list[Any]:
    parts = list(zip(_parts(builder, a), _parts(builder, b), strict=True))
    halves = order[:LANES], order[LANES:]
    return [_join(builder, *(_shuffle(builder, x, y, picks) for x, y in parts)) for picks in halves]


INTERLEAVED = [lane + side for lane in range(LANES) for side in (0, LANES)]


@_instruction(_PAIR)
def interleave(builder: Any, a: Any, b: Any) -> Any:
    """a0 b0 a1 b1 a2 b2 a3 b3, and a4 b4 a5 b5 a6 b6 a7 b7."""
    return _permute(builder, a, b, INTERLEAVED)


@_instruction(_PAIR)
def deinterleave(builder: Any, a: Any, b: Any) -> Any:
    return _permute(builder, a, b, [INTERLEAVED.index(i) for i in range(WIDTH)])


@_instruction(_VECTOR)
def add_if_negative(builder: Any, x: Any, step: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, _WHOLE(None)), builder.fadd(x, step), x)


@_instruction(_VECTOR)
def rescale(builder: Any, x: Any, shift: Any, bias: Any) -> Any:
    """x + (x >> shift) + bias, for whole numbers in [0, 2^50), in a form that only `bit_field` reads."""
    words = builder.bitcast(builder.fadd(x, _WHOLE([_TWO_52] * WIDTH)), _WORDS)
    shifted = builder.lshr(words, _splat(builder, shift, WIDTH))
    bias = builder.sub(bias, builder.lshr(bias.type(_TWO_52_BITS), shift))
    return builder.bitcast(builder.add(builder.add(words, _splat(builder, bias, WIDTH)), shifted), _WHOLE)


@_instruction(_VECTOR)
def bit_field(builder: Any, x: Any, place: Any, mask: Any) -> Any:
    """2^52 + ((x >> place) & mask)."""
    shifted = builder.lshr(builder.bitcast(x, _WORDS), _splat(builder, place, WIDTH))
    field = builder.and_(shifted, _splat(builder, mask, WIDTH))
    return builder.bitcast(builder.or_(field, _WORDS([_TWO_52_BITS] * WIDTH)), _WHOLE)
