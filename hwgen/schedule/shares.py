"""One plan for several engines: each of its batches is cut into a share for every engine."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from hwgen.compiled import Array
from hwgen.ir.netlist import Netlist
from hwgen.schedule.graph import Plan
from hwgen.schedule.segments import runs


@dataclass(frozen=True, eq=False)
class Share:
    """An engine's part of each batch, which may be empty, and the outputs that it makes."""

    plan: Plan
    outputs: Array


def shares(netlist: Netlist, plan: Plan, engines: int) -> list[Share]:
    """As even as can be, the first engine's being the largest.

    A share is a run of neighbours, so gates that read the same wide sum mostly stay together.
    """
    outputs = np.array_split(np.arange(plan.vectors * len(netlist.outputs)), engines)
    if engines == 1:
        return [Share(plan, outputs[0])]
    each, extra = np.divmod(np.diff(plan.start), engines)
    found = []
    for engine in range(engines):
        counts = each + (engine < extra)
        batch, place = runs(counts)
        members = (plan.start[:-1] + engine * each + np.minimum(engine, extra))[batch] + place
        start = np.concatenate([[0], np.cumsum(counts)])
        own = dataclasses.replace(plan, start=start, vector=plan.vector[members], gate=plan.gate[members])
        found.append(Share(own, outputs[engine]))
    return found
