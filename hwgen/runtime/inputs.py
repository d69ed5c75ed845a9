"""A program's input ciphertexts, from plain bits: the bits themselves, then the rungs of their ladders."""

import numpy as np
from numpy.typing import NDArray

from hwgen import tfhe
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Port, Signature
from hwgen.ir.wide import Ladders, input_messages, residues
from hwgen.tfhe.ntt import Words


def messages(params: tfhe.Params, signature: Signature, ladders: Ladders, bits: NDArray[np.uint8]) -> Words:
    """From input bits, along the last axis, to what each input wire adds to its ciphertext's body."""
    rungs = input_messages(signature, ladders, params.slots, bits)[..., signature.input_bits :]
    return np.concatenate(
        [bits.astype(np.int64) * params.port_unit, residues(rungs, params.modulus)], axis=-1
    )


def places(ports: tuple[Port, ...], ladders: Ladders) -> list[tuple[slice, slice]]:
    """Where each port's bits, and its rungs, lie among the wires of these ports."""
    rungs = [ladders[port.name].wires(port) if port.name in ladders else 0 for port in ports]
    edges = np.cumsum([0, *(port.bits for port in ports), *rungs]).tolist()
    spans = list(map(slice, edges, edges[1:]))
    return list(zip(spans[: len(ports)], spans[len(ports) :], strict=True))


def encrypted(secret: tfhe.SecretKey, netlist: Netlist, bits: NDArray[np.uint8]) -> Words:
    """One vector's input wires, as a client and a server make them together: plain arguments are trivial."""
    ports, bodies = (
        netlist.signature.inputs,
        messages(secret.params, netlist.signature, netlist.ladders, bits),
    )
    wires = tfhe.encrypt_messages(secret, bodies).expand()
    for port, spans in zip(ports, places(ports, netlist.ladders), strict=True):
        for span in () if port.secret else spans:
            wires[span] = tfhe.trivial_messages(secret.params, bodies[span])
    return wires
