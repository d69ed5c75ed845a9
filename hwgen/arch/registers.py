"""The engine's registers. The decoder, the driver, the C header and the manual all come from this table."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from hwgen.tfhe.params import Params

MAGIC = int.from_bytes(b"HWGN", "big")
# Of the registers, the instructions and the layout of memory together. It is also that of the keys.
VERSION, TORUS_VERSION = 1, 2
VERSIONS = {VERSION: "one wide prime", TORUS_VERSION: "small primes and ChaCha20 masks"}
OFFSET_BITS = 8
COUNTER_BITS = 48


class Control(enum.IntFlag):
    START = 1
    ABORT = 2
    ACKNOWLEDGE = 4


class Status(enum.IntFlag):
    RUNNING = 1
    STOPPED = 2
    BAD_INSTRUCTION = 4
    READ_ERROR = 8
    WRITE_ERROR = 16
    ABORTED = 32


FLAG_MEANINGS = {
    "START": "run the program, unless one is running",
    "ABORT": "stop once the bursts in flight have ended",
    "ACKNOWLEDGE": "clear STOPPED, and so the interrupt",
    "RUNNING": "a program is running",
    "STOPPED": "a run has ended, well unless a later flag is set",
    "BAD_INSTRUCTION": "an instruction is unknown, or has a field out of range or a misaligned address",
    "READ_ERROR": "the memory answered a read with an error",
    "WRITE_ERROR": "the memory answered a write with an error",
    "ABORTED": "the host stopped the run",
}


@dataclass(frozen=True)
class Register:
    """One of more than 32 bits goes on in the next word. A `pulse` acts when written, and reads as 0."""

    name: str
    offset: int
    access: Literal["read", "read-write", "pulse"]
    bits: int
    meaning: str
    flags: type[enum.IntFlag] | None = None

    @property
    def offsets(self) -> range:
        return range(self.offset, self.offset + -(-self.bits // 32) * 4, 4)


COUNTERS = (
    Register("cycles", 0x40, "read", COUNTER_BITS, "Cycles of the run"),
    Register("busy", 0x48, "read", COUNTER_BITS, "Cycles in which the rotator took coefficients"),
    Register("key_wait", 0x50, "read", COUNTER_BITS, "Cycles in which it waited for its key"),
    Register("turn_wait", 0x58, "read", COUNTER_BITS, "Cycles in which it waited for an accumulator"),
    Register("switching", 0x60, "read", COUNTER_BITS, "Cycles in which the key switch ran"),
    Register("period", 0x68, "read", 32, "Cycles between the starts of the last two batches' rotations"),
)
_TABLE = (
    Register("magic", 0x00, "read", 32, f"{MAGIC:#x}"),
    Register(
        "version", 0x04, "read", 32, f"The format of keys: {VERSION}, or {TORUS_VERSION} for a torus set"
    ),
    Register("fingerprint", 0x08, "read", 32, "A checksum of the engine's parameters and size"),
    Register("control", 0x0C, "pulse", len(Control), "Commands", Control),
    Register("status", 0x10, "read", len(Status), "The state, and why the last run ended", Status),
    Register("interrupt_enable", 0x14, "read-write", 1, "`irq` is this and STOPPED"),
    Register("program", 0x18, "read-write", 32, "Address of the first instruction"),
    Register("rotation_key", 0x1C, "read-write", 32, "Address of the rotation key"),
    Register("switch_key", 0x20, "read-write", 32, "Address of the key-switching key"),
    Register("instruction", 0x24, "read", 32, "Address of the instruction that is running, or ran last"),
    *COUNTERS,
)
REGISTERS = {register.name: register for register in _TABLE}


def version_of(params: Params) -> int:
    return TORUS_VERSION if params.torus else VERSION


def c_header(version: int = VERSION, table: Iterable[Register] = _TABLE) -> str:
    lines = ["/* Byte offsets of the engine's 32-bit registers. */", "#ifndef HWGEN_ENGINE_H"]
    lines += ["#define HWGEN_ENGINE_H", "", f"#define HWGEN_MAGIC_VALUE {MAGIC:#x}u"]
    lines += [f"#define HWGEN_VERSION_VALUE {version}u"]
    for register in table:
        name = f"HWGEN_{register.name.upper()}"
        lines += ["", f"/* {register.meaning} ({register.access}) */"]
        halves = ("_LOW", "_HIGH") if len(register.offsets) > 1 else ("",)
        lines += [
            f"#define {name}{half} {at:#04x}u" for half, at in zip(halves, register.offsets, strict=True)
        ]
        for flag, mask in _flags(register):
            lines.append(f"#define {name}_{flag} {mask:#x}u /* {FLAG_MEANINGS[flag]} */")
    return "\n".join([*lines, "", "#endif", ""])


def markdown_table(table: Iterable[Register] = _TABLE) -> str:
    lines = ["| Offset | Register | Access | Bits | Meaning |", "|---|---|---|---|---|"]
    for register in table:
        cells = f"{register.offset:#04x}", f"`{register.name}`", register.access, register.bits
        lines.append(f"| {' | '.join(map(str, cells))} | {register.meaning} |")
        for flag, mask in _flags(register):
            lines.append(f"| | | | bit {mask.bit_length() - 1} | {flag}: {FLAG_MEANINGS[flag]} |")
    return "\n".join([*lines, ""])


def _flags(register: Register) -> list[tuple[str, int]]:
    members = register.flags.__members__ if register.flags else {}
    return [(name, flag.value) for name, flag in members.items()]
