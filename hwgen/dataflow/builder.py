"""Makes word-graph nodes, folding constants and sharing equal nodes as it goes."""

from collections.abc import Sequence

from hwgen.dataflow.pruning import Key, prune
from hwgen.errors import HwgenError
from hwgen.ir.signature import Signature
from hwgen.ir.words import Attr, Op, Source, WordGraph
from hwgen.ir.words_eval import INTEGER, apply

# A constant is itself, unsigned; anything that depends on an input is ~node, which is negative.
Word = int

_COMMUTATIVE = {
    Op.ADD,
    Op.MUL,
    Op.AND,
    Op.OR,
    Op.XOR,
    Op.MINU,
    Op.MINS,
    Op.MAXU,
    Op.MAXS,
    Op.EQ,
    Op.FADD,
    Op.FMUL,
}
_ZERO_IS_NEUTRAL = {Op.ADD, Op.SUB, Op.OR, Op.XOR, Op.SHL, Op.SHRU, Op.SHRS, Op.MAXU}
_ZERO_ABSORBS = {Op.MUL, Op.AND, Op.MINU}
_ONE_IS_NEUTRAL = {Op.MUL, Op.DIVU, Op.DIVS}
_IDEMPOTENT = {Op.AND, Op.OR, Op.MINU, Op.MINS, Op.MAXU, Op.MAXS}
_CANCELLING = {Op.SUB, Op.XOR}
_ARITHMETIC = {Op.ADD, Op.MUL}
# Looking up an enumeration's member is slow, and these two are needed for every node.
_CONST, _SUB = Op.CONST, Op.SUB
_EXTENSIONS = {Op.ZEXT, Op.SEXT}
_EXTREMES = {Op.LTU: (Op.MINU, Op.MAXU), Op.LTS: (Op.MINS, Op.MAXS)}


class Builder:
    """New nodes are charged to `sources[source]`."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources, self.source = sources, 0
        self.nodes: list[Key] = []
        self._node_source: list[int] = []
        self._known: dict[Key, int] = {}

    def error(self, message: str, hint: str | None = None, source: int | None = None) -> HwgenError:
        return HwgenError(message, self.sources[self.source if source is None else source].location, hint)

    def _intern(self, key: Key) -> int:
        node = self._known.setdefault(key, len(self.nodes))
        if node == len(self.nodes):
            self.nodes.append(key)
            self._node_source.append(self.source)
        return node

    def _node(self, word: Word, width: int) -> int:
        return ~word if word < 0 else self._intern((_CONST, width, (), word))

    def definition(self, word: Word) -> tuple[Op, int, list[Word]]:
        """The operation that made a word, its first operand's width, and its operands."""
        if word >= 0:
            return Op.CONST, 0, []
        op, _, args, _ = self.nodes[~word]
        operands = [self.nodes[node] for node in args]
        words = [
            attr if op == Op.CONST else ~node for node, (op, _, _, attr) in zip(args, operands, strict=True)
        ]
        return op, operands[0][1] if operands else 0, words  # pyright: ignore[reportReturnType]

    def input(self, width: int, position: int) -> Word:
        return ~self._intern((Op.INPUT, width, (), position))

    def apply(self, op: Op, width: int, operand_width: int, attr: Attr, *operands: Word) -> Word:
        """Any operation whose operands share a width, with no simplification but constant folding."""
        if min(operands) >= 0:
            return apply(op, width, operand_width, operands, attr)
        if op in _COMMUTATIVE:
            operands = tuple(sorted(operands))
        return ~self._intern((op, width, tuple(self._node(word, operand_width) for word in operands), attr))

    def dot(self, width: int, nodes: tuple[int, ...], factors: tuple[int, ...]) -> Word:
        """Takes nodes, not words. The factors are the constant and then a weight for each node."""
        return ~self._intern((Op.DOT, width, nodes, factors))

    def binary(self, op: Op, width: int, a: Word, b: Word) -> Word:
        if a >= 0 and b >= 0:
            return INTEGER[op](width, a, b) & ((1 << width) - 1)
        if a > b and op in _COMMUTATIVE:
            a, b = b, a
        if b < 0:
            if a == b and (op in _IDEMPOTENT or op in _CANCELLING):
                return a if op in _IDEMPOTENT else 0
            if op is _SUB and (made := self.definition(a))[0] is Op.ADD and b in made[2]:
                return made[2][made[2][0] == b]
        elif op is _SUB and b:
            return self.binary(Op.ADD, width, a, (1 << width) - b)
        elif (simpler := self._with_constant(op, width, a, b)) is not None:
            return simpler
        return ~self._intern((op, width, (self._node(a, width), self._node(b, width)), None))

    def _with_constant(self, op: Op, width: int, a: Word, constant: int) -> Word | None:
        if constant == 0 and (op in _ZERO_IS_NEUTRAL or op in _ZERO_ABSORBS):
            return a if op in _ZERO_IS_NEUTRAL else 0
        if constant == 1 and op in _ONE_IS_NEUTRAL:
            return a
        if op in _ARITHMETIC:
            return None
        ones = (1 << width) - 1
        if (op, constant) in (
            (Op.AND, ones),
            (Op.MINU, ones),
            (Op.MINS, ones >> 1),
            (Op.MAXS, 1 << width - 1),
        ):
            return a
        if constant == ones and op in (Op.OR, Op.MAXU):
            return ones
        made, _, operands = self.definition(a)
        if op is made is Op.XOR and operands[1] >= 0:
            return self.binary(Op.XOR, width, operands[0], operands[1] ^ constant)
        return None

    def compare(self, op: Op, width: int, a: Word, b: Word) -> Word:
        if a == b:
            return int(op is Op.EQ)
        if op is Op.LTU and (b == 0 or a == (1 << width) - 1):
            return 0
        if op is Op.EQ and width == 1:
            return self.negation(self.binary(Op.XOR, 1, a, b))
        return self.apply(op, 1, width, None, a, b)

    def negation(self, bit: Word) -> Word:
        return self.binary(Op.XOR, 1, bit, 1)

    def both(self, a: Word, b: Word) -> Word:
        return self.binary(Op.AND, 1, a, b)

    def either(self, a: Word, b: Word) -> Word:
        return self.binary(Op.OR, 1, a, b)

    def resize(self, extension: Op, old: int, new: int, a: Word) -> Word:
        """Truncates, or extends by `extension`."""
        op = extension if new > old else Op.TRUNC
        if a >= 0:
            return INTEGER[op](old, a) & ((1 << new) - 1)
        if new == old:
            return a
        made, _, args, _ = self.nodes[~a]
        if (made in _EXTENSIONS and (op is not Op.ZEXT or made is op)) or made is op:
            return self.resize(made, self.nodes[args[0]][1], new, ~args[0])
        return ~self._intern((op, new, (~a,), None))

    def select(self, width: int, condition: Word, a: Word, b: Word) -> Word:
        if condition >= 0 or a == b:
            return a if condition else b
        made, compared, operands = self.definition(condition)
        if made is Op.XOR and operands[1] == 1:
            return self.select(width, operands[0], b, a)
        if made in _EXTREMES and compared == width and operands in ([a, b], [b, a]):
            return self.binary(_EXTREMES[made][operands[0] != a], width, a, b)
        if width == 1 and b >= 0:
            return self.either(self.negation(condition), a) if b else self.both(condition, a)
        if width == 1 and a >= 0:
            return self.either(condition, b) if a else self.both(self.negation(condition), b)
        return ~self._intern(
            (Op.SELECT, width, (~condition, self._node(a, width), self._node(b, width)), None)
        )

    def finish(self, signature: Signature, outputs: Sequence[tuple[Word, int]]) -> WordGraph:
        """The graph of the inputs and of what these words, each with its width, depend on."""
        roots = [self._node(word, width) for word, width in outputs]
        self._known.clear()
        graph = prune(WordGraph(signature, sources=self.sources), self.nodes, self._node_source, roots)
        # Closures keep the builder in a cycle, so its memory would otherwise wait for the collector.
        self.nodes.clear()
        return graph
