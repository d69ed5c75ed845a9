"""An `.onnx` file, read and checked. Its sizes are held against the limits before any data is unpacked."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

from hwgen.errors import HwgenError, Location, UsageError
from hwgen.ir.limits import Limits
from hwgen.records import Json
from hwgen.tosa_to_arith.onnx.function import Shape
from hwgen.tosa_to_arith.onnx.values import is_integer
from hwgen.tosa_to_arith.program import check_elements

MOST_BYTES = 2**28
MOST_NODES = 100_000
# In the metadata: the name of each element of the inputs, a line for each.
FEATURE_NAMES = "feature_names"


@contextmanager
def naming(path: Path) -> Generator[None]:
    """Errors within are put down to this file."""
    try:
        yield
    except OSError as error:
        raise HwgenError(f"cannot read the model: {error.strerror}", Location(str(path))) from None
    except HwgenError as error:
        raise type(error)(error.message, error.location or Location(str(path)), error.hint) from error


def read_model(path: Path, limits: Limits) -> onnx.ModelProto:
    _require_small(path)
    data = path.read_bytes()
    try:
        model = onnx.load_model_from_string(data)
    except Exception:  # protobuf's own error
        hint = "if it is under Git LFS, fetch the model itself; a pickle must be exported, as by skl2onnx"
        raise HwgenError("this is not a whole ONNX model", hint=hint) from None
    if len(model.graph.node) > MOST_NODES:
        raise HwgenError(
            f"the model has {len(model.graph.node):,} nodes, more than the limit of {MOST_NODES:,}"
        )
    tensors = list(_tensors(model.graph))
    if (count := sum(math.prod(map(abs, tensor.dims)) for tensor in tensors)) > limits.elements:
        raise HwgenError(
            f"the model's constants have {count:,} elements, more than the limit of {limits.elements:,}",
            hint="raise the limit with --max-elements",
        )
    try:
        for tensor in filter(external_data_helper.uses_external_data, tensors):
            _load_external(tensor, path.parent)
        _check(model)
    except (onnx.checker.ValidationError, ValueError) as error:
        raise HwgenError(f"this is not a valid ONNX model: {first_line(error)}") from None
    return model


def _check(model: onnx.ModelProto) -> None:
    """The checker wants each output's type and shape. Tools that edit models leave them out, harmlessly."""
    checked = onnx.ModelProto()
    checked.CopyFrom(model)
    for output in checked.graph.output:
        output.CopyFrom(helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, []))
    onnx.checker.check_model(checked)


def first_line(error: Exception) -> str:
    return " ".join(str(error).split())[:400]


def _require_small(path: Path) -> None:
    if (size := path.stat().st_size) > MOST_BYTES:
        raise HwgenError(f"{path.name} has {size:,} bytes, more than the limit of {MOST_BYTES:,} for a model")


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    yield from (each.t for node in graph.node for each in node.attribute if each.HasField("t"))


def _load_external(tensor: onnx.TensorProto, folder: Path) -> None:
    where = external_data_helper.ExternalDataInfo(tensor)
    data = (folder / where.location).resolve()
    if not data.is_relative_to(folder.resolve()):
        raise HwgenError(
            f"the data of {tensor.name!r} is in {where.location!r}, outside the model's folder",
            hint="save the model with its data beside it",
        )
    if not data.is_file():
        raise HwgenError(f"the data of {tensor.name!r} is in {where.location!r}, which is missing")
    _require_small(data)
    if (where.length or data.stat().st_size - (where.offset or 0)) > 8 * math.prod(tensor.dims):
        raise HwgenError(f"the data of {tensor.name!r} is longer than its shape")
    external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")


def operator_of(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def title_of(node: onnx.NodeProto) -> str:
    """Exporters leave some nodes without a name."""
    if node.name or not node.output:
        return f"{node.op_type} (node {node.name!r})"
    return f"{node.op_type} (the node that gives {node.output[0]!r})"


def attributes_of(node: onnx.NodeProto) -> Json:
    return {each.name: _attribute(each) for each in node.attribute}


def _attribute(attribute: onnx.AttributeProto) -> object:
    value = helper.get_attribute_value(attribute)
    if attribute.type == onnx.AttributeProto.STRINGS:
        return [item.decode() for item in value]
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return value.decode() if isinstance(value, bytes) else value


def opset_of(model: onnx.ModelProto) -> int:
    return max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=1)


def live_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those that an output depends on, in order."""
    needed, live = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(filter(None, node.output)):
            needed.update(node.input)
            live.append(node)
    return live[::-1]


def inputs_of(
    graph: onnx.GraphProto, shapes: Mapping[int, Sequence[int]], limits: Limits
) -> dict[str, tuple[np.dtype, Shape]]:
    """Each input's type and shape. A dynamic first axis is the batch, and is 1 unless `shapes` gives it."""
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in constants]
    for index in shapes.keys() - range(len(inputs)):
        raise UsageError(f"--shape names argument {index}, but the model takes {len(inputs)}")
    found = {}
    for index, each in enumerate(inputs):
        kind, described = each.type.tensor_type, f"input {each.name!r} is {helper.printable_type(each.type)}"
        dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type) if kind.elem_type else np.dtype(object)
        if (
            not ((dtype.name.startswith("float") and dtype.isbuiltin == 1) or is_integer(dtype))
            or dtype == np.uint64
        ):
            raise HwgenError(f"{described}, and only tensors of floats or integers can be encrypted")
        declared = [axis.dim_value if axis.dim_value > 0 else None for axis in kind.shape.dim]
        shape = tuple(shapes.get(index, [size or 1 for size in declared]))
        if index not in shapes and None in declared[1:]:
            raise HwgenError(
                f"{described}, whose shape is not known", hint=f"give it with --shape {index}=AxBxC"
            )
        if len(shape) != len(declared) or any(
            d not in (None, s) or s < 1 for d, s in zip(declared, shape, strict=True)
        ):
            raise HwgenError(f"{described}, which cannot have shape {'x'.join(map(str, shape))}")
        check_elements(shape, limits)
        found[each.name] = dtype, shape
    check_elements([sum(math.prod(shape) for _, shape in found.values())], limits)
    return found
