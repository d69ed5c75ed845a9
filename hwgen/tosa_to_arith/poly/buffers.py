"""For `hwgen lower`: each polynomial becomes a buffer of its coefficients, and each primitive gets a body."""

import re
from importlib import resources

import jinja2

from hwgen.arch.poly.ring import check_complete, choose_root, powers
from hwgen.errors import HwgenError
from hwgen.tosa_to_arith.elements import words_of
from hwgen.tosa_to_arith.mlir import MlirOperation, children, ir, refusal, walk
from hwgen.tosa_to_arith.poly.expand import call_instead, retype
from hwgen.tosa_to_arith.poly.operators import integer_width
from hwgen.tosa_to_arith.poly.rings import PRIMITIVE, Ring, StandIns

_TEMPLATE = resources.files("hwgen.tosa_to_arith.poly") / "primitives.mlir"
# These hold a size, offset or stride for each axis. The new, last axis is taken whole.
_AXIS_LISTS = ("static_offsets", "static_sizes", "static_strides", "static_output_shape")


def to_buffers(module: MlirOperation, ring: Ring, stand_ins: StandIns) -> None:
    """`module` has loops over memrefs. A polynomial's own buffer is never written once it is filled."""
    if ring.limbs:
        hint = "lower the program for each of the moduli alone; `hwgen compile` and `hwgen run` take it whole"
        raise HwgenError(
            "a buffer of coefficients has one modulus, and this ring has several", stand_ins.location, hint
        )
    polynomial, residue = (stand_ins.width(form, ring) for form in ("coefficients", "residue"))
    bits = 32 if ring.element.width <= 32 else 64
    row = f"memref<{ring.degree}xi{bits}>"

    def change(text: str) -> str:
        if text == f"i{polynomial}":
            return row
        if f"i{polynomial}" in text:
            text = re.sub(
                r"strided<\[(.*)\](?:, offset: (.*?))?>", lambda found: _scaled(found, ring.degree), text
            )
        return text.replace(f"i{polynomial}", f"{ring.degree}xi{bits}").replace(f"i{residue}", f"i{bits}")

    copies = {}
    for operation in list(walk(module)):
        widths = {integer_width(value.type) for value in (*operation.operands, *operation.results)}
        if operation.name in ("memref.load", "memref.store") and polynomial in widths:
            copies[operation] = _copy(operation, ring.degree, change(str(operation.opview.memref.type)), row)
        elif polynomial in widths:
            _add_axis(operation, ring.degree)
        elif residue in widths or operation.name == "memref.global":
            _narrow_constant(operation, ring, residue, bits)
    retype(module, change)
    call_instead(module, copies, "")
    _define_primitives(module, ring, stand_ins, bits)


def _scaled(layout: re.Match[str], degree: int) -> str:
    def scaled(number: str) -> str:
        return "?" if "?" in number else str(int(number) * degree)

    strides = [*map(scaled, filter(None, layout[1].split(", "))), "1"]
    return f"strided<[{', '.join(strides)}], offset: {scaled(layout[2] or '0')}>"


def _copy(operation: MlirOperation, degree: int, buffer: str, row: str) -> str:
    indices = [f"%i{axis}" for axis in range(len(operation.opview.indices))]
    parameters = ", ".join([f"%buffer: {buffer}", *(f"{index}: index" for index in indices)])
    places = [f"%buffer[{', '.join([*indices, '%j'])}] : {buffer}", f"%row[%j] : {row}"]
    is_load = operation.name == "memref.load"
    source, target = places if is_load else reversed(places)
    loop = f"affine.for %j = 0 to {degree} {{\n%x = memref.load {source}\nmemref.store %x, {target}\n}}"
    if is_load:
        return f"({parameters}) -> {row} {{\n%row = memref.alloc() : {row}\n{loop}\nreturn %row : {row}\n}}"
    return f"(%row: {row}, {parameters}) {{\n{loop}\nreturn\n}}"


def _add_axis(operation: MlirOperation, degree: int) -> None:
    if operation.name in ("memref.reinterpret_cast", "memref.reshape", "memref.extract_strided_metadata"):
        raise refusal(operation, f"cannot lower {operation.name} on polynomials")
    found = operation.attributes
    for name, last in zip(_AXIS_LISTS, (0, degree, 1, degree), strict=True):
        if name in found:
            found[name] = ir.DenseI64ArrayAttr.get([*found[name], last])
    if "reassociation" in found:
        rank = max(value.type.rank for value in (operation.operands[0], operation.result))
        groups = [*map(str, found["reassociation"]), f"[{rank}]"]
        # From rank 0 there are no groups, and the new axis takes in all the others.
        text = f"[{', '.join(groups)}]" if len(groups) > 1 else str([list(range(rank + 1))])
        found["reassociation"] = ir.Attribute.parse(text)


def _narrow_constant(operation: MlirOperation, ring: Ring, width: int, bits: int) -> None:
    found = operation.attributes
    for name in ("value", "initial_value"):
        if name in found and integer_width(getattr(found[name], "type", None)) == width:
            numbers = [ring.residue(word, width) for word in words_of(found[name])]
            type_ = str(found[name].type).replace(f"i{width}", f"i{bits}")
            data = b"".join(number.to_bytes(bits // 8, "little") for number in numbers)
            text = numbers[0] if name == "value" else f'dense<"0x{data.hex()}">'
            found[name] = ir.Attribute.parse(f"{text} : {type_}")
    if operation.name == "memref.global":
        found["type"] = ir.Attribute.parse(str(found["type"]).replace(f"i{width}", f"i{bits}"))


def _define_primitives(module: MlirOperation, ring: Ring, stand_ins: StandIns, bits: int) -> None:
    names = []
    for function in children(module):
        name = function.attributes["sym_name"].value
        if function.name == "func.func" and name.startswith(PRIMITIVE) and not children(function):
            names.append(name.removeprefix(PRIMITIVE))
            function.erase()
    roots = []
    if {"ntt", "intt"} & set(names):
        check_complete(ring.degree, ring.modulus, stand_ins.location)
        root = choose_root(ring.degree, ring.modulus, stand_ins.root, stand_ins.location)
        roots = powers(root, 2 * ring.degree, ring.modulus)
    text = jinja2.Template(_TEMPLATE.read_text(encoding="utf-8"), line_statement_prefix="//%").render(
        ring=ring,
        bits=bits,
        names=names,
        roots=roots,
        scale=pow(ring.degree, -1, ring.modulus) if roots else 0,
    )
    library = ir.Module.parse(text)
    for operation in children(library.operation):
        module.regions[0].blocks[0].append(operation)
