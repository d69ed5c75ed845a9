"""A signature as JSON. Field names here are part of the format.

A port's later fields are written only where they are used, so a port without them keeps its version-1 form.
"""

import numpy as np

from hwgen.errors import HwgenError, Location
from hwgen.ir.coding import FUNCTIONS, Step
from hwgen.ir.signature import Assertion, Coding, Element, Port, Signature
from hwgen.records import Json, Record

_ELEMENT = Record(
    "a port's element", {"kind": str, "width": int, "exponent": int, "modulus": int}, {"limbs": tuple}
)


def signature_json(signature: Signature) -> Json:
    return {
        "entry": signature.entry,
        "inputs": [port_json(port) for port in signature.inputs],
        "outputs": [port_json(port) for port in signature.outputs],
        "assertions": [[text, at.file, at.line, at.column] for text, at in signature.assertions],
    }


def signature_from(fields: Json) -> Signature:
    inputs, outputs = (tuple(map(port_from, fields[side])) for side in ("inputs", "outputs"))
    assertions = tuple(Assertion(text, Location(*place)) for text, *place in fields["assertions"])
    return Signature(fields["entry"], inputs, outputs, assertions)


def port_json(port: Port) -> Json:
    element = _ELEMENT.write(port.element)
    fields = {"name": port.name, "element": element, "shape": port.shape, "secret": port.secret}
    if port.bounds:
        fields["bounds"] = port.bounds
    if port.alias:
        fields["alias"] = port.alias
    if port.columns:
        fields["columns"] = port.columns
    if coding := port.coding:
        fields["coding"] = {
            "element": _ELEMENT.write(coding.element),
            "shape": coding.shape,
            "steps": [[step.name, step.constant.dtype.str, step.constant.tolist()] for step in coding.steps],
            "tolerance": coding.tolerance,
        }
    return fields


def port_from(fields: Json) -> Port:
    element = _ELEMENT.read(Element, fields["element"])
    bounds = tuple(fields["bounds"]) if "bounds" in fields else None
    coding = _coding_from(fields["coding"]) if "coding" in fields else None
    shape, alias = tuple(fields["shape"]), fields.get("alias", "")
    return Port(
        fields["name"],
        element,
        shape,
        fields["secret"],
        bounds,
        coding,
        alias,
        tuple(fields.get("columns", ())),
    )


def _coding_from(fields: Json) -> Coding:
    steps = tuple(Step(name, np.array(values, dtype)) for name, dtype, values in fields["steps"])
    for step in steps:
        if step.name not in FUNCTIONS:
            hint = "if a later release wrote this, upgrade hwgen"
            raise HwgenError(f"a port's coding cannot have the step {step.name!r}", hint=hint)
    element = _ELEMENT.read(Element, fields["element"])
    return Coding(element, tuple(fields["shape"]), steps, fields["tolerance"])
