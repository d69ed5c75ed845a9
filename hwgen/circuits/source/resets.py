"""Mends a fault of `read_slang`: a bit that only an asynchronous reset assigns gets no flip-flop.

`if (r) A else B` becomes `if (r) A else if (r) A else B`, which means the same, and has the clocked branch
assign all that the reset does.
"""

from pyslang import SourceLocation, ast
from pyslang.parsing import Token
from pyslang.syntax import BlockStatementSyntax, ConditionalStatementSyntax, SyntaxNode


def repeated_reset(statement: ast.Statement) -> tuple[SourceLocation, str] | None:
    """Where to insert what, for the body of a block with two edges. The text has one line."""
    node = statement.syntax
    while isinstance(node, BlockStatementSyntax) and len(node.items):
        node = node.items[len(node.items) - 1]
    if not isinstance(node, ConditionalStatementSyntax):
        return None
    where = node.ifKeyword.location
    # A scope of its own lets it repeat the names of blocks.
    scope = f"begin : reset${where.offset}"
    return where, f"if ({_line(node.predicate)}) {scope} {_line(node.statement)} end else "


def _line(node: SyntaxNode) -> str:
    """Macros come expanded, and comments are left out."""
    words: list[str] = []

    def take(part: object) -> None:
        if isinstance(part, Token):
            words.append(" " * bool(part.trivia) + part.rawText)

    node.visit(take)
    return "".join(words) + " "
