"""The body of a `linalg.generic`, written by calling NumPy's functions on symbols.

Every integer is an i64, truth values too: the compiler finds from their ranges which bits are needed.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from hwgen.ir.coding import ERF

INTEGER = "i64"

# For each function, the operation on integers and that on floats.
_OPERATIONS = {
    np.add: ("arith.addi", "arith.addf"),
    np.subtract: ("arith.subi", "arith.subf"),
    np.multiply: ("arith.muli", "arith.mulf"),
    np.true_divide: ("", "arith.divf"),
    np.maximum: ("arith.maxsi", "arith.maximumf"),
    np.minimum: ("arith.minsi", "arith.minimumf"),
    np.left_shift: ("arith.shli", ""),
    np.right_shift: ("arith.shrsi", ""),
    np.bitwise_and: ("arith.andi", ""),
    np.bitwise_xor: ("arith.xori", ""),
    np.absolute: ("math.absi", "math.absf"),
    np.negative: ("", "arith.negf"),
    np.rint: ("", "math.roundeven"),
    np.exp: ("", "math.exp"),
    np.log: ("", "math.log"),
    np.sqrt: ("", "math.sqrt"),
    np.tanh: ("", "math.tanh"),
    ERF: ("", "math.erf"),
}
_COMPARISONS = {
    np.greater: ("arith.cmpi sgt,", "arith.cmpf ogt,"),
    np.greater_equal: ("arith.cmpi sge,", "arith.cmpf oge,"),
    np.equal: ("arith.cmpi eq,", "arith.cmpf oeq,"),
}


def type_name(dtype: np.dtype) -> str:
    return f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"


def is_float(type_: str) -> bool:
    return type_.startswith("f")


@dataclass
class Body:
    lines: list[str] = field(default_factory=list)

    def add(self, operation: str, type_: str) -> "Scalar":
        self.lines.append(f"%s{len(self.lines)} = {operation}")
        return Scalar(self, f"%s{len(self.lines) - 1}", type_)

    def of(self, value: "Operand", type_: str) -> "Scalar":
        """A symbol or a number, in this type."""
        if isinstance(value, Scalar):
            return value.to(type_)
        if not is_float(type_):
            return self.add(f"arith.constant {int(value)} : {type_}", type_)
        size = int(type_[1:]) // 8
        bits = int(np.array(value, f"f{size}").view(f"u{size}"))
        return self.add(f"arith.constant 0x{bits:0{2 * size}X} : {type_}", type_)


@dataclass(frozen=True, eq=False)
class Scalar(NDArrayOperatorsMixin):
    body: Body
    name: str
    type: str

    def __array_ufunc__(self, function: np.ufunc, _: str, *operands: "Operand") -> "Scalar":  # pyright: ignore
        type_ = _common_type(operands)
        names = ", ".join(self.body.of(operand, type_).name for operand in operands)
        if function in _COMPARISONS:
            truth = self.body.add(f"{_COMPARISONS[function][is_float(type_)]} {names} : {type_}", "i1")
            return truth.to(INTEGER, signed=False)
        return self.body.add(f"{_OPERATIONS[function][is_float(type_)]} {names} : {type_}", type_)

    def to(self, type_: str, signed: bool = True) -> "Scalar":
        if type_ == self.type:
            return self
        wider = int(type_[1:]) > int(self.type[1:])
        operation = {
            (False, False): ("extsi" if signed else "extui") if wider else "trunci",
            (False, True): "sitofp",
            (True, False): "fptosi",
            (True, True): "extf" if wider else "truncf",
        }[is_float(self.type), is_float(type_)]
        return self.body.add(f"arith.{operation} {self.name} : {self.type} to {type_}", type_)


# A symbol or a number. Type checkers do not follow NumPy's dispatch to `__array_ufunc__`.
Operand = Any


def where(condition: Operand, a: Operand, b: Operand) -> Operand:
    if not isinstance(condition, Scalar):
        return a if condition else b
    body, type_ = condition.body, _common_type((a, b))
    names = condition.to("i1").name, body.of(a, type_).name, body.of(b, type_).name
    return body.add(f"arith.select {', '.join(names)} : {type_}", type_)


def _common_type(operands: tuple[Operand, ...]) -> str:
    """The first float symbol's. Constants take the type of the symbols."""
    types = [operand.type for operand in operands if isinstance(operand, Scalar)]
    return next(filter(is_float, types), INTEGER)
