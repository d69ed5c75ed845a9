"""Netlists that use all of the engine, and what the scheme's definition makes of them."""

import dataclasses
import functools

import numpy as np

from hwgen.arch import EngineSize
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.wide import NO_SUM, Wide
from hwgen.ir.words import Location, Source
from hwgen.runtime.files import expanded
from hwgen.tfhe import EvalKey, SeededEvalKey, named, reference, residues

TOY = named("toy")


def shrunk(params, **changes):
    """The same words and digits, with fewer iterations or shorter polynomials."""
    return dataclasses.replace(params, name="shrunk", **changes)


BUS_ENGINES = {
    "prime": (shrunk(TOY, n=3, ks_levels=1), EngineSize(lanes=2, batch=2, switch_lanes=2, bus_bits=128)),
    "torus": (
        shrunk(named("toy-2p"), n=3, ks_levels=1),
        EngineSize(2, 2, 24, 128, sum_lanes=2, cipher_units=2),
    ),
}


@functools.cache
def random_key(params):
    """No secret fits it, but every bit of it counts towards the result."""
    rng = np.random.default_rng(1)
    if params.torus:
        shape = (params.n, params.k + 1, params.levels, params.degree)
        bodies = residues.join((rng.integers(prime, size=shape) for prime in params.primes), params.primes)
        switch = rng.integers(1 << params.ks_bits, size=params.switch_key_shape[:2]).astype(np.uint32)
        return SeededEvalKey(params, bytes(16), rng.bytes(32), bodies, switch)
    rotation = rng.integers(params.modulus, size=params.rotation_key_shape)
    switch = rng.integers(1 << params.ks_bits, size=params.switch_key_shape).astype(np.uint32)
    return EvalKey(params, bytes(16), rotation, switch)


def random_inputs(params, netlist, vectors):
    rng = np.random.default_rng(2)
    shape = (vectors, netlist.inputs, params.port_dimension + 1)
    words = rng.integers(params.port_modulus, size=shape)
    corners = rng.choice([0, 1, params.port_modulus // 2, params.port_modulus - 1], size=shape)
    return np.where(rng.random(shape) < 0.1, corners, words)


def random_netlist(params, gates, inputs=3, outputs=3):
    """Weights and taps of both signs, offsets, empty sums, and gates that drive no wire or several."""
    rng = np.random.default_rng(gates)
    short = params.short_key_ports

    def sums(pools):
        rows = [rng.choice(pool, rng.integers(4) if index == 2 else 2) for index, pool in enumerate(pools)]
        wires = np.concatenate([[], *rows]).astype(np.int32)
        weights, offsets = rng.integers(-3, 4, len(wires)), rng.integers(-3, 4, len(rows))
        return Sums(np.cumsum([0, *map(len, rows)]), wires, weights.astype(np.int8), offsets.astype(np.int8))

    first_wire = inputs + np.cumsum([0, *([2, 1, 0, 3][gate % 4] for gate in range(gates))])
    late = inputs if short else 0
    pools = [
        np.arange(inputs) if gate % 3 == 0 else np.arange(late, first_wire[gate]) for gate in range(gates)
    ]
    driven = first_wire[-1] - inputs
    results = sums([np.arange(late, first_wire[-1])] * outputs)
    # The last output reads every wire, so that no gate can go wrong unseen.
    everything = np.arange(inputs, first_wire[-1], dtype=np.int32)
    results = Sums(
        np.append(results.start, results.start[-1] + driven),
        np.append(results.wire, everything),
        np.append(results.weight, np.ones(driven, np.int8)),
        np.append(results.offset, np.int8(0)),
    )
    ports = [Port(name, Element("unsigned", bits)) for name, bits in (("x", inputs), ("y", outputs + 1))]
    return Netlist(
        Signature("main", (ports[0],), (ports[1],)),
        params.slots,
        sums(pools),
        first_wire.astype(np.int32),
        (rng.integers(-2, 3, (driven, params.slots)) * (rng.random((driven, params.slots)) < 0.6)).astype(
            np.int8
        ),
        rng.integers(-2, 3, driven).astype(np.int8),
        results,
        np.zeros(gates, np.int32),
        (Source("arith.addi", Location("random.mlir", 1, 1)),),
        short,
    )


def with_large_weights(netlist, repeats=False):
    """The same gates for the batch summer: each wire's weight is one of the two largest that it takes."""
    gates = netlist.gates
    weights = np.where(gates.weight < 0, -(2**15) + 1, 2**15 - 1).astype(np.int16)
    terms = np.repeat(np.arange(len(gates)), np.diff(gates.start)) * netlist.wires + gates.wire
    if not repeats:
        weights *= np.isin(np.arange(len(terms)), np.unique(terms, return_index=True)[1])
    count, none = netlist.rotations, np.zeros(0, np.int32)
    each = (
        np.zeros(count, np.uint8),
        np.zeros(count, np.uint32),
        np.full(count, NO_SUM),
        np.ones(count, np.int64),
    )
    wide = Wide({}, netlist.tables, *each, none, none, none, (), ())
    return dataclasses.replace(netlist, gates=dataclasses.replace(netlist.gates, weight=weights), wide=wide)


def expected_outputs(netlist, key, inputs, rotate=None):
    key, params, first = expanded(key), key.params, netlist.inputs
    rotate = rotate or (
        lambda short: reference.blind_rotate(params, key.rotation, reference.modulus_switch(params, short))
    )

    def long_sum(wires, row):
        terms = np.array([wires[wire] for wire in row[0]], np.int64).reshape(-1, params.long_dimension + 1)
        return reference.weighted_sum(params, terms, *row[1:])

    def one(vector):
        wires = list(vector)
        for gate in range(netlist.rotations):
            row = netlist.gates.row(gate)
            if netlist.short_key_ports and (row[0] < first).any():
                short = reference.short_sum(params, vector[row[0]], *row[1:])
            else:
                short = reference.key_switch(params, key.switch, long_sum(wires, row))
            accumulator = rotate(short)
            for wire in range(netlist.first_wire[gate] - first, netlist.first_wire[gate + 1] - first):
                wires.append(
                    reference.wire(params, accumulator, netlist.taps[wire], netlist.tap_offset[wire])
                )
        sums = [long_sum(wires, netlist.outputs.row(bit)) for bit in range(len(netlist.outputs))]
        return (
            [reference.key_switch(params, key.switch, s) for s in sums] if netlist.short_key_ports else sums
        )

    return np.array([one(vector) for vector in inputs])
