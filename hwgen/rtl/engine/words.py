"""Sums of ciphertext words, modulo a prime or on a torus, where they simply wrap. Each fills a cycle."""

from amaranth import Mux, Value

from hwgen.rtl.field import add_mod, sub_mod
from hwgen.tfhe.params import Params


def add(params: Params, a: Value, b: Value) -> Value:
    return (a + b)[: params.word_bits] if params.torus else add_mod(a, b, params.modulus)


def subtract(params: Params, a: Value, b: Value) -> Value:
    return (a - b)[: params.word_bits] if params.torus else sub_mod(a, b, params.modulus)


def negate_if(params: Params, negate: Value, word: Value) -> Value:
    if params.torus:
        return ((word ^ negate.replicate(len(word))) + negate)[: params.word_bits]
    return Mux(negate & word.any(), params.modulus - word, word)[: params.word_bits]
