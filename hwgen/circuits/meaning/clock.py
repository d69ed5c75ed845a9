"""Which input is the clock."""

from hwgen.circuits.design import FinalError
from hwgen.circuits.meaning.elaboration import Elaboration
from hwgen.circuits.meaning.machine import Machine
from hwgen.circuits.meaning.registers import is_register
from hwgen.errors import HwgenError

_USE_AN_ENABLE = "clock everything from one edge of one input, and use enables"


def find_clock(whole: Elaboration, live: Machine, cycles: int | None) -> int | None:
    """Its place among the inputs. BLIF's flip-flops need not name one."""
    design, nets = whole.design, whole.nets
    registers = [register for register in whole.clocks if register.states.keys() & live.states.keys()]
    registers.sort(key=lambda register: (register.cell.location.file, register.cell.location.line))
    if cycles is None:
        for register in registers:
            hint = "say how many clock cycles to run, with --cycles N"
            name = nets.known_as(register.cell.result)
            raise FinalError(f"{name} is a flip-flop, which needs --cycles", register.cell.location, hint)
        return None

    ports = {variables[0] >> 1: place for place, variables in enumerate(whole.inputs) if len(variables) == 1}
    clocked = {
        register.cell: clock for register in registers if (clock := whole.clocks[register]) is not None
    }
    edges = whole.machine(list(clocked.values()), {}).outputs
    for cell, edge in zip(clocked, edges, strict=True):
        if edge >> 1 not in ports:
            problem = "has a clock that is not a one-bit input"
        elif edge != edges[0]:
            name = design.inputs[ports[edge >> 1]].port.name
            problem = (
                f"ticks on the other edge of {name}"
                if edge ^ edges[0] == 1
                else f"has a second clock, {name}"
            )
        else:
            continue
        raise HwgenError(f"{nets.known_as(cell.result)} {problem}", cell.location, _USE_AN_ENABLE)
    if edges:
        port, _, location = design.inputs[place := ports[edges[0] >> 1]]
        if edges[0] >> 1 in live.nodes:
            raise HwgenError(f"the clock {port.name} is also used as data", location, _USE_AN_ENABLE)
        return place
    # The arguments stay the same when no output depends on the registers.
    idle = {nets.source(net) for cell in design.cells if is_register(cell) for net in cell.reads("CLK")}
    unread = (place for node, place in ports.items() if node not in live.nodes)
    return next((place for place in unread if design.inputs[place].nets[0] in idle), None)
