"""Refuses a program as soon as it is clear that running it would pass a limit."""

from collections.abc import Callable, Iterator

from hwgen.dataflow.builder import Builder
from hwgen.errors import HwgenError
from hwgen.ir.limits import Limits

# A word operation takes about as much memory as eight gates, and usually maps to more than that.
GATES_PER_WORD = 8
# A loop is judged by its rate once it has made this many word operations.
_SAMPLE = 100_000
# A loop or recursion of unknown length may use this share of the iteration limit, or this many rounds.
OPEN_ENDED_SHARE = 500
OPEN_ENDED_ROUNDS = 256
# The range analysis of a round that a secret decides takes as long as this many iterations.
_SECRET_ROUND = 20


class Budget:
    """`scale` is how often the enclosing loops will run the current code, if all their rounds are alike."""

    def __init__(self, builder: Builder, limits: Limits) -> None:
        self._builder, self.limits = builder, limits
        self._words = limits.gates // GATES_PER_WORD
        self._spent = 0
        self.scale = 1

    def expect(self, iterations: int, what: str) -> None:
        needed = max(self._spent + iterations, iterations * self.scale)
        if needed > self.limits.iterations:
            raise self._builder.error(
                f"{what} brings the program to {needed:,} iterations, more than the limit of "
                f"{self.limits.iterations:,}",
                "raise the limit with --max-iterations",
            )

    def spend(self, iterations: int, what: str, words: int = 0) -> None:
        self.expect(iterations, what)
        self._spent += iterations
        if (needed := len(self._builder.nodes) + words) > self._words:
            raise self._too_many_words(needed, self._builder.source)

    def rounds(self, trips: int, what: str = "this loop") -> Iterator[int]:
        self.spend(trips, what)
        return self.watched(trips)

    def watched(self, trips: int) -> Iterator[int]:
        """Counts, and refuses once the rate of new word operations would pass their limit by the end."""
        nodes, source, outer = self._builder.nodes, self._builder.source, self.scale
        start, self.scale = len(nodes), outer * trips
        try:
            for done in range(trips):
                made = len(nodes) - start
                if made > _SAMPLE and (needed := start + made * outer * trips // done) > self._words:
                    raise self._too_many_words(needed, source)
                yield done
        finally:
            self.scale = outer

    def open_ended(self) -> Callable[[bool], bool]:
        """A function to call in each round, told if a secret decides it; it says whether to go on."""
        nodes, rounds = self._builder.nodes, 0
        end = self._spent + len(nodes) + self.limits.iterations // OPEN_ENDED_SHARE

        def may_go_on(secret: bool) -> bool:
            nonlocal rounds
            rounds += 1
            self.spend(_SECRET_ROUND if secret else 1, "this loop")
            return rounds <= OPEN_ENDED_ROUNDS or self._spent + len(nodes) <= end

        return may_go_on

    def _too_many_words(self, needed: int, source: int) -> HwgenError:
        return self._builder.error(
            f"this would need about {needed:,} word operations, too many for the limit of "
            f"{self.limits.gates:,} gates",
            "raise the limit with --max-gates",
            source,
        )
