"""The evaluation key in the order and the form in which the engine streams it."""

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.layout import Layout, Packing
from hwgen.arch.size import WORD_BITS
from hwgen.arch.transform import value_order
from hwgen.errors import HwgenError
from hwgen.runtime.files import expanded
from hwgen.tfhe import EvalKey, SeededEvalKey, ntt


def pack_keys(key: EvalKey | SeededEvalKey, layout: Layout) -> bytes:
    """What belongs at address 0."""
    if not layout.size.seeded:
        key = expanded(key)
        seed, rotation, switch = b"", key.rotation, _switch_key(key.switch, layout)
    elif isinstance(key, SeededEvalKey):
        seed, rotation = key.seed, key.rotation_bodies[..., None, :]
        switch = pack(key.switch_bodies.reshape(-1, 1), layout.params.ks_bits, layout.switch_key)
    else:
        raise HwgenError("this engine makes the key's masks itself, so it needs the key with its seed")
    iterations = [_iteration(rows, layout).ljust(layout.iteration_bytes, b"\0") for rows in rotation]
    return b"".join(
        [seed.ljust(layout.seed_bytes, b"\0"), *iterations, switch.ljust(layout.switch_key_bytes, b"\0")]
    )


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
    """Transformed, and scaled so that neither the multipliers' radix nor the inverse's N is left over.

    A torus set's key is kept in that form.
    """
    params, q = layout.params, layout.params.modulus
    if not params.torus:
        (field,) = layout.size.fields(params).each
        rows = ntt.mul_mod(ntt.forward(rows, q), field.factor(pow(params.degree, -1, q)), q)
    values = rows[..., value_order(params.degree, layout.size.lanes)]
    # From (input, level, output, cycle, lane) to a row for each output and cycle.
    by_row = values.transpose(2, 3, 0, 1, 4).reshape(layout.iteration.rows, -1)
    return pack(by_row, params.key_bits, layout.iteration)


def _switch_key(key: NDArray[np.uint32], layout: Layout) -> bytes:
    """Negated, so that the engine only adds."""
    params, lanes = layout.params, layout.size.switch_lanes
    rows = np.zeros((params.long_dimension * params.ks_levels, layout.switch_blocks * lanes), np.uint32)
    rows[:, : params.n + 1] = -key.reshape(len(rows), -1) & np.uint32((1 << params.ks_bits) - 1)
    by_block = rows.reshape(len(rows), -1, lanes).swapaxes(0, 1).reshape(-1, lanes)
    return pack(by_block, params.ks_bits, layout.switch_key)
