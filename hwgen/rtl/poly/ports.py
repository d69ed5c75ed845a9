"""What travels between the parts of an NTT core."""

from amaranth import ShapeLike, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import Framing, NttSize

OP_BITS = data.StructLayout({"inverse": 1, "skip": 1, "multiply": 1})


def beats(framing: Framing, **sideband: ShapeLike) -> stream.Signature:
    """Lane 0 is in the lowest bits of `data`."""
    return stream.Signature(data.StructLayout({"data": framing.lanes * framing.width, **sideband}))


def commanded_beats(size: NttSize) -> stream.Signature:
    """Every beat carries what its frame's first one said."""
    return beats(size.framing, op=OP_BITS, limb=range(size.limbs), last=1)


def job_bits(size: NttSize) -> int:
    """A kernel's *job* is a bit that is set for the inverse, and above it the limb."""
    return 1 + (size.limbs - 1).bit_length()


def job_parts(job: Value) -> tuple[Value, Value]:
    return job[0], job[1:]


class FrameWriter(wiring.PureInterface):
    """A frame may be written while there is `room`.

    `claim` takes the room with the frame's last beat, or earlier if that is still in a pipeline.
    """

    room: Signal
    claim: Signal
    write: Signal
    data: Signal


def frame_writer(bits: int) -> wiring.Signature:
    return wiring.Signature({"room": In(1), "claim": Out(1), "write": Out(1), "data": Out(bits)})


class FrameReader(wiring.PureInterface):
    """A frame may be read while it is `filled`."""

    filled: Signal
    read: Signal
    data: Signal


def frame_reader(bits: int) -> wiring.Signature:
    return wiring.Signature({"filled": In(1), "read": Out(1), "data": In(bits)})
