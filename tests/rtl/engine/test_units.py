"""The units that the sequencer drives, as Verilog, against the scheme's definition."""

import numpy as np
import pytest
from amaranth import Fragment

from hwgen.arch import SIMULATED, CycleModel, EngineSize, Layout
from hwgen.arch.instructions import Op, encode
from hwgen.rtl.engine.key_switch import KeySwitch
from hwgen.rtl.engine.modulus_switch import ModulusSwitch
from hwgen.rtl.engine.rotator import Rotator
from hwgen.rtl.engine.sequencer import Sequencer
from hwgen.rtl.engine.summer import Summer
from hwgen.runtime.driver_keys import pack_keys
from hwgen.tfhe import named, reference
from tests.rtl.engine.trace import at, frames, residues, trace
from tests.sim.engine_oracle import TOY, random_key, shrunk

PARAMS = shrunk(TOY, n=2)
LAYOUT = Layout(PARAMS, EngineSize(lanes=1, batch=2, switch_lanes=2))
Q, WORDS = PARAMS.modulus, PARAMS.long_dimension + 1
KEY = random_key(PARAMS)
BEATS = np.frombuffer(pack_keys(KEY, LAYOUT), "<u8")


def test_modulus_switch_rounds_and_carries_the_error():
    half = 1 << (TOY.ks_bits - TOY.degree.bit_length() - 1)
    shorts = residues(1 << TOY.ks_bits, 30, TOY.n + 1)
    shorts[:3] = np.array([[half], [half - 1], [2**TOY.ks_bits - half]])
    body = np.tile(np.arange(TOY.n + 1) == TOY.n, len(shorts))

    inputs = {"take": at(0, [1] * shorts.size), "body": body, "word": shorts.ravel()}
    seen = trace(ModulusSwitch(TOY), shorts.size + 4, ["give", "last", "power"], **inputs)

    assert seen["power"][seen["give"] == 1].tolist() == reference.modulus_switch(TOY, shorts).ravel().tolist()
    assert seen["last"][ModulusSwitch.LATENCY :][: shorts.size].tolist() == body.tolist()


def test_summer_adds_wires_samples_and_offsets():
    wire, accumulator = residues(Q, WORDS), residues(Q, PARAMS.k + 1, PARAMS.degree)
    program = [
        (encode(Op.CLEAR), []),
        (encode(Op.ADD, negate=1), wire),
        (encode(Op.TAP, index=3), frames(accumulator, 1).ravel()),
        (encode(Op.OFFSET, value=Q - 5), []),
        (encode(Op.STORE), []),
        (encode(Op.STORE), []),
    ]
    span = 300
    tables = {
        name: np.zeros((len(program), span), object) for name in ("instruction", "start", "arrives", "word")
    }
    for index, (instruction, words) in enumerate(program):
        tables["instruction"][index], tables["start"][index, 2] = int(instruction[0]), 1
        every_other = slice(4, 4 + 2 * len(words), 2)
        tables["arrives"][index, every_other], tables["word"][index, every_other] = 1, words
    inputs = {name: table.ravel() for name, table in tables.items()}

    seen = trace(Summer(LAYOUT), len(program) * span, ["give", "result"], room=[1, 0] * 3 * span, **inputs)

    wanted = reference.extract(PARAMS, accumulator, 3 * PARAMS.degree // PARAMS.slots) - wire
    wanted[-1] -= 5
    assert seen["result"][seen["give"] == 1][WORDS:].tolist() == (wanted % Q).tolist() + [0] * WORDS


@pytest.mark.parametrize("count", [1, 2])
def test_key_switch_writes_each_block_of_each_result(count):
    longs = residues(Q, 2, WORDS)
    loading = 2 * (WORDS + 4)
    words = np.pad(longs, ((0, 0), (0, 4))).ravel()
    offsets = np.arange(loading) % (WORDS + 4)
    # A beat every third cycle, and a pause between blocks, so that the key never has to wait.
    rows = BEATS[LAYOUT.rotation_key_bytes // 8 :][: LAYOUT.switch_key.beats].reshape(2, -1)
    beats = np.zeros((2, 20 + rows.shape[1], 3), object)
    valid = np.zeros_like(beats)
    beats[:, 10:-10, 0], valid[:, 10:-10, 0] = rows, 1

    seen = trace(
        KeySwitch(LAYOUT),
        loading + beats.size + 20,
        ["push", "word", "request_valid", "request_address", "busy"],
        **{"long_word": words, "take": offsets < WORDS, "body": offsets == WORDS - 1},
        **{"place": np.arange(loading) >= loading // 2, "start": at(loading, [1]), "count": [count]},
        **{"address": [0x1000], "room": [1], "request_ready": [1]},
        **{"key_payload": at(loading, beats.ravel()), "key_valid": at(loading, valid.ravel())},
    )

    results = seen["word"][seen["push"] == 1].reshape(2, count, 2).swapaxes(0, 1).reshape(count, -1)
    wanted = [reference.key_switch(PARAMS, KEY.switch, long).tolist() for long in longs[:count]]
    assert results[:, : PARAMS.n + 1].tolist() == wanted
    places = [0x1000 + 16 * block + LAYOUT.short_bytes * place for block, place in np.ndindex(2, count)]
    assert seen["request_address"][seen["request_valid"] == 1].tolist() == places
    assert not seen["busy"][-1]


def test_rotator_waits_for_its_key_and_rotates():
    powers = np.array([[5, 127, 64], [64, 0, 19]])
    beats = BEATS[: LAYOUT.rotation_key_bytes // 8].reshape(PARAMS.n, -1)[:, : LAYOUT.iteration.beats].ravel()
    start, dumps = 10, (2400, 2600)

    seen = trace(
        Rotator(LAYOUT),
        2800,
        ["push", "word", "idle", "busy", "key_wait"],
        **{"load": at(0, [1] * 6), "last": at(0, [0, 0, 1] * 2), "power": powers.ravel(), "room": [1]},
        **{"place": [0] * 3 + [1] * 3 + [0] * (dumps[1] - 8) + [1], "start": at(start, [1]), "count": [2]},
        **{
            "key_request_ready": [1],
            "key_payload": at(start, beats),
            "key_valid": at(start, [1] * len(beats)),
        },
        dump=[cycle in dumps for cycle in range(2800)],
    )

    wanted = [frames(reference.blind_rotate(PARAMS, KEY.rotation, row), 1).ravel() for row in powers]
    assert seen["word"][seen["push"] == 1].tolist() == np.concatenate(wanted).tolist()
    assert seen["busy"].sum() == 2 * PARAMS.n * (PARAMS.k + 1) * PARAMS.degree
    assert seen["key_wait"].sum() >= LAYOUT.iteration.beats
    assert seen["idle"][dumps[0]] and not seen["idle"][start + 1]


def test_sequencer_repeats_a_weighted_term_and_waits_to_halt():
    words = [int(encode(Op.ADD, count=3, address=0x2000)[0]), int(encode(Op.HALT)[0])]
    arrivals = {5: words[0], 60: words[1]}

    seen = trace(
        Sequencer(LAYOUT),
        100,
        ["read_valid", "read_address", "read_more", "halted", "bad"],
        **{"program_": [0x1000], "busy": [0], "rotator_idle": [0] * 80 + [1]},
        arrives=[cycle in arrivals for cycle in range(100)],
        word=[arrivals.get(cycle, 0) for cycle in range(100)],
    )

    asked = seen["read_valid"] == 1
    assert seen["read_address"][asked].tolist() == [0x1000, 0x2000, 0x2000, 0x2000, 0x1008]
    assert seen["read_more"][asked].tolist() == [0, *[WORDS - 1] * 3, 0]
    assert not seen["halted"][80] and seen["halted"][-1] and not seen["bad"].any()


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("params", [TOY, named("slots4"), named("toy-3p")], ids=lambda params: params.name)
def test_the_model_knows_the_length_of_the_ring(params, lanes):
    size = EngineSize(lanes, 2, 8)
    rotator = Rotator(Layout(params, size))
    Fragment.get(rotator, None)
    assert CycleModel(params, size, SIMULATED).loop_cycles == rotator.loop_cycles
