"""Users' numbers as unsigned words and as bits, and back. A number that does not fit is refused."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from types import UnionType

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError
from hwgen.ir.coding import ELEMENTWISE, Array, apply
from hwgen.ir.signature import BF16, TEXT, Element, Port

# A Decimal is a number from a file that a float would round.
Number = int | float | Decimal

_BF16_DIGITS = 8
_BF16_LEAST_EXPONENT = -125


class ElementError(HwgenError):
    """One element of a value is wrong. `index` counts them in row-major order."""

    index = 0


def integer_range(element: Element) -> tuple[int, int]:
    """The least and the greatest value, as users write them."""
    if element.kind == "residue":
        return 0, element.modulus - 1
    if element.kind == "unsigned" or element.width == 1:
        return 0, 2**element.width - 1
    return -(2 ** (element.width - 1)), 2 ** (element.width - 1) - 1


def as_array(port: Port, value: object) -> Array:
    """A user's value in the shape and type that users see."""
    port = port.seen
    if port.element == TEXT:
        return np.array(_elements(port, value, str, "text")).reshape(port.shape)
    return from_words(port, to_words(port, value))


def as_argument(port: Port, value: object) -> Array:
    """The same, if the port's coding can take it."""
    array = as_array(port, value)
    _coded(port, array)
    return array


def to_words(port: Port, value: object) -> Array:
    """Flat and unsigned: uint64, or Python's integers where the port is wider than that."""
    if port.coding:
        return to_words(replace(port, coding=None), _coded(port, as_array(port, value)))
    numbers = _elements(port, value, Number, "a number")
    if port.element.kind == "float":
        return _float_words(port, numbers)
    moduli = port.element.limbs or (port.element.modulus or 2**port.element.width,)
    # A small negative coefficient is the usual way to write q - x.
    ranges = [
        (1 - q, q - 1) if port.element.kind == "residue" else integer_range(port.element) for q in moduli
    ]
    for index, number in enumerate(numbers):
        least, greatest = port.bounds or ranges[index % len(ranges)]
        if not (least <= number <= greatest and number == int(number)):
            expected = f"a whole number from {least} to {greatest}"
            raise _refusal(port, index, number, expected + ", its declared range" * bool(port.bounds))
    words = [int(number) % moduli[index % len(moduli)] for index, number in enumerate(numbers)]
    return np.array(words, np.uint64 if port.element.width <= 64 else object)


def from_words(port: Port, words: Sequence[int] | Array) -> Array:
    """In the port's shape and the narrowest NumPy type that holds it; bf16 comes as float32."""
    element = port.element
    words = np.array(words, np.uint64 if element.width <= 64 else object).reshape(-1)
    if element == BF16:
        values = (words << 16).astype(np.uint32).view(np.float32)
    elif element.kind == "float":
        values = words.astype(f"u{element.width // 8}").view(f"f{element.width // 8}")
    else:
        least, greatest = integer_range(element)
        numbers = [word - 2**element.width if least and word > greatest else word for word in words.tolist()]
        values = np.array(numbers, np.int64 if port.coding else np.min_scalar_type(least or greatest))
    values = values.reshape(port.shape)
    return apply(port.coding.steps, values) if port.coding else values


def to_bits(ports: Sequence[Port], values: Sequence[object]) -> NDArray[np.uint8]:
    """Of arguments."""
    bits = [np.zeros(0, np.uint8)]
    for port, value in zip(ports, values, strict=True):
        words = to_words(port, value)
        places = np.arange(port.element.width).astype(words.dtype)
        bits.append((words[:, None] >> places & 1).astype(np.uint8).ravel())
    return np.concatenate(bits)


def from_bits(ports: Sequence[Port], bits: NDArray[np.uint8]) -> list[Array]:
    """Of results. Bits after the last port's are left alone."""
    values = []
    for port in ports:
        rows, bits = bits[: port.bits].reshape(port.size, port.element.width), bits[port.bits :]
        packed = np.packbits(rows, axis=1, bitorder="little")
        values.append(from_words(port, [int.from_bytes(row.tobytes(), "little") for row in packed]))
    return values


def secret_bits(ports: Sequence[Port]) -> NDArray[np.bool_]:
    """For each bit, whether its port is secret."""
    return np.repeat(
        np.array([port.secret for port in ports], bool), np.array([port.bits for port in ports], int)
    )


def require_shape(port: Port, shape: tuple[int, ...]) -> None:
    """Axes of one element may be left out or added."""
    if [extent for extent in shape if extent != 1] != [extent for extent in port.shape if extent != 1]:
        raise HwgenError(f"{port.name} is {port.type}: expected {_shape(port.shape)}, got {_shape(shape)}")


def element_name(port: Port, index: int) -> str:
    return port.name + "".join(f"[{axis}]" for axis in np.unravel_index(index, port.shape))


def read_number(text: str) -> float | Decimal:
    """A number with a point or an exponent. It stays exact where a float would round it to a whole number."""
    if math.isinf(number := float(text)):
        raise HwgenError(f"{text:.60} is too large for any float", hint="write Infinity if that is meant")
    if not number.is_integer():
        return number
    try:
        exact = Decimal(text)
    except ArithmeticError:
        raise HwgenError(f"the exponent of {text:.60} is too large") from None
    return number if exact == number else exact


def _coded(port: Port, given: Array) -> Array:
    steps = port.coding.steps if port.coding else ()
    coded = apply(steps, given)
    if steps and port.element.kind != "float" and np.isnan(coded).any():
        each = apply((step for step in steps if step.name in ELEMENTWISE), given)
        index = int(np.argmax(np.isnan(each) if np.isnan(each).any() else np.isinf(each)))
        raise _refusal(port.seen, index, given.flat[index].item(), "a number that the model can take")
    return coded


def _elements(port: Port, value: object, kind: type | UnionType, expected: str) -> list:
    # As objects, a list keeps integers that NumPy would round to floats, and a ragged one keeps its rows.
    try:
        array = np.asarray(value, dtype=object)
    except ValueError:
        raise HwgenError(f"{port.name} is {port.type}, but its rows differ in length") from None
    items = [item.item() if isinstance(item, np.generic) else item for item in array.flat]
    if any(isinstance(item, list | tuple | np.ndarray) for item in items):
        raise HwgenError(f"{port.name} is {port.type}, but its rows differ in length")
    require_shape(port, array.shape)
    for index, item in enumerate(items):
        if not isinstance(item, kind):
            raise _refusal(port, index, item, expected)
    return items


def _float_words(port: Port, numbers: list[Number]) -> NDArray[np.uint64]:
    for index, number in enumerate(numbers):
        if isinstance(number, int) and number.bit_length() > 1023:
            raise _refusal(port, index, number, f"a number that {port.element} can hold")
    exact = np.array(numbers, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if port.element == BF16:
            # Rounded once, from the double: by way of float32, ties would be decided twice.
            unit = np.maximum(np.frexp(exact)[1], _BF16_LEAST_EXPONENT) - _BF16_DIGITS
            rounded = np.ldexp(np.rint(np.ldexp(exact, -unit)), unit).astype(np.float32)
        else:
            rounded = exact.astype(f"f{port.element.width // 8}")
    for index in np.flatnonzero(np.isinf(rounded) & np.isfinite(exact)):
        raise _refusal(port, int(index), numbers[index], f"a number that {port.element} can hold")
    words = rounded.view(f"u{rounded.itemsize}").astype(np.uint64)
    return words >> np.uint64(8 * rounded.itemsize - port.element.width)


def _shape(shape: tuple[int, ...]) -> str:
    return "shape " + "x".join(map(str, shape)) if shape else "one number"


def _refusal(port: Port, index: int, number: object, expected: str) -> ElementError:
    got = str(number) if isinstance(number, Decimal) else repr(number)
    error = ElementError(f"{element_name(port, index)} is {port.element}: expected {expected}, got {got:.60}")
    error.index = index
    return error
