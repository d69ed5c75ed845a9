"""Results as users see them, and their comparison with what was expected."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array
from hwgen.ir.signature import Port, Signature
from hwgen.ir.values import element_name, from_bits
from hwgen.progress import Progress
from hwgen.tfhe import Params

INSECURE = "These parameters are INSECURE: use them only for tests and simulation."


@dataclass(frozen=True, eq=False)
class Result:
    """One vector's results. `cycles` are simulated; vectors that ran together share the total equally."""

    outputs: list[Array]
    cycles: int | None = None
    ports: tuple[Port, ...] = field(default=(), repr=False)

    @property
    def names(self) -> list[str]:
        """Of the outputs."""
        return [port.name for port in self.ports]


def results_from(signature: Signature, bits: NDArray[np.uint8], cycles: int | None = None) -> list[Result]:
    """A failed assertion is an error at its source line."""
    failed = bits[:, signature.output_bits - len(signature.assertions) :]
    for vector, index in np.argwhere(failed):
        message, location = signature.assertions[index]
        raise HwgenError(f"assertion failed in vector {vector}: {message}", location)
    share = None if cycles is None else round(cycles / len(bits))
    return [Result(from_bits(signature.outputs, row), share, signature.outputs) for row in bits]


def difference(ports: Sequence[Port], got: Sequence[Array], expected: Sequence[Array | None]) -> str | None:
    """The first element that differs. All NaNs are the same. Zeros of two signs differ, except in a model."""
    for port, ours, theirs in zip(ports, got, expected, strict=True):
        if theirs is None:
            continue
        wrong = np.asarray(ours != theirs)
        if port.seen.element.kind == "float":
            if port.coding:
                slack = port.coding.tolerance * abs(theirs[np.isfinite(theirs)]).max(initial=1)
                wrong = ~np.isclose(ours, theirs, rtol=0, atol=slack)
            else:
                wrong = wrong | (np.signbit(ours) != np.signbit(theirs))
            wrong = wrong & ~(np.isnan(ours) & np.isnan(theirs))
        for index in np.flatnonzero(wrong).tolist():
            name = element_name(port.seen, index)
            return f"{name} is {ours.flat[index]}, and {theirs.flat[index]} was expected"
    return None


def warn_if_insecure(params: Params, progress: Progress) -> None:
    if params.insecure:
        progress.note(f"warning: {INSECURE}")
