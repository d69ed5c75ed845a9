"""The levels of a program as JSON and arrays, for `container`. Field names here are part of the format."""

import itertools

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import Location
from hwgen.ir.container import Contents
from hwgen.ir.cycles import unrolled
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.stored_signature import signature_from, signature_json
from hwgen.ir.wide import Block, Ladder, Ladders, Wide
from hwgen.ir.words import Attr, Node, Op, Source, WordGraph
from hwgen.records import Json

Stored = tuple[Json, dict[str, NDArray[np.generic]]]

_SUMS = ("start", "wire", "weight", "offset")
_GATE_ARRAYS = ("first_wire", "taps", "tap_offset", "gate_source")
_WIDE_ARRAYS = ("table", "shift", "sum", "modulus", "block", "row", "constant")


def store_netlist(netlist: Netlist) -> Stored:
    header = {
        "signature": signature_json(netlist.signature),
        "slots": netlist.slots,
        "sources": [_placed_json(*source) for source in netlist.sources],
        "short_key_ports": netlist.short_key_ports,
    }
    arrays = {name: getattr(netlist, name) for name in _GATE_ARRAYS}
    for side in ("gates", "outputs"):
        arrays |= {f"{side}.{name}": getattr(getattr(netlist, side), name) for name in _SUMS}
    if wide := netlist.wide:
        header["wide"] = {"ladders": ladders_json(wide.ladders), "tables": wide.tables}
        arrays |= {f"wide.{name}": getattr(wide, name) for name in _WIDE_ARRAYS}
        arrays |= {
            "wide.block_shapes": np.array([(step, *wires.shape) for step, wires in wide.blocks], np.uint32),
            "wide.block_wires": np.concatenate([wires.ravel() for _, wires in wide.blocks]),
            "wide.row_lengths": np.array([len(row) for row in wide.rows], np.uint32),
            "wide.row_weights": np.concatenate(wide.rows),
        }
    return header, arrays


def ladders_json(ladders: Ladders) -> Json:
    return {name: ladder.to_json() for name, ladder in ladders.items()}


def ladders_from(fields: Json) -> Ladders:
    return {name: Ladder.from_json(ladder) for name, ladder in fields.items()}


def netlist_from(contents: Contents) -> Netlist:
    header, arrays = contents.header, contents.arrays
    gates, outputs = (Sums(*(arrays[f"{side}.{name}"] for name in _SUMS)) for side in ("gates", "outputs"))
    first_wire, taps, tap_offset, gate_source = (arrays[name] for name in _GATE_ARRAYS)
    return Netlist(
        signature_from(header["signature"]),
        header["slots"],
        gates,
        first_wire,
        taps,
        tap_offset,
        outputs,
        gate_source,
        tuple(_sources_from(header)),
        header["short_key_ports"],
        wide=_wide_from(contents) if "wide" in header else None,
    )


def _wide_from(contents: Contents) -> Wide:
    header, arrays = contents.header["wide"], contents.arrays
    shapes = arrays["wide.block_shapes"].astype(np.int64)
    wires = np.split(arrays["wide.block_wires"], np.cumsum(shapes[:, 1] * shapes[:, 2])[:-1])
    return Wide(
        ladders_from(header["ladders"]),
        tuple(map(tuple, header["tables"])),
        **{name: arrays[f"wide.{name}"] for name in _WIDE_ARRAYS},
        blocks=tuple(
            Block(step, part.reshape(shape))
            for (step, *shape), part in zip(shapes.tolist(), wires, strict=True)
        ),
        rows=tuple(np.split(arrays["wide.row_weights"], np.cumsum(arrays["wide.row_lengths"])[:-1])),
    )


def store_words(graph: WordGraph) -> Stored:
    """Nodes that differ only in their operands share a kind. Operations go by name, so `Op` may grow."""
    kinds: dict[tuple[Op, int, int, Attr], int] = {}
    kind = [
        kinds.setdefault((op, width, len(args), attr), len(kinds)) for op, width, args, attr in graph.nodes
    ]
    header = {
        "signature": signature_json(graph.signature),
        "sources": [_placed_json(*source) for source in graph.sources],
        "kinds": [[op.name, *rest] for op, *rest in kinds],
        "cycles": graph.cycles,
    }
    args = [arg for node in graph.nodes for arg in node.args]
    lists = {"kind": kind, "args": args, "node_source": graph.node_source, "outputs": graph.outputs}
    return header, {name: np.array(values, np.uint32) for name, values in lists.items()}


def words_from(contents: Contents) -> WordGraph:
    header, lists = contents.header, {name: array.tolist() for name, array in contents.arrays.items()}
    kinds = [
        (Op[op], width, arity, tuple(attr) if isinstance(attr, list) else attr)
        for op, width, arity, attr in header["kinds"]
    ]
    args = iter(lists["args"])
    nodes = [
        Node(op, width, tuple(itertools.islice(args, arity)), attr)
        for op, width, arity, attr in map(kinds.__getitem__, lists["kind"])
    ]
    signature = signature_from(header["signature"])
    sources, cycles = _sources_from(header), header["cycles"]
    return unrolled(WordGraph(signature, nodes, lists["node_source"], sources, lists["outputs"], cycles))


def _placed_json(text: str, location: Location) -> list[str | int | None]:
    return [text, location.file, location.line, location.column]


def _sources_from(header: Json) -> list[Source]:
    return [Source(operator, Location(*place)) for operator, *place in header["sources"]]
