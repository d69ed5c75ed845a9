"""A board top as the files that the tools read."""

from dataclasses import dataclass

from amaranth import Elaboratable
from amaranth.build import ResourceError

from hwgen.boards.board import Board
from hwgen.boards.synthesis import TOP
from hwgen.errors import HwgenError


@dataclass(frozen=True)
class Project:
    """`constraints` is LPF for an ECP5 and PCF for an iCE40."""

    sources: dict[str, str]
    constraints: str


def prepare(top: Elaboratable, board: Board) -> Project:
    platform = board.platform()
    try:
        files = platform.prepare(top, TOP, emit_src=False).files
    except ResourceError as error:
        raise HwgenError(f"board {board.name}: {error}") from None
    sources = {name: files[name] for name in [f"{TOP}.il", *platform.extra_files]}
    if board.chip.family == "ice40":
        return Project(sources, files[f"{TOP}.pcf"])
    lines = [files[f"{TOP}.lpf"]]
    for port, pin, _ in platform.iter_port_constraints_bits():
        for key, value in board.pin_attributes.get(pin, {}).items():
            lines.append(f'IOBUF PORT "{port}" {key}={value};')
    return Project(sources, "\n".join(lines) + "\n")
