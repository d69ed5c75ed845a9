"""Lowers a model's nodes in order, and folds those whose inputs are all constants."""

import itertools
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import onnx

from hwgen.errors import HwgenError
from hwgen.ir.limits import Limits
from hwgen.ir.signature import Port
from hwgen.tosa_to_arith.onnx import folding, operators
from hwgen.tosa_to_arith.onnx.arguments import Arguments, ConflictError
from hwgen.tosa_to_arith.onnx.function import Function
from hwgen.tosa_to_arith.onnx.model import (
    FEATURE_NAMES,
    attributes_of,
    first_line,
    inputs_of,
    live_nodes,
    operator_of,
    opset_of,
    title_of,
)
from hwgen.tosa_to_arith.onnx.nodes import Node
from hwgen.tosa_to_arith.onnx.results import result
from hwgen.tosa_to_arith.onnx.server import Server
from hwgen.tosa_to_arith.onnx.values import Value
from hwgen.tosa_to_arith.program import Origin

_MOST_LISTED = 40


def import_model(
    model: onnx.ModelProto, shapes: Mapping[int, Sequence[int]], limits: Limits
) -> tuple[str, Origin]:
    require_supported(model.graph)
    try:
        return _lowered(model, shapes, limits, as_they_are=False)
    except ConflictError:
        return _lowered(model, shapes, limits, as_they_are=True)


def require_supported(graph: onnx.GraphProto) -> None:
    constants, refused = {"", *(tensor.name for tensor in graph.initializer)}, []
    for node in live_nodes(graph):
        operator = operator_of(node)
        if operator == "Shape" or (operator in folding.OPERATORS and constants.issuperset(node.input)):
            constants.update(node.output)
        elif operator not in operators.LOWERINGS:
            refused.append(node)
        elif constants.issuperset(node.input):
            constants.update(node.output)
    if refused:
        # The first node of each kind comes first, so that a long list still shows every kind.
        firsts = {node.op_type: index for index, node in reversed(list(enumerate(refused)))}
        order = sorted(range(len(refused)), key=lambda index: firsts[refused[index].op_type] != index)
        titles = [title_of(refused[index]) for index in order[: max(_MOST_LISTED, len(firsts))]]
        more = f", and {len(refused) - len(titles):,} more of these" * (len(refused) > len(titles))
        hint = "docs/models.md lists the operators"
        if "DynamicQuantizeLinear" in firsts:
            hint = "scales must be constants: quantise the float model with `hwgen quantize`"
        raise HwgenError(
            f"unsupported operator{'s' * (len(refused) > 1)}: {', '.join(titles)}{more}", hint=hint
        )


def _lowered(
    model: onnx.ModelProto, shapes: Mapping[int, Sequence[int]], limits: Limits, as_they_are: bool
) -> tuple[str, Origin]:
    graph, opset, function = model.graph, opset_of(model), Function(limits)
    arguments = Arguments(function, inputs_of(graph, shapes, limits), as_they_are)
    server, values, nodes = Server(function, arguments), dict(arguments.values), live_nodes(graph)
    for tensor in graph.initializer:
        with _blame(f"the constant {tensor.name!r}"):
            values[tensor.name] = Value.of(folding.array_of(tensor))
    scales, makers = _next_scales(nodes), {}
    # Constants go first, so that a sum knows the scale that it is made for.
    for node in sorted(nodes, key=lambda node: node.op_type != "Constant"):
        operator, function.operator = operator_of(node), f"onnx.{node.op_type}"
        with _blame(title_of(node)):
            inputs = [values[name] if name else None for name in node.input]
            made = folding.fold(node, inputs, opset, function)
            if made is None:
                attributes = attributes_of(node)
                known = values.get(scales.get(node.output[0], ""))
                scale = float(known.evaluated().min()) if known and known.is_constant else None
                made = operators.LOWERINGS[operator](
                    Node(operator, inputs, attributes, len(node.output), opset, server, scale)
                )
                made = [made] if isinstance(made, Value) else made
            if any(node.output[len(made) :]):
                raise HwgenError(f"only its first {len(made)} of {len(node.output)} outputs can be computed")
        values.update(zip(node.output, made, strict=False))
        makers.update(dict.fromkeys(node.output, function.operator))
    results = []
    for output in graph.output:
        function.operator = makers.get(output.name, "")
        with _blame(f"the output {output.name!r}"):
            results.append(result(server, output.name, values[output.name]))
    if not results:
        raise HwgenError("the model has no outputs")
    ports, parameters = arguments.finish()
    text, lines = function.text(parameters, [tensor for _, tensor in results])
    return text, Origin(lines, _with_columns(model, ports), tuple(port for port, _ in results))


def _with_columns(model: onnx.ModelProto, ports: list[Port]) -> tuple[Port, ...]:
    names = next((each.value.splitlines() for each in model.metadata_props if each.key == FEATURE_NAMES), [])
    if len(names) != sum(port.seen.size for port in ports):
        return tuple(ports)
    rest = iter(names)
    return tuple(replace(port, columns=tuple(itertools.islice(rest, port.seen.size))) for port in ports)


@contextmanager
def _blame(title: str) -> Generator[None]:
    """ONNX's checker looks at no shapes or values, so NumPy is often the first to object to them."""
    try:
        with np.errstate(all="ignore"):
            yield
    except HwgenError as error:
        raise HwgenError(f"{title}: {error.message}", hint=error.hint) from None
    except (ValueError, LookupError, ArithmeticError, TypeError) as error:
        raise HwgenError(f"{title} is not valid: {first_line(error)}") from error


def _next_scales(nodes: list[onnx.NodeProto]) -> dict[str, str]:
    """For each tensor that is at most clamped before it is quantised, the name of that scale."""
    scales: dict[str, str] = {}
    for node in reversed(nodes):
        if node.op_type == "QuantizeLinear":
            scales[node.input[0]] = node.input[1]
        elif node.op_type in ("Relu", "Clip") and node.output[0] in scales:
            scales[node.input[0]] = scales[node.output[0]]
    return scales
