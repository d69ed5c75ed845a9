"""The public API: the command line's verbs, with NumPy in and out. Other modules are internal."""

from hwgen.errors import HwgenError, MismatchError, MissingToolError, UsageError
from hwgen.flow.options import Options
from hwgen.flow.poly.board import run_polynomials
from hwgen.flow.poly.core import PRESETS as NTT_PRESETS
from hwgen.flow.poly.core import generate_ntt as ntt
from hwgen.flow.reading import lower
from hwgen.flow.results import Result
from hwgen.flow.verbs.asic import asic
from hwgen.flow.verbs.client import decrypt, encrypt, keygen
from hwgen.flow.verbs.compile import compile_program as compile
from hwgen.flow.verbs.doctor import doctor
from hwgen.flow.verbs.export import export
from hwgen.flow.verbs.image import collect, image
from hwgen.flow.verbs.interop import import_tfhe_rs
from hwgen.flow.verbs.quantize import quantize
from hwgen.flow.verbs.run import run
from hwgen.flow.verbs.selftest import selftest
from hwgen.flow.verbs.server import evaluate
from hwgen.flow.verbs.synth import synth
from hwgen.ir.limits import Limits
from hwgen.progress import Progress

__all__ = [
    "NTT_PRESETS",
    "HwgenError",
    "Limits",
    "MismatchError",
    "MissingToolError",
    "Options",
    "Progress",
    "Result",
    "UsageError",
    "asic",
    "collect",
    "compile",
    "decrypt",
    "doctor",
    "encrypt",
    "evaluate",
    "export",
    "image",
    "import_tfhe_rs",
    "keygen",
    "lower",
    "ntt",
    "quantize",
    "run",
    "run_polynomials",
    "selftest",
    "synth",
]
