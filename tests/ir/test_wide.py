from fractions import Fraction

import numpy as np
import pytest

from hwgen import tfhe
from hwgen.ir import container, stored
from hwgen.ir.netlist_eval import dependencies, evaluate, levels
from hwgen.ir.wide import LARGEST_MODULUS, TORUS, residues, rung_weights
from tests.wide_netlists import expected, wide_netlist

EVERY_INPUT = (np.arange(1 << 13)[:, None] >> np.arange(13) & 1).astype(np.uint8)


@pytest.mark.parametrize("slots", [4, 8, 16])
def test_wide_gates_give_the_digits_of_their_sums(slots):
    bits = EVERY_INPUT[::3]
    assert evaluate(wide_netlist(slots), bits).tolist() == [expected(slots, row) for row in bits]


def test_a_stored_netlist_computes_the_same(tmp_path):
    form, netlist = container.Format("program"), wide_netlist(8)
    container.write(tmp_path / "program", form, *stored.store_netlist(netlist))
    with container.reading(tmp_path / "program", form) as contents:
        loaded = stored.netlist_from(contents)
    assert loaded.ladders == netlist.ladders
    assert (evaluate(loaded, EVERY_INPUT[::7]) == evaluate(netlist, EVERY_INPUT[::7])).all()


def test_a_sum_waits_for_its_block():
    netlist = wide_netlist(4)
    assert levels(netlist).tolist() == [1, 2, 3, 4, 1, 2, 3, 4, 4, 5, 5, 5, 6, 7]
    reader, source = dependencies(netlist)
    assert source[reader == 12].tolist() == [9, 10, 11]


def test_written_out_terms_are_the_factors_to_the_last_rung():
    netlist = wide_netlist(16)
    terms = netlist.terms(np.array([8, 5]))
    assert terms.row(0)[0].tolist() == netlist.gates.row(8)[0].tolist()
    weights = np.zeros(netlist.wires, np.int64)
    np.add.at(weights, *terms.row(1)[:2])
    factors = weights[netlist.wide.blocks[0].wires] @ 0.5 ** np.array([5, 10, 15])
    assert np.abs((factors - netlist.wide.rows[1] / 30 + 0.5) % 1 - 0.5).max() <= 2.0**-16


@pytest.mark.parametrize("modulus", [2, 15, 15**7 << 9, LARGEST_MODULUS])
def test_rung_weights_are_exact_and_fit_a_byte(modulus):
    weights = np.array([0, 1, -1, modulus // 2, -(modulus // 2), modulus - 1, 3**38, -(5**26)])
    digits, rests = rung_weights(weights, np.int64(modulus), 7, 4)
    assert np.abs(digits).max() <= 64 and 2 * np.abs(rests).max() <= modulus
    for weight, row, rest in zip(weights.tolist(), digits.tolist(), rests.tolist(), strict=True):
        value = sum(Fraction(digit, 128 ** (r + 1)) for r, digit in enumerate(row))
        assert (value + Fraction(rest, modulus << 28) - Fraction(weight, modulus)).denominator == 1


@pytest.mark.parametrize("params", tfhe.SECURE, ids=lambda params: params.name)
def test_torus_words_round_to_the_nearest_residue(params):
    words, q = [0, 1, TORUS // (4 * params.slots), TORUS // 2, 0x9E3779B9, TORUS - 1], params.modulus
    assert residues(words, q).tolist() == [(word * q + TORUS // 2) // TORUS % q for word in words]
    assert residues(words, q)[2] == params.half_unit
