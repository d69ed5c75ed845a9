import itertools
import math
import re

import pytest
import sympy

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.core import NttSize
from hwgen.arch.poly.order import spread
from hwgen.arch.poly.ring import choose_root, nearest_primes
from hwgen.arch.poly.sizing import size_ntt
from hwgen.errors import HwgenError

GOLDILOCKS = 2**64 - 2**32 + 1
DENSE_64 = next(filter(sympy.isprime, itertools.count(0xB5C3A7D912340001, 2**17)))


@pytest.fixture(autouse=True)
def no_search_for_roots(monkeypatch):
    monkeypatch.setattr("hwgen.arch.poly.sizing.choose_root", lambda *args: 0)


@pytest.mark.parametrize(
    ("modulus", "reduction", "dsps"),
    [
        (12289, "proth", 1),
        (2**36 - 2**20 + 1, "proth", 4),
        (GOLDILOCKS, "proth", 16),
        (2**50 - 2**14 + 1, "solinas", 9),
        (0x7FE01001, "solinas", 4),
        (0xB5C48001, "general", 11),
    ],
)
def test_the_reduction_follows_the_primes_form(modulus, reduction, dsps):
    assert (Field(modulus).reduction, Field(modulus).dsps) == (reduction, dsps)


@pytest.mark.parametrize("modulus", [786433, DENSE_64])
def test_every_size_from_256_up_is_within_five_percent_of_the_ideal(modulus):
    for stages, butterflies in itertools.product(range(8, 17), range(1, 65)):
        size = size_ntt(1 << stages, modulus, butterflies)
        assert size.butterflies == butterflies
        assert size.period <= 1.05 * 2 ** (stages - 1) * stages / butterflies, size


@pytest.mark.parametrize(
    ("modulus", "choices"),
    [
        (3329, {}),
        (3329, {"order": "bit-reversed"}),
        (8380417, {"order": "bit-reversed", "twiddles": "generated"}),
        ([DENSE_64, 786433, 12289], {}),
        ([2**64 - 2**10 + 1, 7681], {"order": "bit-reversed"}),
        (2**64, {}),
    ],
)
def test_so_is_every_size_of_the_other_rings(modulus, choices):
    for degree, butterflies in itertools.product([256, 1024], range(1, 65)):
        size = size_ntt(degree, modulus, butterflies, **choices)
        assert size.period <= 1.05 * degree / 2 * math.log2(degree / size.block) / butterflies, size


@pytest.mark.parametrize(
    ("degree", "modulus", "block"), [(256, 3329, 2), (1024, 3329, 8), (16, 17, 2), (16, 41, 4)]
)
def test_a_transform_goes_as_far_as_its_prime_allows(degree, modulus, block):
    assert (size_ntt(degree, modulus, 1).block, size_ntt(degree, modulus, 1).helpers) == (block, ())


@pytest.mark.parametrize(
    ("degree", "modulus"), [(2048, 3329), (16, 2), (16, 97 * 193), (256, 2**32), (65536, 2**64)]
)
def test_helper_primes_hold_any_product(degree, modulus):
    for dsp in DSP_SHAPES.values():
        primes = size_ntt(degree, modulus, 1, dsp).helpers
        assert all(sympy.isprime(prime) and prime % (2 * degree) == 1 for prime in primes)
        assert 7 * math.lcm(*primes) >= 16 * degree * (modulus // 2) ** 2 and len(set(primes)) == len(primes)


def test_bit_reversed_order_saves_a_buffer():
    natural, bit_reversed = (size_ntt(1024, 12289, 4, order=order) for order in ("natural", "bit-reversed"))
    assert (natural.ram_words - bit_reversed.ram_words, natural.period) == (1024, bit_reversed.period)


def test_twiddles_are_generated_where_their_rom_would_dominate():
    primes = [GOLDILOCKS, DENSE_64, 786433, 2**32 - 2**20 + 1]
    for butterflies in (1, 8, 64):
        size = size_ntt(65536, primes, butterflies)
        assert size.twiddles == "generated" and 10 * size.twiddle_words <= size.ram_words
    assert size_ntt(256, primes, 2).twiddles == size_ntt(4096, GOLDILOCKS, 4).twiddles == "stored"
    with pytest.raises(HwgenError, match="can store 1,048,576 twiddles"):
        size_ntt(65536, [*primes, 5767169, 7340033, 23068673, 104857601, 167772161], 1, twiddles="stored")


@pytest.mark.parametrize(
    ("modulus", "choices", "message"),
    [
        (2**32, {"root": 3}, "no transform of its own"),
        ([97, 193], {"root": 28}, "expected 2, got 1"),
        (97, {"core": "streaming", "order": "bit-reversed"}, "cannot keep bit-reversed order"),
        (97, {"order": "reversed"}, "natural or bit-reversed"),
    ],
)
def test_choices_that_do_not_go_together(modulus, choices, message):
    with pytest.raises(HwgenError, match=message):
        size_ntt(16, modulus, 4, **choices)


def test_no_two_words_of_a_beat_share_a_bank():
    for degree, butterflies in itertools.product([16, 256, 1024], [1, 3, 8, 24, 64]):
        size = size_ntt(degree, 786433, butterflies)
        for banking in (size.loading, size.unloading):

            def bank_and_part(index, banking=banking):
                paired = [(index >> one ^ index >> other) & 1 for one, other in banking.paired]
                return (*paired, *(index >> bit & 1 for bit in banking.spare + banking.word))

            places = {
                (bank_and_part(i), tuple(i >> bit & 1 for bit in banking.address)) for i in range(degree)
            }
            assert len(places) == degree
            # The map is linear, so the first beat stands for all.
            for order in (banking.write, banking.read):
                lanes = range(1 << len(order.lanes))
                assert len({bank_and_part(spread(lane, order.lanes)) for lane in lanes}) == len(lanes)


def test_a_size_survives_json():
    for size in (
        size_ntt(256, 12289, 16),
        size_ntt(256, [3329, 7681], 2, order="bit-reversed"),
        size_ntt(16, 6, 1),
    ):
        assert NttSize.from_json(size.to_json()) == size


@pytest.mark.parametrize(
    ("degree", "modulus", "butterflies", "message", "hint"),
    [
        (256, 0, 1, "from 2 to 2.64", ": 7681$"),
        (256, 2**64 + 1, 1, "from 2 to 2.64", f"several primes.*: {2**64 - 2**10 + 1}$"),
        (1024, [12289, 2**25], 1, "33554432 is not prime", "33550337 and 33564673"),
        (256, [12289, 7687], 1, "no root of unity of order 512", "7681 and 10753"),
        (256, [12289, 12289], 1, "given twice", "11777 and 13313"),
        (16, [97] * 65, 1, "1 to 64 moduli, not 65", None),
        (8, 97, 1, "power of two from 16 to 65536", "^16 would work"),
        (48, 97, 1, "power of two", "^64 would work"),
        (2**17, GOLDILOCKS, 1, "power of two", "^65536 would"),
        (16, 97, 0, "1 to 64 butterflies", None),
        (16, 97, 65, "1 to 64 butterflies", None),
    ],
)
def test_refusals_say_what_would_work(degree, modulus, butterflies, message, hint):
    with pytest.raises(HwgenError, match=message) as caught:
        size_ntt(degree, modulus, butterflies)
    assert hint is None or re.search(hint, caught.value.hint)


def test_a_streaming_core_names_the_counts_that_it_can_have():
    with pytest.raises(HwgenError) as caught:
        size_ntt(1024, 12289, 4, core="streaming")
    assert caught.value.hint == "it can have 10, 20, 40"


def test_nearest_primes_are_the_neighbours_in_a_sieve():
    usable = [prime for prime in sympy.primerange(3000) if prime % 32 == 1]
    for modulus in range(2000):
        below, above = [p for p in usable if p < modulus], [p for p in usable if p > modulus]
        assert nearest_primes(16, modulus) == below[-1:] + above[:1]


def test_the_root_is_the_smallest_unless_a_good_one_is_given():
    assert choose_root(256, 8380417, None) == next(
        g for g in range(2, 9999) if pow(g, 256, 8380417) == 8380416
    )
    assert choose_root(16, 97, 28) == 28
    with pytest.raises(HwgenError, match="not a primitive root of unity of order 32"):
        choose_root(16, 97, 8)
