"""Results as users see them, and their comparison with what was expected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError
from hwgen.ir.signature import Port, Signature
from hwgen.ir.values import from_bits
from hwgen.progress import Progress
from hwgen.tfhe import Params

INSECURE = "These parameters are INSECURE: use them only for tests and simulation."


@dataclass(frozen=True, eq=False)
class Result:
    """One vector's results. `cycles` are simulated; vectors that ran together share the total equally."""

    outputs: list[NDArray[Any]]
    cycles: int | None = None


def results_from(signature: Signature, bits: NDArray[np.uint8], cycles: int | None = None) -> list[Result]:
    """A failed assertion is an error at its source line."""
    failed = bits[:, signature.output_bits - len(signature.assertions) :]
    for vector, index in np.argwhere(failed):
        message, location = signature.assertions[index]
        raise HwgenError(f"assertion failed in vector {vector}: {message}", location)
    share = None if cycles is None else round(cycles / len(bits))
    return [Result(from_bits(signature.outputs, row), share) for row in bits]


def difference(
    ports: Sequence[Port], got: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]]
) -> str | None:
    """The first element that differs. Zeros of two signs differ, and all NaNs are the same."""
    for port, ours, theirs in zip(ports, got, expected, strict=True):
        wrong = np.asarray(ours != theirs)
        if port.element.kind == "float":
            wrong = (wrong | (np.signbit(ours) != np.signbit(theirs))) & ~(np.isnan(ours) & np.isnan(theirs))
        for place in map(tuple, np.argwhere(wrong)):
            name = port.name + "".join(f"[{axis}]" for axis in place)
            return f"{name} is {ours[place]}, and {theirs[place]} was expected"
    return None


def warn_if_insecure(params: Params, progress: Progress) -> None:
    if params.insecure:
        progress.note(f"warning: {INSECURE}")
