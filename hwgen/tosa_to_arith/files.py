"""Any program file as MLIR text."""

import importlib.util
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from hwgen import tools
from hwgen.errors import HwgenError, Location, MissingToolError
from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith import child
from hwgen.tosa_to_arith.program import Request

_BYTECODE_MAGIC = b"ML\xefR"
_TFLITE_MAGIC = b"TFL3"


def request_for(
    path: Path, entry: str | None, shapes: Mapping[int, tuple[int, ...]], limits: Limits
) -> Request:
    if path.suffix.lower() != ".onnx":
        return Request(str(path), *read_mlir(path), entry, dict(shapes), limits)
    from hwgen.tosa_to_arith.onnx.importer import import_model
    from hwgen.tosa_to_arith.onnx.model import naming, read_model

    with naming(path):
        text, origin = import_model(read_model(path, limits), shapes, limits)
    return Request(str(path), text, False, entry, {}, limits, origin)


def read_mlir(path: Path) -> tuple[str, bool]:
    """The text, and whether its lines are the file's own."""
    place = Location(str(path))
    try:
        data = path.read_bytes()
        if data.startswith(_BYTECODE_MAGIC):
            return child.call(str(path), "bytecode", str(path), data), False
        if data[4:8] == _TFLITE_MAGIC or path.suffix == ".tflite":
            return _convert_tflite(path), False
        return path.read_text(encoding="utf-8-sig"), True
    except OSError as error:
        raise HwgenError(f"cannot read the program: {error.strerror}", place) from None
    except UnicodeDecodeError:
        message = "this is not UTF-8 text, MLIR bytecode or a TensorFlow Lite model"
        raise HwgenError(message, place, "an ONNX model's name must end in .onnx") from None


def _convert_tflite(path: Path) -> str:
    if importlib.util.find_spec("tosa_converter_for_tflite") is None:
        raise MissingToolError("reading .tflite files needs a converter", hint="pip install 'hwgen[tflite]'")
    # The converter has an MLIR of its own, which cannot share a process with ours.
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "model.mlir")
        converter = [sys.executable, "-P", "-m", "tosa_converter_for_tflite.cli"]
        try:
            tools.run([*converter, path.absolute(), "--text", "-o", output])
        except tools.ToolError as error:
            reason = error.log.strip().partition("\n")[0][:300] or "the converter crashed"
            raise HwgenError(f"cannot convert this model to TOSA: {reason}", Location(str(path))) from None
        return output.read_text(encoding="utf-8")
