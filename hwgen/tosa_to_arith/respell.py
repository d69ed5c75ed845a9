"""Rewrites text from any version of MLIR, TOSA or HEIR so that one parser accepts it. Lines stay put.

TOSA operators become generic operators of the unregistered dialect `pending`, which no verifier looks at
until `upgrade` has given them today's operands. A secret type `T` becomes `tuple<T, none>`.
"""

import re
from collections.abc import Callable

from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith.operators import COMB_PREDICATES
from hwgen.tosa_to_arith.tokens import Tokens

PENDING = "pending."
_LEFT_TO_MLIR = {"tosa.cond_if", "tosa.while_loop", "tosa.yield"}
_RENAMED = {"arith.maxf": "arith.maximumf", "arith.minf": "arith.minimumf"}
_BLOB_ALIGNMENT_DIGITS = 8


def respell(text: str, file: str, limits: Limits) -> str:
    tokens = Tokens(text, file)
    _check_nesting(tokens, limits)
    _respell_types_and_attributes(tokens)
    tokens = Tokens(tokens.result(), file)
    for index, word in enumerate(tokens.words):
        name = word.strip('"')
        if name.startswith(("tosa.", "secret.", "comb.")) and _is_operator(tokens, index):
            if name in _SECRET and name == word:
                _SECRET[name](tokens, index)
            elif name.startswith("comb."):
                _comb(tokens, index)
            elif word == "tosa.cond_if" and tokens[index + 2] == "->":
                tokens.replace(index + 2, index + 3, ": tensor<i1> ->")
            elif name.startswith("tosa.") and name not in _LEFT_TO_MLIR:
                _tosa(tokens, index)
        elif word in _RENAMED:
            tokens.replace(index, index + 1, _RENAMED[word])
        elif word in ("tensor.expand_shape", "memref.expand_shape"):
            _add_output_shape(tokens, index)
    return tokens.result()


def _is_operator(tokens: Tokens, index: int) -> bool:
    """The same words also name attributes, as in `{secret.secret}`, and stand in strings."""
    if tokens[index].startswith('"'):
        return tokens[index + 1] == "("
    assigned = tokens[index - 1] == "="
    return assigned or tokens[index] == "secret.yield" or tokens[index + 1].startswith(("%", "(", "@"))


def _check_nesting(tokens: Tokens, limits: Limits) -> None:
    depth = 0
    for index, word in enumerate(tokens.words):
        depth += (word == "{") - (word == "}")
        if depth > limits.nesting:
            raise tokens.error(
                index, f"regions nest more than {limits.nesting} deep", "raise the limit with --max-nesting"
            )


def _respell_types_and_attributes(tokens: Tokens) -> None:
    words = tokens.words
    resources = words.index("{-#") if "{-#" in words else len(words)
    blobs = {words[i - 1].strip('"'): tokens[i + 1] for i in range(resources, len(words)) if words[i] == ":"}
    index = 0
    while index < resources:
        word, follower, stop, text = words[index], tokens[index + 1], index + 1, None
        if word == "loc" and follower == "(":
            # Messages should name the line of this file, not of whatever it was exported from.
            stop, text = tokens.after(index + 1), "loc(unknown)" if words[index - 1] == "=" else ""
        elif word == "!secret.secret" and follower == "<":
            stop = tokens.after(index + 1)
            inner = Tokens(tokens.text(index + 2, stop - 1), "")
            _respell_types_and_attributes(inner)
            text = f"tuple<{inner.result()}, none>"
        elif word == "!quant.uniform" and follower == "<":
            stop, text = tokens.after(index + 1), re.sub(r"^u(?=\d)", "ui", tokens[index + 2])
        elif re.fullmatch(r"#tosa\.\w+_quant", word):
            stop = tokens.after(index + 1)
            text = "{" + tokens.text(index + 2, stop - 1) + "}"
        elif word == "dense_resource":
            stop, blob = tokens.after(index + 1), blobs.get(tokens[index + 2].strip('"'), "")
            if not blob.startswith('"0x'):
                raise tokens.error(index, f"the data of resource {tokens[index + 2]} is not in this file")
            text = f'dense<"0x{blob[3 + _BLOB_ALIGNMENT_DIGITS :]}>'
        elif word == "alignment" and follower == "=" and words[index - 1] not in ("{", ","):
            stop, text = index + 3, ""
        elif word == "alignment" and follower == "(":
            stop, text = tokens.after(index + 1), ""
        if text is not None:
            tokens.replace(index, stop, text)
        index = stop
    if resources < len(words):
        tokens.replace(resources, len(words), "")


def _operands(tokens: Tokens, index: int) -> tuple[list[str], int]:
    names = []
    while tokens[index].startswith("%"):
        names.append(tokens[index])
        index += 1 + (tokens[index + 1] == ",")
    return names, index


def _tosa(tokens: Tokens, index: int) -> None:
    name = tokens[index].strip('"')
    operands, position = _operands(tokens, index + 1 + (tokens[index + 1] == "("))
    position += tokens[position] == ")"
    attributes = []
    while (word := tokens[position]) != ":":
        if word == "{" or (word == "<" and tokens[position + 1] == "{"):
            for item in tokens.items(position + (word == "<")):
                attributes.append(_attribute(tokens, item.start, item.start + 2, item.stop))
            position = tokens.after(position)
        elif word.isidentifier() and tokens[position + 1] in ("(", "<"):
            stop = tokens.after(position + 1)
            attributes.append(_attribute(tokens, position, position + 2, stop - 1))
            position = stop
        else:
            raise tokens.error(position, f"expected the attributes or the type of {name}, not '{word}'")
    generic = f'"{PENDING}{name}"({", ".join(operands)}) {{{", ".join(attributes)}}}'
    tokens.replace(index, position, generic)


def _attribute(tokens: Tokens, name: int, start: int, stop: int) -> str:
    value = tokens.text(start, stop)
    if re.fullmatch(r"[A-Z][A-Z_]+", value):
        value = f'"{value}"'
    return f"{tokens[name]} = {value}" if value else tokens[name]


def _comb(tokens: Tokens, index: int) -> None:
    """As a generic operator with plain attributes. Most of the custom forms leave types to be inferred."""
    name, position, attributes = tokens[index].strip('"'), index + 1, []
    position += tokens[position] in ("(", "bin")
    if tokens[position] in COMB_PREDICATES:
        attributes.append(f"predicate = {COMB_PREDICATES.index(tokens[position])}")
        position += 1
    operands, position = _operands(tokens, position)
    position += tokens[position] == ")"
    if tokens[position] in ("from", "->"):
        stop = tokens.after(position + 1)
        stop += 2 * (tokens[position] == "->" and tokens[stop] == ":")
        key = "lowBit" if tokens[position] == "from" else "lookupTable"
        attributes.append(f"{key} = {tokens.text(position + 1, stop)}")
        position = stop
    while tokens[position] in ("<", "{"):
        opener = position + (tokens[position + 1] == "{")
        attributes += [tokens.text(item.start, item.stop) for item in tokens.items(opener)]
        position = tokens.after(position)
    if tokens[position] == ":" and tokens[position + 1] == "(":
        types, position = "", position + 1
    else:
        written, position = (
            _comb_types(tokens, position) if name != "comb.truth_table" else (["i1"], position)
        )
        given, result = written * len(operands), written[0]
        if name == "comb.concat":
            given, result = (
                written,
                f"i{sum(int(found) for found in re.findall('[0-9]+', ' '.join(written)))}",
            )
        elif name == "comb.mux":
            given = ["i1", *given[1:]]
        types = f"({', '.join(given)}) -> {'i1' if name in ('comb.icmp', 'comb.parity') else result}"
    tokens.replace(index, position, f'"{name}"({", ".join(operands)}) {{{", ".join(attributes)}}} : {types}')


def _comb_types(tokens: Tokens, position: int) -> tuple[list[str], int]:
    if tokens[position] != ":":
        raise tokens.error(position, f"expected a type, not '{tokens[position]}'")
    types = []
    while not types or tokens[position] == ",":
        start, position = position + 1, tokens.after_type(position + 1)
        types.append(tokens.text(start, position))
    return types, position


def _add_output_shape(tokens: Tokens, index: int) -> None:
    """Before LLVM 19, only the result's type gave it."""
    colon = tokens.after(index + 2)
    if tokens[colon] == ":":
        result = tokens.after_type(colon + 1) + 1
        if sizes := re.match(r"(?:\d+x)+(?=[a-z])", tokens[result + 2]):
            tokens.replace(colon, colon + 1, f"output_shape [{sizes[0][:-1].replace('x', ', ')}] :")


def _secret_generic(tokens: Tokens, index: int) -> None:
    """`ins(%a, %b : A, B)` in the old syntax and `(%a: A, %b: B)` in the new."""
    position = index + 1 + (tokens[index + 1] == "ins")
    operands, types = [], []
    if tokens[position] == "(":
        for item in tokens.items(position):
            named = tokens[item.start].startswith("%")
            operands += [tokens[item.start]] * named
            if not named or len(item) > 1:
                types.append(tokens.text(item.start + 2 * named, item.stop))
        position = tokens.after(position)
    if tokens[position] == "attrs":
        position = tokens.after(position + 2)
    if tokens[position] != "{":
        raise tokens.error(position, "expected the body of secret.generic")
    tokens.replace(index, position, f'"secret.generic"({", ".join(operands)}) (')
    end = tokens.after(position)
    no_results = "" if tokens[end] == "->" else " -> ()"
    tokens.replace(end - 1, end, f"}}) : ({', '.join(types)}){no_results}")


def _secret_yield(tokens: Tokens, index: int) -> None:
    operands, start = _operands(tokens, index + 1)
    stop = start
    if tokens[start] == "{":
        start = stop = tokens.after(start)
    for _ in operands:
        stop = tokens.after_type(stop + 1)
    types = tokens.text(start + 1, stop)
    tokens.replace(index, stop, f'"secret.yield"({", ".join(operands)}) : ({types}) -> ()')


def _secret_conversion(tokens: Tokens, index: int) -> None:
    colon = tokens.after(index + 2) if tokens[index + 2] == "{" else index + 2
    arrow = tokens.after_type(colon + 1)
    operand, source = tokens[index + 1], tokens.text(colon + 1, arrow)
    tokens.replace(index, arrow + 1, f'"{tokens[index]}"({operand}) : ({source}) ->')


_SECRET: dict[str, Callable[[Tokens, int], None]] = {
    "secret.generic": _secret_generic,
    "secret.yield": _secret_yield,
    "secret.conceal": _secret_conversion,
    "secret.reveal": _secret_conversion,
    "secret.cast": _secret_conversion,
}
