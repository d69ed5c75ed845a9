"""The logistic function, which the math dialect lacks, as a call to a function of a fixed name.

Its body is 1 / (1 + exp(-x)), for any other tool that reads the lowered program. hwgen goes by the name, and
builds a circuit that is smaller and keeps its accuracy where exp(-x) overflows.
"""

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith import scalar
from hwgen.tosa_to_arith.elements import element_of
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirType, MlirValue, children, ir, walk
from hwgen.tosa_to_arith.program import LOGISTIC


def lower(name: str, module: MlirOperation) -> None:
    for operation in [op for op in walk(module) if op.name == name]:
        scalar.replace(operation, lambda old: [_elementwise(module, old.operands[0], old.result.type)])


def _elementwise(module: MlirOperation, tensor: MlirValue, declared: MlirType) -> MlirValue:
    if element_of(tensor.type).kind != "float" or not tensor.type.has_rank:
        raise HwgenError(f"unsupported logistic function of {tensor.type}")
    element, rank = tensor.type.element_type, tensor.type.rank
    name = f"{LOGISTIC}{element}"
    if name not in ir.SymbolTable(module):
        _define(module, name, element)
    layout = {
        "indexing_maps": ir.ArrayAttr.get([ir.AffineMapAttr.get(ir.AffineMap.get_identity(rank))]),
        "iterator_types": ir.ArrayAttr.get([ir.Attribute.parse("#linalg.iterator_type<parallel>")] * rank),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([0, 1]),
    }
    generic = ir.Operation.create("linalg.generic", [tensor.type], [tensor], layout, regions=1)
    with ir.InsertionPoint(body := generic.regions[0].blocks.append(element)):
        result = scalar.make("func.call", element, body.arguments[0], callee=ir.FlatSymbolRefAttr.get(name))
        ir.Operation.create("linalg.yield", [], [result])
    return generic.result if declared == tensor.type else scalar.make("tensor.cast", declared, generic.result)


def _define(module: MlirOperation, name: str, element: MlirType) -> None:
    header = {
        "sym_name": ir.StringAttr.get(name),
        "sym_visibility": ir.StringAttr.get("private"),
        "function_type": ir.TypeAttr.get(ir.FunctionType.get([element], [element])),
    }
    function = ir.Operation.create(
        "func.func", [], [], header, regions=1, ip=ir.InsertionPoint(children(module)[0])
    )
    with ir.InsertionPoint(body := function.regions[0].blocks.append(element)):
        one = scalar.make("arith.constant", element, value=ir.FloatAttr.get(element, 1.0))
        power = scalar.make("math.exp", element, scalar.make("arith.negf", element, body.arguments[0]))
        ir.Operation.create("func.return", [], [scalar.arith("divf", one, scalar.arith("addf", one, power))])
