"""What the iterative and the streaming kernel have in common."""

from amaranth import Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.rtl.poly.ports import FrameReader, FrameWriter, frame_reader, frame_writer, job_bits


class Kernel(wiring.Component):
    """Transforms frames from one `Reorder` into another.

    It starts only what it can finish, so its pipeline never stalls. `job` goes with `source.filled`.
    """

    job: Signal
    source: FrameReader
    sink: FrameWriter

    def __init__(self, size: NttSize) -> None:
        self.size = size
        bits = 2 * size.abreast * size.width
        super().__init__(
            {"job": In(job_bits(size)), "source": Out(frame_reader(bits)), "sink": Out(frame_writer(bits))}
        )
