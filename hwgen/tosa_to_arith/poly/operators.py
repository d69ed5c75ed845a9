"""Each polynomial operator as a function: loops over its tensors, around primitives on single polynomials."""

import re
from collections import Counter
from typing import NamedTuple

from hwgen.errors import HwgenError
from hwgen.tosa_to_arith.mlir import MlirOperation, MlirType, attributes, ir
from hwgen.tosa_to_arith.poly.rings import PRIMITIVE, Ring, StandIns

# What each operator takes and gives. C and V are a polynomial's coefficients and values, R is a residue
# and I an integer. A lower-case letter is a tensor whose last axis holds those of a polynomial.
TYPINGS = {
    "polynomial.add": "CC>C VV>V",
    "polynomial.sub": "CC>C VV>V",
    "polynomial.mul": "CC>C VV>V",
    "polynomial.mul_scalar": "CR>C CI>C VR>V VI>V",
    "polynomial.monic_monomial_mul": "CI>C",
    "polynomial.monomial": "RI>C II>C",
    "polynomial.constant": ">C >V",
    "polynomial.from_tensor": "r>C i>C r>V i>V",
    "polynomial.to_tensor": "C>r C>i V>r V>i",
    "polynomial.ntt": "C>V C>r C>i",
    "polynomial.intt": "V>C r>C i>C",
    "mod_arith.add": "RR>R",
    "mod_arith.sub": "RR>R",
    "mod_arith.mul": "RR>R",
    "mod_arith.mac": "RRR>R",
    "mod_arith.reduce": "R>R",
    "mod_arith.encapsulate": "I>R",
    "mod_arith.extract": "R>I",
}
_LETTERS = {"coefficients": "C", "values": "V", "residue": "R", None: "I"}


class _Value(NamedTuple):
    name: str
    type: str


def _element(type_: MlirType) -> MlirType:
    return type_.element_type if isinstance(type_, ir.ShapedType) else type_


def integer_width(type_: MlirType) -> int:
    return element.width if isinstance(element := _element(type_), ir.IntegerType) else 0


class OperatorFunction:
    """Writes the function that does one operator's work, for each element of its tensors."""

    def __init__(
        self, operation: MlirOperation, ring: Ring, stand_ins: StandIns, declarations: dict[str, str]
    ) -> None:
        self.operation, self.ring, self.declarations = operation, ring, declarations
        self.polynomial, self.residue = (
            f"i{stand_ins.width(form, ring)}" for form in ("coefficients", "residue")
        )
        self.row = f"memref<{ring.degree}x{self.residue}>"
        self.types = [value.type for value in (*operation.operands, *operation.results)]
        for type_ in self.types:
            is_tensor = isinstance(type_, ir.RankedTensorType) and type_.has_static_shape
            if not re.fullmatch(r"i\d+|index", str(_element(type_) if is_tensor else type_)):
                raise HwgenError(
                    f"{operation.name} does not take {type_}", hint="use signless integers and static shapes"
                )
        found = "".join(_LETTERS[stand_ins.form(integer_width(type_))] for type_ in self.types)
        typings = [
            typing
            for typing in TYPINGS[operation.name].split()
            if typing.index(">") == len(operation.operands)
        ]
        self.letters = next((t.replace(">", "") for t in typings if t.replace(">", "").upper() == found), "")
        self.shapes = [
            tuple(type_.shape) if isinstance(type_, ir.ShapedType) else None for type_ in self.types
        ]
        if not self.letters or not self._shapes_agree():
            operands = ", ".join(map(str, self.types[: len(operation.operands)]))
            results = ", ".join(map(str, self.types[len(operation.operands) :]))
            raise HwgenError(f"{operation.name} cannot go from ({operands}) to ({results})")
        self.lines: list[str] = []

    def _shapes_agree(self) -> bool:
        """All have the same leading axes, but a number may serve all. A given row may be short."""
        leading = set()
        for at, (letter, shape) in enumerate(zip(self.letters, self.shapes, strict=True)):
            is_result = at == len(self.letters) - 1
            if letter.islower():
                may_be_short = self.operation.name == "polynomial.from_tensor"
                if not shape or not (
                    shape[-1] == self.ring.degree or (may_be_short and shape[-1] < self.ring.degree)
                ):
                    return False
                leading.add(shape[:-1])
            elif shape is not None or is_result or letter in "CV":
                leading.add(shape or ())
        self.leading = leading.pop()
        return not leading

    def emit(self, text: str, type_: str) -> _Value:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return _Value(f"%v{len(self.lines) - 1}", type_)

    def call(self, primitive: str, result: str, *operands: _Value) -> _Value:
        name, types = f"@{PRIMITIVE}{primitive}", ", ".join(operand.type for operand in operands)
        self.declarations[name] = f"func.func private {name}({types}) -> {result}"
        return self.emit(
            f"func.call {name}({', '.join(o.name for o in operands)}) : ({types}) -> {result}", result
        )

    def as_residue(self, value: _Value) -> _Value:
        return value if value.type == self.residue else self.call(f"from_{value.type}", self.residue, value)

    def from_residue(self, value: _Value, type_: str) -> _Value:
        if type_ == self.residue:
            return value
        if self.ring.limbs or (type_ != "index" and int(type_[1:]) < self.ring.element.width):
            raise HwgenError(f"{type_} cannot hold a residue modulo {self.ring}")
        return self.call(f"to_{type_}", type_, value)

    def zero_row(self) -> _Value:
        row = self.emit(f"memref.alloc() : {self.row}", self.row)
        zero = self.emit(f"arith.constant 0 : {self.residue}", self.residue)
        self.lines.append(f"linalg.fill ins({zero.name} : {zero.type}) outs({row.name} : {row.type})")
        return row

    def constant(self, terms: dict[int, int]) -> _Value:
        row = self.zero_row()
        for degree, factor in terms.items():
            value = self.emit(f"arith.constant {factor % self.ring.modulus} : {self.residue}", self.residue)
            self.lines.append(f"affine.store {value.name}, {row.name}[{degree}] : {row.type}")
        return self.call("pack", self.polynomial, row)

    def operand(self, at: int, indices: list[str]) -> _Value:
        letter, shape, type_ = self.letters[at], self.shapes[at], self.types[at]
        element = self.polynomial if letter in "CV" else str(_element(type_))
        if shape is None:
            return _Value(f"%a{at}", element)
        if letter.isupper():
            return self.emit(f"tensor.extract %a{at}[{', '.join(indices)}] : {self.spelled(at)}", element)
        row = self.zero_row()
        self.lines.append(f"affine.for %j = 0 to {shape[-1]} {{")
        value = self.emit(f"tensor.extract %a{at}[{', '.join([*indices, '%j'])}] : {type_}", element)
        self.lines += [f"affine.store {self.as_residue(value).name}, {row.name}[%j] : {row.type}", "}"]
        return self.call("pack", self.polynomial, row)

    def spelled(self, at: int) -> str:
        type_ = self.types[at]
        return (
            str(type_).replace(str(_element(type_)), self.polynomial)
            if self.letters[at] == "V"
            else str(type_)
        )

    def compute(self, operands: list[_Value]) -> _Value:
        dialect, _, name = self.operation.name.partition(".")
        polynomial, residue = self.polynomial, self.residue
        if name in ("monic_monomial_mul", "monomial") and operands[1].type != "index":
            operands[1] = self.emit(
                f"arith.index_cast {operands[1].name} : {operands[1].type} to index", "index"
            )
        match name:
            case "from_tensor" | "to_tensor" | "reduce" | "extract":
                return operands[0]
            case "encapsulate":
                return self.as_residue(operands[0])
            case "mac":
                return self.call(
                    "residue_add", residue, self.call("residue_mul", residue, *operands[:2]), operands[2]
                )
            case _ if dialect == "mod_arith":
                return self.call(f"residue_{name}", residue, *operands)
            case "mul_scalar":
                return self.call("scale", polynomial, operands[0], self.as_residue(operands[1]))
            case "monic_monomial_mul":
                return self.call("shift", polynomial, *operands)
            case "monomial":
                power = self.call("shift", polynomial, self.constant({0: 1}), operands[1])
                return self.call("scale", polynomial, power, self.as_residue(operands[0]))
            case "constant":
                value = self.constant(self.terms())
                return self.call("ntt", polynomial, value) if self.letters == "V" else value
        return self.call(
            "pointwise" if (name, self.letters) == ("mul", "VVV") else name, polynomial, *operands
        )

    def terms(self) -> dict[int, int]:
        value = attributes(self.operation).get("value")
        if (
            value is None
            or not isinstance(value, ir.StringAttr)
            or not re.fullmatch(r"(\d+:-?\d+( |$))*", value.value)
        ):
            raise HwgenError("expected a polynomial, such as int<1 + x**2>")
        terms: Counter[int] = Counter()
        for degree, factor in (map(int, term.split(":")) for term in value.value.split()):
            turns, place = divmod(degree, self.ring.degree)
            terms[place] += -factor if turns % 2 else factor
        return terms

    def text(self) -> str:
        last = len(self.letters) - 1
        result, indices = self.spelled(last), [f"%i{axis}" for axis in range(len(self.leading))]
        element, buffer = str(_element(self.types[last])), result.replace("tensor", "memref", 1)
        is_tensor = self.shapes[last] is not None
        self.lines += [f"%out = memref.alloc() : {buffer}"] * is_tensor
        self.lines += [
            f"affine.for {index} = 0 to {size} {{" for index, size in zip(indices, self.leading, strict=True)
        ]
        value = self.compute([self.operand(at, indices) for at in range(last)])
        if self.letters[last].islower():
            row = self.call("unpack", self.row, value)
            indices.append("%k")
            self.lines.append(f"affine.for %k = 0 to {self.ring.degree} {{")
            value = self.emit(f"affine.load {row.name}[%k] : {row.type}", self.residue)
        if self.letters[last] in "Ii":
            value = self.from_residue(value, element)
        if is_tensor:
            self.lines += [
                f"affine.store {value.name}, %out[{', '.join(indices)}] : {buffer}",
                "}" * len(indices),
            ]
            value = self.emit(
                f"bufferization.to_tensor %out restrict writable : {buffer} to {result}", result
            )
        parameters = ", ".join(f"%a{at}: {self.spelled(at)}" for at in range(last))
        return "\n".join(
            [f"({parameters}) -> {result} {{", *self.lines, f"return {value.name} : {result}", "}"]
        )
