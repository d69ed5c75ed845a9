"""What a planned program asks of the engine, for the cycle model."""

import dataclasses

import numpy as np

from hwgen.arch import CycleModel, EngineSize, Layout, Resources, Work
from hwgen.arch.array.registers import RELOCATION_CYCLES
from hwgen.compiled import Array
from hwgen.ir.netlist import Netlist
from hwgen.schedule.graph import Plan
from hwgen.schedule.segments import runs, segment_sums
from hwgen.schedule.shares import shares
from hwgen.schedule.term_lists import Rows, TermLists
from hwgen.tfhe.params import Params


def model_cycles(netlist: Netlist, plan: Plan, params: Params, size: EngineSize, resources: Resources) -> int:
    """What the cycle model predicts for `assemble`'s program.

    An array's engines meet between making wires and summing, so each kind of work lasts as its most does.
    """
    if size.engines:
        resources = dataclasses.replace(resources, latency=resources.latency + RELOCATION_CYCLES)
    model, batches, results = CycleModel(params, size, resources), [], []
    for share in shares(netlist, plan, size.copies):
        outputs, sums = len(share.outputs), _output_sums(netlist, share.outputs, model.layout)
        results.append(Work(outputs, wires=0, taps=0, switched=outputs * netlist.short_key_ports, **sums))
        batches.append(batch_work(netlist, share.plan, model.layout))
    return round(model.batch_cycles(_most(batches)).sum() + model.output_cycles(_most(results)))


def batch_work(netlist: Netlist, plan: Plan, layout: Layout) -> Work:
    first_wire, direct = netlist.first_wire - netlist.inputs, reads_short(netlist)
    columns = {
        "wires": np.diff(first_wire),
        "taps": segment_sums(np.abs(netlist.taps).sum(axis=1), first_wire),
        "switched": ~direct,
        "tables": netlist.table != 0,
    }
    totals = {name: segment_sums(column[plan.gate], plan.start) for name, column in columns.items()}
    sums = _sums(gate_lists(netlist, plan, layout), len(plan), ~direct[plan.gate])
    return Work(np.diff(plan.start), dependent=dependent(plan)[:-1], **totals, **sums)


def gate_lists(netlist: Netlist, plan: Plan, layout: Layout) -> TermLists:
    return TermLists(
        netlist, Rows.of_gates(netlist, plan.vector, plan.gate, runs(np.diff(plan.start))[0]), layout
    )


def dependent(plan: Plan) -> Array:
    """For each step, whether it needs the wires of the batch before. The last, of the outputs, does."""
    return np.append(plan.after >= np.arange(len(plan)) - 1, True)


def reads_short(netlist: Netlist) -> Array:
    if not netlist.short_key_ports:
        return np.zeros(netlist.rotations, np.bool_)
    return segment_sums(netlist.gates.wire < netlist.inputs, netlist.gates.start) > 0


def _output_sums(netlist: Netlist, outputs: Array, layout: Layout) -> dict[str, Array]:
    rows = Rows.of_outputs(netlist, outputs)
    return {name: each.sum() for name, each in _sums(TermLists(netlist, rows, layout), 1, True).items()}


def _sums(lists: TermLists, groups: int, long: Array | bool) -> dict[str, Array]:
    """Each group's fields of `Work` for its `long` sums. What the batch summer makes is then added once."""
    rows = lists.rows
    additions = segment_sums(np.abs(rows.sums.weight), rows.sums.start)[rows.row] * long
    additions[lists.listed] = 1
    of_lists = rows.group[lists.listed[lists.lane == 0]]
    return {
        "terms": np.bincount(rows.group, additions, groups),
        "wide_sums": np.bincount(of_lists, lists.count, groups),
        "lists": np.bincount(of_lists, minlength=groups),
        "wide_terms": np.bincount(of_lists, lists.terms, groups),
    }


def _most(works: list[Work]) -> Work:
    return Work(**{name: np.max([vars(work)[name] for work in works], axis=0) for name in vars(works[0])})
