"""The task graph in Graphviz's language."""

import numpy as np

from hwgen.ir.netlist import Netlist
from hwgen.ir.netlist_eval import drivers
from hwgen.schedule.graph import Plan

# Graphviz takes minutes beyond this, and nobody reads the result.
MOST_TASKS = 500


def dot(netlist: Netlist, plan: Plan) -> str:
    """One vector's tasks, each with its chief operator. An edge counts the ciphertexts that it carries."""
    driver = drivers(netlist)
    task_of = np.full(netlist.rotations + 1, -1)
    task_of[plan.gate] = np.repeat(np.arange(len(plan)), np.diff(plan.start))
    lines = ["digraph tasks {", "  node [shape=box];", "  inputs [shape=oval];"]

    def edges(wires: np.ndarray, reader: str) -> None:
        for task, count in zip(
            *np.unique(task_of[driver[np.unique(wires)]], return_counts=True), strict=True
        ):
            lines.append(f"  {'inputs' if task < 0 else f'task{task}'} -> {reader} [label={count}];")

    for task in range(min(len(plan), MOST_TASKS)):
        gates = plan.batch(task)[1]
        operator = netlist.sources[np.bincount(netlist.gate_source[gates]).argmax()].operator
        operator = "".join(c if c.isalnum() or c in "._ " else "_" for c in operator)
        lines.append(f'  task{task} [label="{len(gates)} rotations\\n{operator}"];')
        edges(np.concatenate([netlist.gates.row(gate)[0] for gate in gates]), f"task{task}")
    if len(plan) > MOST_TASKS:
        lines.append(f'  rest [shape=plaintext, label="and {len(plan) - MOST_TASKS:,} later tasks"];')
    else:
        lines.append("  outputs [shape=oval];")
        edges(netlist.outputs.wire, "outputs")
    return "\n".join([*lines, "}\n"])
