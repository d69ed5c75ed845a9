"""The parameters of the scheme: CGGI with binary keys, and a key switch before each blind rotation."""

import math
from dataclasses import dataclass

from hwgen.errors import HwgenError
from hwgen.records import Json, Record

SLOTS = (2, 4, 8, 16)
PORTS = ("hwgen", "tfhe-rs-short", "tfhe-rs-long")
PRIME_36 = 2**36 - 2**20 + 1
PRIME_50 = 2**50 - 2**14 + 1
# A product of two such residues takes one 18-bit multiplier. The pair is 1 modulo 1024, the triple 4096.
PRIME_PAIR = (249857, 254977)
PRIME_TRIPLE = (249857, 114689, 61441)
SMALL_PRIME_BITS = 18
MAX_TORUS_KS_BITS = 21
CURVE_BITS = 132
CURVE_MIN_DIMENSION = 450


def secure_log2_std(dimension: int, modulus_bits: float) -> float:
    """The least noise, as a fraction of the modulus, on Zama's 132-bit curve for binary keys."""
    return max(2.6573 - 0.024891 * dimension, 2.0 - modulus_bits)


_RECORD = Record(
    "the parameters",
    {
        "name": str,
        "slots": int,
        "max_norm": float,
        "n": int,
        "k": int,
        "degree": int,
        "modulus": int,
        "levels": int,
        "base_log": int,
        "ks_bits": int,
        "ks_levels": int,
        "ks_base_log": int,
        "short_log2_std": float,
        "long_log2_std": float,
        "ports": str,
    },
    later={"primes": tuple},
)


@dataclass(frozen=True)
class Params:
    """A wire is a long ciphertext: `k * degree + 1` words modulo `modulus`, the body last.

    The key switch makes it a short one: `n + 1` words modulo 2^`ks_bits`.

    In a torus set, `modulus` is a power of two and the rotation key is modulo the product of `primes`.
    Other sets have no `primes`: their `modulus` is one wide prime 2^w - 2^m + 1, which the key shares.

    Deviations are fractions of their key's modulus. `max_norm` is the noise budget of a gate's sum, in
    units of one tap's variance. `ports` is "hwgen", or for the sets of tfhe-rs the key that a program's
    inputs and outputs are under: "tfhe-rs-short" or "tfhe-rs-long".
    """

    name: str
    slots: int
    max_norm: float
    n: int
    k: int
    degree: int
    modulus: int
    levels: int
    base_log: int
    ks_bits: int
    ks_levels: int
    ks_base_log: int
    short_log2_std: float
    long_log2_std: float
    ports: str = "hwgen"
    primes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        rules = {
            "slots must be 2, 4, 8 or 16": self.slots in SLOTS,
            "N must be a power of two from 64 to 16384": self.degree in [1 << i for i in range(6, 15)],
            "n must be 1 to 4096, and k 1 to 8": 1 <= self.n <= 4096 and 1 <= self.k <= 8,
            **(self._torus_rules() if self.torus else self._prime_rules()),
            "the digits must fit a word": (
                min(self.levels, self.base_log) > 0 and self.levels * self.base_log < self.word_bits
            ),
            "the key switch's digits must fit its modulus, of 16 to 32 bits": (
                min(self.ks_levels, self.ks_base_log) > 0
                and self.ks_levels * self.ks_base_log < self.ks_bits
                and 16 <= self.ks_bits <= 32
            ),
            f"ports must be one of {', '.join(PORTS)}": self.ports in PORTS,
            "the noise must be below the modulus": max(self.short_log2_std, self.long_log2_std) < 0,
        }
        for rule, holds in rules.items():
            if not holds:
                raise HwgenError(f"bad parameters {self.name!r}: {rule}")

    def _prime_rules(self) -> dict[str, bool]:
        gap = (1 << self.word_bits) - self.modulus + 1
        return {
            "the modulus must be 2^w - 2^m + 1, with w from 32 to 50 and 2^m at least 2N": (
                32 <= self.word_bits <= 50 and gap.bit_count() == 1 and gap >= 2 * self.degree
            )
        }

    def _torus_rules(self) -> dict[str, bool]:
        small = all(type(p) is int and 1 < p < 1 << SMALL_PRIME_BITS for p in self.primes)
        return {
            f"there must be 2 or 3 different primes, of at most {SMALL_PRIME_BITS} bits each and 51 in all": (
                small
                and len(set(self.primes)) == len(self.primes) in (2, 3)
                and all(p % divisor for p in self.primes for divisor in range(2, math.isqrt(p) + 1))
                and self.key_bits <= 51
            ),
            "each prime must be 1 modulo 2N": (
                small and self.degree > 0 and all(p % (2 * self.degree) == 1 for p in self.primes)
            ),
            "the modulus must be a power of two, from 2^24 to 2^40": (
                self.modulus.bit_count() == 1 and 24 <= self.word_bits <= 40
            ),
            f"the key switch's modulus must have at most {MAX_TORUS_KS_BITS} bits": (
                self.ks_bits <= MAX_TORUS_KS_BITS
            ),
            "a torus set has hwgen's ports": not self.from_tfhe_rs,
        }

    @property
    def torus(self) -> bool:
        return bool(self.primes)

    @property
    def word_bits(self) -> int:
        """Of a wire and of the accumulator."""
        return (self.modulus - 1).bit_length()

    @property
    def key_primes(self) -> tuple[int, ...]:
        return self.primes or (self.modulus,)

    @property
    def key_modulus(self) -> int:
        return math.prod(self.key_primes)

    @property
    def key_bits(self) -> int:
        """Of a word of the rotation key, which has a bit field for each prime."""
        return sum(prime.bit_length() for prime in self.key_primes)

    @property
    def rescale_shift(self) -> int:
        """x + (x >> rescale_shift) is x 2^w / modulus, to first order. On a torus it is x."""
        return self.word_bits - ((1 << self.word_bits) - self.modulus).bit_length()

    @property
    def long_dimension(self) -> int:
        return self.k * self.degree

    @property
    def half_unit(self) -> int:
        """1/(4 slots) of the modulus: every coefficient of the test polynomial."""
        return (self.modulus + 2 * self.slots) // (4 * self.slots)

    @property
    def unit(self) -> int:
        """What the value 1 adds to a long ciphertext's body."""
        return 2 * self.half_unit

    def at_scale(self, scale: int) -> int:
        """2^-scale of the modulus, to the nearest."""
        return (2 * self.modulus + (1 << scale)) >> (scale + 1)

    @property
    def fresh_log2_std(self) -> float:
        """The noise of a client's encryption. A short torus needs more than the rotation key does."""
        if self.short_key_ports:
            return self.short_log2_std
        return max(self.long_log2_std, 2.0 - self.word_bits)

    @property
    def port_norm(self) -> float:
        """The most noise that a program's output may have, and so what its inputs are taken to have."""
        return float(self.slots - 1)

    @property
    def from_tfhe_rs(self) -> bool:
        return self.ports != "hwgen"

    @property
    def short_key_ports(self) -> bool:
        return self.ports == "tfhe-rs-short"

    @property
    def port_dimension(self) -> int:
        """The mask words of a program's input or output."""
        return self.n if self.short_key_ports else self.long_dimension

    @property
    def port_modulus(self) -> int:
        return 1 << self.ks_bits if self.short_key_ports else self.modulus

    @property
    def port_unit(self) -> int:
        return self.port_modulus // (2 * self.slots) if self.short_key_ports else self.unit

    @property
    def rotation_key_shape(self) -> tuple[int, int, int, int, int]:
        """Short key bit, input polynomial, level, output polynomial, coefficient."""
        return self.n, self.k + 1, self.levels, self.k + 1, self.degree

    @property
    def switch_key_shape(self) -> tuple[int, int, int]:
        """Long key bit, level, word of a short ciphertext."""
        return self.long_dimension, self.ks_levels, self.n + 1

    @property
    def products(self) -> int:
        """Products modulo `key_modulus` in one blind rotation by NTT."""
        polynomials = self.k + 1
        butterflies = self.degree // 2 * (self.degree.bit_length() - 1)
        transforms = polynomials * (self.levels + 1)
        return self.n * (transforms * butterflies + polynomials**2 * self.levels * self.degree)

    @property
    def security_bits(self) -> int:
        """132 if both keys are on or above the curve, and otherwise 0: no claim is made."""
        keys = (
            (self.n, self.ks_bits, self.short_log2_std),
            (self.long_dimension, math.log2(self.key_modulus), self.long_log2_std),
        )
        # The curve's constants are given to five digits.
        secure = all(d >= CURVE_MIN_DIMENSION and s >= secure_log2_std(d, w) - 0.001 for d, w, s in keys)
        return CURVE_BITS if secure else 0

    @property
    def insecure(self) -> bool:
        return self.security_bits == 0

    def to_json(self) -> Json:
        return _RECORD.write(self)

    @classmethod
    def from_json(cls, fields: object) -> "Params":
        return _RECORD.read(cls, fields)
