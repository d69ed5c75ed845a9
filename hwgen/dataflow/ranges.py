"""The values that a word can take, on demand: for trip counts, indices and conditions.

Each query does a bounded amount of work and then settles for a looser answer, so analysis always ends.
"""

from hwgen.dataflow.builder import Builder, Word
from hwgen.ir.ranges import Range, full, transfer
from hwgen.ir.words import Op

_NODES_PER_QUERY = 5_000
_ASSUMPTION_DEPTH = 8


class Ranges:
    """Answers hold wherever the conditions given to `assume` do."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._always: dict[int, Range] = {}
        self._facts: dict[int, Range] = {}
        self._derived: dict[int, Range] = {}
        self._trail: list[tuple[int, Range | None]] = []

    def declare(self, word: Word, bounds: Range) -> None:
        """An input's declared range."""
        self._always[~word] = bounds

    def unsigned(self, word: Word, width: int) -> Range:
        return self._of(word).read(width, False)

    def signed(self, word: Word, width: int) -> Range:
        return self._of(word).read(width, True)

    def decide(self, bit: Word) -> Word:
        """The bit, as a constant if only one value is possible."""
        if bit >= 0:
            return bit
        low, high = self.unsigned(bit, 1)
        return low if low == high else bit

    def mark(self) -> int:
        return len(self._trail)

    def forget(self, mark: int) -> None:
        """Drops what was assumed since `mark`."""
        while len(self._trail) > mark:
            node, earlier = self._trail.pop()
            if earlier is None:
                del self._facts[node]
            else:
                self._facts[node] = earlier
        self._derived.clear()

    def assume(self, bit: Word, truth: int = 1, depth: int = _ASSUMPTION_DEPTH) -> None:
        op, width, operands = self._builder.definition(bit)
        if op is Op.XOR and operands[1] == 1:
            self.assume(operands[0], 1 - truth, depth)
        elif op is (Op.AND if truth else Op.OR) and depth:
            for operand in operands:
                self.assume(operand, truth, depth - 1)
        elif op in (Op.LTU, Op.LTS):
            view = self.unsigned if op is Op.LTU else self.signed
            less, more = operands if truth else operands[::-1]
            (low, less_high), (more_low, high) = view(less, width), view(more, width)
            self._learn(less, (low, min(less_high, high - truth)))
            self._learn(more, (max(more_low, low + truth), high))
        elif op is Op.EQ and truth:
            self._learn(operands[0], self._of(operands[1]))
            self._learn(operands[1], self._of(operands[0]))
        elif op is Op.EQ and operands[1] >= 0:
            for view in (self.unsigned, self.signed):
                (low, high), (excluded, _) = view(operands[0], width), view(operands[1], width)
                self._learn(operands[0], (low + (low == excluded), high - (high == excluded)))
        self._learn(bit, (truth, truth))

    def _learn(self, word: Word, bounds: tuple[int, int]) -> None:
        if word < 0 and bounds[0] <= bounds[1]:
            narrowed = self._of(word).meet(Range(*bounds), self._builder.nodes[~word][1])
            self._trail.append((~word, self._facts.get(~word)))
            self._facts[~word] = narrowed
            self._derived.clear()

    def _of(self, word: Word) -> Range:
        if word >= 0:
            return Range(word, word)
        return self._assumed(~word, _ASSUMPTION_DEPTH) if self._facts else self._unconditional(~word)

    def _transfer(self, node: int, operands: list[Range]) -> Range:
        op, width, args, attr = self._builder.nodes[node]
        return transfer(op, width, self._builder.nodes[args[0]][1] if args else 0, operands, attr)

    def _unconditional(self, root: int) -> Range:
        known, nodes, visits = self._always, self._builder.nodes, 0
        stack = [(root, iter(nodes[root][2]))]
        while root not in known:
            node, unvisited = stack[-1]
            _, width, args, _ = nodes[node]
            missing = next((operand for operand in unvisited if operand not in known), None)
            visits += 1
            if missing is None:
                known[stack.pop()[0]] = self._transfer(node, [known[operand] for operand in args])
            elif visits > _NODES_PER_QUERY and len(stack) > _ASSUMPTION_DEPTH * 4:
                known[stack.pop()[0]] = full(width)
            else:
                stack.append((missing, iter(nodes[missing][2])))
        return known[root]

    def _assumed(self, node: int, depth: int) -> Range:
        if node in self._facts:
            return self._facts[node]
        if node not in self._derived:
            _, width, args, _ = self._builder.nodes[node]
            always = self._unconditional(node)
            if not depth or not args:
                return always
            found = self._transfer(node, [self._assumed(operand, depth - 1) for operand in args])
            self._derived[node] = always.meet(found, width)
        return self._derived[node]
