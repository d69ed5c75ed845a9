"""Runs a model in ONNX Runtime, to calibrate it and to compare it with another."""

from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.tosa_to_arith.onnx.model import first_line

# The arguments of one run, by name.
Feed = dict[str, Array]


def tensors_of(model: onnx.ModelProto, names: Sequence[str], feeds: Sequence[Feed]) -> dict[str, Array]:
    """Each named tensor, with a first axis that counts the feeds."""
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    outputs = {output.name for output in model.graph.output}
    probed.graph.output.extend(map(helper.make_empty_tensor_value_info, sorted(set(names) - outputs)))
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(probed.SerializeToString(), options, ["CPUExecutionProvider"])
        runs = [session.run(list(names), feed) for feed in feeds]
    except Exception as error:  # its errors have no class in common
        raise HwgenError(f"ONNX Runtime cannot run the model: {first_line(error)}") from None
    return {name: np.array([_as_array(run[index]) for run in runs]) for index, name in enumerate(names)}


def _as_array(value: object) -> Array:
    """A ZipMap gives a dictionary for each row."""
    return np.array([list(row.values()) for row in value] if isinstance(value, list) else value)


def likeness(
    before: onnx.ModelProto, after: onnx.ModelProto, feeds: Sequence[Feed]
) -> dict[str, float | None]:
    """`agreement` is the share of equal labels, and `error` the root mean square change of the floats.

    A model that gives no labels, but several scores, is taken to mean the greatest of them.
    """
    names = [output.name for output in before.graph.output]
    old, new = (tensors_of(model, names, feeds) for model in (before, after))
    scores = next((name for name in names if old[name].dtype.kind == "f"), None)
    labels = next(((old[name], new[name]) for name in names if old[name].dtype.kind != "f"), None)
    if labels is None and scores and old[scores].ndim > 1 and old[scores].shape[-1] > 1:
        labels = old[scores].argmax(axis=-1), new[scores].argmax(axis=-1)
    return {
        "agreement": float(np.mean(labels[0] == labels[1])) if labels else None,
        "error": float(np.sqrt(np.mean(np.square(old[scores] - new[scores])))) if scores else None,
    }
