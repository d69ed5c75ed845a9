"""A whole netlist by `tfhe.reference`, a gate at a time: the bits that every back end must give."""

import numpy as np

from hwgen.ir.netlist import Netlist, Sums
from hwgen.tfhe import EvalKey, reference
from hwgen.tfhe.ntt import Words


def evaluate(netlist: Netlist, key: EvalKey, inputs: Words) -> Words:
    """From one vector's input ciphertexts to those of its outputs, under the key that its ports have."""
    params, wires = key.params, list(inputs)
    constants = netlist.constants(params.modulus)

    def total(sums: Sums, row: int, constant: int, *, switched: bool) -> Words:
        read, weights, offset = sums.row(row)
        operands = np.array([wires[wire] for wire in read], np.int64)
        if netlist.short_key_ports and len(read) and read[0] < netlist.inputs:
            return reference.short_sum(params, operands, weights, offset)
        long = reference.weighted_sum(params, operands, weights, constant=constant)
        return reference.key_switch(params, key.switch, long) if switched else long

    for gate, table in enumerate(netlist.table):
        short = total(netlist.terms(np.array([gate])), 0, constants.gates[gate], switched=True)
        powers, test = (
            reference.modulus_switch(params, short),
            constants.test_polynomial(table, params.degree),
        )
        accumulator = reference.blind_rotate(params, key.rotation, powers, test)
        for row in range(*netlist.first_wire[gate : gate + 2] - netlist.inputs):
            wires.append(reference.samples(params, accumulator, netlist.taps[row], constants.wires[row]))
    return np.array(
        [
            total(netlist.outputs, row, offset * params.unit, switched=netlist.short_key_ports)
            for row, offset in enumerate(netlist.outputs.offset.tolist())
        ]
    )
