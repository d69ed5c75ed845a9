"""Questions about slang's statements: whether a loop is counted, and whether a block depends on its past."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from pyslang import ast

SIGNALS = (ast.SymbolKind.Variable, ast.SymbolKind.Net)
LOOPS = (
    ast.StatementKind.ForLoop,
    ast.StatementKind.WhileLoop,
    ast.StatementKind.DoWhileLoop,
    ast.StatementKind.ForeverLoop,
)

_Tree = ast.Statement | ast.Expression | ast.TimingControl
_Part = TypeVar("_Part")


def is_counted(loop: ast.Statement) -> bool:
    """Whether it is a `for` whose end depends on no signal but its own counters."""
    end, steps = (loop.stopExpr, loop.steps) if isinstance(loop, ast.ForLoopStatement) else (None, ())
    return end is not None and not _signals(end).difference(*map(_signals, steps))


def edges(timing: ast.TimingControl) -> int:
    kinds = _within(timing, ast.TimingControlKind.SignalEvent, lambda event: event.edge)
    return sum(kind in (ast.EdgeKind.PosEdge, ast.EdgeKind.NegEdge, ast.EdgeKind.BothEdges) for kind in kinds)


def stale_reads(body: ast.Statement, timing: ast.TimingControl | None) -> Iterator[str]:
    """How a combinational block can use an old value, since a simulator does not run it again in time."""
    assignments = _within(body, ast.ExpressionKind.Assignment, lambda node: node)
    if timing and (listed := _signals(timing)):
        own = _within(body, ast.StatementKind.VariableDeclaration, lambda node: node.symbol.name)
        if missing := _signals(body).difference(listed, own, *(_signals(each.left) for each in assignments)):
            yield f"reads {', '.join(sorted(missing))} without waiting for it"
    first_uses: dict[ast.Symbol, ast.Expression] = {}
    for use in _within(body, ast.ExpressionKind.NamedValue, lambda node: node):
        first_uses.setdefault(use.symbol, use)
    targets = {
        use for each in assignments for use in _within(each.left, ast.ExpressionKind.NamedValue, lambda n: n)
    }
    wholes = (each.left for each in assignments if not each.isNonBlocking)
    for symbol in dict.fromkeys(left.symbol for left in wholes if isinstance(left, ast.NamedValueExpression)):
        if first_uses[symbol] not in targets and not _starts_afresh(symbol):
            yield f"reads {symbol.name} before it assigns it"


def _starts_afresh(symbol: ast.Symbol) -> bool:
    return isinstance(symbol, ast.VariableSymbol) and symbol.lifetime == ast.VariableLifetime.Automatic


def _within(root: _Tree, kind: object, part: Callable[..., _Part]) -> list[_Part]:
    found: list[_Part] = []
    root.visit(lookup_table={kind: lambda node: found.append(part(node))})
    return found


def _signals(root: _Tree) -> set[str]:
    symbols = _within(root, ast.ExpressionKind.NamedValue, lambda node: node.symbol)
    return {symbol.name for symbol in symbols if symbol.kind in SIGNALS}
