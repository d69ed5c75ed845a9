"""An NTT core or a polynomial accelerator on a board, as streams of beats."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from hwgen.errors import HwgenError
from hwgen.runtime.link.addresses import Control, Region
from hwgen.runtime.link.bridges import SerialLink

OUTPUT = "m_axis"
# A poll takes the link at least 30 us, and the longest transform takes a core under 50 ms.
_IDLE_POLLS = 2000


class BoardStreams:
    """`description` is the bitstream's, from `identify`."""

    def __init__(self, link: SerialLink, description: Mapping[str, Any]) -> None:
        self._link = link
        self._streams = {
            stream["name"]: {**stream, "address": Region.CORE + 8 * index}
            for index, stream in enumerate(description["streams"])
        }

    def beat(self, stream: str, tdata: int, tuser: int) -> int:
        return tdata | tuser << self._streams[stream]["data_bits"]

    def exchange(self, sent: Mapping[str, Sequence[int]], beats: int) -> list[int]:
        """Reset the core, send each input stream its beats, and give so many beats of the output."""
        self._link.set(Control.CORE_RESET, 1)
        self._link.set(Control.CORE_RESET, 0)
        unsent = {
            name: memoryview(b"".join(beat.to_bytes(self._beat_bytes(name), "little") for beat in values))
            for name, values in sent.items()
        }
        received, size, idle = bytearray(), self._beat_bytes(OUTPUT), 0
        while len(received) < beats * size:
            idle += 1
            for name, data in unsent.items():
                if length := len(data) and min(len(data), self._movable_bytes(name)):
                    self._link.write(self._streams[name]["address"], bytes(data[:length]), fixed=True)
                    unsent[name], idle = data[length:], 0
            if length := min(beats * size - len(received), self._movable_bytes(OUTPUT)):
                received += self._link.read(self._streams[OUTPUT]["address"], length, fixed=True)
                idle = 0
            if idle > _IDLE_POLLS:
                raise HwgenError(f"the board gave {len(received) // size:,} of {beats:,} beats and stopped")
        return [int.from_bytes(beat, "little") for (beat,) in struct.iter_unpack(f"{size}s", received)]

    def _beat_bytes(self, name: str) -> int:
        return 4 * self._streams[name]["words"]

    def _movable_bytes(self, name: str) -> int:
        return 4 * self._link.get(self._streams[name]["address"] + 4)
