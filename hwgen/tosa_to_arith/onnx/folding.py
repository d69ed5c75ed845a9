"""Nodes of constants, such as the arithmetic on shapes that exporters leave, run by ONNX's own evaluator."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.tosa_to_arith.onnx.function import Function
from hwgen.tosa_to_arith.onnx.model import first_line, operator_of
from hwgen.tosa_to_arith.onnx.nodes import LOWERINGS
from hwgen.tosa_to_arith.onnx.values import Value

# The size of each one's result can be told before it is computed.
_NAMES = (
    "Add And Cast CastLike Ceil Concat Constant ConstantOfShape Div Equal Expand Floor Gather Greater Less "
    "Max Min Mod Mul Neg Not Or Pow Range Reciprocal ReduceProd Reshape Round Size Slice Sqrt Squeeze Sub "
    "Tile Unsqueeze Where"
)
OPERATORS = set(_NAMES.split())


def array_of(tensor: onnx.TensorProto) -> Array:
    array = numpy_helper.to_array(tensor)
    return array.astype(str) if array.dtype == object else array


def fold(
    node: onnx.NodeProto, inputs: Sequence[Value | None], opset: int, function: Function
) -> list[Value] | None:
    """Quantised weights are left to the operator's lowering, which keeps their integers."""
    operator, given = operator_of(node), {name: x for name, x in zip(node.input, inputs, strict=True) if x}
    if operator == "Constant" and node.attribute[0].name == "value":
        return [Value.of(array_of(node.attribute[0].t))]
    if operator not in OPERATORS or not all(value.is_constant for value in given.values()):
        return None
    if operator in LOWERINGS and any(value.steps or value.dtype.kind == "V" for value in given.values()):
        return None
    from onnx.reference import ReferenceEvaluator

    arrays = {name: value.evaluated() for name, value in given.items()}
    tensors = {name: numpy_helper.from_array(array, name) for name, array in arrays.items()}
    types = {name: helper.make_tensor_type_proto(t.data_type, t.dims) for name, t in tensors.items()}
    try:
        schema = onnx.defs.get_schema(operator, opset)
        for inferred in shape_inference.infer_node_outputs(schema, node, types, tensors).values():
            function.check([axis.dim_value for axis in inferred.tensor_type.shape.dim])
        made = ReferenceEvaluator(node, opsets={"": opset}).run(None, arrays)
    except (shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError) as error:
        raise HwgenError(first_line(error)) from None
    return [Value.of(np.asarray(array)) for array in made]
