"""The checker on wide sums: it accepts a netlist written out by hand, and rejects each planted fault."""

from dataclasses import replace

import numpy as np
import pytest

from hwgen import tfhe
from hwgen.errors import MismatchError
from hwgen.gates import check
from hwgen.ir.wide import TORUS, Block
from hwgen.ir.words import Op
from tests.gates.graphs import SETS, mapped_wide
from tests.gates.wide.networks import by, clamp, layer
from tests.wide_netlists import wide_netlist

WIDE = SETS["slots16-wide"]


@pytest.fixture(scope="module")
def netlist():
    graph = layer(64, 8, lambda g, t, _: clamp(g, by(g, Op.DIVS, by(g, Op.MAXS, t, 0), 777), 0, 127))
    return mapped_wide(graph, WIDE, ordinary=True)


def _with(netlist, **changes):
    return replace(netlist, wide=replace(netlist.wide, **changes))


def _changed(array, index, change):
    array = array.copy()
    array[index] += change
    return array


@pytest.mark.parametrize("slots", [4, 8, 16])
def test_a_netlist_from_no_mapper_is_proved(slots):
    verdict = check(wide_netlist(slots), tfhe.named("toy-wide", slots))
    assert verdict.log2_failure <= -128 and len(verdict.digits.gates) == 10
    assert (verdict.digits.bias < verdict.digits.margin / 4).all()


def test_the_proved_bias_is_that_of_the_worst_inputs():
    """The first gate's rounding is linear in the digits, so its worst inputs are known."""
    netlist = wide_netlist(16)
    wide, digits = netlist.wide, check(netlist, tfhe.named("toy-wide", 16)).digits
    factors = wide.matrix(np.array([0])).reshape(-1, 3) @ 0.5 ** np.array([5, 10, 15])
    errors = (factors - wide.rows[0] / 15 + 0.5) % 1 - 0.5
    assert digits.bias[0] == pytest.approx(3 * np.abs(errors).sum() / 2, rel=1e-3)


def test_an_excess_of_bias_is_rejected(netlist):
    wide, digits = netlist.wide, check(netlist, WIDE).digits
    coarser = tuple(Block(step, wires[:, :-1]) for step, wires in wide.blocks)
    with pytest.raises(MismatchError, match=r"gate \d+ has a bias of"):
        check(_with(netlist, blocks=coarser), WIDE)
    # Each still leaves the phase in its cell, so that `clear` would never notice.
    for gate, room in list(zip(digits.gates, digits.margin - digits.bias, strict=True))[:9]:
        shift = _changed(wide.shift.astype(np.int64), gate, int(0.99 * room * TORUS)).astype(np.uint32)
        with pytest.raises(MismatchError, match=f"gate {gate} has a bias of"):
            check(_with(netlist, shift=shift), WIDE)


def test_a_digit_that_is_taken_off_wrongly_is_bias(netlist):
    gate = np.flatnonzero(netlist.wide.sum == 0)[2]
    weight = _changed(netlist.gates.weight, netlist.gates.start[gate], 300)
    with pytest.raises(MismatchError, match=f"gate {gate} has a bias of"):
        check(replace(netlist, gates=replace(netlist.gates, weight=weight)), WIDE)


def test_an_excess_of_noise_is_rejected(netlist):
    """Adding 2^scale to a weight changes no phase, only the noise."""
    wide = netlist.wide
    gate = np.flatnonzero(wide.sum == 0)[-2]
    weight = _changed(netlist.gates.weight, netlist.gates.start[gate + 1] - 1, 16 << 10)
    with pytest.raises(MismatchError, match=f"gate {gate} has the noise of"):
        check(replace(netlist, gates=replace(netlist.gates, weight=weight)), WIDE)
    with pytest.raises(MismatchError, match="has the noise of"):
        check(netlist, replace(WIDE, long_log2_std=-42.0, max_norm=1.0))


def test_wires_that_are_not_one_ladder_are_rejected(netlist):
    step, wires = netlist.wide.blocks[0]
    mixed = np.column_stack([wires[:, :-1], np.roll(wires[:, -1], 1)])
    for wrong in (mixed, wires[:, ::-1], np.concatenate([wires[:1], wires[:-1]])):
        with pytest.raises(MismatchError, match="malformed: a block"):
            check(_with(netlist, blocks=(Block(step, wrong),)), WIDE)


def test_a_gate_that_widens_must_see_a_whole_digit(netlist):
    gate = np.flatnonzero((netlist.wide.sum < 0) & (netlist.wide.table > 0))[0]
    offset = _changed(netlist.gates.offset, gate, 1)
    with pytest.raises(MismatchError, match="not a digit"):
        check(replace(netlist, gates=replace(netlist.gates, offset=offset)), WIDE)


def test_an_ordinary_gate_must_read_whole_slots(netlist):
    gate = np.flatnonzero((netlist.wide.sum < 0) & (netlist.wide.table == 0))[0]
    weight = _changed(netlist.gates.weight, slice(*netlist.gates.start[gate : gate + 2]), 1)
    with pytest.raises(MismatchError, match="not whole slots"):
        check(replace(netlist, gates=replace(netlist.gates, weight=weight)), WIDE)


def test_two_rotations_of_one_ciphertext_are_rejected():
    netlist = wide_netlist(8)
    with pytest.raises(MismatchError, match="same ciphertext"):
        check(_with(netlist, row=np.array([0, 0, 2], np.int32)), tfhe.named("toy-wide", 8))


def test_a_ladder_must_cover_its_argument():
    netlist = wide_netlist(8)
    with pytest.raises(MismatchError, match="does not cover"):
        check(_with(netlist, ladders={"x": replace(netlist.ladders["x"], high=6)}), tfhe.named("toy-wide", 8))
