"""The rotator's free-running blocks, as Verilog, against the scheme's definition."""

import numpy as np
import pytest

from hwgen.arch.field import Field
from hwgen.arch.fields import Fields
from hwgen.arch.transform import value_order
from hwgen.rtl.engine.dot import Dot
from hwgen.rtl.engine.monomial import Monomial
from hwgen.rtl.engine.transform import Transforms
from hwgen.tfhe import named, ntt, reference
from hwgen.tfhe.params import PRIME_36, PRIME_50
from hwgen.tfhe.residues import join
from tests.rtl.engine.trace import at, frames, residues, trace
from tests.sim.engine_oracle import TOY

START = 5


@pytest.mark.parametrize(
    ("degree", "lanes", "channels", "inverse"),
    [
        (64, 1, 3, False),
        (128, 1, 1, False),
        (64, 1, 1, True),
        (512, 1, 1, True),
        (64, 4, 1, False),
        (64, 2, 1, True),
    ],
)
def test_transforms_take_frames_back_to_back(degree, lanes, channels, inverse):
    q = PRIME_36
    block = Transforms(Fields.of([q]), degree, lanes, channels, START, inverse=inverse)
    polynomials = residues(q, channels, 3, degree)
    values = ntt.forward(polynomials, q)[..., value_order(degree, lanes)].reshape(channels, -1, lanes)
    scaled = ntt.mul_mod(polynomials, degree if inverse else 1, q)
    coefficients = np.stack([frames(channel, lanes) for channel in scaled])
    given, wanted = (values, coefficients) if inverse else (coefficients, values)

    ports = list(np.ndindex(channels, lanes))
    inputs = {f"i_{c}_{lane}": at(START, given[c, :, lane]) for c, lane in ports}
    seen = trace(block, block.end + given.shape[1], [f"o_{c}_{lane}" for c, lane in ports], **inputs)

    for c, lane in ports:
        assert seen[f"o_{c}_{lane}"][block.end :].tolist() == wanted[c, :, lane].tolist()


@pytest.mark.parametrize("lanes", [1, 8])
def test_monomial_gives_the_digits_of_the_change(lanes):
    q, degree = TOY.modulus, TOY.degree
    powers = [0, 1, degree - 1, degree, degree + 1, 2 * degree - 1, 37, 90]
    polynomials = residues(q, len(powers), degree)
    changes = np.array([ntt.times_monomial(x, a, q) - x for x, a in zip(polynomials, powers, strict=True)])
    digits = reference.decompose(TOY, changes % q, TOY.levels, TOY.base_log) % q
    block, given = Monomial(TOY, Fields.of([q]), lanes, START), frames(polynomials, lanes)

    ports = list(np.ndindex(TOY.levels, lanes))
    inputs = {f"i_{lane}": at(START, given[:, lane]) for lane in range(lanes)}
    power = at(block.power_time, np.repeat(powers, degree // lanes))
    outputs = ["plain_0", *(f"o_{level}_{lane}" for level, lane in ports)]
    seen = trace(block, block.end + len(given), outputs, power=power, **inputs)

    assert seen["plain_0"][block.plain_time :][: len(given)].tolist() == given[:, 0].tolist()
    for level, lane in ports:
        assert (
            seen[f"o_{level}_{lane}"][block.end :].tolist() == frames(digits[level], lanes)[:, lane].tolist()
        )


@pytest.mark.parametrize(("modulus", "terms"), [(PRIME_36, 8), (PRIME_50, 3)])
def test_dot_reduces_even_the_largest_sum(modulus, terms):
    field = Field(modulus)
    a, b = residues(modulus, 2, 200, terms)
    a[0] = b[0] = modulus - 1
    block = Dot(field, terms)

    inputs = {f"{name}_{i}": side[:, i] for name, side in (("a", a), ("b", b)) for i in range(terms)}
    seen = trace(block, block.latency + len(a), ["y"], **inputs)

    sums = (a.astype(object) * b.astype(object)).sum(axis=1)
    assert (seen["y"][block.latency :].astype(object) * field.radix % modulus).tolist() == (
        sums % modulus
    ).tolist()


def test_a_torus_digit_rounds_ties_to_even_and_is_reduced():
    params = named("toy-3p")
    q, cut = params.modulus, params.word_bits - params.levels * params.base_log
    # X^N x - x is -2x, which makes every tie and each end of a digit's range.
    polynomials = residues(q, 4, params.degree)
    polynomials[0] = np.arange(params.degree) << cut - 2
    polynomials[1] = (q // 4 + np.arange(params.degree) - params.degree // 2) % q
    digits = reference.decompose(params, -2 * polynomials % q, params.levels, params.base_log)[0]
    block, given = Monomial(params, Fields.of(params.primes), 1, START), frames(polynomials, 1)

    seen = trace(block, block.end + len(given), ["o_0_0"], power=[params.degree], i_0=at(START, given[:, 0]))

    wanted = join((digits % prime for prime in params.primes), params.primes)
    assert seen["o_0_0"][block.end :].tolist() == frames(wanted, 1)[:, 0].tolist()
