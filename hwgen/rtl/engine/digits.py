"""Rounding a word to signed digits, as `tfhe.reference.decompose` does, and a digit's residues."""

from amaranth import Cat, Const, Module, Mux, Value

from hwgen.arch.fields import TABLE_BITS, Fields
from hwgen.rtl.field import add_mod, delay, register
from hwgen.rtl.values import pick, resized
from hwgen.tfhe.params import Params
from hwgen.tfhe.reference import digit_bias


def rescaled(params: Params, word: Value) -> Value:
    return word if params.torus else (word + word[params.rescale_shift :])[: params.word_bits]


def digit_fields(params: Params, fraction: Value, levels: int, base_log: int) -> Value:
    """The digits of a rescaled word, each B/2 too large, with the first at the top."""
    bias, cut = digit_bias(params.word_bits, levels, base_log), params.word_bits - levels * base_log
    if not params.torus:
        return (fraction + bias)[cut : params.word_bits]
    # Ties go to even: the last bit that is kept enters as a carry, in place of one unit of the bias.
    return (Cat(fraction[cut], fraction) + (2 * bias - 1))[cut + 1 : params.word_bits + 1]


def signed_digit(field: Value) -> Value:
    """Taking B/2 from a field turns its top bit over."""
    return Cat(field[:-1], ~field[-1]).as_signed()


def digit_residues(m: Module, fields: Fields, digit: Value, name: str) -> Value:
    """One of `digit_fields` modulo each prime, `fields.digit_latency` cycles later."""
    residues = []
    for prime, field in enumerate(fields.each):
        reduce = _narrow if len(digit) < field.width else _wide
        residue, cycles = reduce(m, digit, field.modulus, f"{name}_{prime}")
        residues.append(
            delay(m, residue, fields.digit_latency(len(digit)) - cycles, f"{name}_{prime}_padded")
        )
    return Cat(residues)


def _narrow(m: Module, field: Value, modulus: int, name: str) -> tuple[Value, int]:
    """Only the low bits need an adder: above them, a negative digit's residue is one of two constants."""
    digit, bits = signed_digit(field).as_unsigned(), len(field)
    low, high = digit + modulus % (1 << bits), modulus >> bits
    residue = Mux(digit[-1], Cat(low[:bits], Mux(low[bits], high, high - 1)), digit)
    return register(m, resized(residue, modulus.bit_length()), name), 1


def _wide(m: Module, field: Value, modulus: int, name: str) -> tuple[Value, int]:
    """The bits below the prime's top bit are a residue already. Tables give the rest's, less B/2."""
    width = modulus.bit_length()
    total: Value = register(m, resized(field[: width - 1], width), f"{name}_low")
    places = range(width - 1, len(field), TABLE_BITS)
    for index, place in enumerate(places):
        part, offset = delay(m, field[place:][:TABLE_BITS], index, f"{name}_part"), 1 << len(field) - 1
        table = [((value << place) - (0 if index else offset)) % modulus for value in range(1 << len(part))]
        term = register(m, pick(part, [Const(entry, width) for entry in table]), f"{name}_table_{index}")
        total = register(m, add_mod(total, term, modulus), f"{name}_total_{index}")
    return total, 1 + len(places)
