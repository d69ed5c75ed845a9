import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwgen.errors import HwgenError
from hwgen.ir.signature import BF16, F16, F32, Element, Port
from hwgen.ir.values import from_bits, from_words, to_bits, to_words

I8 = Element("int", 8)


@given(st.data(), st.integers(2, 130))
def test_integers_are_twos_complement_lowest_bit_first(data, width):
    numbers = data.draw(st.lists(st.integers(-(2 ** (width - 1)), 2 ** (width - 1) - 1), max_size=3))
    port = Port("x", Element("int", width), (len(numbers),))
    bits = to_bits([port], [numbers])
    assert bits.tolist() == [number >> bit & 1 for number in numbers for bit in range(width)]
    assert from_bits([port], bits)[0].tolist() == numbers


def test_large_and_small_integers_mix_without_rounding():
    port = Port("x", Element("unsigned", 64), (2,))
    assert from_words(port, to_words(port, [2**64 - 1, 1])).tolist() == [2**64 - 1, 1]


@given(st.floats(-65504, 65504), st.sampled_from([(F16, "<e"), (F32, "<f")]))
def test_floats_round_as_struct_does(number, kind):
    element, code = kind
    assert to_words(Port("x", element), number) == int.from_bytes(struct.pack(code, number), "little")


@pytest.mark.parametrize(
    ("number", "word"),
    [(1 + 2**-8, 0x3F80), (1 + 2**-8 + 2**-40, 0x3F81), (2**-133, 1), (-0.0, 0x8000), (math.inf, 0x7F80)],
)
def test_bf16_rounds_once(number, word):
    assert to_words(Port("x", BF16), number) == word


@pytest.mark.parametrize(
    ("element", "value", "words"),
    [
        (I8, [[1, 2], [3, 128]], r"x\[1\]\[1\] is i8: expected a whole number from -128 to 127, got 128"),
        (I8, [[1, 2], [3, 0.5]], "whole number"),
        (I8, [[1, 2], [3, math.nan]], "whole number"),
        (I8, [[1, 2], [3, "4"]], "expected a number, got '4'"),
        (I8, [[1, 2], [3, None]], "expected a number"),
        (I8, [[1, 2], [3]], "rows differ"),
        (I8, [1, 2, 3, 4], "expected shape 2x2, got shape 4"),
        (I8, np.full((2, 2), 200, np.uint8), "got 200"),
        (F16, [[1, 2], [3, 1e6]], "f16 can hold"),
        (F32, [[1, 2], [3, 10**400]], "f32 can hold"),
        (Element("residue", 5, modulus=17), [[1, 2], [3, 17]], "to 16"),
    ],
)
def test_nothing_wraps(element, value, words):
    with pytest.raises(HwgenError, match=words):
        to_words(Port("x", element, (2, 2)), value)


@pytest.mark.parametrize("outside", [-4, 13])
def test_a_value_outside_the_declared_range_is_refused(outside):
    port = Port("x", I8, (2,), bounds=(-3, 12))
    assert to_words(port, [-3, 12]).tolist() == [253, 12]
    with pytest.raises(HwgenError, match=rf"x\[1\] .* from -3 to 12, its declared range, got {outside}"):
        to_words(port, [0, outside])
