"""The engine as a package, with a testbench that runs three gates on it.

The engine's arithmetic is exact, so the testbench needs no real key: its keys and ciphertexts are random
words, and no secret exists. Large keys repeat a short pattern, which keeps the vectors small.
"""

import numpy as np

from hwgen.arch import EngineSize, Layout, registers
from hwgen.arch.layout import WORD_BYTES
from hwgen.arch.size import WORD_BITS
from hwgen.export.package import Package, Target, verilog_for
from hwgen.export.render import render
from hwgen.export.testbench import testbench
from hwgen.export.verilog import Verilog
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.rtl.engine import Engine
from hwgen.runtime.driver_keys import pack_keys
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble
from hwgen.tfhe import EvalKey, Params, reference
from hwgen.tfhe.ntt import Words

_LARGEST_WHOLE_KEYS = 1 << 20
_ROTATION_PERIOD, _SWITCH_PERIOD = 3, 64
_PATIENCE = 8


def engine_package(params: Params, size: EngineSize, target: Target) -> Package:
    verilog = verilog_for(Engine(params, size), "hwgen_engine", target)
    extras = {"hwgen_engine.h": registers.c_header(), **_testbench(verilog, params, size)}
    about = render("about_engine.md", params=params, size=size, registers=registers.markdown_table())
    return Package(verilog, target, about, extras)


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


def _expected(netlist: Netlist, key: EvalKey, inputs: Words) -> list[Words]:
    params, wires = key.params, list(inputs)

    def total(sums: Sums, row: int, switched: bool) -> Words:
        read, weights, offset = sums.row(row)
        operands = np.array([wires[wire] for wire in read])
        if netlist.short_key_ports and read[0] < len(inputs):
            return reference.short_sum(params, operands, weights, offset)
        long = reference.weighted_sum(params, operands, weights, offset)
        return reference.key_switch(params, key.switch, long) if switched else long

    for gate in range(netlist.rotations):
        powers = reference.modulus_switch(params, total(netlist.gates, gate, switched=True))
        accumulator = reference.blind_rotate(params, key.rotation, powers)
        for row in range(len(wires) - len(inputs), netlist.first_wire[gate + 1] - len(inputs)):
            wires.append(reference.wire(params, accumulator, netlist.taps[row], netlist.tap_offset[row]))
    return [total(netlist.outputs, row, netlist.short_key_ports) for row in range(len(netlist.outputs))]


def _keys(layout: Layout, chance: np.random.Generator) -> tuple[EvalKey, bytes, bytes]:
    """A key, and the bytes that repeat to fill the memory of its rotation key and of its switching key."""
    params, lanes = layout.params, layout.size.switch_lanes
    whole = layout.keys_bytes <= _LARGEST_WHOLE_KEYS
    iterations = params.n if whole else _ROTATION_PERIOD
    rows, columns = (params.long_dimension, params.n + 1) if whole else (_SWITCH_PERIOD, lanes)
    rotation = chance.integers(params.modulus, size=(iterations, *params.rotation_key_shape[1:]))
    switch = chance.integers(1 << params.ks_bits, size=(rows, params.ks_levels, columns), dtype=np.uint32)
    switch = switch[np.arange(params.long_dimension) % rows][..., np.arange(params.n + 1) % columns]
    packed, split = (
        pack_keys(EvalKey(params, b"", rotation, switch), layout),
        iterations * layout.iteration_bytes,
    )
    beats = rows * params.ks_levels // layout.switch_key.share * layout.switch_key.group_beats
    key = EvalKey(params, b"", rotation[np.arange(params.n) % iterations], switch)
    return key, packed[:split], packed[split:] if whole else packed[split:][: beats * layout.size.beat_bytes]


def _testbench(verilog: Verilog, params: Params, size: EngineSize) -> dict[str, str]:
    layout, netlist, chance = Layout(params, size), _program(params), np.random.default_rng(0)
    batches = plan(netlist, 1, size.batch)
    image = assemble(netlist, batches, params, size)
    key, rotation, switch = _keys(layout, chance)
    inputs = chance.integers(params.port_modulus, size=(image.inputs.count, image.inputs.words))

    memory = np.zeros((image.end - layout.keys_bytes) // WORD_BYTES, "<u8")
    contents = {image.inputs.address + at * image.inputs.stride: row for at, row in enumerate(inputs)}
    for address, words in {**contents, image.address: np.frombuffer(image.program, "<u8")}.items():
        memory[(address - layout.keys_bytes) // WORD_BYTES :][: len(words)] = words
    parts = [
        np.frombuffer(rotation, "<u8"),
        np.frombuffer(switch, "<u8"),
        memory,
        *_expected(netlist, key, inputs),
    ]
    batch_cycles = params.n * size.batch * size.turn_cycles(params) + layout.keys_bytes // size.beat_bytes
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
        patience=min(_PATIENCE * (len(batches) + 1) * batch_cycles + 100_000, 2**31 - 1),
    )
