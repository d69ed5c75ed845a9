"""Asking a board what its bitstream is."""

import json
import zlib

from hwgen.errors import HwgenError
from hwgen.records import Json
from hwgen.runtime.link.addresses import MAGIC, ROM_HEADER, VERSION, Region
from hwgen.runtime.link.bridges import LinkError, SerialLink

_LOAD = "load the bitstream that `hwgen synth` makes from this build folder"


def identify(link: SerialLink, kind: str | None = None) -> Json:
    """The description in the bitstream's ROM. Nothing is written to a board before this has passed."""
    magic, version, length = ROM_HEADER.unpack(link.read(Region.ROM, ROM_HEADER.size))
    if magic != MAGIC:
        raise HwgenError(f"what answers on {link.name} is not a bitstream of hwgen's", hint=_LOAD)
    if version != VERSION:
        raise HwgenError(f"the bitstream speaks link version {version}, and this hwgen {VERSION}", hint=_LOAD)
    body = link.read(Region.ROM + ROM_HEADER.size, length + -length % 4)
    try:
        description = json.loads(zlib.decompress(body[:length]))
    except (zlib.error, ValueError):
        raise LinkError(
            f"the bitstream's description came damaged from {link.name}", hint="check the cable"
        ) from None
    if kind not in (None, description["kind"]):
        raise HwgenError(
            f"the board holds a design of the kind {description['kind']}, not {kind}", hint=_LOAD
        )
    return description


def require_same(what: str, on_board: Json, wanted: Json) -> None:
    wanted = json.loads(json.dumps(wanted))
    differences = [
        f"{key} is {on_board.get(key)}, not {wanted.get(key)}"
        for key in {**wanted, **on_board}
        if on_board.get(key) != wanted.get(key)
    ]
    if differences:
        raise HwgenError(f"the board's bitstream has other {what}: {'; '.join(differences)}", hint=_LOAD)
