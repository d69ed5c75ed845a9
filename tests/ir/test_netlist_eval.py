import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwgen.errors import MismatchError
from hwgen.ir.netlist_eval import evaluate, levels
from hwgen.ir.values import from_bits, to_bits
from tests.netlists import adder_chain, sums


@given(st.integers(0, 255), st.integers(0, 255), st.integers(0, 3))
def test_adders_add(a, b, repeats):
    netlist = adder_chain(8, repeats)
    bits = evaluate(netlist, to_bits(netlist.signature.inputs, [a, b])[None])
    assert from_bits(netlist.signature.outputs, bits[0]) == [(a + repeats * b) % 256]


def test_chained_ripples_overlap():
    assert levels(adder_chain(8, 3)).max() == 8 + 2


def test_an_output_that_is_no_bit_is_a_mismatch():
    netlist = dataclasses.replace(adder_chain(1), outputs=sums([[0, 1]]))
    with pytest.raises(MismatchError):
        evaluate(netlist, np.ones((1, 2), np.uint8))
