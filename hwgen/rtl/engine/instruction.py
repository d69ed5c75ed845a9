"""An instruction as hardware sees it."""

from amaranth import Value
from amaranth.lib import data

from hwgen.arch.instructions import FIELDS, Op
from hwgen.arch.size import WORD_BITS

INSTRUCTION = data.FlexibleLayout(
    WORD_BITS, {name: data.Field(bits.stop - bits.start, bits.start) for name, bits in FIELDS.items()}
)


def is_op(instruction: data.View, *ops: Op) -> Value:
    return instruction.op.matches(*(op.value for op in ops))
