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
from hwgen.gates.logic.text import SourceText
from hwgen.ir.limits import Limits
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Source
from hwgen.tools import ToolError, yosys

SUFFIXES = (".v", ".sv", ".blif")

_COMBINATIONAL = "only combinational circuits can run on encrypted data"
_REFUSED = {
    r"latch|^\$_?sr": (
        "{} is a latch",
        "assign it on every path through its block, or give it a default first",
    ),
    r"ff": ("{} is a flip-flop", f"{_COMBINATIONAL}: make the state an input and the next state an output"),
    r"memwr": ("a memory is written here", _COMBINATIONAL),
    r"pow": ("** needs a base of 2, or constant operands", None),
}
_QUADRATIC = ("$mul", "$div", "$mod", "$divfloor", "$modfloor")


def read_circuit(path: Path, top: str | None = None, limits: Limits | None = None) -> FlatCircuit:
    """`top` may be left out if just one module is instantiated by no other."""
    with tempfile.TemporaryDirectory() as folder:
        design = _Design(path, Path(folder), top)
        inputs, outputs = design.ports("input"), design.ports("output")
        if not outputs:
            raise HwgenError(f"{design.top} has no outputs", design.location)
        design.check_cells(limits or Limits())
        forms = design.forms(
            *([wire for wires in ports.values() for wire in wires] for ports in (inputs, outputs))
        )
    signature = Signature(design.top, tuple(inputs), tuple(outputs))
    return FlatCircuit(signature, Source(f"module {design.top}", design.location), forms)


class _Design:
    """A flattened design. Yosys reads it from the user's folder, where `$readmemh` finds its files."""

    def __init__(self, path: Path, folder: Path, top: str | None) -> None:
        self._text, self._folder = SourceText(path, folder), folder
        verilog = "read_verilog -nodpi -noblackbox -nodisplay" + " -sv" * (path.suffix.lower() == ".sv")
        self._read = f'{"read_blif -sop" if self._text.is_blif else verilog} "{self._text.copy}"'
        self._module: dict[str, Any] = {"netnames": {}}
        self.top = self._find_top(top)
        self._module = self._flatten()
        self.location = self._locate(self._module, self.top)

    def ports(self, direction: str) -> dict[Port, list[str]]:
        """Each port with its wires, lowest first. BLIF's x[0], x[1] and so on make one port."""
        groups: dict[str, list[tuple[int, str]]] = {}
        declared = self._module["ports"]
        for wire, port in declared.items():
            if port["direction"] == "inout":
                raise HwgenError(
                    f"{wire} is an inout port", self._wire(wire), "make it an input or an output"
                )
            if "z" in port["bits"]:
                raise HwgenError(f"{wire} is left floating (z)", self._wire(wire), "drive it with 0 or 1")
            if port["direction"] == direction:
                bit = re.fullmatch(r"(.+)\[(\d+)\]", wire)
                name, index = (bit[1], int(bit[2])) if bit and bit[1] not in declared else (wire, 0)
                groups.setdefault(name, []).append((index, wire))
        ports = {}
        for name, group in groups.items():
            wires = [wire for _, wire in sorted(group)]
            kind = "int" if declared[wires[-1]].get("signed") else "unsigned"
            ports[Port(name, Element(kind, sum(len(declared[wire]["bits"]) for wire in wires)))] = wires
        return ports

    def check_cells(self, limits: Limits) -> None:
        size = 0
        for cell in self._module["cells"].values():
            kind, pins = cell["type"].lower(), cell["connections"]
            for pattern, (message, hint) in _REFUSED.items():
                if re.search(pattern, kind):
                    name = self._name_of(pins.get("Q", []))
                    where = self._locate(cell, name, r"\.latch\b.*")
                    raise HwgenError(message.format(name or "this"), where, hint)
            if any("z" in bits for bits in pins.values()):
                raise HwgenError("this drives high impedance (z)", self._locate(cell), "use a multiplexer")
            widths = [len(pins.get(pin, ())) for pin in "ABY"]
            size += widths[0] * widths[1] if kind in _QUADRATIC else widths[2]
            if size > limits.gates:
                message = f"the circuit passes the limit of {limits.gates:,} gates here"
                raise HwgenError(message, self._locate(cell), "raise the limit with --max-gates")

    def forms(self, inputs: list[str], outputs: list[str]) -> list[Aig]:
        """Drivers are counted before wires merge, and loops are sought between single bits."""
        log = self._yosys(["read_rtlil flat.il", "insbuf", "check"], self._folder)
        if fault := re.search(
            r"(?:conflicting drivers for|conflicting with a constant \S+ driver) (.*):", log
        ):
            name = _plain_name(fault[1])
            raise HwgenError(f"{name} has more than one driver", self._wire(name))
        (self._folder / "wrapper.il").write_text(self._wrapper(inputs, outputs), encoding="utf-8")
        steps = ["read_rtlil flat.il", *to_gates(self._folder), "check -assert", "rename -top inner"]
        steps += ["read_rtlil wrapper.il", "hierarchy -top wrapper", "flatten -noscopeinfo"]
        self._yosys([*steps, "write_aiger source.aig"], self._folder)
        return restructure(self._folder)

    def _find_top(self, wanted: str | None) -> str:
        text = self._text
        log = self._yosys([self._read, "ls", "ls * t:* %M %d"], text.path.parent)
        modules, tops = (
            re.findall(r"^  (\S+)$", part, re.M) for part in log.split("Running command `ls")[-2:]
        )
        if wanted in modules or (wanted is None and len(tops) == 1):
            return wanted or tops[0]
        hint = f"choose with --entry: {', '.join(tops or modules)}"
        if not modules:
            raise text.error("the file has no module")
        if wanted is not None:
            raise text.error(f"there is no module {wanted!r}", hint)
        if not tops:
            raise HwgenError("every module is instantiated by another", text.mention(modules[0]))
        last = max(map(text.mention, tops), key=lambda location: location.line)
        raise HwgenError("several modules could be the top", last, hint)

    def _flatten(self) -> dict[str, Any]:
        steps = [
            self._read,
            f"hierarchy -check -top \\{self.top}",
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
        self._yosys(steps, self._text.path.parent)
        modules = json.loads((self._folder / "flat.json").read_bytes())["modules"].values()
        return next(module for module in modules if "top" in module["attributes"])

    def _wrapper(self, inputs: list[str], outputs: list[str]) -> str:
        """RTLIL with one input and one output: AIGER sorts ports by name, but keeps the order of bits."""
        ports, pins = [], []
        for number, (direction, wires) in enumerate({"input": inputs, "output": outputs}.items(), 1):
            end = 0
            for wire in wires:
                start, end = end, end + len(self._module["ports"][wire]["bits"])
                pins.append(f"connect \\{wire} \\{direction} [{end - 1}:{start}]")
            ports.append(f"wire width {end} {direction} {number} \\{direction}")
        return "\n".join(["module \\wrapper", *ports, "cell \\inner \\inner", *pins, "end", "end", ""])

    def _yosys(self, steps: list[str], cwd: Path) -> str:
        try:
            return yosys(steps, cwd)
        except ToolError as error:
            raise self._fault(error.log) or error from None

    def _fault(self, log: str) -> HwgenError | None:
        text = self._text
        if fault := re.search(r"Wire (.*) is used but has no driver", log):
            name = _plain_name(fault[1])
            return HwgenError(f"{name} is used, but nothing drives it", self._wire(name))
        if fault := re.search(r"found logic loop.*((?:\n    .*)+)", log):
            wire = re.search(r"wire (\\.*)", fault[1])
            name = _plain_name(wire[1]) if wire else ""
            where = text.place(fault[1].replace("source: ", "|")) or self._wire(name)
            return HwgenError(f"{name or 'this logic'} depends on itself: a loop", where, _COMBINATIONAL)
        if not (fault := re.search(r"^(.*)ERROR: (.*)", log, re.M)):
            return None
        message, where = text.with_own_names(re.sub(r"`\\?", "'", fault[2])), text.place(fault[1])
        if line := re.search(r" in line (\d+)", message):
            where, message = Location(str(text.path), int(line[1])), message.replace(line[0], "")
        if missing := re.match(r"Can't open include file '(.*)'", message):
            return HwgenError(f"cannot find the included file {missing[1]}", text.mention(missing[1]))
        if missing := re.match(r"Module '(.*?)' referenced", message):
            return HwgenError(f"the module {missing[1]} is not defined", where or text.mention(missing[1]))
        return HwgenError(message[:1].lower() + message[1:].rstrip(".!"), where or Location(str(text.path)))

    def _locate(self, thing: dict[str, Any], name: str = "", before: str = "") -> Location:
        """By Yosys's attribute, or else, as in BLIF, by the first line that has the name."""
        return self._text.place(thing.get("attributes", {}).get("src", "")) or self._text.mention(
            name, before
        )

    def _wire(self, name: str) -> Location:
        wires = self._module["netnames"]
        return self._locate(wires.get(name) or wires.get(name.rpartition("[")[0], {}), name, r"\.names\b.*")

    def _name_of(self, bits: list[int]) -> str:
        wires = self._module["netnames"].items()
        return next(
            (name for name, wire in wires if not wire["hide_name"] and set(bits) & set(wire["bits"])), ""
        )


def _plain_name(signal: str) -> str:
    """Yosys's `top.\\x [3]` as `x[3]`."""
    return signal.partition("\\")[2].replace(" ", "") or "a wire"
