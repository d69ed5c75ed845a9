"""What JAX exports and upstream's lowering lacks: symbolic shapes, composites, chlo, sort and scatter."""

from collections.abc import Callable, Sequence
from functools import partial

from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith import scalar, sorting
from hwgen.tosa_to_arith.mlir import (
    MlirAttribute,
    MlirOperation,
    MlirValue,
    attributes,
    defined_values,
    ir,
    run_passes,
    walk,
)
from hwgen.tosa_to_arith.program import Interface
from hwgen.tosa_to_arith.scatter import scatter

_DIALECTS = ("stablehlo.", "chlo.")
# Older exports spell these as custom calls.
_CUSTOM_CALLS = {"mhlo.topk": "chlo.top_k", "mhlo.erf": "chlo.erf"}


def unwrap(module: MlirOperation) -> None:
    """A composite or a custom call becomes the chlo operator that it names; other composites become calls."""
    for operation in list(walk(module)):
        if operation.name == "stablehlo.composite":
            operation.verify()
            found = attributes(operation)
            name, given = found["name"].value, found.get("composite_attributes", {})
            if not (name.startswith("chlo.") and operation.context.is_registered_operation(name)):
                name, given = "func.call", {"callee": found["decomposition"]}
        elif operation.name == "stablehlo.custom_call":
            name = _CUSTOM_CALLS.get(operation.attributes["call_target_name"].value)
            given = attributes(operation).get("mhlo.attributes", {})
        else:
            continue
        if name:
            named = (
                given
                if isinstance(given, dict)
                else {given[i].name: given[i].attr for i in range(len(given))}
            )
            scalar.replace(operation, partial(_renamed, name, named))


def _renamed(name: str, named: dict[str, MlirAttribute], old: MlirOperation) -> list[MlirValue]:
    return list(
        ir.Operation.create(name, [result.type for result in old.results], list(old.operands), named).results
    )


def refine_shapes(function: MlirOperation, interface: Interface) -> None:
    """Gives a program of StableHLO alone its arguments' shapes, and works out every other from them."""
    module = function.parent
    operations = list(walk(module))
    types = [value.type for operation in operations for value in defined_values(operation)]
    if (
        not all(operation.name.startswith(("func.", *_DIALECTS)) for operation in operations)
        or not any(operation.name.startswith(_DIALECTS) for operation in operations)
        or not all(isinstance(type_, ir.RankedTensorType) for type_ in types)
        or all(type_.has_static_shape for type_ in types)
    ):
        return
    module.verify()
    declared = function.attributes["function_type"].value.inputs
    static = [
        ir.RankedTensorType.get(p.shape, t.element_type)
        for p, t in zip(interface.arguments, declared, strict=True)
    ]
    run_passes(module, "inline{default-pipeline=},symbol-dce")
    # The passes look for the function of this name.
    function.attributes["sym_name"] = ir.StringAttr.get("main")
    arguments = f"stablehlo-refine-arguments{{types='{','.join(map(str, static))}'}}," * bool(static)
    run_passes(
        module,
        f"{arguments}stablehlo-refine-shapes,func.func(stablehlo-canonicalize-dynamism,stablehlo-check-shape-assertions)",
    )
    function.attributes["sym_name"] = ir.StringAttr.get(interface.name)


def _as_math(name: str, operation: MlirOperation) -> list[MlirValue]:
    return [scalar.make(name, operation.result.type, *operation.operands)]


def _bitcast(operation: MlirOperation) -> list[MlirValue]:
    return [scalar.regrouped(operation.operands[0], operation.result.type)]


def expand(module: MlirOperation, limits: Limits, announce: Callable[[str], None]) -> None:
    rewrites: dict[str, Callable[[MlirOperation], Sequence[MlirValue]]] = {
        "chlo.erf": partial(_as_math, "math.erf"),
        "chlo.erfc": partial(_as_math, "math.erfc"),
        "chlo.atan": partial(_as_math, "math.atan"),
        "chlo.top_k": partial(sorting.top_k, limits=limits),
        "stablehlo.sort": partial(sorting.sort, limits=limits),
        "stablehlo.scatter": scatter,
        "stablehlo.bitcast_convert": _bitcast,
        "stablehlo.optimization_barrier": lambda operation: list(operation.operands),
    }
    found = [operation for operation in walk(module) if operation.name.startswith(_DIALECTS)]
    if not found:
        return
    announce("lowering stablehlo")
    # Inner operators first, since a region is copied.
    for operation in reversed(found):
        if operation.name in rewrites:
            scalar.replace(operation, rewrites[operation.name])
    run_passes(module, "symbol-dce,func.func(chlo-legalize-to-stablehlo)", announce)
