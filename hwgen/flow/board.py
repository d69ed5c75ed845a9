"""A loaded board, reached through the serial port that the user names."""

from collections.abc import Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from hwgen.arch import EngineSize
from hwgen.arch.registers import version_of
from hwgen.errors import UsageError
from hwgen.progress import SILENT, Progress
from hwgen.runtime.array.card import Card
from hwgen.runtime.array.driver import driving
from hwgen.runtime.array.pynq import open_pynq
from hwgen.runtime.array.xrt import open_xrt
from hwgen.runtime.driver import Driver, require_version
from hwgen.runtime.link.bridges import open_ethernet, open_serial, parse_address
from hwgen.runtime.link.engine import BoardTransport
from hwgen.runtime.link.identity import require_same
from hwgen.tfhe import Params


@contextmanager
def open_board(
    params: Params, port: str, ethernet: str | None = None, progress: Progress = SILENT
) -> Generator[Driver]:
    """A driver for the board's engine, whatever its size, with the DRAM up.

    `ethernet` is an address to give the board. Without it, everything goes over the serial port.
    In place of that port, `pynq:FILE.bit` or `xrt:FILE.xclbin` loads an array onto one of AMD's boards.
    """
    if opening := vendor_link(port, ethernet):
        with opening as card, driving(card, params) as driver:
            yield driver
        return
    address = None if ethernet is None else parse_address(ethernet)
    with ExitStack() as stack:
        transport = BoardTransport(stack.enter_context(open_serial(port)), progress)
        driver = engine_driver(transport, params)
        if address:
            transport.use_ethernet(stack.enter_context(open_ethernet(address)))
        yield driver


def vendor_link(port: str, ethernet: str | None) -> AbstractContextManager[Card] | None:
    library, _, design = port.partition(":")
    opener = {"pynq": open_pynq, "xrt": open_xrt}.get(library)
    if opener and ethernet:
        raise UsageError(f"--ethernet goes with a serial port, not with {library}:")
    return opener(design) if opener else None


def engine_driver(transport: BoardTransport, params: Params) -> Driver:
    size = EngineSize.from_json(transport.description["size"])
    theirs = Params.from_json(transport.description["params"])
    require_version(version_of(theirs), params)
    # Sets that differ only in their noise run on the same hardware.
    if size.fingerprint(theirs) != size.fingerprint(params):
        require_same("parameters", theirs.to_json(), params.to_json())
    transport.start()
    return Driver(transport, params, size)
