"""An and-inverter graph under construction. Equal gates are shared, and constants are folded."""

from collections.abc import Callable, Iterable, Mapping

FALSE, TRUE = 0, 1


class LoopError(Exception):
    def __init__(self, nodes: list[int]) -> None:
        super().__init__(nodes)
        self.nodes = nodes


class Gates:
    """A literal is twice a node, plus one if negated. Node 0 is false, and variables have no fanins."""

    def __init__(self) -> None:
        self.fanins: list[tuple[int, ...]] = [()]
        self._known: dict[tuple[int, int], int] = {}

    def variable(self) -> int:
        self.fanins.append(())
        return 2 * len(self.fanins) - 2

    def both(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a in (TRUE, b):
            return b
        if a == FALSE or a ^ b == 1:
            return FALSE
        pair, new = (a, b), 2 * len(self.fanins)
        literal = self._known.setdefault(pair, new)
        if literal == new:
            self.fanins.append(pair)
        return literal

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.both(self.both(a, b) ^ 1, self.either(a, b))

    def select(self, condition: int, a: int, b: int) -> int:
        if a == b:
            return a
        if a == TRUE:
            return self.either(condition, b)
        if b == TRUE:
            return self.either(condition ^ 1, a)
        return self.either(self.both(condition, a), self.both(condition ^ 1, b))

    def every(self, literals: Iterable[int]) -> int:
        return _tree(self.both, [literal for literal in dict.fromkeys(literals) if literal != TRUE] or [TRUE])

    def some(self, literals: Iterable[int]) -> int:
        return self.every(literal ^ 1 for literal in literals) ^ 1

    def parity(self, literals: Iterable[int]) -> int:
        return _tree(self.differ, [literal for literal in literals if literal] or [FALSE])

    def substitute(self, literal: int, image: dict[int, int], wired: Mapping[int, int]) -> int:
        """The same function of what `image` has for each node; `image` learns of every node on the way.

        A variable in `wired` stands for its literal there, which may be a later one, and so close a loop.
        """
        stack, path = [literal >> 1], dict[int, None]()
        while stack:
            node = stack[-1]
            if node in image:
                stack.pop()
                continue
            reads = (wired[node],) if node in wired else self.fanins[node]
            if waiting := [read >> 1 for read in reads if read >> 1 not in image]:
                if node in path:
                    raise LoopError(list(path)[list(path).index(node) :])
                path[node] = None
                stack += waiting
                continue
            new = [image[read >> 1] ^ read & 1 for read in reads]
            image[node] = self.both(new[0], new[-1]) if new else 2 * node
            path.pop(node, None)
        return image[literal >> 1] ^ literal & 1


def _tree(join: Callable[[int, int], int], literals: list[int]) -> int:
    while len(literals) > 1:
        literals = [*map(join, literals[::2], literals[1::2]), *literals[len(literals) & ~1 :]]
    return literals[0]
