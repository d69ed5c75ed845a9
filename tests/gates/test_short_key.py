import dataclasses
import itertools

import numpy as np
import pytest

from hwgen.gates import check
from hwgen.gates.short_key import adapt_ports
from hwgen.ir.netlist_eval import evaluate
from hwgen.tfhe import named
from tests.netlists import adder_chain, sums

BITS = np.array(list(itertools.product((0, 1), repeat=6)), np.uint8)


def adapted(netlist, name):
    params = named(name)
    return adapt_ports(netlist, check(netlist, params), params)


def test_our_own_sets_change_nothing():
    netlist = adder_chain(3)
    assert adapted(netlist, "slots4")[0] is netlist


@pytest.mark.parametrize("name", ["tfhe-rs", "tfhe-rs-ks-pbs"])
def test_a_set_bit_may_be_1_or_2(name):
    netlist, _ = adapted(adder_chain(3), name)
    a, b = BITS[:, :3] @ [1, 2, 4], BITS[:, 3:] @ [1, 2, 4]
    for value in (1, 2):
        assert (evaluate(netlist, BITS * np.uint8(value)) @ [1, 2, 4] == (a + b) % 8).all()
    assert netlist.short_key_ports == (name == "tfhe-rs")


def test_only_the_new_gates_read_inputs_and_unread_inputs_get_none():
    original = adder_chain(3)
    original = dataclasses.replace(
        original, gates=sums([[0, 3], [1, 4, 7], [1, 9]]), outputs=sums([[6], [8], [2]])
    )
    netlist, _ = adapted(original, "tfhe-rs")
    assert netlist.gates.wire[:5].tolist() == [0, 1, 2, 3, 4]
    assert min(netlist.gates.wire[5:].min(), netlist.outputs.wire.min()) >= 6
    assert (evaluate(netlist, BITS) == evaluate(original, BITS)).all()


@pytest.mark.parametrize(("name", "low", "high"), [("tfhe-rs", -120, -100), ("tfhe-rs-ks-pbs", -95, -64)])
def test_the_failure_rate_is_that_of_their_parameters(name, low, high):
    netlist, verdict = adapted(adder_chain(3), name)
    assert low < verdict.log2_failure < high
    assert verdict.log2_failure > check(netlist, named(name)).log2_failure
    assert verdict.log2_program_failure > verdict.log2_failure + 2
