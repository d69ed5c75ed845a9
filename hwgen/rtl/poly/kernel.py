"""What the iterative and the streaming kernel have in common."""

from amaranth import Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize


class Kernel(wiring.Component):
    """Transforms frames from one `Reorder` into another, whose ports these match.

    It starts only what it can finish, so its pipeline never stalls. `inverse` goes with `filled`.
    """

    filled: Signal
    inverse: Signal
    read: Signal
    i_data: Signal
    room: Signal
    claim: Signal
    write: Signal
    o_data: Signal

    def __init__(self, size: NttSize) -> None:
        self.size = size
        bits = 2 * size.abreast * size.field.width
        reading = {"filled": In(1), "inverse": In(1), "read": Out(1), "i_data": In(bits)}
        super().__init__({**reading, "room": In(1), "claim": Out(1), "write": Out(1), "o_data": Out(bits)})
