"""Tree ensembles. Every test is made, a leaf is reached if all those above it agree, and leaves are summed.

The client sends each float as an integer in the same order, so a threshold is a comparison with a constant,
and stays with the server. Leaves are in fixed point, on a grid that divides the largest of them: the votes of
a forest are then exact, and so are their ties.
"""

from dataclasses import dataclass, replace

import numpy as np

from hwgen.errors import HwgenError
from hwgen.ir.coding import Array, Step, apply, order_keys
from hwgen.ir.signature import Element
from hwgen.tosa_to_arith.onnx.function import Tensor, places
from hwgen.tosa_to_arith.onnx.nodes import ML, Node, lowers
from hwgen.tosa_to_arith.onnx.operators.classical import (
    FLOAT,
    as_rows,
    both_classes,
    label_at,
    labels_of,
    transformed,
)
from hwgen.tosa_to_arith.onnx.operators.reductions import argmax
from hwgen.tosa_to_arith.onnx.scalars import Operand
from hwgen.tosa_to_arith.onnx.server import Server, real, require_word
from hwgen.tosa_to_arith.onnx.values import Unsent, Value, rises

_LEAF_BITS = 22
_NARROW = 2**16
_MODES = ("LEAF", "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ")


@dataclass(frozen=True)
class _Leaves:
    """`reached` has a column for each leaf; `values` and `trees` have a row."""

    reached: Tensor
    values: Array
    trees: Array


def _numbers(node: Node, name: str) -> Array:
    given = node.get(f"{name}_as_tensor")
    return np.array(node.get(name, []), FLOAT) if given is None else given


@lowers("TreeEnsembleRegressor", ML)
def _regressor(node: Node) -> Value:
    node.require("aggregate_function", "SUM", "AVERAGE")
    leaves = _leaves(node, "target", node.get("n_targets", 1))
    if node.get("aggregate_function") == "AVERAGE":
        leaves = replace(leaves, values=leaves.values / len(np.unique(leaves.trees)))
    return transformed(node, _total(node.server, leaves, _numbers(node, "base_values")))


@lowers("TreeEnsembleClassifier", ML)
def _classifier(node: Node) -> list[Value]:
    server, classes, base = node.server, len(labels_of(node)), _numbers(node, "base_values")
    leaves = _leaves(node, "class", classes)
    is_binary = classes == 2 and len(set(node.get("class_ids"))) == 1
    if not is_binary:
        ranks = scores = _total(server, leaves, base)
        winners = (leaves.values + (base if len(base) else 0)).argmax(axis=1)
    else:
        # ONNX Runtime reads one column that is never negative as the second class's probability.
        leaves, base = replace(leaves, values=leaves.values.sum(axis=1, keepdims=True)), base[-1:]
        is_probability = bool((leaves.values >= 0).all())
        score = _total(server, leaves, base)
        ranks = both_classes(server, score.then("add", np.array(-_boundary(leaves, is_probability))), 0)
        scores, winners = (
            both_classes(server, score, is_probability),
            leaves.values[:, 0] + base.sum() > is_probability / 2,
        )
        node = (
            replace(node, attributes=node.attributes | {"post_transform": "NONE"}) if is_probability else node
        )
    if len(np.unique(leaves.trees)) > 1:
        return [label_at(node, argmax(server, ranks, 1)), transformed(node, scores)]
    shape, column = (leaves.reached.shape[0], 1), winners[:, None].astype(np.int64)
    index = _weighted(server, leaves.reached, column, np.zeros(1, np.int64), classes - 1)
    return [label_at(node, Value(index, np.dtype(np.int64), shape)), transformed(node, scores)]


def _boundary(leaves: _Leaves, is_probability: bool) -> float:
    """A score above this gives the second class. A tied vote goes as its sum in float32 makes it go."""
    vote, count = leaves.values.max(), len(np.unique(leaves.trees))
    if not is_probability or abs(vote * (count // 2) - 0.5) > 1e-6:
        return is_probability / 2
    tie = np.cumsum(np.full(count // 2, vote, FLOAT))[-1]
    return vote * (count // 2 - (tie > 0.5) * 2.0**-_LEAF_BITS)


def _total(server: Server, leaves: _Leaves, base: Array) -> Value:
    """Each tree's least leaf is taken out, which leaves sums that are never negative, and many zeros."""
    unit = (abs(leaves.values).max() or 1.0) / 2**_LEAF_BITS
    whole, trees = (
        np.rint(leaves.values / unit).astype(np.int64),
        np.unique(leaves.trees, return_inverse=True)[1],
    )
    least, most = (np.full((trees.max() + 1, whole.shape[1]), sign * 2**_LEAF_BITS) for sign in (1, -1))
    np.minimum.at(least, trees, whole)
    np.maximum.at(most, trees, whole)
    offsets = least.sum(axis=0) * unit + (base.astype(np.float64) if len(base) else 0)
    require_word(0, np.ptp(offsets) / unit + 2.0**_LEAF_BITS * 2 * len(least))
    whole, start = whole - least[trees], np.rint((offsets - offsets.min()) / unit).astype(np.int64)
    shared = int(np.gcd.reduce(np.append(whole, start))) or 1
    top = int((start + (most - least).sum(axis=0)).max()) // shared
    total = _weighted(server, leaves.reached, whole // shared, start // shared, top)
    return real(total, np.array(unit * shared), FLOAT).then("add", np.array(offsets.min()))


def _weighted(server: Server, reached: Tensor, weights: Array, start: Array, top: int) -> Tensor:
    """The compiler cannot see that each tree has one leaf reached, so a mask tells it the sum's size."""
    total = server.function.contract("linalg.matmul", reached, weights, start, (reached.shape[0], len(start)))
    mask = 2 ** top.bit_length() - 1
    return server.function.map(np.bitwise_and, total, mask).within(0, mask)


def _leaves(node: Node, prefix: str, columns: int) -> _Leaves:
    function = node.server.function
    trees, ids, modes = (np.array(node.get(f"nodes_{name}", [])) for name in ("treeids", "nodeids", "modes"))
    for mode in set(modes.tolist()) - set(_MODES):
        raise HwgenError(f"the mode {mode} is not supported")
    place = {key: index for index, key in enumerate(zip(trees.tolist(), ids.tolist(), strict=True))}
    branches = np.flatnonzero(modes != "LEAF")
    children = np.zeros((len(modes), 2), np.int64)
    for side, name in enumerate(("nodes_falsenodeids", "nodes_truenodeids")):
        targets = np.array(node.get(name))[branches].tolist()
        children[branches, side] = [place[key] for key in zip(trees[branches].tolist(), targets, strict=True)]
    if len(np.unique(children[branches])) < 2 * len(branches) or len(place) < len(modes):
        raise HwgenError("its nodes do not form trees")
    function.check((len(modes), columns))
    values = np.zeros((len(modes), columns))
    voters = [
        place[key] for key in zip(node.get(f"{prefix}_treeids"), node.get(f"{prefix}_nodeids"), strict=True)
    ]
    np.add.at(values, (voters, node.get(f"{prefix}_ids")), _numbers(node, f"{prefix}_weights"))

    x = as_rows(node)
    level = np.setdiff1d(np.arange(len(modes)), children[branches])
    reached = function.constant(np.ones((x.shape[0], len(level)), np.int64))
    passed, levels = (
        _tests(node, x, branches, modes[branches]) if len(branches) else reached,
        [(level, reached)],
    )
    while len(inner := np.flatnonzero(modes[level] != "LEAF")):
        above = function.take([reached], places(reached.shape)[:, inner.repeat(2)])
        tests = function.take(
            [passed], places(passed.shape)[:, np.searchsorted(branches, level[inner]).repeat(2)]
        )
        reached = function.map(
            lambda a, test, flip: a & (test ^ flip), above, tests, np.tile([1, 0], len(inner))
        )
        levels.append((level := children[level[inner]].ravel(), reached))
    found = np.concatenate([level for level, _ in levels])
    if len(found) < len(modes):
        raise HwgenError("its nodes do not form trees")
    starts = np.cumsum([0, *(x.shape[0] * len(level) for level, _ in levels)])
    cells = np.hstack(
        [start + places(tensor.shape) for start, (_, tensor) in zip(starts, levels, strict=False)]
    )
    is_leaf = modes[found] == "LEAF"
    reached = function.take([tensor for _, tensor in levels], cells[:, is_leaf]).within(0, 1)
    return _Leaves(reached, values[found[is_leaf]], trees[found[is_leaf]])


def _tests(node: Node, x: Value, branches: Array, modes: Array) -> Tensor:
    """Whether each branch's test holds: from x >= t and x > t, and with the rule for a missing value."""
    server, thresholds = node.server, _numbers(node, "nodes_values")[branches]
    features = np.array(node.get("nodes_featureids"))[branches]
    x = x if x.dtype == np.float64 else x.cast(FLOAT)
    tested = server.move(server.settled(x), lambda cells: cells[:, features])
    codes, reaching, passing, missing = _in_order(server, tested, thresholds)
    is_equality, is_strict = (
        np.isin(modes, ("BRANCH_EQ", "BRANCH_NEQ")),
        np.isin(modes, ("BRANCH_LEQ", "BRANCH_GT")),
    )
    flip = np.isin(modes, ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_NEQ"))
    tracks = np.array(node.get("nodes_missing_value_tracks_true") or [0] * len(node.get("nodes_modes")))[
        branches
    ]
    # A missing value is the greatest of keys, but as a float it passes no threshold.
    unaided = ((not codes.is_float) & ~is_equality) ^ flip
    wrong = unaided != ((tracks != 0) | (modes == "BRANCH_NEQ"))

    def holds(x: Operand, first: Operand, second: Operand, *flags: Operand) -> Operand:
        has_second, is_flipped, is_wrong = flags
        is_missing = (x == x) ^ 1 if codes.is_float else x >= missing
        return (x >= first) ^ ((x >= second) & has_second) ^ is_flipped ^ (is_missing & is_wrong)

    return server.function.map(
        holds, codes, np.where(is_strict, passing, reaching), passing, is_equality, flip, wrong
    )


def _in_order(server: Server, x: Value, thresholds: Array) -> tuple[Tensor, Array, Array, int]:
    """Numbers in x's order; the least that reach, and that pass, each threshold; and the least for NaN."""
    found = server.integers(x)
    if (
        found
        and isinstance(codes := found.base, Tensor)
        and codes.high - codes.low < _NARROW
        and all(map(rises, found.steps))
    ):
        server.function.check((codes.high - codes.low + 1, *x.shape))
        grid = apply(found.steps, np.arange(codes.low, codes.high + 1)[:, None, None])
        return (
            codes,
            codes.low + (grid < thresholds).sum(axis=0),
            codes.low + (grid <= thresholds).sum(axis=0),
            codes.high + 1,
        )
    nearest = thresholds.astype(x.dtype)
    above = np.nextafter(nearest, np.array(np.inf, x.dtype))
    reaching, passing = (
        np.where(nearest >= thresholds, nearest, above),
        np.where(nearest > thresholds, nearest, above),
    )
    if not isinstance(x.base, Unsent) or not x.is_elementwise:
        return server.floats(x), reaching, passing, 0
    keys = server.arguments.send(x.base, (*x.steps, Step("order")), Element("int", 8 * x.dtype.itemsize))
    beyond = int(order_keys(np.array(np.inf, x.dtype))) + 1
    # Nothing passes an infinite threshold. The top bits alone tell NaN's key from infinity's.
    passing = np.where(thresholds == np.inf, beyond, order_keys(passing))
    return keys, order_keys(reaching), passing, (beyond + keys.high) // 2
