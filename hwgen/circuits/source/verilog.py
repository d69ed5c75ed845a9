"""Verilog and SystemVerilog to a flat design, through slang in Yosys.

A design is read as a simulator reads it. Some cannot be: their simulation-only code is no circuit, or they
break the standard in a way that Yosys's own parser forgives. Those get the next reading, and a warning.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from pyslang.driver import Driver

from hwgen.circuits.design import Design, FinalError
from hwgen.circuits.source import tables
from hwgen.circuits.source.rtlil import read_rtlil
from hwgen.circuits.source.survey import Survey, parsed, syntax_errors
from hwgen.circuits.source.text import IDENTIFIER, SourceText
from hwgen.errors import HwgenError, Location, UsageError
from hwgen.ir.limits import Limits
from hwgen.tools import ToolError, yosys

_COMMANDS = "commands.f"
_LENIENT = ["--single-unit", "--compat=vcs", "--allow-toplevel-iface-ports", "--timescale=1ns/1ns"]
_OLD_KEYWORDS = "--std=1364-2005"
_AS_SYNTHESISER = [
    "-DSYNTHESIS",
    "-DYOSYS",
    *(
        f"--translate-off-format={word},translate_off,translate_on"
        for word in ("pragma", "synopsys", "synthesis")
    ),
    *(
        f"--translate-off-format={word},synthesis_off,synthesis_on"
        for word in ("pragma", "synopsys", "synthesis")
    ),
]
# Processes stay whole, and a memory is one more vector of registers.
_READ_SLANG = (
    "read_slang --no-proc --no-implicit-memories --ignore-timing --ignore-assertions --threads 1"
    " --no-synthesis-define --no-default-translate-off-format"
)
_OPEN_LOOP_SHARE = 40
_LIMITS = {"unroll limit": "unroll", "maximum step": "unroll", "maximum depth": "hierarchy"}


class Reading(Enum):
    """Each value is how a warning names it."""

    SIMULATOR = "as a simulator does"
    SYNTHESISER = "as a synthesiser does, with SYNTHESIS defined and translate_off obeyed"
    YOSYS = "with Yosys's own parser, which can differ from a simulator"


@dataclass(frozen=True)
class Verilog:
    text: SourceText
    top: str | None
    parameters: Mapping[str, object]
    limits: Limits

    def readings(self) -> list[Reading]:
        conditional = self.text.has(r"\b(SYNTHESIS|YOSYS|translate_off|synthesis_off)\b")
        return [
            Reading.SIMULATOR,
            *[Reading.SYNTHESISER] * conditional,
            *[Reading.YOSYS] * (not self.parameters),
        ]

    def design(self, reading: Reading) -> Design:
        text, survey = self.text, self._survey(reading)
        top = self._find_top(survey)
        survey.check_parameters(self.parameters)
        survey.walk(self.limits)
        loaded = [tables.provide(load, text, by_rows=reading is not Reading.YOSYS) for load in survey.loads]
        text.insert({} if reading is Reading.YOSYS else survey.insertions)
        self._build(reading, top, survey.open_loops)
        rtlil = (text.folder / "flat.il").read_text("utf-8", "replace")
        design = read_rtlil(rtlil, text.place, survey.modules[top])

        for wire in design.wires:
            if wire.direction == "inout":
                raise HwgenError(
                    f"{wire.name} is an inout port", wire.location, "make it an input or an output"
                )
        design.inputs, design.outputs = (
            survey.terminals([wire for wire in design.wires if wire.direction == direction])
            for direction in ("input", "output")
        )
        design.warnings += survey.warnings
        for table in loaded:
            table.record(design)
        promising = text.promising_lines()
        blocks = [*design.processes, *(cell for cell in design.cells if cell.kind == "$dlatch")]
        design.promising = {b.location for b in blocks if (b.location.file, b.location.line) in promising}
        for switch in design.switches:
            switch.is_casex = text.starts("casex", switch.location)
        return design

    def _survey(self, reading: Reading) -> Survey:
        """In a `.v` file, SystemVerilog's keywords may be plain names."""
        text, limits = self.text, self.limits
        words = [*text.files, *(f"-I{name}" for name in text.folders), *_LENIENT]
        words += [
            f"--max-generate-steps={limits.unroll + 1}",
            f"--max-hierarchy-depth={limits.hierarchy + 2}",
        ]
        words += [f"--max-instance-array={limits.unroll + 1}", f"--max-constexpr-steps={10 * limits.unroll}"]
        words += [f"--max-constexpr-depth={limits.hierarchy}"]
        words += [] if reading is Reading.SIMULATOR else _AS_SYNTHESISER
        words += [] if self.top is None else [f"--top={self.top}"]
        for name, value in self.parameters.items():
            if not re.fullmatch(IDENTIFIER, name) or not re.fullmatch(r".+", str(value)):
                raise UsageError(
                    f"cannot set {name!r} to {value!r}", hint="give a name, and a value of one line"
                )
            words.append(f"-G{name}={int(value) if isinstance(value, bool) else value}")

        def parse(*more: str) -> Driver:
            escaped = (re.sub(r"[^\w=,.-]", r"\\\g<0>", word) for word in (*words, *more))
            (text.folder / _COMMANDS).write_text("\n".join(escaped) + "\n", encoding="utf-8")
            return parsed(text, _COMMANDS)

        text.insert({})
        driver = parse()
        if errors := syntax_errors(driver):
            old = parse(_OLD_KEYWORDS)
            driver = old if len(syntax_errors(old)) < len(errors) else parse()
        return Survey(text, driver)

    def _find_top(self, survey: Survey) -> str:
        names, file = [top.name for top in survey.tops], Location(str(self.text.path))
        if len(names) == 1:
            return names[0]
        survey.check_syntax()
        if not survey.modules:
            raise HwgenError("the file has no module", file)
        hint = f"choose with --entry: {', '.join(names or survey.modules)}"
        if names:
            last = max((survey.modules[name] for name in names), key=lambda where: where.line)
            raise HwgenError("several modules could be the top", last, hint)
        if self.top is None:
            message = "every module is instantiated by another, or has a parameter with no value"
            raise HwgenError(message, next(iter(survey.modules.values())), hint)
        if self.top in survey.modules:
            message = f"{self.top} is no module, or has a parameter with no value"
            raise HwgenError(message, survey.modules[self.top], "give a value with -G NAME=VALUE")
        raise HwgenError(f"there is no module {self.top!r}", file, hint)

    def _build(self, reading: Reading, top: str, open_loops: set[Location]) -> None:
        text, rounds = self.text, self.limits.unroll
        steps = [f"{_READ_SLANG} --unroll-limit {rounds} -F {_COMMANDS}"]
        if reading is Reading.YOSYS:
            flags = ["-nodpi -noblackbox -nodisplay -mem2reg", *(f"-I{name}" for name in text.folders)]
            flags += ["-sv"] * any(name.endswith(".sv") for name in text.files[1:])
            steps = [" ".join(["read_verilog", *flags, *text.files]), f"hierarchy -check -top \\{top}"]
            steps += ["proc_clean", "proc_init", "proc_arst", "proc_dff"]
        elif open_loops:
            self._check_ends(open_loops, max(1, rounds // _OPEN_LOOP_SHARE))
        try:
            yosys([*steps, "flatten -noscopeinfo", "write_rtlil flat.il"], text.folder)
        except ToolError as error:
            raise self._fault(error) from None

    def _check_ends(self, loops: set[Location], rounds: int) -> None:
        """Each round of a loop that an input may end nests in the one before, which takes quadratic time."""
        try:
            yosys([f"{_READ_SLANG} --unroll-limit {rounds} -F {_COMMANDS}"], self.text.folder)
        except ToolError as error:
            tallied = re.findall(r"^(.*): (?:ERROR: unroll limit|NOTE: loop contributes)", error.log, re.M)
            for where in loops.intersection(map(self.text.place, tallied)):
                hint = "give it a fixed number of rounds, or raise the limit with --max-unroll"
                raise HwgenError(
                    f"this loop is not sure to end within {rounds:,} rounds", where, hint
                ) from None

    def _fault(self, error: ToolError) -> HwgenError:
        text = self.text
        if not (fault := re.search(r"^(?:(.*?): )?ERROR: (.*?)(?: \[-.*\])?$", error.log, re.M)):
            hint = "is there a recursive function whose depth depends on an input?"
            return HwgenError("Yosys crashed on this design", Location(str(text.path)), hint)
        message, where = fault[2], text.place(fault[1] or "") or Location(str(text.path))
        for pattern, limit in _LIMITS.items():
            if re.search(pattern, message):
                return FinalError(message, where, f"raise the limit with --max-{limit}")
        return HwgenError(message[:1].lower() + message[1:], where)
