"""The order of a program's instructions. What they compute is tested on the engine, in tests/sim."""

import itertools

import numpy as np
import pytest

from hwgen.arch import SIMULATED, EngineSize
from hwgen.arch.instructions import Op
from hwgen.errors import HwgenError
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble, model_cycles
from hwgen.tfhe import named
from tests.netlists import adder_chain
from tests.sim.engine_oracle import BUS_ENGINES, random_netlist, with_large_weights

PARAMS, SIZE = named("slots4"), EngineSize(1, 2, 8, 512)


def outline(netlist, vectors):
    image = assemble(netlist, plan(netlist, vectors, SIZE.batch), PARAMS, SIZE)
    ops = (np.frombuffer(image.program, "<u8") & np.uint64(15)).tolist()
    heavy = [Op(op).name for op in ops if op in (Op.SWITCH, Op.ROTATE, Op.DUMP, Op.TAP)]
    return " ".join(name for name, _ in itertools.groupby(heavy))


def test_an_independent_batch_is_switched_and_finished_beside_a_rotation():
    assert outline(adder_chain(1), 4) == "SWITCH ROTATE SWITCH DUMP ROTATE TAP DUMP TAP"


def test_a_dependent_batch_waits_for_its_wires():
    assert outline(adder_chain(2), 1) == "SWITCH ROTATE DUMP TAP SWITCH ROTATE DUMP TAP"


def test_the_stretches_of_assembly_leave_no_seam(monkeypatch):
    netlist = adder_chain(4, 3)
    batches = plan(netlist, 5, SIZE.batch)
    whole = assemble(netlist, batches, PARAMS, SIZE)
    monkeypatch.setattr("hwgen.schedule.image._ROTATIONS_AT_ONCE", 3 * SIZE.batch)
    assert assemble(netlist, batches, PARAMS, SIZE).program == whole.program


def test_the_model_rewards_the_overlap():
    # A batch of two would wait for its keys.
    size = EngineSize(1, 4, 8, 512)

    def cycles(netlist, vectors):
        return model_cycles(netlist, plan(netlist, vectors, size.batch), PARAMS, size, SIMULATED)

    least = 64 * PARAMS.n * 4 * 512
    assert least < cycles(adder_chain(1), 64) < 1.1 * least < cycles(adder_chain(16), 4)


def test_memory_follows_the_live_wires():
    def ciphertext_bytes(repeats):
        netlist = adder_chain(8, repeats)
        image = assemble(netlist, plan(netlist, 1, SIZE.batch), PARAMS, SIZE)
        return image.address - image.inputs.address

    assert ciphertext_bytes(3000) < 2 * ciphertext_bytes(300)


def test_a_program_past_the_address_space_is_refused():
    netlist = adder_chain(8)
    with pytest.raises(HwgenError, match="GiB"):
        assemble(netlist, plan(netlist, 30_000, SIZE.batch), PARAMS, SIZE)


def test_a_wire_whose_weights_add_up_past_16_bits_is_refused():
    params, size = BUS_ENGINES["torus"]
    netlist = with_large_weights(random_netlist(params, gates=1, outputs=0), repeats=True)
    assert netlist.gates.wire.tolist() == [1, 1]
    with pytest.raises(HwgenError, match="passes the engine's 16 bits"):
        assemble(netlist, plan(netlist, 1, size.batch), params, size)
