"""The engine's instructions: 64-bit words, run in order. Only `ROTATE` goes on in the background."""

import enum

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Op(enum.IntEnum):
    """`sum` is the engine's one working ciphertext. Zero is no instruction, so blank memory faults."""

    HALT = 1
    CLEAR = 2
    ADD = 3
    TAP = 4
    OFFSET = 5
    STORE = 6
    DIGITS = 7
    SWITCH = 8
    POWERS = 9
    ROTATE = 10
    DUMP = 11
    SEED = 12
    TABLE = 13
    SUMS = 14
    MEET = 15


MEANINGS = {
    Op.HALT: "Wait for the rotator, and stop.",
    Op.CLEAR: "Clear the sum.",
    Op.ADD: "Add the ciphertext at `address` to the sum, `count` times.",
    Op.TAP: "Add sample `index` N / slots of the accumulator at `address` to the sum, `count` times.",
    Op.OFFSET: "Add `value` to the sum's body.",
    Op.STORE: "Move the sum to `address`.",
    Op.DIGITS: "Move the sum to place `index` of the key switch.",
    Op.SWITCH: "Key-switch the first `count` places, to short ciphertexts from `address` on.",
    Op.POWERS: "Wait for the rotator, and move the short sum, modulus-switched, to its place `index`.",
    Op.ROTATE: "Wait for the rotator, and start it on the first `count` places.",
    Op.DUMP: "Wait for the rotator, and write the accumulator of place `index` to `address`.",
    Op.SEED: "Take the masks' seed from the start of the rotation key.",
    Op.TABLE: "After `POWERS`, give the same place `index` the test polynomial at `address`.",
    Op.SUMS: "Make `count` weighted sums of the list of terms at `address`, and write them where it says.",
    Op.MEET: "In an array: wait until every engine has come to its next `MEET`.",
}

# `short` says that the sum is a short ciphertext. `value` lies over the fields that `OFFSET` does not use.
# An array's addresses have 40 bits. The top 8 lie in the field's lowest, which alignment leaves free.
FIELDS = {
    "op": slice(0, 4),
    "short": slice(4, 5),
    "negate": slice(5, 6),
    "count": slice(8, 16),
    "index": slice(16, 24),
    "address": slice(32, 64),
    "value": slice(8, 64),
}


def encode(op: Op, **fields: ArrayLike) -> NDArray[np.uint64]:
    """One instruction, or as many as the fields broadcast to."""
    words = np.array([op], np.uint64)
    for name, given in fields.items():
        bits, values = FIELDS[name], np.asarray(given, np.int64)
        if name == "address":
            values = np.where(values % 256 | values >> 40, values, values % 2**32 | values >> 32)
        if np.any(values >> (bits.stop - bits.start)):
            raise ValueError(f"the {name} of {op.name} does not fit its field")
        words = words | values.astype(np.uint64) << np.uint64(bits.start)
    return words


def relocated(words: NDArray[np.uint64], distance: int) -> NDArray[np.uint64]:
    """The same instructions, with addresses that are so much higher."""
    start = np.uint64(FIELDS["address"].start)
    field = (words >> start).astype(np.int64)
    moved = encode(Op.HALT, address=(field >> 8 << 8 | field % 256 << 32) + distance)
    return moved >> start << start | words ^ words >> start << start


def markdown_table() -> str:
    rows = [f"| {op.value} | `{op.name}` | {meaning} |" for op, meaning in MEANINGS.items()]
    return "\n".join(["| `op` | Name | Meaning |", "|---|---|---|", *rows, ""])
