"""The figures of `report.json`. Every time in it is modelled."""

import math
from collections import Counter
from pathlib import Path

import numpy as np

from hwgen.arch import EngineSize
from hwgen.flow.folder.build import Mapped
from hwgen.flow.options import CPU
from hwgen.flow.results import INSECURE
from hwgen.flow.targets import Target, dram_boards
from hwgen.gates import Verdict
from hwgen.ir.netlist_eval import levels
from hwgen.ir.words import Op, WordGraph
from hwgen.records import Json
from hwgen.tfhe import Params


def describe(program: Path, graph: WordGraph, mapped: Mapped, verdict: Verdict, cycles: int) -> Json:
    """`cycles` are the engine's, for one vector."""
    netlist, params = mapped.netlist, mapped.params
    by_source = np.bincount(netlist.gate_source, minlength=len(netlist.sources)).tolist()
    by_operator: Counter[str] = Counter()
    for source, count in zip(netlist.sources, by_source, strict=True):
        by_operator[source.operator] += count
    floats = {
        graph.sources[s] for node, s in zip(graph.nodes, graph.node_source, strict=True) if node.op >= Op.FADD
    }
    float_rotations = sum(
        count for source, count in zip(netlist.sources, by_source, strict=True) if source in floats
    )

    warnings = [INSECURE] if params.insecure else []
    if float_rotations:
        share = float_rotations / netlist.rotations
        cure = "Quantising to int8"
        if program.suffix.lower() == ".onnx":
            cure = f"`hwgen quantize {program.name} --calibrate ROWS.csv --bits 5 -o OUT.onnx`"
        warnings.append(
            f"Operators on floats take {float_rotations:,} rotations, {share:.0%} of all. "
            f"{cure} makes each sum and product tens of times cheaper."
        )
    return {
        "program": program.name,
        "entry": netlist.signature.entry,
        "warnings": warnings,
        "blind_rotations": netlist.rotations,
        "float_rotations": float_rotations,
        "wide_sums": len(netlist.wide.block) if netlist.wide else 0,
        "input_ciphertexts": netlist.inputs,
        "depth": int(levels(netlist).max(initial=0)),
        "slots": params.slots,
        "security_bits": params.security_bits,
        "insecure": params.insecure,
        "log2_failure": verdict.log2_failure,
        "log2_program_failure": verdict.log2_program_failure,
        "cycles": cycles,
        "times_are": "modelled",
        "board": mapped.board,
        "params": params.to_json(),
        "engine": mapped.size.to_json() | {"multipliers": mapped.size.multipliers(params)},
        "key_bytes": _key_bytes(params),
        "targets": _targets(mapped, cycles),
        "rotations_by_operator": dict((+by_operator).most_common()),
    }


def _key_bytes(params: Params) -> dict[str, int]:
    rotation, switch = math.prod(params.rotation_key_shape), math.prod(params.switch_key_shape)
    word, short_word = math.ceil(params.key_bits / 8), math.ceil(params.ks_bits / 8)
    return {
        "rotation_key": rotation * params.key_bits // 8,
        "switching_key": switch * params.ks_bits // 8,
        "evaluation_key_file": rotation // (params.k + 1) * word + switch // (params.n + 1) * short_word,
    }


def _targets(mapped: Mapped, cycles: int) -> list[Json]:
    netlist, params = mapped.netlist, mapped.params

    def engine(name: str, target: Target, size: EngineSize, seconds: float) -> Json:
        multipliers = size.multipliers(params)
        return {
            "name": name,
            "size": f"{size.engines} x " * bool(size.engines)
            + f"{multipliers} multipliers, batch {size.batch}, {target.resources.clock_mhz:g} MHz",
            "seconds": seconds,
            "seconds_in_bulk": target.seconds_in_bulk(netlist, params, size),
        }

    own = mapped.board if mapped.board not in (None, CPU) else "this engine, on a fast memory"
    rows = [
        engine(own, Target(own, mapped.resources), mapped.size, cycles / mapped.resources.clock_mhz / 1e6)
    ]
    for board in dram_boards():
        if board.name and board.name != mapped.board and board.holding([params]):
            size = board.engine(params)
            rows.append(engine(board.name, board, size, board.seconds(netlist, params, size)))
    bulk = Target.of(CPU).seconds_in_bulk(netlist, params, mapped.size)
    return [
        *rows,
        {"name": CPU, "size": "one core, in full batches", "seconds": bulk, "seconds_in_bulk": bulk},
    ]
