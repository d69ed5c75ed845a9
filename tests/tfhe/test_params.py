import json
from dataclasses import replace

import pytest
import sympy

from hwgen.errors import HwgenError, UsageError
from hwgen.tfhe import NAMES, SECURE, SLOTS, Params, named, noise
from hwgen.tfhe.params import PRIME_36
from hwgen.tfhe.search import search
from hwgen.tfhe.sets import WIDE_LOG2_FAILURE


@pytest.mark.parametrize("params", SECURE, ids=lambda params: params.name)
def test_the_search_finds_each_named_set(params):
    rate = WIDE_LOG2_FAILURE if params.name.endswith("wide") else -128
    found = search(params.slots, params.max_norm, params.modulus, primes=params.primes, log2_failure=rate)
    assert replace(found, name=params.name) == params
    assert all(map(sympy.isprime, params.key_primes))
    assert params.security_bits >= 128
    assert noise.log2_failure(params, params.max_norm) <= rate


def test_the_search_follows_its_failure_rate_and_cost():
    usual = named("slots4")
    assert search(4, 256, PRIME_36, log2_failure=-64).products < usual.products
    assert search(4, 256, PRIME_36, cost=lambda params: params.products).n < usual.n


def test_the_search_refuses_the_impossible():
    with pytest.raises(HwgenError, match="no parameters"):
        search(16, 1e9, PRIME_36)


@pytest.mark.parametrize(
    "weaker", [{"n": 700}, {"short_log2_std": -16.5}, {"long_log2_std": -34.1}, {"k": 2}, {"ks_bits": 18}]
)
def test_leaving_the_curve_drops_the_claim(weaker):
    assert replace(named("slots4"), **weaker).insecure


@pytest.mark.parametrize("name", NAMES)
def test_only_toys_are_insecure(name):
    assert named(name).insecure == ("toy" in name)


@pytest.mark.parametrize("slots", SLOTS)
def test_toy_has_the_budget_of_the_default(slots):
    toy, default = named("toy", slots), named(None, slots)
    assert (toy.slots, default.slots, toy.max_norm) == (slots, slots, default.max_norm)


@pytest.mark.parametrize(
    ("name", "slots", "message"),
    [
        ("big", 4, "no parameters"),
        ("slots4", 8, "have 4 slots"),
        ("tfhe-rs", 8, "2 or 4"),
        (None, 3, "not 3"),
    ],
)
def test_bad_names(name, slots, message):
    with pytest.raises(UsageError, match=message):
        named(name, slots)


@pytest.mark.parametrize("name", NAMES)
def test_json_round_trip(name):
    assert Params.from_json(json.loads(json.dumps(named(name).to_json()))) == named(name)


@pytest.mark.parametrize(
    "change",
    [
        {"n": "8"},
        {"n": True},
        {"extra": 1},
        {"degree": 100},
        {"modulus": 2**36 - 5},
        {"levels": 4},
        {"ports": ""},
    ],
)
def test_bad_json(change):
    with pytest.raises(HwgenError):
        Params.from_json(named().to_json() | change)


@pytest.mark.parametrize(
    "change",
    [
        {"primes": [249857]},
        {"primes": [249857, 249857]},
        {"primes": [249857, "254977"]},
        {"primes": [249857, 1025]},
        {"primes": [249857, 786433]},
        {"primes": [249857, 254977, 202753]},
        {"degree": 1024},
        {"modulus": 2**27 + 1},
        {"modulus": 2**41},
        {"ks_bits": 22},
        {"ports": "tfhe-rs-long"},
    ],
)
def test_bad_torus(change):
    with pytest.raises(HwgenError, match="bad parameters"):
        Params.from_json(named("torus4").to_json() | change)
