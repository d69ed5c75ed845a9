"""The bus behind a board's host link: what the gateware decodes and the host addresses.

Addresses count bytes, and every access is one aligned 32-bit word.
"""

import json
import struct
import zlib
from enum import IntEnum

from hwgen.records import Json

BAUD = 3_000_000
UDP_PORT = 1234
# An Etherbone record must fit the board's buffer of 256 words whole, with its addresses.
UDP_WORDS = 240

MAGIC = b"hwgn"
VERSION = 1
ROM_HEADER = struct.Struct("<4sHH")

REGION_BYTES = 0x1_0000
MEMORY_WORD_BYTES = 16
MAX_WINDOW_BYTES = 1 << 18


class Region(IntEnum):
    ROM = 0x0000_0000
    CONTROL = 0x0001_0000
    CORE = 0x0002_0000
    DRAM_CONTROL = 0x0003_0000
    CHECKSUM = 0x0004_0000
    NOTHING = 0x000F_0000
    MEMORY = 0x4000_0000


class Control(IntEnum):
    """Registers that read back what was written."""

    SCRATCH = Region.CONTROL
    CORE_RESET = Region.CONTROL + 4
    # Set by the host once it has initialised the DRAM, so that the next connection keeps the keys.
    DRAM_READY = Region.CONTROL + 8
    IP_ADDRESS = Region.CONTROL + 12
    # All that Ethernet reaches, at its addresses from 0: so many bytes of the memory, from the start.
    WINDOW_START = Region.CONTROL + 16
    WINDOW_BYTES = Region.CONTROL + 20
    # Holds the Ethernet stack in reset, but not its PHY.
    ETHERNET_RESET = Region.CONTROL + 24


class Checksum(IntEnum):
    """The CRC-32 of a range of memory. Writing `BYTES` starts it, and `BYTES` reads 0 once it is done."""

    START = Region.CHECKSUM
    BYTES = Region.CHECKSUM + 4
    RESULT = Region.CHECKSUM + 8


def rom_image(description: Json) -> bytes:
    """The bitstream's account of itself: magic, version, length, and deflated JSON."""
    body = zlib.compress(json.dumps(description, separators=(",", ":"), sort_keys=True).encode(), 9)
    return ROM_HEADER.pack(MAGIC, VERSION, len(body)) + body + bytes(-len(body) % 4)
