"""The public API: the command line's verbs, with NumPy in and out. Other modules are internal."""

from hwgen.errors import HwgenError, MismatchError, MissingToolError, UsageError
from hwgen.flow.asic import asic
from hwgen.flow.board import run_polynomials
from hwgen.flow.client import decrypt, encrypt, keygen
from hwgen.flow.compile import compile_program as compile
from hwgen.flow.doctor import doctor
from hwgen.flow.export import export
from hwgen.flow.interop import import_tfhe_rs
from hwgen.flow.mapping import lower
from hwgen.flow.ntt import generate_ntt as ntt
from hwgen.flow.options import Options
from hwgen.flow.results import Result
from hwgen.flow.run import run
from hwgen.flow.selftest import selftest
from hwgen.flow.server import evaluate
from hwgen.flow.synth import synth
from hwgen.ir.limits import Limits
from hwgen.progress import Progress

__all__ = [
    "HwgenError",
    "Limits",
    "MismatchError",
    "MissingToolError",
    "Options",
    "Progress",
    "Result",
    "UsageError",
    "asic",
    "compile",
    "decrypt",
    "doctor",
    "encrypt",
    "evaluate",
    "export",
    "import_tfhe_rs",
    "keygen",
    "lower",
    "ntt",
    "run",
    "run_polynomials",
    "selftest",
    "synth",
]
