"""From a netlist and its batches to the engine's program."""

import numpy as np

from hwgen.arch import EngineSize, Layout
from hwgen.arch.image import Image
from hwgen.arch.instructions import FIELDS, Op, encode
from hwgen.arch.layout import WORD_BYTES, round_up
from hwgen.ir.netlist import Netlist
from hwgen.schedule.assembler import Assembler
from hwgen.schedule.graph import Plan
from hwgen.schedule.placement import UnaddressableError, place, require_addressable
from hwgen.schedule.work import gate_lists, model_cycles
from hwgen.tfhe.params import Params

__all__ = ["UnaddressableError", "assemble", "list_bytes", "model_cycles"]

# Instructions are sorted a stretch at a time, which bounds the memory that their keys take.
_ROTATIONS_AT_ONCE = 4096


def assemble(netlist: Netlist, plan: Plan, params: Params, size: EngineSize) -> Image:
    """The program is the instructions, then the test polynomials and lists of terms that they name."""
    if np.diff(plan.start).max(initial=0) > size.batch:
        raise ValueError("the plan's batches are wider than the engine's")
    layout = Layout(params, size)
    placement = place(netlist, plan, layout)
    address = placement.outputs.end
    require_addressable(address + list_bytes(netlist, plan, params, size), plan.vectors)
    assembler = Assembler(netlist, plan, layout, placement)

    parts = [encode(Op.CLEAR), *([encode(Op.SEED)] if size.seeded else [])]
    stretch = max(1, _ROTATIONS_AT_ONCE // size.batch)
    for first in range(0, len(plan), stretch):
        end = min(first + stretch, len(plan))
        assembler.batches(first, end)
        parts.append(assembler.take(end))
    assembler.results(np.arange(placement.outputs.count))
    parts += [assembler.take(len(plan) + 1), encode(Op.HALT)]

    length = sum(map(len, parts)) * WORD_BYTES
    padded = round_up(length, size.burst_bytes)
    require_addressable(address + padded + assembler.data.tell(), plan.vectors)
    for words in parts:
        names_data = np.isin(words % np.uint64(1 << FIELDS["op"].stop), (Op.TABLE, Op.SUMS))
        words[names_data] += np.uint64(address + padded << FIELDS["address"].start)
    code = (words.astype("<u8", copy=False).data for words in parts)
    program = b"".join([*code, bytes(padded - length), assembler.data.getbuffer()])
    return Image(
        size.fingerprint(params),
        plan.vectors,
        len(plan.gate),
        placement.inputs,
        placement.outputs,
        address,
        program,
    )


def list_bytes(netlist: Netlist, plan: Plan, params: Params, size: EngineSize) -> int:
    """The memory that the gates' lists of terms take, found without making them."""
    return gate_lists(netlist, plan, Layout(params, size)).bytes if netlist.wide else 0
