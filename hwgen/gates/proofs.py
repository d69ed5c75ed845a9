"""The checker's two walks over a netlist, compiled: bounds on each sum, and its noise.

`gates` and `outputs` are (start, wire, weight, offset), and `wires` is (driver, taps, tap offset).
No sum has more than `longest` terms.
"""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false, reportReturnType=false

import numpy as np

from hwgen.compiled import Array, entry, inner

Arrays = tuple[Array, ...]
_FAR = 1 << 40


@entry
def bound_sums(
    gates: Arrays, outputs: Arrays, wires: Arrays, spans: Array, longest: int
) -> tuple[int, int, int]:
    """The first row whose claim bounds do not prove, and those bounds; or -1. An output that is
    one wire of a gate with a claim must be a bit.

    The wires of one gate are bounded together, as functions of its sum. A sum may also contain the whole
    sum of a gate that it reads, as a remainder does: then that is bounded together with them.
    """
    driver, taps, _ = wires
    count, slots = len(spans), taps.shape[1]
    bounds = np.empty((count, 2), np.int64)
    dense = np.zeros(len(driver), np.int32)
    listed = np.empty(2 * longest, np.int64)
    total = np.empty(slots + 1, np.int64)
    for row in range(count + len(outputs[3])):
        start, wire, weight, offset = gates if row < count else outputs
        at = row if row < count else row - count
        claim = spans[row] if row < count else 2 * (start[at + 1] - start[at] == 1)
        own, own_weight = wire[start[at] : start[at + 1]], weight[start[at] : start[at + 1]]
        low, high = _bound(
            own, own_weight, np.int64(0), np.int64(0), gates, wires, bounds, dense, listed, total
        )
        for term in range(len(own) - 1, -1, -1):
            parent = np.int64(driver[own[term]])
            if parent < 0:
                continue
            if row >= count and spans[parent] == 0:
                claim = 0
            if high - low >= claim > 0:
                for sign in range(-1, 2, 2):
                    other = _bound(own, own_weight, parent, sign, gates, wires, bounds, dense, listed, total)
                    low, high = max(low, other[0]), min(high, other[1])
        low, high = low + offset[at], high + offset[at]
        if row < count:
            bounds[row, 0], bounds[row, 1] = low, high
        wraps = low // (2 * slots) * (2 * slots)
        if claim and high - wraps >= claim:
            return row, low - wraps, high - wraps
    return -1, 0, 0


@inner
def _bound(
    own: Array,
    own_weight: Array,
    parent: int,
    sign: int,
    gates: Arrays,
    wires: Arrays,
    bounds: Array,
    dense: Array,
    listed: Array,
    total: Array,
) -> tuple[int, int]:
    """Bounds on these terms, written as `sign` times the parent's sum plus the rest. `dense` stays zero."""
    start, wire, weight, offset = gates
    driver, taps, tap_offset = wires
    inputs, slots = len(driver) - len(taps), taps.shape[1]
    size = low = high = 0
    for term in range(len(own) + (start[parent + 1] - start[parent] if sign else 0)):
        if term < len(own):
            this, factor = own[term], np.int64(own_weight[term])
        else:
            this = wire[start[parent] + term - len(own)]
            factor = -sign * weight[start[parent] + term - len(own)]
        dense[this] += factor
        place = size
        while place and listed[place - 1] > this:
            listed[place] = listed[place - 1]
            place -= 1
        listed[place] = this
        size += 1
    first = 0
    while first < size:
        gate, end = driver[listed[first]], first + 1
        while gate >= 0 and end < size and driver[listed[end]] == gate:
            end += 1
        if gate < 0:
            factor = dense[listed[first]]
            dense[listed[first]] = 0
            low, high, first = low + min(factor, 0), high + max(factor, 0), end
            continue
        for tap in range(slots + 1):
            total[tap] = 0
        for i in range(first, end):
            factor = dense[listed[i]]
            dense[listed[i]] = 0
            if factor:
                total[slots] += factor * tap_offset[listed[i] - inputs]
                for tap in range(slots):
                    total[tap] += factor * taps[listed[i] - inputs, tap]
        slope = sign if gate == parent else 0
        least, most, value = _FAR, -_FAR, total[slots]
        lowest, highest = bounds[gate, 0], bounds[gate, 1]
        for tap in range(slots):
            value += total[tap] * ((lowest + tap) & slots == 0)
        for gate_sum in range(lowest, (highest if slope else min(highest, lowest + 2 * slots - 1)) + 1):
            here = value + slope * (gate_sum - offset[gate])
            least, most = min(least, here), max(most, here)
            # From one sum to the next, exactly one tap changes.
            tap = (-gate_sum - 1) & (slots - 1)
            value += total[tap] if (gate_sum + tap) & slots else -total[tap]
        low, high, first = low + least, high + most, end
    return low, high


@inner
def _same_rotations(gates: Arrays, apart: Array) -> Array:
    """For each gate, the first with the same terms in any order. Only the constant may differ.

    A gate that is `apart` is like no other.
    """
    start, wire, weight, offset = gates
    size = 2
    while size < 2 * len(offset):
        size *= 2
    table, digests = np.zeros(size, np.int32), np.empty(len(offset), np.int64)
    first = np.empty(len(offset), np.int64)
    for gate in range(len(offset)):
        digest = np.uint64((gate + 1) * apart[gate]) * np.uint64(0xD6E8FEB86659FD93)
        for term in range(start[gate], start[gate + 1]):
            mixed = np.uint64(wire[term] + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xD6E8FEB86659FD93)
            digest += (mixed ^ mixed >> np.uint64(32)) * np.uint64(np.int64(weight[term]))
        digests[gate] = np.int64(digest)
        place = np.int64(digest >> np.uint64(20)) & (size - 1)
        while table[place] and digests[table[place] - 1] != digests[gate]:
            place = (place + 1) & (size - 1)
        if not table[place]:
            table[place] = gate + 1
        first[gate] = table[place] - 1
    return first


@entry
def bound_norms(
    gates: Arrays,
    outputs: Arrays,
    wires: Arrays,
    apart: Array,
    covariance: Array,
    input_norm: float,
    correlated: bool,
    longest: int,
) -> Array:
    """The norm of each gate's sum, then of each output's. Taps of one rotation add before they square."""
    driver, taps, _ = wires
    count, slots, gate_offset = len(gates[3]), taps.shape[1], gates[3]
    inputs = len(driver) - len(taps)
    first = _same_rotations(gates, apart)
    norms = np.empty(count + len(outputs[3]), np.float64)
    # A source of noise is an input or a rotation. `seat` is its place, plus one, in the current row.
    seat = np.zeros(inputs + count, np.int32)
    sources, totals = np.empty(longest, np.int64), np.zeros((longest, slots), np.int64)
    for row in range(len(norms)):
        start, wire, weight, _ = gates if row < count else outputs
        at = row if row < count else row - count
        seated = 0
        for term in range(start[at], start[at + 1]):
            gate = driver[wire[term]]
            source = wire[term] if gate < 0 else inputs + first[gate]
            if not seat[source]:
                sources[seated] = source
                seated += 1
                seat[source] = seated
            if gate < 0:
                totals[seat[source] - 1, 0] += weight[term]
                continue
            # A constant added to the sum moves each tap along, and past the end negates it.
            moved = np.int64(gate_offset[gate]) - gate_offset[first[gate]]
            for tap in range(slots):
                factor = np.int64(weight[term]) * taps[wire[term] - inputs, tap]
                totals[seat[source] - 1, (tap + moved) & (slots - 1)] += (
                    -factor if (tap + moved) & slots else factor
                )
        norm, deviation = 0.0, 0
        for place in range(seated):
            seat[sources[place]] = 0
            if sources[place] >= inputs:
                for i in range(slots):
                    for j in range(slots if totals[place, i] else 0):
                        norm += totals[place, i] * totals[place, j] * covariance[i, j]
            elif correlated:
                deviation += abs(totals[place, 0])
            else:
                norm += totals[place, 0] ** 2 * input_norm
            for tap in range(slots):
                totals[place, tap] = 0
        norms[row] = norm + deviation**2 * input_norm
    return norms
