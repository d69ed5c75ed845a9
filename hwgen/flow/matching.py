"""Whether ciphertexts hold the values that a program takes or gives, and mean the same by them.

A file lists the ports that it was made for. Weights are no part of a port, so they may change freely.
"""

from collections.abc import Sequence

from hwgen.errors import HwgenError, Location
from hwgen.ir.signature import Port, Signature
from hwgen.ir.stored_signature import port_json
from hwgen.progress import Progress
from hwgen.runtime.files import Ciphertexts

_AGAIN = "copy the build's client/ again, and encrypt with that"


def require_inputs(
    sealed: Sequence[Ciphertexts], wanted: Signature, where: Location, progress: Progress
) -> None:
    """`sealed` holds all of `wanted.inputs`, in order. Results are matched by their types alone."""
    held = [(port, part) for part in sealed for port in part.layout.outputs]
    ports = [port for port, _ in held]
    _require_types(ports, wanted.inputs, "takes", where)
    if all(part.fresh for part in sealed):
        # Files of another function, or that each hold some of the arguments, were meant to go by position.
        own = len(sealed) == 1 and sealed[0].binding and sealed[0].layout.entry == wanted.entry
        if _moved(ports, wanted.inputs, own) or (own and _names(ports) != _names(wanted.inputs)):
            raise _other_ports(ports, wanted.inputs, "takes", where, _AGAIN)
    for (port, part), ours in zip(held, wanted.inputs, strict=True):
        if not part.fresh and (port.coding or ours.coding):
            message = f"{port.name} cannot be {ours.name}: the client quantises or decodes a model's values"
            raise HwgenError(message, where, "decrypt it and encrypt it again, or join the two models")
        if port_json(port).get("coding") != port_json(ours).get("coding"):
            raise HwgenError(f"{ours.name} was quantised for another model than this one", where, _AGAIN)
        if ours.bounds and not _within(port.bounds, ours.bounds):
            doubt = f"{ours.name} was not encrypted for the range {ours.bounds[0]}:{ours.bounds[1]}"
            if part.fresh and part.binding:
                raise HwgenError(doubt, where, _AGAIN)
            progress.note(f"warning: {doubt}, and a value outside it gives a wrong result")


def require_results(sealed: Ciphertexts, wanted: Signature, where: Location) -> None:
    if sealed.fresh:
        raise HwgenError("these are inputs, not results", where, "`hwgen evaluate` computes the results")
    held = sealed.layout.outputs
    _require_types(held, wanted.outputs, "gives", where)
    if _moved(held, wanted.outputs, sealed.layout.entry == wanted.entry):
        raise _other_ports(held, wanted.outputs, "gives", where, "copy the build's client/ again")


def _require_types(held: Sequence[Port], wanted: Sequence[Port], verb: str, where: Location) -> None:
    ours, theirs = (", ".join(port.type for port in ports) for ports in (wanted, held))
    if ours != theirs:
        raise HwgenError(f"these ciphertexts hold ({theirs}), and the program {verb} ({ours})", where)


def _names(ports: Sequence[Port]) -> list[str]:
    return [port.name for port in ports]


def _labels(ports: Sequence[Port]) -> list[str]:
    return [port.alias or port.name for port in ports]


def _moved(held: Sequence[Port], wanted: Sequence[Port], same_function: bool) -> bool:
    """Whether a port has another place now. Between two functions, all ports must be common to tell."""
    theirs, ours = _labels(held), _labels(wanted)
    moved = any(label != there and label in ours for label, there in zip(theirs, ours, strict=True))
    return moved and (same_function or sorted(theirs) == sorted(ours))


def _within(inner: tuple[int, int] | None, outer: tuple[int, int]) -> bool:
    return inner is not None and outer[0] <= inner[0] and inner[1] <= outer[1]


def _other_ports(
    held: Sequence[Port], wanted: Sequence[Port], verb: str, where: Location, hint: str
) -> HwgenError:
    theirs, ours = (", ".join(_labels(ports)) for ports in (held, wanted))
    message = (
        f"these ciphertexts were made for another interface, ({theirs}), and the program {verb} ({ours})"
    )
    return HwgenError(message, where, hint)
