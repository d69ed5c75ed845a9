"""`hwgen selftest`: each part of a loaded board in turn, so that the first to fail is named."""

import random
from contextlib import ExitStack

import numpy as np

from hwgen import tfhe
from hwgen.errors import HwgenError, Location, MismatchError
from hwgen.flow.backends import on_cpu
from hwgen.flow.board import engine_driver, vendor_link
from hwgen.flow.poly.board import check_streams
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Source
from hwgen.progress import SILENT, Progress
from hwgen.runtime.array.driver import describe, driving
from hwgen.runtime.driver import Driver
from hwgen.runtime.link.addresses import Control, Region
from hwgen.runtime.link.bridges import (
    EthernetLink,
    LinkError,
    SerialLink,
    open_ethernet,
    open_serial,
    parse_address,
)
from hwgen.runtime.link.engine import BoardTransport
from hwgen.runtime.link.identity import identify
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble
from hwgen.tfhe import Params

_BLOCK_BYTES = 2048
_HERE = Location("selftest")


def selftest(port: str, ethernet: str | None = None, *, progress: Progress = SILENT) -> None:
    """Raises at the first part that fails. It overwrites the board's memory, and so any keys."""
    if opening := vendor_link(port, ethernet):
        with opening as card:
            description = describe(card)
            with driving(card, tfhe.named(description["params"], description["slots"])) as driver:
                _check_engine(driver, progress)
        return
    address = None if ethernet is None else parse_address(ethernet)
    with ExitStack() as stack:
        link = stack.enter_context(open_serial(port))
        check_board(link, address and stack.enter_context(open_ethernet(address)), progress)


def check_board(link: SerialLink, ethernet: EthernetLink | None, progress: Progress = SILENT) -> None:
    with progress.step("identity") as step:
        description = identify(link)
        step.result = "{kind} for {board}, at {clock_mhz:g} MHz".format_map(description)
    with progress.step("link") as step:
        for word in (0, 0xFFFF_FFFF, 0x5555_5555, 0xAAAA_AAAA, 0x0A0D_1113, 0x8001_7FFE):
            link.set(Control.SCRATCH, word)
            if (echo := link.get(Control.SCRATCH)) != word:
                raise LinkError(f"{word:#010x} came back as {echo:#010x}", hint="try a lower baud rate")
        step.result = "every pattern came back"
    if description["kind"] == "engine":
        _check_engine_board(BoardTransport(link, progress), ethernet, progress)
        return
    if ethernet:
        raise HwgenError("an NTT accelerator has no Ethernet", hint="leave the address out")
    with progress.step("accelerator") as step:
        check_streams(link, description)
        step.result = "its results equal NumPy's"


def _check_engine_board(transport: BoardTransport, ethernet: EthernetLink | None, progress: Progress) -> None:
    params, chance = Params.from_json(transport.description["params"]), random.Random(0)
    with progress.step("levelling") as step:
        transport.link.set(Control.CORE_RESET, 1)
        step.result = "; ".join(f"lane {index}: {lane}" for index, lane in enumerate(transport.start_dram()))
    with progress.step("memory") as step:
        _check_address_lines(transport, chance)
        transport.write_memory(transport.memory_bytes - _BLOCK_BYTES, chance.randbytes(_BLOCK_BYTES))
        step.result = f"every address line of {transport.memory_bytes >> 20} MB, and a block's checksum"
    if ethernet:
        with progress.step("ethernet") as step:
            transport.use_ethernet(ethernet)
            transport.write_memory(0, chance.randbytes(_BLOCK_BYTES))
            transport.read_memory(0, _BLOCK_BYTES)
            step.result = f"a block each way, at {ethernet.address}"
    _check_engine(engine_driver(transport, params), progress)


def _check_engine(driver: Driver, progress: Progress) -> None:
    params = driver.params
    with progress.step("keys") as step:
        key = tfhe.keygen(params)[1]
        driver.load_keys(key)
        step.result = f"{driver.layout.keys_bytes / 1e6:.1f} MB of fresh {params.name} keys"
    with progress.step("engine") as step:
        netlist, vectors = _one_gate(params), driver.size.width
        # Any words are a ciphertext of something, and random ones try the arithmetic hardest.
        shape = (vectors, 2, params.port_dimension + 1)
        inputs = np.random.default_rng(0).integers(params.port_modulus, size=shape)
        image = assemble(netlist, plan(netlist, vectors, vectors), params, driver.size)
        run = driver.run(image, inputs, progress)
        if wrong := np.count_nonzero(run.outputs != on_cpu(netlist, key, inputs, vectors, SILENT)):
            raise MismatchError(
                f"{wrong:,} of the engine's {run.outputs.size:,} words are not the reference's"
            )
        step.result = f"{vectors} gates in {run.counters.cycles:,} cycles equal the reference's"


def _check_address_lines(transport: BoardTransport, chance: random.Random) -> None:
    """A line that is stuck or shorted makes two of these words the same cell."""
    addresses = [0, *(1 << bit for bit in range(2, transport.memory_bytes.bit_length() - 1))]
    words = {address: chance.getrandbits(32) for address in addresses}
    for address, word in words.items():
        transport.link.set(Region.MEMORY + address, word)
    for address, word in words.items():
        if (found := transport.link.get(Region.MEMORY + address)) != word:
            twins = [f", which was written at {other:#x}" for other in words if words[other] == found]
            raise MismatchError(
                f"the DRAM at {address:#x} holds {found:#010x}{''.join(twins)}, not {word:#010x}"
            )


def _one_gate(params: Params) -> Netlist:
    """NOR: the last tap is 1 only where the sum is 0."""
    bit = Element("unsigned", 1)

    def one_sum(*wires: int) -> Sums:
        weights, offset = np.ones(len(wires), np.int8), np.zeros(1, np.int8)
        return Sums(np.array([0, len(wires)]), np.array(wires, np.int32), weights, offset)

    return Netlist(
        Signature("nor", (Port("a", bit), Port("b", bit)), (Port("y", bit),)),
        params.slots,
        gates=one_sum(0, 1),
        first_wire=np.array([2, 3], np.int32),
        taps=np.eye(params.slots, dtype=np.int8)[-1:],
        tap_offset=np.zeros(1, np.int8),
        outputs=one_sum(2),
        gate_source=np.zeros(1, np.int32),
        sources=(Source("nor", _HERE),),
        short_key_ports=params.short_key_ports,
    )
