"""Random and-inverter graphs keep their functions and their noise bounds, however they are mapped."""

import dataclasses
import itertools

import numpy as np
import pytest

from hwgen.errors import Location
from hwgen.gates import check
from hwgen.gates.logic import mapper
from hwgen.gates.logic.aig import Aig
from hwgen.gates.logic.cells import Cell, Cells, Gate, Wiring
from hwgen.ir.netlist_eval import evaluate
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Source
from hwgen.tfhe import named

SOURCE = Source("test", Location("test.v"))


class Logic:
    """Builds an AIG, and beside it each literal's value on every input."""

    def __init__(self, inputs):
        self.vectors = np.array(list(itertools.product([0, 1], repeat=inputs)), np.uint8)
        self.values = [np.zeros(len(self.vectors), np.uint8), *self.vectors.T]
        self.fanins = [(0, 0)] * (inputs + 1)
        self.inputs = [2 * node for node in range(1, inputs + 1)]

    def value(self, literal):
        return self.values[literal >> 1] ^ literal & 1

    def both(self, a, b):
        pair = max(a, b), min(a, b)
        if pair not in self.fanins:
            self.fanins.append(pair)
            self.values.append(self.value(a) & self.value(b))
        return 2 * self.fanins.index(pair)

    def select(self, condition, a, b):
        return self.both(self.both(condition, a) ^ 1, self.both(condition ^ 1, b) ^ 1) ^ 1

    def xor(self, a, b):
        return self.select(a, b ^ 1, b)

    def majority(self, a, b, c):
        return self.select(a, self.both(b ^ 1, c ^ 1) ^ 1, self.both(b, c))

    def mapped(self, outputs, params):
        signature = signature_of(len(self.inputs), len(outputs))
        aig = Aig(len(self.inputs), np.array(self.fanins), np.array(outputs))
        netlist = mapper.map_best([aig], mapper.port_noise(signature, params)).netlist(signature, SOURCE)
        assert np.array_equal(evaluate(netlist, self.vectors).T, [self.value(output) for output in outputs])
        check(netlist, params)
        return netlist


def signature_of(inputs, outputs):
    bit = Element("int", 1)
    return Signature("main", (Port("x", bit, (inputs,)),), (Port("y", bit, (outputs,)),))


def random_logic(seed, gates):
    """Redundant nodes, constant ones among them, are left in."""
    rng, logic = np.random.default_rng(seed), Logic(9)
    signals = list(logic.inputs)
    while len(signals) < gates:
        a, b, c = (int(signal ^ rng.integers(2)) for signal in rng.choice(signals[-12:] + logic.inputs, 3))
        if len({a >> 1, b >> 1, c >> 1}) == 3:
            make = [
                logic.select,
                logic.majority,
                lambda a, b, _: logic.both(a, b),
                lambda a, b, _: logic.xor(a, b),
            ]
            signals.append(make[rng.integers(4)](a, b, c))
    return logic, [*signals[-8:], *signals[::7], signals[-1] ^ 1, 0, 1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("slots", "budget"), [(2, 2), (2, 9), (4, 8), (4, 256), (8, 30), (8, 1024), (16, 300)]
)
def test_random_logic(seed, slots, budget):
    logic, outputs = random_logic(seed, 50)
    logic.mapped(outputs, dataclasses.replace(named(None, slots), max_norm=float(budget)))


@pytest.mark.parametrize("slots", [4, 8])
def test_a_graph_mapped_in_parts(monkeypatch, slots):
    monkeypatch.setattr(mapper, "_PART", 40)
    logic, outputs = random_logic(9, 80)
    logic.mapped(outputs, named(None, slots))


def test_the_same_graph_gives_the_same_netlist():
    logic, outputs = random_logic(5, 50)
    first, second = (logic.mapped(outputs, named(None, 8)) for _ in range(2))
    assert np.array_equal(first.gates.wire, second.gates.wire)
    assert np.array_equal(first.taps, second.taps)


@pytest.mark.parametrize(("slots", "rotations"), [(4, 4), (8, 2)])
def test_adders_are_found_where_sum_and_carry_share_no_node(slots, rotations):
    logic = Logic(9)
    carry, outputs = logic.inputs[0], []
    for a, b in zip(logic.inputs[1:5], logic.inputs[5:], strict=True):
        outputs.append(logic.xor(logic.xor(a, carry), b))
        carry = logic.majority(a, b, carry)
    assert logic.mapped([*outputs, carry], named(None, slots)).rotations == rotations


def test_a_majority_fits_two_slots_negacyclically():
    logic = Logic(3)
    assert logic.mapped([logic.majority(*logic.inputs)], named(None, 2)).rotations == 1


def test_a_sum_that_takes_one_wire_three_times_is_refreshed():
    """Nodes 2 to 4 copy the input: as independent leaves they would have norm 3, but together they have 9."""
    params = dataclasses.replace(named(None, 4), max_norm=3.0)
    steps = dict.fromkeys([2, 3, 4], Cell(0, (0, 0, 0, 0), 0, ((1, 1),)))
    steps |= {5: Gate(((2, 1), (3, 1), (4, 1))), 6: Cell(5, (0, 0, -1, 0), 1, ())}
    signature = signature_of(1, 1)
    wiring = Wiring(Cells(steps, [(6, False)]), mapper.port_noise(signature, params, 1))
    netlist = wiring.netlist(signature, SOURCE)
    assert wiring.overloads == {5: 9}
    assert evaluate(netlist, np.array([[0], [1]], np.uint8)).tolist() == [[0], [1]]
    assert check(netlist, params, input_norm=1).gate_norms.max() == 3
