"""An array's registers, in three pages of 256 bytes.

The first says where memory is, and begins with the control protocol that XRT expects of a kernel, which AMD
calls `ap_ctrl_hs`. The second is the lone engine's table, for all engines at once. The third is text.
"""

import dataclasses
import json

from hwgen.arch import registers as engine
from hwgen.arch.registers import Register
from hwgen.arch.size import EngineSize
from hwgen.tfhe.params import Params

OFFSET_BITS = 12
ENGINE_PAGE, DESCRIPTION_PAGE, DESCRIPTION_BYTES = 0x100, 0x200, 0x100
BUS_ADDRESS_BITS = 64
# Keys and work lie at multiples of this, so that no burst crosses 4 kB on the bus either.
PAGE_BYTES = 4096
# What adding them to an address adds to the memory's latency.
RELOCATION_CYCLES = 2


KERNEL = (
    Register("kernel_start", 0x00, "pulse", 1, "Bit 0, `ap_start`: as START"),
    Register(
        "kernel_state",
        0x00,
        "read",
        4,
        "From bit 0: `ap_start`, `ap_done`, `ap_idle` and `ap_ready`. A read clears the second and the last.",
    ),
    Register("global_enable", 0x04, "read-write", 1, "`irq` is this and any bit of `events`"),
    Register("event_enable", 0x08, "read-write", 2, "Which bits of `events` the end of a run sets"),
    Register("toggle_events", 0x0C, "pulse", 2, "Each bit that is 1 toggles that of `events`"),
    Register("events", 0x0C, "read", 2, "For `ap_done` and `ap_ready`"),
)


def placement(engines: int) -> dict[str, Register]:
    """What the first page has besides `KERNEL`."""
    table = [
        Register("work", 0x10, "read-write", BUS_ADDRESS_BITS, "Bus address of all that follows the keys"),
        Register("program_high", 0x18, "read-write", 32, "The bits of `program` from 32 up"),
        Register("program_stride", 0x1C, "read-write", 32, "From one engine's program to the next one's"),
        *(
            Register(
                f"keys_{at}",
                0x20 + 8 * at,
                "read-write",
                BUS_ADDRESS_BITS,
                f"Bus address of engine {at}'s keys",
            )
            for at in range(engines)
        ),
        Register("select", 0xF0, "read-write", 4, "The engine that `instruction` and the counters show"),
        Register("failed", 0xF4, "read", engines, "A bit for each engine that met an error"),
    ]
    return {register.name: register for register in table}


def engine_page() -> dict[str, Register]:
    """`irq` belongs to the kernel's protocol, so `interrupt_enable` is left out."""
    return {
        name: dataclasses.replace(register, offset=ENGINE_PAGE + register.offset)
        for name, register in engine.REGISTERS.items()
        if name != "interrupt_enable"
    }


def table(engines: int) -> list[Register]:
    text = "JSON, padded with spaces: the parameters' name, the slots and the size"
    described = Register("description", DESCRIPTION_PAGE, "read", 8 * DESCRIPTION_BYTES, text)
    return [*KERNEL, *placement(engines).values(), *engine_page().values(), described]


def description(params: Params, size: EngineSize) -> bytes:
    fields = {"params": params.name[:32], "slots": params.slots, "size": size.to_json()}
    text = json.dumps(fields, separators=(",", ":")).encode()
    assert len(text) <= DESCRIPTION_BYTES
    return text.ljust(DESCRIPTION_BYTES)
