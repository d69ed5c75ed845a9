"""The scheme: its parameters, noise, keys and reference. `evaluator` is the fast path, and imports numba."""

from hwgen.tfhe.encryption import SeededCiphertexts, decrypt, encrypt, phase, trivial
from hwgen.tfhe.keys import EvalKey, SecretKey, SeededEvalKey, keygen
from hwgen.tfhe.params import SLOTS, Params
from hwgen.tfhe.sampling import Stream
from hwgen.tfhe.sets import NAMES, SECURE, TORUS, TOYS, named

__all__ = [
    "NAMES",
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
    "keygen",
    "named",
    "phase",
    "trivial",
]
