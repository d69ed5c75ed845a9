import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hwgen.schedule.graph import plan
from hwgen.schedule.homes import allocate
from tests.netlists import adder_chain


@given(st.integers(1, 9), st.integers(0, 4), st.integers(1, 30), st.integers(1, 7), st.integers(1, 3))
def test_every_gate_runs_once_and_finds_its_operands(bits, repeats, vectors, width, overlap):
    netlist = adder_chain(bits, repeats)
    batches = plan(netlist, vectors, width, overlap)
    homes = allocate(netlist, batches)
    memory = {homes.home[v, w]: (v, w, -1) for v in range(vectors) for w in range(2 * bits)}
    ran = []
    for index in range(len(batches)):
        members = list(zip(*batches.batch(index), strict=True))
        assert 1 <= len(members) <= width
        assert batches.after[index] < index
        for vector, gate in members:
            for wire in netlist.gates.row(gate)[0]:
                *held, writer = memory[homes.home[vector, wire]]
                assert held == [vector, wire]
                assert writer <= batches.after[index]
        for vector, gate in members:
            for wire in range(*netlist.first_wire[gate : gate + 2]):
                memory[homes.home[vector, wire]] = (vector, wire, index)
        ran += members
    assert sorted(ran) == [(v, g) for v in range(vectors) for g in range(netlist.rotations)]
    assert max(memory) < homes.count
    for vector in range(vectors):
        for wire in netlist.outputs.wire:
            assert memory[homes.home[vector, wire]][:2] == (vector, wire)


def test_vectors_fill_batches_and_neighbours_are_independent():
    batches = plan(adder_chain(16), 8, 4)
    assert set(np.diff(batches.start)) == {4}
    assert (batches.after[1:] < np.arange(len(batches) - 1)).all()


def test_wide_batches_take_the_depth():
    assert len(plan(adder_chain(8, 3), 1, 64)) == 8 + 2


def test_homes_follow_live_wires_not_length():
    short, long = (adder_chain(8, repeats) for repeats in (500, 5000))
    assert allocate(long, plan(long, 1, 4)).count <= allocate(short, plan(short, 1, 4)).count + 8
