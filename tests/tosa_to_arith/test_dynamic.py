"""Every operator again with a dynamic batch, as converters write it."""

import json
import re

import numpy as np
import pytest

from tests.dataflow.programs import assert_refused, compiled, run
from tests.tosa_to_arith.tosa_cases import CASES, RECORD

EXPECTED = json.loads(RECORD.read_text())


def with_a_dynamic_batch(case, in_a_call):
    """Hides the leading size of the arguments and the result, and of a slice or a reshape."""
    head, *lines, operator, _, _ = case.text.splitlines()
    hide = lambda text: re.sub(r"tensor<\d+x", "tensor<?x", text)  # noqa: E731
    arguments, result = re.findall(r"%(\d): (tensor<.*?>)", head), hide(head.split("-> ")[1][:-2])
    start, types = re.fullmatch(r"(.*) : \((.*)\) -> .*", operator).groups()
    types = types.split(", ")
    for index, type_ in arguments:
        types[int(index)] = hide(type_)
    if case.operator in ("slice", "reshape"):
        lines[-1] = re.sub(r"dense<\[\d+", "dense<[-1", lines[-1])
    text = "\n".join(
        [hide(head), *lines, f"{start} : ({', '.join(types)}) -> {result}", f"return %r : {result} }}"]
    )
    if not in_a_call:
        return text
    names, given = (
        ", ".join(found) for found in zip(*((f"%{i}", hide(t)) for i, t in arguments), strict=True)
    )
    call = f"%r = call @layer({names}) : ({given}) -> {result}\nreturn %r : {result} }}"
    return f"{text.replace('@main', 'private @layer')}\n{hide(head)}\n{call}"


FIRST_OF_EACH = {case.operator: name for name, case in reversed(CASES.items())}.values()


@pytest.mark.parametrize("in_a_call", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name", [name if name in FIRST_OF_EACH else pytest.param(name, marks=pytest.mark.slow) for name in CASES]
)
def test_equals_arms_reference_model(name, in_a_call):
    case = CASES[name]
    shapes = {index: np.shape(value) for index, value in enumerate(case.vectors[0])}
    graph = compiled(with_a_dynamic_batch(case, in_a_call), shapes=shapes)
    for inputs, expected in zip(case.vectors, EXPECTED[name], strict=True):
        assert np.ravel(run(graph, *inputs)).tolist() == expected


def sliced(start):
    return f"""func.func @main(%x: tensor<?x3xi8>) -> tensor<?x?xi8> {{
      %start = tosa.const_shape {{values = dense<{start}> : tensor<2xindex>}} : () -> !tosa.shape<2>
      %rest = tosa.const_shape {{values = dense<-1> : tensor<2xindex>}} : () -> !tosa.shape<2>
      %y = tosa.slice %x, %start, %rest // here
        : (tensor<?x3xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<?x?xi8>
      %z = tosa.slice %y, %start, %rest : (tensor<?x?xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<?x?xi8>
      return %z : tensor<?x?xi8> }}"""


def test_slices_to_the_end_of_any_axis():
    x = np.arange(12).reshape(4, 3)
    assert run(compiled(sliced([1, 1]), shapes={0: (4, 3)}), x) == [x[2:, 2:].tolist()]
    assert_refused(sliced([2, 0]), "slice")


def test_a_recursion_on_dynamic_shapes_is_refused():
    kind = "(tensor<?xi32>) -> tensor<?xi32>"
    text = f"""func.func private @again(%x: tensor<?xi32>) -> tensor<?xi32> {{
      %y = tosa.abs %x : {kind}
      %z = call @again(%y) : {kind} // here
      return %z : tensor<?xi32> }}
    func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {{
      %y = call @again(%x) : {kind}
      return %y : tensor<?xi32> }}"""
    assert_refused(text, "over 10,000 calls")
