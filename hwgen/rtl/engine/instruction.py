"""An instruction as hardware sees it."""

from amaranth import Cat, Const, Value
from amaranth.lib import data

from hwgen.arch.instructions import FIELDS, Op
from hwgen.arch.size import WORD_BITS, EngineSize

INSTRUCTION = data.FlexibleLayout(
    WORD_BITS, {name: data.Field(bits.stop - bits.start, bits.start) for name, bits in FIELDS.items()}
)


def address_of(instruction: data.View, size: EngineSize) -> Value:
    field = instruction.address
    high = size.address_bits - len(field)
    return Cat(Const(0, high), field[high:], field[:high]) if high else field


def is_op(instruction: data.View, *ops: Op) -> Value:
    return instruction.op.matches(*(op.value for op in ops))
