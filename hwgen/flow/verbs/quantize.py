"""`hwgen quantize`: a float ONNX model to one of a few bits."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from hwgen.atomic import require_apart, require_replaceable, staged_file
from hwgen.errors import UsageError
from hwgen.flow import mapping, reading
from hwgen.flow.options import Options, StrPath
from hwgen.ir.csv_table import is_csv
from hwgen.ir.csv_vectors import input_headings
from hwgen.ir.signature import Signature
from hwgen.ir.vectors import Inputs, vectors_from
from hwgen.ir.words import WordGraph
from hwgen.progress import SILENT, Progress
from hwgen.records import Json

BITS = range(2, 9)


def quantize(
    model: StrPath,
    calibrate: Inputs,
    output: StrPath,
    bits: int,
    options: Options | None = None,
    *,
    progress: Progress = SILENT,
) -> Json:
    """Writes standard ONNX, and returns how it compares with `model` on the rows of `calibrate`.

    `agreement` is the share of equal labels, and `error` the root mean square change of the float results;
    each is None where there are none. `blind_rotations` and `slots` are as `compile` gives with `options`.
    """
    from hwgen.tosa_to_arith.onnx.importer import import_model
    from hwgen.tosa_to_arith.onnx.model import FEATURE_NAMES, naming, read_model
    from hwgen.tosa_to_arith.onnx.quantiser import rewrite, runtime

    model, output, options = Path(model), Path(output), options or Options()
    if bits not in BITS:
        raise UsageError(
            f"a model cannot be quantised to {bits} bits", hint=f"choose from {BITS[0]} to {BITS[-1]}"
        )
    if output.suffix.lower() != ".onnx":
        raise UsageError(f"the name {output.name} must end in .onnx, by which a model is known")
    require_apart(output, [model, calibrate])
    require_replaceable(output)
    progress.expect(4)
    with progress.step("quantise") as step, naming(model):
        before = read_model(model, options.limits)
        _, origin = import_model(before, options.shapes, options.limits)
        signature = Signature(
            "main", tuple(replace(port.seen, columns=port.columns) for port in origin.inputs), origin.outputs
        )
        vectors = vectors_from(calibrate, signature, progress=progress)
        feeds = [{port.name: x for port, x in zip(signature.inputs, v.inputs, strict=True)} for v in vectors]
        after = rewrite.quantise(before, feeds, int(bits))
        if isinstance(calibrate, str | PathLike) and is_csv(Path(calibrate)):
            names, notes = input_headings(Path(calibrate), signature), after.metadata_props
            if names and all(note.key != FEATURE_NAMES for note in notes):
                notes.add(key=FEATURE_NAMES, value="\n".join(names))
        figures = {"bits": bits, "rows": len(feeds), **runtime.likeness(before, after, feeds)}
        step.result = f"{bits} bits, from {len(feeds):,} rows"
    with staged_file(output) as file:
        file.write(after.SerializeToString())
    graph = reading.read(output, options, progress)
    assert isinstance(graph, WordGraph)
    mapped, _ = mapping.map_program(graph, options, progress)
    return figures | {"blind_rotations": mapped.netlist.rotations, "slots": mapped.params.slots}
