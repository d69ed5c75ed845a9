"""The model against published figures and measured noise. Too little noise fails, as too much does."""

import math
from dataclasses import replace

import mpmath
import numpy as np
import pytest

from bench.noise import measure
from hwgen.tfhe import SECURE, Stream, named, noise


def test_the_model_gives_the_failure_rate_that_tfhe_rs_publishes():
    theirs = replace(named("tfhe-rs-ks-pbs"), long_log2_std=math.log2(9.315272083503367e-10))
    assert noise.log2_failure(theirs, 8, centred=False) == pytest.approx(-64.017, abs=0.005)


@pytest.mark.parametrize("z", [0.5, 9.4, 24.9, 25.1, 300])
def test_the_tail_is_erfc(z):
    assert noise.log2_tail(z, 0.5) == pytest.approx(float(mpmath.log(mpmath.erfc(z), 2)), rel=1e-5)


@pytest.mark.parametrize("params", SECURE, ids=lambda params: params.name)
def test_each_variance_is_within_15_percent(params):
    """A short key of 24 bits keeps the rings and digits, for a thirtieth of the time."""
    params = replace(params, n=24)
    gate = np.random.default_rng(0).integers(-1, 2, (3, params.slots))
    measured = measure(params, gate, keys=8, runs=128, entropy=Stream(bytes(32)))
    assert measured.wrong == 0
    assert measured.ratios == pytest.approx([1] * 4, abs=0.15)


@pytest.mark.parametrize("gate", [[[1, 1, 1, 1, 1, 1, 1, 1]], [[1, -1, 1, -1, 1, -1, 1, -1]]])
def test_taps_of_one_rotation_are_correlated(gate):
    """With short digits, rounding is all of the noise, and independent taps would be far off."""
    params = replace(named("toy", 8), n=32, degree=256, base_log=9)
    measured = measure(params, np.array(gate), keys=32, runs=128, entropy=Stream(bytes(32)))
    assert abs(noise.tap_norm(params, gate[0]) / 8 - 1) > 0.35
    assert measured.ratios == pytest.approx([1] * 4, abs=0.15)
