"""The levels of a program as JSON and arrays, for `container`. Field names here are part of the format."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import Location
from hwgen.ir.container import Contents
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.stored_signature import signature_from, signature_json
from hwgen.ir.words import Node, Op, Source, WordGraph
from hwgen.records import Json

Stored = tuple[Json, dict[str, NDArray[Any]]]

_SUMS = ("start", "wire", "weight", "offset")
_GATE_ARRAYS = ("first_wire", "taps", "tap_offset", "gate_source")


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
    return header, arrays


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
    )


def store_words(graph: WordGraph) -> Stored:
    """Nodes that differ only in their operands share a kind. Operations go by name, so `Op` may grow."""
    kinds: dict[tuple[Any, ...], int] = {}
    kind = [
        kinds.setdefault((op, width, len(args), attr), len(kinds)) for op, width, args, attr in graph.nodes
    ]
    header = {
        "signature": signature_json(graph.signature),
        "sources": [_placed_json(*source) for source in graph.sources],
        "kinds": [[op.name, *rest] for op, *rest in kinds],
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
    return WordGraph(signature, nodes, lists["node_source"], _sources_from(header), lists["outputs"])


def _placed_json(text: str, location: Location) -> list[Any]:
    return [text, location.file, location.line, location.column]


def _sources_from(header: Json) -> list[Source]:
    return [Source(operator, Location(*place)) for operator, *place in header["sources"]]
