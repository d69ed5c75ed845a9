"""Files that tfhe-rs wrote at its two insecure sets; and its decryption.

Each folder has a ClientKey, its CompressedServerKey, and the ciphertexts of `BITS`, as in bench/peer.
"""

import struct
from pathlib import Path

import numpy as np

SETS = ("tfhe-rs-toy", "tfhe-rs-toy-ks-pbs")
# Two vectors of two 4-bit numbers: 11 and 6, then 3 and 4.
BITS = [int(digit) for digit in "1101011011000010"]


def fixture(name):
    return Path(__file__).parent / "fixtures" / name


def client_keys(name):
    """The short and the long key, which lead the file, each after its length."""
    words = np.frombuffer((fixture(name) / "client.bin").read_bytes(), "<u4", count=76).astype(np.int64)
    assert (words[0], words[10]) == (8, 64)
    return words[2:10], words[12:76]


def decrypt(name, data):
    """As tfhe-rs does, but insisting on a phase near an eighth, so that its gates could go on from here."""
    count, _, length = struct.unpack_from("<QIQ", data)
    [key] = [key for key in client_keys(name) if len(key) == length - 1]
    words = np.frombuffer(data, "<u4", offset=8).reshape(count, -1)[:, 3 : 3 + length].astype(np.int64)
    phases = (words[:, -1] - words[:, :-1] @ key).astype(np.int32) / 2**32
    assert (np.abs(np.abs(phases) - 1 / 8) < 1 / 100).all()
    return (phases > 0).astype(int).tolist()
