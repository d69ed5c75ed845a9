"""Rounding a residue to signed digits, as `tfhe.reference.decompose` does."""

from amaranth import Cat, Value

from hwgen.tfhe.params import Params
from hwgen.tfhe.reference import digit_bias


def rescaled(params: Params, word: Value) -> Value:
    return (word + word[params.rescale_shift :])[: params.word_bits]


def digit_fields(params: Params, fraction: Value, levels: int, base_log: int) -> Value:
    """The digits of a rescaled word, each B/2 too large, with the first at the top."""
    biased = fraction + digit_bias(params.word_bits, levels, base_log)
    return biased[params.word_bits - levels * base_log : params.word_bits]


def signed_digit(field: Value) -> Value:
    """Taking B/2 from a field turns its top bit over."""
    return Cat(field[:-1], ~field[-1]).as_signed()
