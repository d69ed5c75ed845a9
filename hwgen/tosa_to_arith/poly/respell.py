"""Rewrites every syntax that the `polynomial` dialect has had as generic operators on stand-in types.

A polynomial attribute becomes a string of `degree:coefficient` pairs, and a root a string with its value.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from hwgen.arch.poly.ring import MAX_DEGREE, MAX_LIMBS, MAX_MODULUS_BITS
from hwgen.tosa_to_arith.poly.rings import FIRST_WIDTH, Form, Ring, StandIn, StandIns
from hwgen.tosa_to_arith.tokens import Tokens

_NAME = re.compile(r"([!#]?)_?((?:polynomial|mod_arith|rns)\.\w+)")
_TERM = re.compile(r"([+-]*)(\d{0,400})(?:([a-z]\w*)(?:\*\*(\d{1,18}))?)?")
_POLYNOMIALS = ("polynomial.polynomial", "polynomial.int_polynomial", "polynomial.typed_int_polynomial")
_FORMS: dict[str, Form] = {"coeff": "coefficients", "eval": "values"}


class _Root(NamedTuple):
    value: int


_T = TypeVar("_T")
_Terms = dict[int, int]
_Value = _Terms | Ring | StandIn | _Root | int


def respell_polynomials(text: str, file: str, stand_ins: StandIns) -> str:
    """`stand_ins` gets the types that the text mentions."""
    tokens = Tokens(text, file)
    _Reader(tokens, stand_ins).respell()
    tokens = Tokens(tokens.result(), file)
    aliases: dict[str, str] = {}
    for index, word in enumerate(tokens.words):
        name = _NAME.fullmatch(word.strip('"'))
        if word.startswith("!") and tokens[index + 1] == "=":
            aliases[word] = _expanded(tokens.text(index + 2, tokens.after_type(index + 2)), aliases)
        elif word == "mod_arith.constant":
            tokens.replace(index, index + 1, "arith.constant")
        elif name and tokens[index - 1] == "=" and (word[0] != '"' or tokens[index + 1] == "("):
            _operator(tokens, index, name[2], aliases, stand_ins)
    return tokens.result()


class _Reader:
    """Reads types and attributes, and their aliases."""

    def __init__(self, tokens: Tokens, stand_ins: StandIns) -> None:
        self.tokens, self.stand_ins = tokens, stand_ins
        self.aliases: dict[str, _Value] = {}

    def respell(self) -> None:
        tokens, index = self.tokens, 0
        while word := tokens[index]:
            start, stop, before = index, index + 1, tokens[index - 1]
            if any(int(width) >= FIRST_WIDTH for width in re.findall(r"(?:^|x)[su]?i(\d{4,9})$", word)):
                raise tokens.error(index, f"integers beside polynomials have fewer than {FIRST_WIDTH} bits")
            is_literal = word in ("int", "<") and before.endswith("polynomial.constant")
            is_alias = word in self.aliases and tokens[index + 1] != "="
            if is_literal or is_alias or (word[0] in "!#" and _NAME.fullmatch(word)):
                value, stop = self.value(index, "polynomial.int_polynomial")
                if before == "=" and tokens[index - 2][0] in "!#":
                    self.aliases[tokens[index - 2]] = value
                    stop = tokens.after_type(stop + 1) if tokens[stop] == ":" else stop
                # A ring in a tensor's type only marks it as a transform.
                is_encoding = isinstance(value, Ring) and before == "," and tokens[stop] == ">"
                tokens.replace(start - is_encoding, stop, "" if is_encoding else self.spelled(value))
            index = stop

    def spelled(self, value: _Value) -> str:
        match value:
            case StandIn(form, ring):
                return f"i{self.stand_ins.width(form, ring)}"
            case dict():
                return '"' + " ".join(f"{degree}:{factor}" for degree, factor in value.items()) + '"'
            case _Root(number) | int(number):
                return f'"{number}"'
        return "unit"

    def value(self, index: int, unnamed: str) -> tuple[_Value, int]:
        """The value that starts here, and its end. A bare `<...>` is of the kind `unnamed`."""
        tokens = self.tokens
        if tokens[index] in self.aliases:
            return self.aliases[tokens[index]], index + 1
        if tokens[index].isdecimal() and len(tokens[index]) < 400:
            return int(tokens[index]), index + 1
        name, opener = _NAME.fullmatch(tokens[index]), index + (tokens[index] != "<")
        kind = name[2] if name else unnamed
        if tokens[opener] != "<" or not (name or tokens[index] in ("<", "int")):
            raise tokens.error(
                index, f"expected {kind.partition('.')[2].replace('_', ' ')}, not '{tokens[index]}'"
            )
        stop = tokens.after(opener)
        fields = {
            tokens[item.start] if tokens[item.start + 1] == "=" else "": item.start
            + 2 * (tokens[item.start + 1] == "=")
            for item in tokens.items(opener)
        }
        if tokens[index][0] != "!" and kind in _POLYNOMIALS:
            return self.terms(opener + 1, stop - 1), stop
        match kind:
            case "polynomial.polynomial":
                ring = self.field(index, fields, ("ring", ""), "polynomial.ring", Ring)
                form = tokens[fields["form"]] if "form" in fields else "coeff"
                if form not in _FORMS:
                    raise tokens.error(index, f"a polynomial's form is coeff or eval, not '{form}'")
                return StandIn(_FORMS[form], ring), stop
            case "polynomial.ring":
                return self.ring(index, fields), stop
            case "polynomial.primitive_root":
                return _Root(self.field(index, fields, ("value",), "mod_arith.value", int)), stop
            case "mod_arith.value":
                return self.field(index, fields, ("",), "mod_arith.value", int), stop
            case "mod_arith.int":
                return StandIn(
                    "residue", Ring(0, self.field(index, fields, ("",), "mod_arith.value", int))
                ), stop
            case "rns.rns":
                return StandIn("residue", self.residue_system(index, opener)), stop
        raise tokens.error(
            index,
            f"unsupported type or attribute {tokens[index]}",
            "coefficients are !mod_arith.int or !rns.rns",
        )

    def residue_system(self, index: int, opener: int) -> Ring:
        moduli: list[int] = []
        for item in self.tokens.items(opener):
            limb = self.value(item.start, "mod_arith.int")[0]
            if not isinstance(limb, StandIn) or limb.form != "residue" or limb.ring.limbs:
                raise self.tokens.error(item.start, "expected !mod_arith.int for a limb of !rns.rns")
            moduli.append(limb.ring.modulus)
        if not 1 <= len(moduli) <= MAX_LIMBS:
            raise self.tokens.error(index, f"!rns.rns has 1 to {MAX_LIMBS} moduli, not {len(moduli)}")
        if len(moduli) == 1:
            return Ring(0, moduli[0])
        if fault := _modulus_fault(moduli):
            raise self.tokens.error(index, fault)
        return Ring(0, math.prod(moduli), limbs=tuple(moduli))

    def field(
        self, index: int, fields: dict[str, int], keys: tuple[str, ...], kind: str, type_: type[_T]
    ) -> _T:
        start = next((fields[key] for key in keys if key in fields), None)
        value = None if start is None else self.value(start, kind)[0]
        if not isinstance(value, type_):
            raise self.tokens.error(
                start or index, f"expected the {keys[0] or 'value'} of {self.tokens[index]}"
            )
        return value

    def terms(self, start: int, stop: int) -> _Terms:
        text = "".join(self.tokens.words[start:stop])
        terms: Counter[int] = Counter()
        variables, position = set(), 0
        while position < len(text) or not position:
            term = _TERM.match(text, position)
            assert term
            signs, digits, variable, power = term.groups()
            variables |= {variable} - {None}
            if not (digits or variable) or (position and not signs) or len(variables) > 1:
                raise self.tokens.error(start, "expected a polynomial in one variable, such as 1 + 3x**2")
            terms[int(power or 1) if variable else 0] += (-1) ** signs.count("-") * int(digits or 1)
            position = term.end()
        return {degree: factor for degree, factor in terms.items() if factor}

    def ring(self, index: int, fields: dict[str, int]) -> Ring:
        """A ring that we cannot compute in is an error only if the entry function uses it."""
        limbs: tuple[int, ...] = ()
        if fields.keys() & {"cmod", "coefficientModulus"}:
            modulus = self.field(index, fields, ("cmod", "coefficientModulus"), "mod_arith.value", int)
        elif "coefficientType" in fields and (
            wraps := re.fullmatch(r"i(\d{1,3})", self.tokens[fields["coefficientType"]])
        ):
            modulus = 2 ** int(wraps[1])
        else:
            scalars = self.field(index, fields, ("coefficientType",), "mod_arith.int", StandIn).ring
            modulus, limbs = scalars.modulus, scalars.limbs
        ideal = self.field(index, fields, ("polynomialModulus", "ideal"), "polynomial.int_polynomial", dict)
        ring = Ring(max(ideal, default=0), modulus, limbs=limbs)
        if fields.keys() & {"root", "primitiveRoot"}:
            ring = replace(
                ring, root=self.field(index, fields, ("root", "primitiveRoot"), "mod_arith.value", int)
            )
        if fault := _modulus_fault(limbs or [modulus]):
            return replace(ring, fault=fault)
        if ideal != {0: 1, ring.degree: 1} or not 2 <= ring.degree <= MAX_DEGREE:
            return replace(
                ring, fault=f"the polynomial modulus must be 1 + x**N, with N from 2 to {MAX_DEGREE}"
            )
        return ring


def _modulus_fault(moduli: Sequence[int]) -> str | None:
    for modulus in moduli:
        if not 2 <= modulus <= 2**MAX_MODULUS_BITS:
            return f"a modulus is from 2 to 2^{MAX_MODULUS_BITS}, not {modulus}; !rns.rns can join several"
    for one, other in itertools.combinations(moduli, 2):
        if math.gcd(one, other) > 1:
            return f"the moduli of !rns.rns must be coprime, and {one} and {other} are not"
    return None


def _expanded(text: str, aliases: dict[str, str]) -> str:
    return re.sub(r"![\w$.]+", lambda alias: aliases.get(alias[0], alias[0]), text)


def _operator(tokens: Tokens, index: int, name: str, aliases: dict[str, str], stand_ins: StandIns) -> None:
    operands, attributes, position = [], [], index + 1
    while (word := tokens[position]) != ":":
        stop = position + 1
        if word.startswith("%"):
            operands.append(word)
        elif word.startswith('"'):
            attributes.append(f"value = {word}")
        elif word == "{":
            stop = tokens.after(position)
            attributes += [tokens.text(item.start, item.stop) for item in tokens.items(position)]
        elif word not in ("(", ",", ")", "<", ">"):
            raise tokens.error(position, f"expected the operands or the type of {name}, not '{word}'")
        position = stop

    if tokens[position + 1] == "(":
        stop, type_ = position + 1, ""
    else:
        types, stop = [], position
        while not types or tokens[stop] == ",":
            start, stop = stop + 1, tokens.after_type(stop + 1)
            types.append(_expanded(tokens.text(start, stop), aliases))
        result = types[0]
        if tokens[stop] in ("->", "to"):
            stop, result = stop + 1, ""
        elif name in ("polynomial.ntt", "polynomial.intt"):
            result = re.sub(r"i(\d{4})\b", lambda found: _transformed(int(found[1]), name, stand_ins), result)
        type_ = f"({', '.join(types * len(operands) if len(types) == 1 else types)}) -> {result}"
    tokens.replace(index, stop, f'"{name}"({", ".join(operands)}) {{{", ".join(attributes)}}} : {type_}')


def _transformed(width: int, name: str, stand_ins: StandIns) -> str:
    form, ring = stand_ins.types[width]
    if form != "residue":
        width = stand_ins.width("values" if name == "polynomial.ntt" else "coefficients", ring)
    return f"i{width}"
