"""Users' numbers as unsigned words and as bits, and back. A number that does not fit is refused."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError
from hwgen.ir.signature import BF16, Element, Port

_BF16_DIGITS = 8
_BF16_LEAST_EXPONENT = -125


def integer_range(element: Element) -> tuple[int, int]:
    """The least and the greatest value, as users write them."""
    if element.kind == "residue":
        return 0, element.modulus - 1
    if element.kind == "unsigned" or element.width == 1:
        return 0, 2**element.width - 1
    return -(2 ** (element.width - 1)), 2 ** (element.width - 1) - 1


def to_words(port: Port, value: Any) -> NDArray[Any]:
    """Flat and unsigned: uint64, or Python's integers where the port is wider than that."""
    numbers = _numbers(port, value)
    if port.element.kind == "float":
        return _float_words(port, numbers)
    least, greatest = integer_range(port.element)
    if port.element.kind == "residue":
        # A small negative coefficient is the usual way to write q - x.
        least = -greatest
    least, greatest = port.bounds or (least, greatest)
    modulus = port.element.modulus or 2**port.element.width
    for index, number in enumerate(numbers):
        if not (least <= number <= greatest and number == int(number)):
            expected = f"a whole number from {least} to {greatest}"
            raise _refusal(port, index, number, expected + ", its declared range" * bool(port.bounds))
    words = [int(number) % modulus for number in numbers]
    return np.array(words, np.uint64 if port.element.width <= 64 else object)


def from_words(port: Port, words: Any) -> NDArray[Any]:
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
        values = np.array(numbers, np.min_scalar_type(least or greatest))
    return values.reshape(port.shape)


def to_bits(ports: Sequence[Port], values: Sequence[Any]) -> NDArray[np.uint8]:
    bits = [np.zeros(0, np.uint8)]
    for port, value in zip(ports, values, strict=True):
        words = to_words(port, value)
        places = np.arange(port.element.width).astype(words.dtype)
        bits.append((words[:, None] >> places & 1).astype(np.uint8).ravel())
    return np.concatenate(bits)


def from_bits(ports: Sequence[Port], bits: NDArray[np.uint8]) -> list[NDArray[Any]]:
    """Bits after the last port's are left alone."""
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


def _numbers(port: Port, value: Any) -> list[int | float]:
    # As objects, a list keeps integers that NumPy would round to floats, and a ragged one keeps its rows.
    try:
        array = np.asarray(value, dtype=object)
    except ValueError:
        raise HwgenError(f"{port.name} is {port.type}, but its rows differ in length") from None
    numbers = [item.item() if isinstance(item, np.generic) else item for item in array.flat]
    if any(isinstance(item, list | tuple | np.ndarray) for item in numbers):
        raise HwgenError(f"{port.name} is {port.type}, but its rows differ in length")
    if _without_ones(array.shape) != _without_ones(port.shape):
        raise HwgenError(
            f"{port.name} is {port.type}: expected {_shape(port.shape)}, got {_shape(array.shape)}"
        )
    for index, number in enumerate(numbers):
        if not isinstance(number, int | float):
            raise _refusal(port, index, number, "a number")
    return numbers


def _float_words(port: Port, numbers: list[int | float]) -> NDArray[np.uint64]:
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


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _shape(shape: tuple[int, ...]) -> str:
    return "shape " + "x".join(map(str, shape)) if shape else "one number"


def _refusal(port: Port, index: int, number: object, expected: str) -> HwgenError:
    place = "".join(f"[{axis}]" for axis in np.unravel_index(index, port.shape))
    return HwgenError(f"{port.name}{place} is {port.element}: expected {expected}, got {number!r:.60}")
