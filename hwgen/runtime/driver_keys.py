"""The evaluation key in the order and the form in which the engine streams it."""

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.layout import Layout, Packing
from hwgen.arch.size import WORD_BITS
from hwgen.arch.transform import value_order
from hwgen.tfhe import EvalKey, ntt


def pack_keys(key: EvalKey, layout: Layout) -> bytes:
    """What belongs at address 0."""
    iterations = [_iteration(rows, layout).ljust(layout.iteration_bytes, b"\0") for rows in key.rotation]
    return b"".join([*iterations, _switch_key(key.switch, layout).ljust(layout.switch_key_bytes, b"\0")])


def pack(rows: NDArray[np.integer], word_bits: int, packing: Packing) -> bytes:
    """`rows[row, word]` as beats. A row's first word is in its lowest bits."""
    beat, share, own = packing.bus_bits // 8, packing.share, packing.own
    limbs = np.zeros(((own + 1) * packing.bus_bits // WORD_BITS + 1, len(rows)), "<u8")
    for index, words in enumerate(rows.T):
        limb, shift = divmod(index * word_bits, WORD_BITS)
        limbs[limb] |= words.astype(np.uint64) << np.uint64(shift)
        if shift + word_bits > WORD_BITS:
            limbs[limb + 1] |= words.astype(np.uint64) >> np.uint64(WORD_BITS - shift)
    octets = np.ascontiguousarray(limbs.T).view(np.uint8)
    groups = len(rows) // share
    shared = octets[:, own * beat :][:, : beat // share if share > 1 else 0]
    return np.hstack([shared.reshape(groups, -1), octets[:, : own * beat].reshape(groups, -1)]).tobytes()


def _iteration(rows: ntt.Words, layout: Layout) -> bytes:
    """Transformed, and scaled so that neither the multipliers' radix nor the inverse's N is left over."""
    params, q = layout.params, layout.params.modulus
    scale = layout.size.field(params).factor(pow(params.degree, -1, q))
    values = ntt.mul_mod(ntt.forward(rows, q), scale, q)[..., value_order(params.degree, layout.size.lanes)]
    # From (input, level, output, cycle, lane) to a row for each output and cycle.
    by_row = values.transpose(2, 3, 0, 1, 4).reshape(layout.iteration.rows, -1)
    return pack(by_row, params.word_bits, layout.iteration)


def _switch_key(key: NDArray[np.uint32], layout: Layout) -> bytes:
    """Negated, so that the engine only adds."""
    params, lanes = layout.params, layout.size.switch_lanes
    rows = np.zeros((params.long_dimension * params.ks_levels, layout.switch_blocks * lanes), np.uint32)
    rows[:, : params.n + 1] = -key.reshape(len(rows), -1) & np.uint32((1 << params.ks_bits) - 1)
    by_block = rows.reshape(len(rows), -1, lanes).swapaxes(0, 1).reshape(-1, lanes)
    return pack(by_block, params.ks_bits, layout.switch_key)
