"""HEIR's comb dialect, as arith. The first operand of a concatenation or a truth table is the highest."""

import functools
from collections.abc import Callable, Sequence

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith import emit, scalar
from hwgen.tosa_to_arith.elements import words_of
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirType, MlirValue, ir, refusal, walk
from hwgen.tosa_to_arith.operators import COMB_PREDICATES, PREDICATES
from hwgen.tosa_to_arith.scalar import arith, converted, integer

# The operator that joins the operands, and whether the result is inverted.
_FOLDS = {
    "add": ("addi", False),
    "mul": ("muli", False),
    "and": ("andi", False),
    "or": ("ori", False),
    "xor": ("xori", False),
    "nand": ("andi", True),
    "nor": ("ori", True),
    "xnor": ("xori", True),
    "inv": ("xori", True),
}


def _fold(operation: MlirOperation) -> MlirValue:
    name, inverted = _FOLDS[operation.name.removeprefix("comb.")]
    first, *others = operation.operands
    return arith("xori", functools.reduce(functools.partial(arith, name), others, first), -inverted)


def _joined(values: Sequence[MlirValue]) -> MlirValue:
    total = scalar.number(0, integer(sum(value.type.width for value in values)))
    for position, value in enumerate(values):
        total = arith(
            "ori", arith("shli", total, value.type.width) if position else total, converted(value, total.type)
        )
    return total


def _icmp(operation: MlirOperation) -> MlirValue:
    """No bit is ever unknown, so Verilog's case and wildcard equalities are the plain ones."""
    name = COMB_PREDICATES[operation.attributes["predicate"].value]
    return scalar.compare(name if name in PREDICATES else name[1:], *operation.operands)


def _extract(operation: MlirOperation) -> MlirValue:
    (value,), low = operation.operands, operation.attributes["lowBit"].value
    if not 0 <= low <= value.type.width - operation.result.type.width:
        raise HwgenError(f"comb.extract from bit {low} reaches outside its {value.type}")
    return converted(arith("shrui", value, low), operation.result.type)


def _looked_up(entries: Sequence[int], index: MlirValue, type_: MlirType) -> MlirValue:
    table = scalar.table(entries, integer(64))
    return converted(scalar.read(table, [converted(index, ir.IndexType.get())]), type_, signed=True)


def _truth_table(operation: MlirOperation) -> MlirValue:
    inputs, given = list(operation.operands), operation.attributes["lookupTable"]
    size = len(given) if isinstance(given, ir.ArrayAttr) else given.type.width
    if size != 1 << len(inputs) or any(value.type != integer(1) for value in inputs):
        raise HwgenError(
            f"comb.truth_table of {len(inputs)} bits needs {1 << len(inputs)} entries, not {size}"
        )
    if isinstance(given, ir.ArrayAttr):
        return _looked_up(emit.integers(given), _joined(inputs), integer(1))
    (word,) = words_of(given)
    return _looked_up([word >> place & 1 for place in range(size)], _joined(inputs), integer(1))


def _lut(operation: MlirOperation) -> MlirValue:
    """The entry at the sum of the unsigned operands times their coefficients."""
    index, found = scalar.number(0), operation.attributes
    for value, coefficient in zip(operation.operands, emit.integers(found["coefficients"]), strict=True):
        index = arith("addi", index, arith("muli", converted(value, index.type), coefficient))
    return _looked_up(emit.integers(found["lookupTable"]), index, operation.result.type)


REWRITES: dict[str, Callable[[MlirOperation], MlirValue]] = {
    **dict.fromkeys((f"comb.{name}" for name in _FOLDS), _fold),
    "comb.concat": lambda op: _joined(list(op.operands)),
    "comb.extract": _extract,
    "comb.icmp": _icmp,
    "comb.lut": _lut,
    "comb.mux": lambda op: scalar.select(*op.operands),
    "comb.parity": lambda op: converted(
        scalar.make("math.ctpop", op.operands[0].type, *op.operands), integer(1)
    ),
    "comb.replicate": lambda op: _joined(
        [op.operands[0]] * (op.result.type.width // op.operands[0].type.width)
    ),
    "comb.truth_table": _truth_table,
}


def _rewrite(operation: MlirOperation) -> list[MlirValue]:
    result = REWRITES[operation.name](operation)
    if result.type != operation.result.type:
        raise HwgenError(f"this {operation.name} gives {result.type}, not {operation.result.type}")
    return [result]


def lower(module: MlirOperation) -> None:
    """No verifier knows the dialect, so whatever does not fit is refused here."""
    for operation in [op for op in walk(module) if op.name in REWRITES]:
        try:
            scalar.replace(operation, _rewrite)
        except (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError, ir.MLIRError):
            raise refusal(
                operation, f"{operation.name} has operands or attributes that comb does not allow"
            ) from None
