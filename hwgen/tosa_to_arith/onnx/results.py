"""A model's outputs as ports. The steps that still wait on them become the client's."""

from dataclasses import replace

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Step
from hwgen.ir.signature import Coding, Element, Port
from hwgen.tosa_to_arith.onnx.arguments import element_of, mlir_type
from hwgen.tosa_to_arith.onnx.function import Tensor
from hwgen.tosa_to_arith.onnx.server import Server
from hwgen.tosa_to_arith.onnx.values import Unsent, Value, is_integer

# ONNX fixes neither the order of a float sum nor the last bits of a function such as exp.
_TOLERANCE, _FLOAT_SUM_TOLERANCE = 1e-5, 1e-4
_EXACT = {"add", "mul", "div", "min", "max", "round", "cast", "take", "look_up"}


def result(server: Server, name: str, value: Value) -> tuple[Port, Tensor]:
    if value.dtype.kind not in "fU" and not is_integer(value.dtype):
        raise HwgenError(f"a result cannot be of type {value.dtype}")
    if isinstance(value.base, np.ndarray):
        value = Value(server.function.constant(value.evaluated()), value.dtype, value.shape)
    if isinstance(value.base, Unsent) or value.is_sum:
        value = server.rounded_once(value)
    seen = element_of(value.dtype)
    # Quantised integers stay plain, so that they can be another program's inputs.
    if is_integer(value.dtype) and seen.width <= 32 and (found := server.affine(value)):
        whole = (
            np.rint(term).astype(np.int64) for term in (found.slope, found.rest - found.slope * found.zero)
        )
        plain = server.function.map(lambda x, m, b: (x * m + b).to(mlir_type(seen)), found.codes, *whole)
        return Port(name, seen, value.shape), plain
    if isinstance(value.base, Unsent):
        value = replace(value, base=server.floats(value), steps=())
    base = value.base
    assert isinstance(base, Tensor)
    names = {step.name for step in value.steps}
    tolerance = _TOLERANCE if value.is_sum or names - _EXACT else 0.0
    if base.is_float or "from_blocks" in names:
        tolerance = _FLOAT_SUM_TOLERANCE
    element = element_of(np.dtype(f"f{int(base.element[1:]) // 8}")) if base.is_float else _narrowest(base)
    steps = value.steps
    if seen.kind != "text":
        steps += (Step("cast", np.zeros((), np.int8 if value.dtype.kind == "V" else value.dtype)),)
    coding = Coding(seen, value.shape, steps, tolerance if seen.kind == "float" else 0.0)
    port = Port(name, element, base.shape, coding=coding)
    return port, server.function.map(lambda x: x.to(mlir_type(element)), base)


def _narrowest(codes: Tensor) -> Element:
    if codes.low >= 0:
        return Element("unsigned", max(codes.high, 1).bit_length())
    return Element("int", max(~codes.low, codes.high, 1).bit_length() + 1)
