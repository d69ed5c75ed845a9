"""The engine's testbench, which runs three gates on it.

The engine's arithmetic is exact, so the testbench needs no real key: its keys and ciphertexts are random
words, and no secret exists. Large keys repeat a short pattern, which keeps the vectors small.
"""

import math

import numpy as np

from hwgen.arch import EngineSize, Layout, registers
from hwgen.arch.array import registers as array
from hwgen.arch.layout import WORD_BYTES
from hwgen.arch.size import WORD_BITS
from hwgen.export.driver import memory_ports
from hwgen.export.testbench import testbench
from hwgen.export.verilog import Verilog
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.runtime.definition import evaluate
from hwgen.runtime.driver_keys import pack_keys
from hwgen.runtime.files import expanded
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble
from hwgen.tfhe import EvalKey, Params, SeededEvalKey, residues
from hwgen.tfhe.ntt import Words

_LARGEST_WHOLE_KEYS = 1 << 20
_ROTATION_PERIOD, _SWITCH_PERIOD = 3, 64
_PATIENCE = 8


def _sums(rows: list[dict[int, int]]) -> Sums:
    start = np.cumsum([0, *map(len, rows)])
    wires = np.array([wire for row in rows for wire in row], np.int32)
    weights = np.array([weight for row in rows for weight in row.values()], np.int8)
    return Sums(start, wires, weights, np.arange(len(rows), dtype=np.int8))


def _program(params: Params) -> Netlist:
    """Two gates side by side and one that waits for them, with weights of both signs and every tap."""
    bits = Element("unsigned", 2)
    signature = Signature("test", (Port("a", bits),), (Port("y", bits),))
    gates, outputs = _sums([{0: 1, 1: -2}, {1: 1}, {2: 1, 3: -1, 4: 1}]), _sums([{5: 1}, {2: -1, 4: 2}])
    taps = np.resize(np.array([1, -1, 0, 2, 1], np.int8), (4, params.slots))
    first_wire, offsets = np.array([2, 4, 5, 6], np.int32), np.array([0, 1, -1, 0], np.int8)
    sources = np.zeros(len(gates), np.int32)
    return Netlist(
        signature,
        params.slots,
        gates,
        first_wire,
        taps,
        offsets,
        outputs,
        sources,
        (),
        params.short_key_ports,
    )


def _keys(layout: Layout, chance: np.random.Generator) -> tuple[EvalKey | SeededEvalKey, list[bytes]]:
    """A key, and its memory: any seed, and the bytes that repeat to fill each of its two parts."""
    params, size = layout.params, layout.size
    whole = layout.keys_bytes <= _LARGEST_WHOLE_KEYS
    iterations = params.n if whole else _ROTATION_PERIOD
    shape = (iterations, *params.rotation_key_shape[1:])
    rotation = residues.join((chance.integers(p, size=shape) for p in params.key_primes), params.key_primes)
    rows, columns = (_SWITCH_PERIOD, size.switch_lanes)
    if whole or size.seeded:
        rows, columns = params.long_dimension, params.n + 1
    switch = chance.integers(1 << params.ks_bits, size=(rows, params.ks_levels, columns), dtype=np.uint32)
    switch = switch[np.arange(params.long_dimension) % rows][..., np.arange(params.n + 1) % columns]
    seed = chance.bytes(32)

    def key(rotation: Words) -> EvalKey | SeededEvalKey:
        if size.seeded:
            return SeededEvalKey(params, b"", seed, rotation[..., -1, :], switch[..., -1])
        return EvalKey(params, b"", rotation, switch)

    packed, split = pack_keys(key(rotation), layout), layout.seed_bytes + iterations * layout.iteration_bytes
    beats = rows * params.ks_levels // layout.switch_key.share * layout.switch_key.group_beats
    end = None if whole or size.seeded else split + beats * size.beat_bytes
    parts = [packed[: layout.seed_bytes], packed[layout.seed_bytes : split], packed[split:end]]
    return key(rotation[np.arange(params.n) % iterations]), parts


def engine_testbench(verilog: Verilog, params: Params, size: EngineSize) -> dict[str, str]:
    layout, netlist, chance = Layout(params, size), _program(params), np.random.default_rng(0)
    batches = plan(netlist, 1, size.width)
    image = assemble(netlist, batches, params, size)
    key, stored = _keys(layout, chance)
    inputs = chance.integers(params.port_modulus, size=(image.inputs.count, image.inputs.words))

    memory = np.zeros((image.end - layout.keys_bytes) // WORD_BYTES, "<u8")
    contents = {image.inputs.address + at * image.inputs.stride: row for at, row in enumerate(inputs)}
    for address, words in {**contents, image.address: np.frombuffer(image.program, "<u8")}.items():
        memory[(address - layout.keys_bytes) // WORD_BYTES :][: len(words)] = words
    parts = [
        *(np.frombuffer(part, "<u8") for part in stored),
        memory,
        *evaluate(netlist, expanded(key), inputs),
    ]
    key_words = math.prod(params.rotation_key_shape) + math.prod(params.switch_key_shape)
    batch_cycles = params.n * size.batch * size.turn_cycles(params) + key_words
    return testbench(
        "engine_tb.v",
        verilog,
        [word for part in parts for word in part.tolist()],
        WORD_BITS,
        lengths=[len(part) for part in parts],
        layout=layout,
        image=image,
        result_bits=(params.port_modulus - 1).bit_length(),
        registers=registers,
        table={each.name: each for each in array.table(size.engines)}
        if size.engines
        else registers.REGISTERS,
        ports=memory_ports(size),
        patience=min(_PATIENCE * (len(batches) + 1) * batch_cycles + 100_000, 2**31 - 1),
    )
