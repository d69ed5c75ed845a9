"""The scheme: its parameters, noise, keys and reference. `evaluator` is the fast path, and imports numba."""

from hwgen.tfhe.encryption import (
    SeededCiphertexts,
    decrypt,
    encrypt,
    encrypt_messages,
    phase,
    trivial,
    trivial_messages,
)
from hwgen.tfhe.keys import EvalKey, SecretKey, SeededEvalKey, keygen
from hwgen.tfhe.params import SLOTS, Params
from hwgen.tfhe.sampling import Stream
from hwgen.tfhe.sets import NAMES, RELEASED, SECURE, TORUS, TOYS, named

__all__ = [
    "NAMES",
    "RELEASED",
    "SECURE",
    "SLOTS",
    "TORUS",
    "TOYS",
    "EvalKey",
    "Params",
    "SecretKey",
    "SeededCiphertexts",
    "SeededEvalKey",
    "Stream",
    "decrypt",
    "encrypt",
    "encrypt_messages",
    "keygen",
    "named",
    "phase",
    "trivial",
    "trivial_messages",
]
