"""Finds a program's ring, and replaces its polynomial operators by calls of primitives.

The primitives are declared, not defined: the compiler gives them a meaning, and `hwgen lower` a body.
"""

from collections.abc import Callable

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith.mlir import (
    MlirOperation,
    attributes,
    children,
    defined_values,
    ir,
    refusal,
    source_of,
    walk,
)
from hwgen.tosa_to_arith.poly.operators import TYPINGS, OperatorFunction, integer_width
from hwgen.tosa_to_arith.poly.rings import PRIMITIVE, Ring, StandIns

_ON_NUMBERS = ("arith.", "math.", "index.", "tosa.", "stablehlo.", "builtin.unrealized", "memref.atomic")


def retype(module: MlirOperation, change: Callable[[str], str]) -> None:
    """Rewrite the text of every value's type, and of every function's."""
    for operation in walk(module):
        for value in defined_values(operation):
            if (text := change(str(value.type))) != str(value.type):
                value.set_type(ir.Type.parse(text))
        if operation.name == "func.func":
            old = operation.attributes["function_type"].value
            sides = (
                [ir.Type.parse(change(str(type_))) for type_ in side] for side in (old.inputs, old.results)
            )
            operation.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*sides))


def call_instead(module: MlirOperation, functions: dict[MlirOperation, str], declarations: str) -> None:
    """Replace each operation by a call. `functions` has the text that follows each callee's name."""
    taken = sum(operation.name == "func.func" for operation in children(module))
    names = [
        f"{PRIMITIVE}{operation.name.partition('.')[2]}.{taken + at}"
        for at, operation in enumerate(functions)
    ]
    texts = [f"func.func private @{name}{text}" for name, text in zip(names, functions.values(), strict=True)]
    library = ir.Module.parse("\n".join([*texts, declarations]))
    added = children(library.operation)
    for operation, name, function in zip(functions, names, added, strict=False):
        for part in [function, *walk(function)]:
            part.location = operation.location
        call = ir.Operation.create(
            "func.call",
            [result.type for result in operation.results],
            list(operation.operands),
            {"callee": ir.FlatSymbolRefAttr.get(name)},
            loc=operation.location,
            ip=ir.InsertionPoint(operation),
        )
        for old, new in zip(operation.results, call.results, strict=True):
            old.replace_all_uses_with(new)
        operation.erase()
    for function in added:
        module.regions[0].blocks[0].append(function)


def expand(module: MlirOperation, stand_ins: StandIns) -> None:
    """Also settles `stand_ins.ring`. Afterwards a polynomial has the same type in both of its forms."""
    ring = _find_ring(module, stand_ins)
    if ring is None:
        return
    for operation in walk(module):
        _check_opaque(operation, stand_ins)
    operations = [operation for operation in walk(module) if operation.name in TYPINGS]
    declarations: dict[str, str] = {}
    functions = {}
    for operation in operations:
        try:
            functions[operation] = OperatorFunction(operation, ring, stand_ins, declarations).text()
        except HwgenError as error:
            raise refusal(operation, error.message, error.hint) from None
    stand_ins.ring, stand_ins.root = ring, _root(operations, ring)
    call_instead(module, functions, "\n".join(declarations.values()))
    values, coefficients = (f"i{stand_ins.width(form, ring)}" for form in ("values", "coefficients"))
    retype(module, lambda text: text.replace(values, coefficients))


def _check_opaque(operation: MlirOperation, stand_ins: StandIns) -> None:
    """MLIR would let a stand-in be used as the integer that it is not."""
    if operation.name.startswith(_ON_NUMBERS) and operation.name != "arith.select":
        forms = {
            stand_ins.form(integer_width(value.type)) for value in (*operation.operands, *operation.results)
        }
        if forms - {None, "residue" if operation.name == "arith.constant" else None}:
            hint = "use the operators of the polynomial and mod_arith dialects"
            raise refusal(operation, f"{operation.name} does not work on polynomials or residues", hint)


def _find_ring(module: MlirOperation, stand_ins: StandIns) -> Ring | None:
    first_uses: dict[Ring, MlirOperation] = {}
    for operation in walk(module):
        for value in defined_values(operation):
            if (width := integer_width(value.type)) in stand_ins.types:
                first_uses.setdefault(stand_ins.types[width].ring, operation)
    ring = next((ring for ring in first_uses if ring.degree or ring.fault), None)
    for other, operation in first_uses.items():
        if ring is None:
            raise refusal(operation, "mod_arith's types are supported only beside polynomials")
        if other.fault:
            raise refusal(operation, f"unsupported ring: {other.fault}")
        if other not in (ring, ring.coefficients):
            raise refusal(
                operation,
                "this is in a second ring",
                "an accelerator has one degree, and one modulus or set of them",
            )
    if ring:
        stand_ins.location = source_of(first_uses[ring].location, stand_ins.location.file).location
    return ring


def _root(operations: list[MlirOperation], ring: Ring) -> int | None:
    """HEIR gives `intt` now the root of `ntt`, and now its inverse."""
    root = ring.root
    for operation in sorted(operations, key=lambda operation: operation.name != "polynomial.ntt"):
        if (named := attributes(operation).get("root")) is None:
            continue
        if not (isinstance(named, ir.StringAttr) and named.value.isdecimal()):
            raise refusal(operation, "expected #polynomial.primitive_root for the root")
        value = int(named.value) % ring.modulus
        root = value if root is None else root
        if value != root and not (operation.name == "polynomial.intt" and value * root % ring.modulus == 1):
            raise refusal(operation, f"this root is {value}, but another is {root}", "a program has one root")
    return root
