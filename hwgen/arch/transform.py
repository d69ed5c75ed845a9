"""The rotator's streaming NTT as a list of steps, and the order in which it gives its values.

A frame is N / lanes beats. It comes in with coefficient `lane * beats + beat` on each lane, so that the
first stages pair lanes. Each later stage first trades a bit of the beat's number for the lowest of the
lane's. One lane is two lanes that take turns.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.field import Field
from hwgen.arch.fields import Fields
from hwgen.tfhe import ntt, residues


@dataclass(frozen=True)
class Exchange:
    """An odd lane's beat t changes places with the even lane's beat t + `distance`."""

    distance: int


@dataclass(frozen=True, eq=False)
class Stage:
    """Butterflies between `pairs` of lanes. `twiddles[pair, beat]` has a factor for each prime."""

    pairs: list[tuple[int, int]]
    twiddles: NDArray[np.int64]


Step = Exchange | Stage


def steps(fields: Fields, degree: int, lanes: int, *, inverse: bool) -> list[Step]:
    """The inverse takes the order that the forward transform gives, and leaves out the division by N."""
    lanes = max(lanes, 2)
    primes = [field.modulus for field in fields.each]
    powers = residues.join((_factors(field, degree, inverse) for field in fields.each), primes)
    beats = degree // lanes
    place = np.arange(degree).reshape(lanes, beats)
    found: list[Step] = []
    for span in (degree >> stage for stage in range(1, degree.bit_length())):
        if span < beats:
            found.append(Exchange(span))
            place = place.reshape(-1, 2, beats // (2 * span), 2, span).swapaxes(1, 3).reshape(lanes, beats)
        apart = max(1, span // beats)
        uppers = [lane for lane in range(lanes) if not lane & apart]
        twiddles = powers[(degree + place[uppers]) // (2 * span)]
        found.append(Stage([(lane, lane + apart) for lane in uppers], twiddles))
    return found[::-1] if inverse else found


def _factors(field: Field, degree: int, inverse: bool) -> NDArray[np.int64]:
    psi = pow(ntt.root(degree, field.modulus), -1 if inverse else 1, field.modulus)
    return np.array([field.factor(pow(psi, int(e), field.modulus)) for e in ntt.bit_reversal(degree)])


def value_order(degree: int, lanes: int) -> NDArray[np.int64]:
    """`[cycle, lane]`: which element of `tfhe.ntt.forward` the forward transform gives there."""
    pairs = max(lanes, 2) // 2
    return np.arange(degree).reshape(pairs, -1, 2).swapaxes(0, 1).reshape(-1, lanes)
