"""The batch summer's datapath: a multiplier and a burst of sums for each of its results."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.layout import CHUNK_TERMS, WEIGHT_BITS, WEIGHTS_A_WORD, WORD_BYTES, Layout
from hwgen.arch.size import WORD_BITS
from hwgen.rtl.field import MulMod, delay, register
from hwgen.rtl.field.reduce import Reduce
from hwgen.rtl.field.sums import Term, add_terms
from hwgen.rtl.storage import Ram
from hwgen.rtl.values import pick, resized, split

# From a step to its products, and to the old sums that they join.
PRODUCT_LATENCY = 3


def step_layout(layout: Layout) -> data.StructLayout:
    """What the lanes do in one cycle.

    `weigh` keeps `word` as the weights of `term` for the lanes of `group`. `add` adds `word` times each
    lane's weight of `term` to its sum of `column`, or if `first` to zero. The result is always the sum of
    `column` on lane `lane` of `group`.
    """
    return data.StructLayout(
        {"weigh": 1, "add": 1, "first": 1, "term": range(CHUNK_TERMS), "word": WORD_BITS}
        | {"column": range(layout.size.burst_bytes // WORD_BYTES)}
        | {"group": range(layout.weight_words), "lane": range(WEIGHTS_A_WORD)}
    )


class SumLanes(wiring.Component):
    """`o` is the result of the `step` of `latency` cycles ago, as a word of a ciphertext.

    A step passes from one group of lanes to the next, a cycle each, so no wire reaches them all. On a torus
    the sums wrap. Modulo a prime they are whole numbers, and are reduced on the way out.
    """

    step: data.View
    o: Signal

    def __init__(self, layout: Layout) -> None:
        self.layout, params = layout, layout.params
        self.width = layout.sum_bits
        self._field = field = layout.size.fields(params).each[0]
        reducing = 0 if params.torus else 1 + field.reduce_latency + field.multiply_latency
        self.latency = layout.weight_words + PRODUCT_LATENCY + 2 + reducing
        super().__init__({"step": In(step_layout(layout)), "o": Out(params.word_bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step, result = self.step, Const(0, self.width)
        for group in range(self.layout.weight_words):
            step = data.View(step.shape(), register(m, step.as_value(), f"step_{group}"))
            lanes = min(WEIGHTS_A_WORD, self.layout.size.sum_lanes - group * WEIGHTS_A_WORD)
            mine = self._group(m, step, group, lanes)
            result = register(m, result | mine, f"result_{group}")
        m.d.comb += self.o.eq(result if self.layout.params.torus else self._reduce(m, result))
        return m

    def _group(self, m: Module, step: data.View, group: int, lanes: int) -> Value:
        """The step's result if it is on one of these lanes, or else zero, `PRODUCT_LATENCY` + 1 cycles on."""
        name, chosen = f"group_{group}", step.group == group
        weights = Ram(m, f"{name}_weights", lanes * WEIGHT_BITS, CHUNK_TERMS, latency=1)
        weights.write(step.term, step.word, step.weigh & chosen)
        word = register(m, step.word[: self.layout.params.word_bits], f"{name}_word")
        factors = enumerate(split(weights.read(step.term), WEIGHT_BITS))
        products = [self._product(m, word, weight, f"{name}_{lane}") for lane, weight in factors]

        sums = Ram(m, f"{name}_sums", lanes * self.width, 1 << len(step.column))
        column, kept = register(m, step.column, f"{name}_column"), register(m, ~step.first, f"{name}_kept")
        old = split(sums.read_or_zero(column, kept), self.width)
        new = Cat((a + b)[: self.width] for a, b in zip(old, products, strict=True))
        adds = delay(m, step.add, PRODUCT_LATENCY, f"{name}_adds")
        sums.write(delay(m, column, PRODUCT_LATENCY - 1, f"{name}_adding"), new, adds)

        lane, elsewhere = (delay(m, part, PRODUCT_LATENCY, f"{name}_choice") for part in (step.lane, ~chosen))
        return register(m, Mux(elsewhere, 0, pick(lane, old)), f"{name}_picked")

    def _product(self, m: Module, word: Value, weight: Value, name: str) -> Value:
        """Two cycles later. A limb and its sign fill one operand of a DSP."""
        limb_bits, terms = self.layout.size.limb_bits, []
        for index, limb in enumerate(split(word, limb_bits)):
            product, room = limb * weight.as_signed(), self.width - index * limb_bits
            product = product if len(product) <= room else product[:room]
            terms.append(Term(register(m, product, f"{name}_limb_{index}"), index * limb_bits))
        return add_terms(m, terms, self.width, f"{name}_product")

    def _reduce(self, m: Module, total: Value) -> Value:
        """A multiple of the prime makes the total positive. The product undoes the reduction's radix."""
        field = self._field
        m.submodules.reduce = reduce = Reduce(field)
        m.submodules.restore = restore = MulMod(field)
        lifted = resized(total.as_signed() + (field.modulus << self.width - field.width - 1), len(reduce.x))
        m.d.comb += reduce.x.eq(register(m, lifted, "lifted"))
        m.d.comb += [restore.a.eq(reduce.y), restore.b.eq(field.factor(field.radix))]
        return restore.y
