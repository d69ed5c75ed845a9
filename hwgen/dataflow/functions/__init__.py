"""The float functions, as integer operations and tables. So every back end gives the same bits."""

from collections.abc import Callable
from functools import partial

from hwgen.dataflow.builder import Word
from hwgen.dataflow.floats import Floats
from hwgen.dataflow.functions import circular, powers, sigmoids
from hwgen.dataflow.functions.parts import Parts
from hwgen.dataflow.site import Action, Handlers, Site

HANDLERS = Handlers()

FUNCTIONS: dict[str, Callable[..., Word]] = {
    "sqrt": powers.sqrt,
    "rsqrt": powers.rsqrt,
    "cbrt": powers.cbrt,
    "exp": powers.exp,
    "exp2": partial(powers.exp, base=2),
    "expm1": sigmoids.expm1,
    "log": powers.log,
    "log2": partial(powers.log, base=2),
    "log10": partial(powers.log, base=10),
    "log1p": sigmoids.log1p,
    "powf": powers.power,
    "tanh": sigmoids.tanh,
    "logistic": sigmoids.logistic,
    "erf": sigmoids.erf,
    "erfc": sigmoids.erfc,
    "sin": circular.sin,
    "cos": circular.cos,
    "tan": circular.tan,
    "atan": circular.atan,
    "atan2": circular.atan2,
}
# The most that each can be out, in ulps of the exact result. Those above 1 round more than once.
BOUNDS = dict.fromkeys(FUNCTIONS, 1.0) | {
    "sqrt": 0.5,
    "expm1": 3,
    "log1p": 4,
    "tan": 5,
    "atan": 4,
    "atan2": 4,
}


def function(name: str, site: Site) -> Action:
    floats = Floats(site.builder, site.operand)
    return lambda *words: FUNCTIONS[name](*(Parts(floats, word) for word in words))


# The math dialect has no logistic function: a call to one of `tosa_to_arith.logistic`'s stands for it.
HANDLERS.update({f"math.{name}": partial(function, name) for name in FUNCTIONS if name != "logistic"})
