"""Verilog and BLIF, read through Yosys. Whatever is not a plain function of its inputs is refused."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from hwgen.errors import HwgenError, Location
from hwgen.gates.logic.aig import Aig
from hwgen.gates.logic.flat import FlatCircuit
from hwgen.gates.logic.synthesis import restructure, to_gates
from hwgen.ir.limits import Limits
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Source
from hwgen.tools import ToolError, yosys

SUFFIXES = (".v", ".sv", ".blif")

_COMBINATIONAL = "only combinational circuits can run on encrypted data"
_STATE = {
    r"latch|^\$_?sr": ("a latch", "assign it on every path through its block, or give it a default first"),
    r"ff": ("a flip-flop", f"{_COMBINATIONAL}: make the state an input and the next state an output"),
    r"memwr": ("a memory that is written", _COMBINATIONAL),
}
_QUADRATIC = ("$mul", "$div", "$mod", "$divfloor", "$modfloor")


def read_circuit(path: Path, top: str | None = None, limits: Limits | None = None) -> FlatCircuit:
    """`top` may be left out if just one module is instantiated by no other."""
    with tempfile.TemporaryDirectory() as folder:
        design = _Design(path, Path(folder))
        top = design.find_top(top)
        design.flatten(top)
        signature = design.signature(top)
        design.check_cells(limits or Limits())
        source = Source(f"module {top}", design.locate(design.module, top))
        return FlatCircuit(signature, source, design.forms(signature))


def _check_cubes(path: Path, text: str) -> None:
    """Yosys takes a malformed row of a BLIF cover for some other row, or stops without saying where."""
    statement, inputs, value = [], None, None
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0].rstrip()
        statement += line.removesuffix("\\").split()
        if line.endswith("\\") or not statement:
            continue
        if statement[0].startswith("."):
            inputs, value = len(statement) - 2 if statement[0] == ".names" else None, None
        elif inputs is not None:
            value = value or statement[-1]
            if not re.fullmatch(f"[01-]{{{inputs}}} ?[01]", " ".join(statement)) or value != statement[-1]:
                message = f"expected a cube of {inputs} inputs (0, 1 or -), then the same output as the rest"
                raise HwgenError(message, Location(str(path), number))
        statement = []


def _wrapper(signature: Signature) -> str:
    """RTLIL with one input and one output: AIGER sorts ports by name, but keeps the order of bits."""
    wires, pins = [], []
    for number, (direction, ports) in enumerate(
        {"input": signature.inputs, "output": signature.outputs}.items()
    ):
        low = 0
        for port in ports:
            pins.append(f"connect \\{port.name} \\{direction} [{low + port.bits - 1}:{low}]")
            low += port.bits
        wires.append(f"wire width {low} {direction} {number + 1} \\{direction}")
    return "\n".join(["module \\wrapper", *wires, "cell \\circuit \\inner", *pins, "end", "end", ""])


class _Design:
    """Yosys reads a clean copy of the file, from the file's own folder so that includes are found."""

    def __init__(self, path: Path, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._is_blif = path.suffix.lower() == ".blif"
        try:
            self._text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise HwgenError(f"cannot read the file: {error.strerror}", Location(str(path))) from None
        if "\0" in self._text:
            raise HwgenError("this is not UTF-8 text", Location(str(path)), "save it as UTF-8")
        if self._is_blif:
            _check_cubes(path, self._text)
        self._copy = folder / "source"
        self._copy.write_text(self._text + "\n", encoding="utf-8")
        command = (
            "read_blif -wideports -sop" if self._is_blif else "read_verilog -nodpi -noblackbox -nodisplay"
        )
        self._read = f'{command}{" -sv" * (path.suffix.lower() == ".sv")} "{self._copy}"'
        self.module: dict[str, Any] = {}

    def find_top(self, wanted: str | None) -> str:
        log = self._yosys([self._read, "ls", "ls * t:* %M %d"], self._path.parent)
        modules, tops = (
            re.findall(r"^  (\S+)$", part, re.M) for part in log.split("Running command `ls")[1:]
        )
        if wanted in modules or (wanted is None and len(tops) == 1):
            return wanted or tops[0]
        if not modules:
            raise HwgenError("the file has no module", Location(str(self._path)))
        if wanted is not None:
            message, where = f"there is no module {wanted!r}", Location(str(self._path))
        elif tops:
            message, where = "several modules could be the top", self._mention(max(tops, key=self._line_of))
        else:
            raise HwgenError("every module is instantiated by another", self._mention(modules[0]))
        raise HwgenError(message, where, f"choose with --entry: {', '.join(tops or modules)}")

    def flatten(self, top: str) -> None:
        steps = [
            self._read,
            f"hierarchy -check -top \\{top}",
            "proc -noopt",
            "setattr -unset keep_hierarchy",
            "setattr -mod -unset keep_hierarchy",
            "flatten -noscopeinfo",
            "delete t:$check t:$print",
            f'write_rtlil "{self._folder / "flat.il"}"',
            "opt_expr -keepdc",
            "opt_clean",
            "wreduce -keepdc",
            f'write_json "{self._folder / "flat.json"}"',
        ]
        self._yosys(steps, self._path.parent)
        modules = json.loads((self._folder / "flat.json").read_bytes())["modules"].values()
        self.module = next(module for module in modules if "top" in module["attributes"])

    def signature(self, top: str) -> Signature:
        ports: dict[str, list[Port]] = {"input": [], "output": []}
        for name, port in self.module["ports"].items():
            if port["direction"] not in ports:
                raise HwgenError(
                    f"{name} is an inout port", self._wire(name), "make it an input or an output"
                )
            if "z" in port["bits"]:
                raise HwgenError(f"{name} is left floating (z)", self._wire(name), "drive it with 0 or 1")
            element = Element("int" if port.get("signed") else "unsigned", len(port["bits"]))
            ports[port["direction"]].append(Port(name, element))
        if not ports["output"]:
            raise HwgenError(f"{top} has no outputs", self.locate(self.module, top))
        return Signature(top, tuple(ports["input"]), tuple(ports["output"]))

    def check_cells(self, limits: Limits) -> None:
        size = 0
        for cell in self.module["cells"].values():
            kind, pins = cell["type"].lower(), cell["connections"]
            for pattern, (what, hint) in _STATE.items():
                if kind.startswith("$") and re.search(pattern, kind):
                    name = self._name_of(pins.get("Q", []))
                    message = f"{name or 'this'} is {what}"
                    raise HwgenError(message, self.locate(cell, name, r"\.latch\b.*"), hint)
            if any("z" in bits for bits in pins.values()):
                raise HwgenError("this drives high impedance (z)", self.locate(cell), "use a multiplexer")
            if kind == "$pow":
                raise HwgenError("** needs a base of 2, or constant operands", self.locate(cell))
            widths = [len(pins.get(pin, ())) for pin in "ABY"]
            size += widths[0] * widths[1] if kind in _QUADRATIC else widths[2]
            if size > limits.gates:
                message = f"the circuit passes the limit of {limits.gates:,} gates here"
                raise HwgenError(message, self.locate(cell), "raise the limit with --max-gates")

    def forms(self, signature: Signature) -> list[Aig]:
        """Drivers are counted before wires merge, and loops are sought between single bits."""
        log = self._yosys(["read_rtlil flat.il", "insbuf", "check"], self._folder)
        if fault := re.search(
            r"(?:conflicting drivers for|conflicting with a constant \S+ driver) (.*):", log
        ):
            name = self._reported(fault[1])
            raise HwgenError(f"{name} has more than one driver", self._wire(name))
        (self._folder / "wrapper.il").write_text(_wrapper(signature), encoding="utf-8")
        wrap = [
            "rename -top circuit",
            "read_rtlil wrapper.il",
            "hierarchy -top wrapper",
            "flatten -noscopeinfo",
        ]
        steps = [
            "read_rtlil flat.il",
            *to_gates(self._folder),
            "check -assert",
            *wrap,
            "write_aiger source.aig",
        ]
        self._yosys(steps, self._folder)
        return restructure(self._folder)

    def locate(self, thing: dict[str, Any], name: str = "", before: str = "") -> Location:
        """By Yosys's attribute, or else, as in BLIF, by the first line that has the name."""
        return self._place(thing.get("attributes", {}).get("src", "")) or self._mention(name, before)

    def _yosys(self, steps: list[str], cwd: Path) -> str:
        try:
            return yosys(steps, cwd)
        except ToolError as error:
            raise self._fault(error.log) or error from None

    def _fault(self, log: str) -> HwgenError | None:
        if fault := re.search(r"Wire (.*) is used but has no driver", log):
            name = self._reported(fault[1])
            return HwgenError(f"{name} is used, but nothing drives it", self._wire(name))
        if fault := re.search(r"found logic loop.*((?:\n    .*)+)", log):
            wire = re.search(r"wire (\\.*)", fault[1])
            name = self._reported(wire[1]) if wire else ""
            where = self._place(fault[1].replace("source: ", "|")) or self._wire(name)
            return HwgenError(f"{name or 'this logic'} depends on itself: a loop", where, _COMBINATIONAL)
        if not (fault := re.search(r"^(.*)ERROR: (.*)", log, re.M)):
            return None
        message = fault[2].replace("`\\", "`").replace("`", "'").replace(str(self._copy), self._path.name)
        where = self._place(fault[1])
        if line := re.search(r" in line (\d+)", message):
            where, message = Location(str(self._path), int(line[1])), message.replace(line[0], "")
        if missing := re.match(r"Module '(.*?)' referenced", message):
            return HwgenError(f"the module {missing[1]} is not defined", where or self._mention(missing[1]))
        return HwgenError(message[:1].lower() + message[1:].rstrip(".!"), where or Location(str(self._path)))

    def _place(self, text: str) -> Location | None:
        """The first `FILE:LINE.COLUMN` in a user's file."""
        for name, line, column in re.findall(r"([^|\n]+?):(\d+)(?:\.(\d+))?", text):
            file = self._path if name == str(self._copy) else self._path.parent / name
            if int(line) and not Path(name).match("*/share/*.v") and file.is_file():
                return Location(str(file), int(line), int(column or 0))
        return None

    def _line_of(self, name: str, before: str = "") -> int:
        pattern = re.compile(rf"{before}(?<![\w$]){re.escape(name)}(?![\w$])")
        lines = (re.split("#" if self._is_blif else "//", line)[0] for line in self._text.split("\n"))
        return next((number for number, line in enumerate(lines, 1) if name and pattern.search(line)), 0)

    def _mention(self, name: str, before: str = "") -> Location:
        return Location(str(self._path), self._line_of(name, before) or self._line_of(name))

    def _wire(self, name: str) -> Location:
        wires = self.module["netnames"]
        return self.locate(wires.get(name) or wires.get(name.rpartition("[")[0], {}), name, r"\.names\b.*")

    def _name_of(self, bits: list[int]) -> str:
        wires = self.module["netnames"].items()
        return next(
            (name for name, wire in wires if not wire["hide_name"] and set(bits) & set(wire["bits"])), ""
        )

    @staticmethod
    def _reported(signal: str) -> str:
        """`top.\\x [3]` as `x[3]`."""
        return signal.partition("\\")[2].replace(" ", "") or "a wire"
