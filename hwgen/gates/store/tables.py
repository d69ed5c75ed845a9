"""The store's fields, and the tables of gates, wires and terms that grow inside it."""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

from collections.abc import Callable
from typing import Protocol, cast

import numpy as np
from numba import types
from numba.experimental import structref

from hwgen.compiled import Array, entry, inner

NO_GATE = -1
LINEAR = -1  # in place of a span: the row is a linear step
LONGEST_STEP = 16
LONGEST_SUM = 1 << 14

# Columns of `gates`. A row's terms end where the next row's start.
START, OFFSET, SPAN, LEVEL, SOURCE, LAST_WIRE = range(6)
# Columns of `wires`. LOOSE: bounds alone do not show that it holds a bit.
GATE, SIBLING, CONSTANT, LOOSE = range(4)


class Store(Protocol):
    """What compiled code sees of a `STORE`. Python only passes one on.

    `rows` counts gates and linear steps, and `source` is the operator that new ones are billed to. The last
    `rotate` leaves its `gate`, and the `sign` and `shift` that take the loaded sum to that gate's.
    """

    slots: int
    rows: int
    rotations: int
    wire_count: int
    source: int
    size: int
    offset: int
    loose: int
    gate: int
    sign: int
    shift: int
    budget: float
    covariance: Array
    gates: Array
    wires: Array
    taps: Array
    norm: Array
    term_wire: Array
    term_weight: Array
    index: Array
    key: Array
    weight: Array
    table: Array
    scratch: Array


@structref.register
class _StoreType(types.StructRef):
    pass


class _StoreProxy(structref.StructRefProxy):
    pass


structref.define_boxing(_StoreType, _StoreProxy)
STORE = _StoreType(
    [
        *((name, types.int64) for name, kind in Store.__annotations__.items() if kind is int),
        ("budget", types.float64),
        ("covariance", types.float64[:, ::1]),
        ("gates", types.int32[:, ::1]),
        ("wires", types.int32[:, ::1]),
        ("taps", types.int8[:, ::1]),
        ("norm", types.float64[::1]),
        ("term_wire", types.int32[::1]),
        ("term_weight", types.int8[::1]),
        ("index", types.int32[::1]),
        # The loaded sum: `size` terms in the order of their gates, and `offset`.
        ("key", types.int64[::1]),
        ("weight", types.int64[::1]),
        # What `read` makes a wire of: a value for each residue of the loaded sum.
        ("table", types.int64[::1]),
        ("scratch", types.int64[::1]),
    ]
)
_new = cast(Callable[[_StoreType], Store], structref.new)
_Arrays = tuple[Array, ...]


def create(inputs: int, slots: int, budget: float, input_norm: float, covariance: Array) -> Store:
    room = inputs + 256
    wires = np.zeros((room, 4), np.int32)
    wires[:, GATE] = NO_GATE
    norm = np.full(room, input_norm, np.float64)
    norm[0] = 0
    tables = np.zeros((256, 6), np.int32), wires, np.zeros((room, slots), np.int8), norm
    terms = np.zeros(LONGEST_SUM, np.int32), np.zeros(LONGEST_SUM, np.int8), np.zeros(1024, np.int32)
    buffers = tuple(np.zeros(LONGEST_SUM, np.int64) for _ in range(4))
    return _assemble(inputs, slots, float(budget), np.array(covariance), tables, terms, buffers)


@entry
def _assemble(
    inputs: int,
    slots: int,
    budget: float,
    covariance: Array,
    tables: _Arrays,
    terms: _Arrays,
    buffers: _Arrays,
) -> Store:
    s = _new(STORE)
    s.slots, s.budget, s.covariance = slots, budget, covariance
    s.rows = s.rotations = s.source = 0
    s.wire_count = inputs + 1
    s.gates, s.wires, s.taps, s.norm = tables
    s.term_wire, s.term_weight, s.index = terms
    s.key, s.weight, s.table, s.scratch = buffers
    return s


@inner
def grown(array: Array) -> Array:
    """Twice as long. The new half is not written, so it takes no memory yet."""
    bigger = np.empty((2 * len(array), *array.shape[1:]), array.dtype)
    for i in range(array.size):
        bigger.flat[i] = array.flat[i]
    return bigger


@inner
def level(s: Store, literal: int) -> int:
    gate = s.wires[literal >> 1, GATE]
    return 0 if gate == NO_GATE else s.gates[gate, LEVEL]


@inner
def append_row(s: Store, span: int) -> int:
    row, start = s.rows, s.gates[s.rows, START]
    if row + 2 > len(s.gates):
        s.gates = grown(s.gates)
    while start + s.size > len(s.term_wire):
        s.term_wire, s.term_weight = grown(s.term_wire), grown(s.term_weight)
    gates, keys, weights, term_wire, term_weight = s.gates, s.key, s.weight, s.term_wire, s.term_weight
    deepest = 0
    for i in range(s.size):
        term_wire[start + i], term_weight[start + i] = keys[i] & 0xFFFFFFFF, weights[i]
        if keys[i] >> 32 and gates[(keys[i] >> 32) - 1, LEVEL] > deepest:
            deepest = gates[(keys[i] >> 32) - 1, LEVEL]
    gates[row, OFFSET], gates[row, SPAN], gates[row, SOURCE] = s.offset & (2 * s.slots - 1), span, s.source
    gates[row, LEVEL] = deepest + (span != LINEAR)
    gates[row, LAST_WIRE], gates[row + 1, START] = 0, start + s.size
    s.rows += 1
    return row


@inner
def append_wire(s: Store, row: int, norm: float, loose: int) -> int:
    wire = s.wire_count
    if wire == len(s.wires):
        s.wires, s.taps, s.norm = grown(s.wires), grown(s.taps), grown(s.norm)
    wires, gates = s.wires, s.gates
    wires[wire, GATE], wires[wire, SIBLING], wires[wire, LOOSE] = row, gates[row, LAST_WIRE], loose
    gates[row, LAST_WIRE] = wire
    s.norm[wire] = norm
    s.wire_count += 1
    return wire
