"""MLIR's types and constants as hwgen's elements and unsigned words."""

import math
import re

from hwgen.errors import HwgenError
from hwgen.ir.floats import encode
from hwgen.ir.signature import BF16, F16, F32, Element
from hwgen.tosa_to_arith.mlir import MlirAttribute, MlirType, ir

_NAMED = {"index": Element("int", 64), "f16": F16, "bf16": BF16, "f32": F32, "f64": Element("float", 64, 11)}


def element_of(type_: MlirType) -> Element:
    """Of a scalar, a tensor or a memref."""
    shaped = isinstance(type_, ir.RankedTensorType | ir.UnrankedTensorType | ir.MemRefType)
    name = str(type_.element_type if shaped or isinstance(type_, ir.UnrankedMemRefType) else type_)
    if name in _NAMED:
        return _NAMED[name]
    if integer := re.fullmatch(r"([su]?)i([1-9]\d*)", name):
        return Element("unsigned" if integer[1] == "u" else "int", int(integer[2]))
    raise HwgenError(f"unsupported type {type_}")


def words_of(attribute: MlirAttribute) -> list[int]:
    """A number, or a dense constant in row-major order; a splat gives one word.

    The bindings cannot read odd widths or bf16, so this reads what the printer writes.
    """
    element = element_of(attribute.type)
    text = str(attribute).partition(" : ")[0]
    if text.startswith('dense<"0x'):
        return _unpack(bytes.fromhex(text[9:-2]), element, math.prod(attribute.type.shape))
    if text.startswith(("sparse", "#")):
        raise HwgenError("unsupported kind of constant: only dense ones are read")
    return [_word(number, element) for number in re.findall(r"[\w.+-]+", text.removeprefix("dense"))]


def _unpack(data: bytes, element: Element, count: int) -> list[int]:
    size, mask = (element.width + 7) // 8, (1 << element.width) - 1
    if len(data) < count * size:
        return [data[index // 8] >> index % 8 & 1 for index in range(count)]
    return [int.from_bytes(data[at : at + size], "little") & mask for at in range(0, len(data), size)]


def _word(text: str, element: Element) -> int:
    if text in ("true", "false"):
        return int(text == "true")
    if element.kind == "float" and not text.startswith("0x"):
        return encode(float(text), element.width, element.exponent)
    return int(text, 0) % (1 << element.width)
