"""From a circuit's files to the logic of one cycle."""

import dataclasses
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hwgen.circuits.design import Design, FinalError, Terminal
from hwgen.circuits.flat import FlatCircuit
from hwgen.circuits.meaning.clock import find_clock
from hwgen.circuits.meaning.elaboration import Elaboration
from hwgen.circuits.meaning.gates import TRUE
from hwgen.circuits.meaning.unknowns import Unknowns
from hwgen.circuits.source.blif import read_blif
from hwgen.circuits.source.text import SourceText
from hwgen.errors import HwgenError, UsageError
from hwgen.gates.logic.synthesis import restructure
from hwgen.ir.limits import Limits
from hwgen.ir.signature import Signature
from hwgen.ir.words import Source

SUFFIXES = (".v", ".sv", ".blif")


def read_circuit(
    path: Path,
    top: str | None = None,
    limits: Limits | None = None,
    *,
    sources: Sequence[Path] = (),
    includes: Sequence[Path] = (),
    defines: Mapping[str, object] | None = None,
    parameters: Mapping[str, object] | None = None,
    cycles: int | None = None,
) -> FlatCircuit:
    """`sources` are compiled after `path`. `top` may be left out if just one module is used by no other."""
    paths, limits = [path, *sources], limits or Limits()
    if cycles is not None and cycles < 1:
        raise UsageError(f"--cycles must be at least 1, not {cycles}")
    blif = [each.suffix.lower() == ".blif" for each in paths]
    if any(blif) and (not all(blif) or includes or defines or parameters):
        raise UsageError("BLIF does not go with Verilog's sources, -I, -D or -G")
    with tempfile.TemporaryDirectory(prefix="hwgen-") as name:
        folder = Path(name).resolve()
        if any(blif):
            return _circuit(read_blif(paths, top, limits), cycles, limits, folder)
        # slang is slow to import, and no other program needs it.
        from hwgen.circuits.source.verilog import Verilog

        verilog = Verilog(SourceText(paths, includes, defines or {}, folder), top, parameters or {}, limits)
        refusals: list[HwgenError] = []
        for reading in verilog.readings():
            try:
                design = verilog.design(reading)
                for first in refusals[:1]:
                    design.warnings.append(f"{first}. So hwgen reads the design {reading.value}.")
                return _circuit(design, cycles, limits, folder)
            except FinalError:
                raise
            except HwgenError as error:
                refusals.append(error)
        raise refusals[0]


def _circuit(design: Design, cycles: int | None, limits: Limits, folder: Path) -> FlatCircuit:
    if not design.outputs:
        raise HwgenError(f"{design.name} has no outputs", design.location)
    whole = Elaboration(design, limits)
    switches = {cause.switch >> 1: TRUE for cause in whole.causes.values()}
    live = whole.machine([bit.value for word in whole.outputs for bit in word], switches)
    for node in sorted(whole.faults.keys() & live.nodes):
        raise whole.faults[node]
    clock = find_clock(whole, live, cycles)
    arguments = [terminal for place, terminal in enumerate(design.inputs) if place != clock]
    signature = _signature(design, arguments, cycles, limits)
    warnings = [*dict.fromkeys(design.warnings), *Unknowns(whole, clock, cycles, folder).warnings()]
    inputs = [bit for place, word in enumerate(whole.inputs) if place != clock for bit in word]
    forms = restructure(live.aig(inputs), folder, len(live.states))
    return FlatCircuit(signature, Source(f"module {design.name}", design.location), forms, cycles, warnings)


def _signature(design: Design, arguments: list[Terminal], cycles: int | None, limits: Limits) -> Signature:
    axis = () if cycles is None else (cycles,)
    inputs, outputs = (
        tuple(dataclasses.replace(port, shape=axis + port.shape) for port, _, _ in terminals)
        for terminals in (arguments, design.outputs)
    )
    signature = Signature(design.name, inputs, outputs)
    if cycles and signature.input_bits + signature.output_bits > limits.elements:
        message = f"over {cycles:,} cycles, the ports pass the limit of {limits.elements:,} bits"
        raise FinalError(message, design.location, "run fewer cycles, or raise the limit with --max-elements")
    return signature
