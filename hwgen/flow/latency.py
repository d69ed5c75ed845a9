"""The parameters and the mapping that finish one vector soonest.

That depends on the netlist's shape, which no estimate knows, so each promising way is mapped and scheduled.
"""

import math
from collections.abc import Callable, Mapping

from hwgen.flow.targets import Target
from hwgen.ir.netlist import Netlist
from hwgen.tfhe import Params

# Of `Builder.stride`, besides 0.
_STRIDES = 3, 1
# An estimate may be this much too high, and a netlist within this much of its time in bulk is wide enough.
_DOUBT = 1.25
# No more ways are tried once they have had so many rotations in all.
_MOST_ROTATIONS = 100_000


def soonest(
    estimates: Mapping[Params, float], mapped: Callable[[Params, int], Netlist], target: Target, strides: bool
) -> tuple[Params, Netlist]:
    """`estimates` are seconds in bulk, which one vector cannot beat. `mapped` takes a set and a stride."""
    timed: list[tuple[float, Params, Netlist]] = []

    def attempt(params: Params, stride: int) -> Netlist | None:
        least = min((seconds for seconds, _, _ in timed), default=math.inf)
        spent = sum(netlist.rotations for _, _, netlist in timed)
        if estimates[params] > _DOUBT * least or spent > _MOST_ROTATIONS:
            return None
        netlist = mapped(params, stride)
        timed.append((target.seconds(netlist, params, target.engine_for(netlist, params)), params, netlist))
        return netlist

    for params in sorted(estimates, key=estimates.__getitem__):
        plain = attempt(params, 0)
        if (
            plain
            and strides
            and params.slots > 2
            and timed[-1][0] > _DOUBT * target.seconds_in_bulk(plain, params)
        ):
            for stride in _STRIDES:
                shallow = attempt(params, stride)
                if not shallow or shallow.rotations == plain.rotations:
                    break
    return min(timed, key=lambda each: each[0])[1:]
