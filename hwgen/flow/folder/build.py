"""The build folder, and the part of it that a client needs."""

import dataclasses
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hwgen.arch import EngineSize, Resources
from hwgen.errors import HwgenError, Location
from hwgen.ir import container, stored
from hwgen.ir.container import Format
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Signature
from hwgen.ir.stored_signature import signature_from
from hwgen.ir.wide import Ladders
from hwgen.ir.words import WordGraph
from hwgen.records import Json
from hwgen.tfhe import Params

PROGRAM_FILE, WORDS_FILE, IMAGE_FILE = "program.bin", "words.bin", "image.bin"
CLIENT_FOLDER, INTERFACE_FILE = "client", "interface.bin"
REPORT_FILE, PAGE_FILE, DRAWING_FILE = "report.json", "report.html", "tasks.dot"


def _without_wide_sums(contents: container.Contents) -> None:
    """Version 2 adds wide sums to a program, and their ladders to its interface."""
    contents.header["ladders"] = {}


_PROGRAM, _INTERFACE = Format("program", (_without_wide_sums,)), Format("interface", (_without_wide_sums,))
# Version 2 keeps a clocked circuit as one cycle.
_WORDS = Format("words", (lambda contents: contents.header.update(cycles=None),))
IMAGE = Format("image")


@dataclass(frozen=True)
class Interface:
    """All that a client knows of a program."""

    signature: Signature
    params: Params
    ladders: Ladders = dataclasses.field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> "Interface":
        """From a build folder, or from its `client/`."""
        if (folder / PROGRAM_FILE).exists():
            _require_boolean(folder)
            folder /= CLIENT_FOLDER
        elif not (folder / INTERFACE_FILE).exists():
            raise _not_a_build(folder)
        with container.reading(folder / INTERFACE_FILE, _INTERFACE) as contents:
            header = contents.header
            params, ladders = Params.from_json(header["params"]), stored.ladders_from(header["ladders"])
            return cls(signature_from(header["signature"]), params, ladders)

    def arguments(self, *, secret: bool) -> Signature:
        """The signature with only the secret arguments, or only the plain ones."""
        inputs = tuple(port for port in self.signature.inputs if port.secret == secret)
        return dataclasses.replace(self.signature, inputs=inputs)


@dataclass(frozen=True, eq=False)
class Mapped:
    """A program as gates, with its engine. `size` fills `resources`, which are `board`'s if one was named."""

    netlist: Netlist
    params: Params
    size: EngineSize
    resources: Resources
    board: str | None
    multipliers: int | None
    output_norm: float

    @property
    def signature(self) -> Signature:
        return self.netlist.signature

    @property
    def interface(self) -> Interface:
        return Interface(self.signature, self.params, self.netlist.ladders)

    def write(self, folder: Path, graph: WordGraph) -> None:
        header, arrays = stored.store_netlist(self.netlist)
        scheme = {"params": self.params.to_json(), "insecure": self.params.insecure}
        header |= {
            "engine": self.size.to_json(),
            "resources": self.resources.to_json(),
            "board": self.board,
            "multipliers": self.multipliers,
            "output_norm": self.output_norm,
        }
        digest = container.write(folder / PROGRAM_FILE, _PROGRAM, scheme | header, arrays)
        client = scheme | {
            "signature": header["signature"],
            "ladders": stored.ladders_json(self.netlist.ladders),
        }
        container.write(folder / CLIENT_FOLDER / INTERFACE_FILE, _INTERFACE, client, {})
        header, arrays = stored.store_words(graph)
        container.write(folder / WORDS_FILE, _WORDS, header | {"program": digest}, arrays)


@dataclass(frozen=True, eq=False)
class Build(Mapped):
    """A mapped program in its folder."""

    folder: Path
    digest: str

    @classmethod
    def open(cls, folder: Path) -> "Build":
        if not (folder / PROGRAM_FILE).exists():
            raise _not_a_build(folder)
        _require_boolean(folder)
        with container.reading(folder / PROGRAM_FILE, _PROGRAM) as contents:
            header = contents.header
            return cls(
                stored.netlist_from(contents),
                Params.from_json(header["params"]),
                EngineSize.from_json(header["engine"]),
                Resources.from_json(header["resources"]),
                header["board"],
                header["multipliers"],
                header["output_norm"],
                folder,
                contents.digest,
            )

    @cached_property
    def graph(self) -> WordGraph:
        with container.reading(self.folder / WORDS_FILE, _WORDS) as contents:
            if contents.header["program"] != self.digest:
                where = Location(str(self.folder / WORDS_FILE))
                raise HwgenError("this belongs to another build", where, "compile the program again")
            return stored.words_from(contents)

    @cached_property
    def report(self) -> Json:
        return json.loads((self.folder / REPORT_FILE).read_bytes())


def is_polynomial(folder: Path) -> bool:
    return container.kind_of(folder / PROGRAM_FILE) == "polynomial-program"


def _require_boolean(folder: Path) -> None:
    if is_polynomial(folder):
        hint = "it has no keys or gates; use `hwgen run`"
        raise HwgenError("this is a polynomial program", Location(str(folder)), hint)


def _not_a_build(folder: Path) -> HwgenError:
    where = Location(str(folder))
    if (folder / INTERFACE_FILE).exists():
        return HwgenError("this is only the client's part of a build folder", where, "name the whole folder")
    cause = "not a build folder" if folder.exists() else "there is no such folder"
    return HwgenError(cause, where, "`hwgen compile PROGRAM -o DIR` makes one")
