"""The checker, on netlists written by hand and on the mapper's with a fault planted."""

import math
from dataclasses import replace

import numpy as np
import pytest

from hwgen.errors import MismatchError
from hwgen.gates import check, map_graph
from hwgen.ir.netlist import Sums
from hwgen.ir.words import Op
from hwgen.tfhe import noise
from tests.gates.graphs import SETS, binary, dense
from tests.netlists import adder_chain

FOUR, EIGHT = SETS["slots4"], SETS["slots8"]
PARITY, CARRY = [0, -1, 1, -1], [0, 0, -1, 0]


def rows(*terms):
    """Each row is a list of (wire, weight), and then its offset."""
    flat = [term for row in terms for term in row[:-1]]
    start = np.cumsum([0, *(len(row) - 1 for row in terms)])
    wires, weights = np.array(flat, np.int32).reshape(-1, 2).T
    return Sums(start, wires, weights.astype(np.int8), np.array([row[-1] for row in terms], np.int8))


def three_gates(*gates, spans=(0, 0, 0)):
    """Wires 0 to 5 are inputs. Each gate drives its sum's parity and carry: wires 6 and 7, and so on."""
    return replace(adder_chain(3), gates=rows(*gates), spans=np.array(spans, np.int8))


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def test_norms_of_an_adder():
    verdict = check(adder_chain(3), FOUR)
    assert verdict.gate_norms == pytest.approx([6, 7, 7])
    assert verdict.output_norms == pytest.approx([noise.tap_norm(FOUR, PARITY)] * 3)
    assert verdict.log2_failure == pytest.approx(noise.log2_failure(FOUR, 7))
    assert verdict.log2_program_failure == pytest.approx(verdict.log2_failure + math.log2(3), abs=0.1)


def test_taps_of_one_rotation_add_before_they_square():
    netlist = three_gates([(0, 1), (1, 1), 0], [(6, 1), (7, 2), 0], [(2, 1), (2, 1), 0])
    together = noise.tap_norm(FOUR, np.add(PARITY, np.multiply(2, CARRY)))
    assert check(netlist, FOUR).gate_norms == pytest.approx([6, together, 4 * 3])


@pytest.mark.parametrize(("offset", "taps"), [(0, [0, 0, -2, 0]), (1, [0, 0, -1, -1]), (4, [0, 0, 0, 0])])
def test_gates_that_differ_by_a_constant_are_one_rotation(offset, taps):
    netlist = three_gates([(0, 1), (1, 1), 0], [(1, 1), (0, 1), offset], [(7, 1), (9, 1), 0])
    assert check(netlist, FOUR).gate_norms[2] == pytest.approx(noise.tap_norm(FOUR, taps))


def test_correlated_inputs_add_their_deviations():
    netlist = adder_chain(3)
    assert check(netlist, FOUR, correlated_inputs=True).gate_norms[0] == 4 * 3
    assert check(netlist, FOUR, correlated_inputs=True, input_norm=1).gate_norms[0] == 4


def test_noise_over_the_budget_is_refused_at_its_line():
    with pytest.raises(MismatchError, match=r"chain.mlir:1:1: the sum of gate 1 has the noise of 7.0"):
        check(adder_chain(3), replace(FOUR, max_norm=6.5))


def test_a_noisy_output_is_refused():
    netlist = replace(adder_chain(3), outputs=rows([(6, 1), 0], [(8, 1), (7, 1), 0], [(10, 1), 0]))
    with pytest.raises(MismatchError, match="output bit 1 has the noise"):
        check(netlist, FOUR)


def test_ranges_are_proved_exactly():
    assert check(replace(adder_chain(3), spans=np.array([3, 4, 4], np.int8)), FOUR).proved_ranges == 3
    with pytest.raises(MismatchError, match="gate 2 can be 0 to 3, but must be 0 to 2"):
        check(replace(adder_chain(3), spans=np.array([3, 4, 3], np.int8)), FOUR)


def test_a_remainder_is_bounded_with_the_sum_that_it_came_from():
    whole = [(0, 1), (1, 1), (2, 1)]
    check(three_gates([*whole, 0], [*whole, (7, -2), 0], [(8, 1), 0], spans=(4, 2, 2)), FOUR)
    other = [(0, 1), (1, 1), (3, 1)]
    with pytest.raises(MismatchError, match="gate 1 can be"):
        check(three_gates([*whole, 0], [*other, (7, -2), 0], [(8, 1), 0], spans=(4, 2, 2)), FOUR)


def test_an_output_that_is_not_a_bit_is_refused():
    netlist = map_graph(binary(Op.ADD, 4), EIGHT)
    with pytest.raises(MismatchError, match="output bit 0 can be 1 to 2"):
        check(replace(netlist, tap_offset=netlist.tap_offset + (np.arange(len(netlist.taps)) == 0)), EIGHT)


def test_any_gate_of_a_heap_that_overflows_is_caught():
    netlist = map_graph(dense(8, 1), EIGHT)
    assert check(netlist, EIGHT).proved_ranges == netlist.rotations
    for gate in range(netlist.rotations):
        offset = changed(netlist.gates.offset, gate, netlist.gates.offset[gate] - 1)
        with pytest.raises(MismatchError, match="but must be"):
            check(replace(netlist, gates=replace(netlist.gates, offset=offset)), EIGHT)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda n: replace(n, slots=8), "it has 8 slots"),
        (lambda n: replace(n, gates=replace(n.gates, wire=changed(n.gates.wire, 2, 8))), "not yet driven"),
        (lambda n: replace(n, gates=replace(n.gates, wire=changed(n.gates.wire, 2, -1))), "arrays disagree"),
        (lambda n: replace(n, outputs=replace(n.outputs, wire=n.outputs.wire + 2)), "does not exist"),
        (lambda n: replace(n, taps=n.taps[1:]), "arrays disagree"),
        (lambda n: replace(n, outputs=rows([(6, 1), 0])), "signature"),
    ],
)
def test_a_malformed_netlist_is_refused(fault, message):
    with pytest.raises(MismatchError, match=message):
        check(fault(adder_chain(3)), FOUR)
