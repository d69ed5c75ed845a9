"""An NTT core or a polynomial accelerator on a board, as streams of beats.

The board keeps a CRC-32 of every word that enters or leaves a queue, in that order, each XORed with its
stream's number. The host keeps the same, so a word that is changed, lost or sent astray makes them differ.
"""

import struct
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from hwgen.records import Json
from hwgen.runtime.link.addresses import Control, Region
from hwgen.runtime.link.bridges import LinkError, SerialLink

OUTPUT = "m_axis"
STREAM_BYTES = 8
CHECKSUM = Region.CORE + 0x40
ATTEMPTS = 3
_IDLE_POLLS = 2000
_POLL_MICROSECONDS = 30  # at least


class _SpoiltError(LinkError):
    """The exchange went wrong in a way that another attempt may not."""


class BoardStreams:
    """`description` is the bitstream's, from `identify`. Those of the first release are not `checked`."""

    def __init__(self, link: SerialLink, description: Json) -> None:
        self._link, self._clock_mhz = link, description["clock_mhz"]
        self._streams = {
            stream["name"]: {**stream, "number": n} for n, stream in enumerate(description["streams"])
        }
        self.checked: bool = description.get("checksum", False)
        self._checksum = 0

    def beat(self, stream: str, tdata: int, tuser: int) -> int:
        return tdata | tuser << self._streams[stream]["data_bits"]

    def exchange(self, sent: Mapping[str, Sequence[int]], beats: int, quiet_cycles: int) -> list[int]:
        """Reset the core, send each input stream its beats, and give so many beats of the output.

        The core may work for `quiet_cycles` and move nothing.
        """
        data = {
            name: b"".join(beat.to_bytes(self._beat_bytes(name), "little") for beat in each)
            for name, each in sent.items()
        }
        polls, size = (
            _IDLE_POLLS + quiet_cycles / self._clock_mhz / _POLL_MICROSECONDS,
            self._beat_bytes(OUTPUT),
        )
        faults = []
        while len(faults) < ATTEMPTS:
            try:
                received = self._attempt(data, beats * size, polls)
                return [
                    int.from_bytes(beat, "little") for (beat,) in struct.iter_unpack(f"{size}s", received)
                ]
            except _SpoiltError as fault:
                faults.append(fault.message)
                self._link.resynchronise()
        raise LinkError(
            f"{faults[-1]}, in the last of {ATTEMPTS} attempts",
            hint="check the cable, or try a lower baud rate",
        )

    def _attempt(self, data: Mapping[str, bytes], wanted: int, polls: float) -> bytes:
        self._link.set(Control.CORE_RESET, 1)
        self._link.set(Control.CORE_RESET, 0)
        unsent = {name: memoryview(each) for name, each in data.items()}
        received, idle, self._checksum = bytearray(), 0, 0
        while len(received) < wanted:
            idle += 1
            for name, rest in unsent.items():
                if length := len(rest) and min(len(rest), self._movable_bytes(name)):
                    self._link.write(
                        self._address(name), self._summed(name, bytes(rest[:length])), fixed=True
                    )
                    unsent[name], idle = rest[length:], 0
            if length := min(wanted - len(received), self._movable_bytes(OUTPUT)):
                received += self._summed(OUTPUT, self._link.read(self._address(OUTPUT), length, fixed=True))
                idle = 0
            if idle > polls:
                size = self._beat_bytes(OUTPUT)
                raise _SpoiltError(
                    f"the board gave {len(received) // size:,} of {wanted // size:,} beats and stopped"
                )
        if self.checked and self._link.get(CHECKSUM) != self._checksum:
            raise _SpoiltError(
                "the checksum of the board's streams is not that of what was sent and received"
            )
        return bytes(received)

    def _summed(self, name: str, words: bytes) -> bytes:
        marked = np.frombuffer(words, "<u4") ^ self._streams[name]["number"]
        self._checksum = zlib.crc32(marked.astype("<u4").tobytes(), self._checksum)
        return words

    def _address(self, name: str) -> int:
        return Region.CORE + STREAM_BYTES * self._streams[name]["number"]

    def _beat_bytes(self, name: str) -> int:
        return 4 * self._streams[name]["words"]

    def _movable_bytes(self, name: str) -> int:
        return 4 * self._link.get(self._address(name) + 4)
