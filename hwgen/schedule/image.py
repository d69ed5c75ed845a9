"""From a netlist and its batches to the engine's program."""

import numpy as np

from hwgen.arch import EngineSize, Layout
from hwgen.arch.image import Image
from hwgen.arch.instructions import FIELDS, Op, encode, relocated
from hwgen.arch.layout import WORD_BYTES, round_up
from hwgen.compiled import Array
from hwgen.ir.netlist import Netlist
from hwgen.schedule.assembler import Assembler
from hwgen.schedule.graph import Plan
from hwgen.schedule.placement import UnaddressableError, place, require_addressable
from hwgen.schedule.shares import Share, shares
from hwgen.schedule.work import gate_lists, model_cycles
from hwgen.tfhe.params import Params

__all__ = ["UnaddressableError", "assemble", "list_bytes", "model_cycles"]

# Instructions are sorted a stretch at a time, which bounds the memory that their keys take.
_ROTATIONS_AT_ONCE = 4096


def assemble(netlist: Netlist, plan: Plan, params: Params, size: EngineSize) -> Image:
    """A program is the instructions, then the test polynomials and lists of terms that they name.

    An array's engines have one each, end to end and padded to the same length.
    """
    if np.diff(plan.start).max(initial=0) > size.width:
        raise ValueError("the plan's batches are wider than the engine's")
    layout = Layout(params, size)
    placement = place(netlist, plan, layout)
    address = placement.outputs.end
    require_addressable(address + list_bytes(netlist, plan, params, size), plan.vectors, size)

    programs = []
    for engine, share in enumerate(shares(netlist, plan, size.copies)):
        assembler = Assembler(netlist, share.plan, layout, placement.of_engine(engine))
        parts = _instructions(assembler, share)
        programs.append((parts, sum(map(len, parts)) * WORD_BYTES, assembler.data.getbuffer()))
    stride = max(round_up(length, size.burst_bytes) + len(data) for _, length, data in programs)
    require_addressable(address + size.copies * stride, plan.vectors, size)

    pieces = []
    for engine, (parts, length, data) in enumerate(programs):
        for words in parts:
            names_data = np.isin(words % np.uint64(1 << FIELDS["op"].stop), (Op.TABLE, Op.SUMS))
            words[names_data] = relocated(words[names_data], address + (engine + 1) * stride - len(data))
            pieces.append(words.astype("<u8", copy=False).data)
        pieces += [bytes(stride - length - len(data)), data]
    program = b"".join(pieces)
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
    if not netlist.wide:
        return 0
    layout = Layout(params, size)
    return sum(gate_lists(netlist, share.plan, layout).bytes for share in shares(netlist, plan, size.copies))


def _instructions(assembler: Assembler, share: Share) -> list[Array]:
    size, batches = assembler.layout.size, len(share.plan)
    parts = [encode(Op.CLEAR), *([encode(Op.SEED)] if size.seeded else [])]
    stretch = max(1, _ROTATIONS_AT_ONCE // size.batch)
    for first in range(0, batches, stretch):
        end = min(first + stretch, batches)
        assembler.batches(first, end)
        parts.append(assembler.take(end))
    assembler.results(share.outputs)
    return [*parts, assembler.take(batches + 1), encode(Op.HALT)]
