"""The key switch's sums: small digits times rows of the key, in LUTs."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.arch.size import EngineSize
from hwgen.rtl.field import delay, register
from hwgen.rtl.storage import NO_COLLISIONS
from hwgen.rtl.values import resized, split
from hwgen.tfhe.params import Params


class SwitchSums(wiring.Component):
    """With `add`, adds `digit` times the next cycle's `row` to the sums of `place`, or if `first` to zero.

    `o` has the sums of `place`, two cycles later. They include what was added two cycles before that.
    """

    add: Signal
    first: Signal
    digit: Signal
    place: Signal
    row: Signal
    o: Signal

    def __init__(self, params: Params, size: EngineSize) -> None:
        self.params, self.size = params, size
        row = size.switch_lanes * params.ks_bits
        super().__init__(
            {"add": In(1), "first": In(1), "digit": In(signed(params.ks_base_log))}
            | {"place": In(range(size.batch)), "row": In(row), "o": Out(row)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, seeded = self.params.ks_bits, self.size.seeded
        # A batch of one adds to the same sums in every cycle, unless its rows come from the slower cipher.
        memory = Memory(
            shape=len(self.row), depth=max(2, self.size.batch), init=[], attrs=NO_COLLISIONS if seeded else {}
        )
        m.submodules.sums = memory
        writer = memory.write_port()
        reader = memory.read_port(transparent_for=[] if seeded else [writer])
        digit = register(m, resized(self.digit, max(2, len(self.digit))), "digit")
        place, adds = register(m, self.place, "place"), Signal(2)
        first, carry = delay(m, self.first, 2, "first"), register(m, digit[-1], "carry")

        totals = []
        for lane, (key, old) in enumerate(zip(split(self.row, bits), split(self.o, bits), strict=True)):
            product = register(m, _product(key, digit), f"product_{lane}")
            totals.append((Cat(carry, product) + Cat(carry, Mux(first, 0, old)))[1 : bits + 1])
        m.d.sync += adds.eq(Cat(self.add, adds))
        m.d.comb += [
            reader.addr.eq(place),
            self.o.eq(reader.data),
            writer.addr.eq(register(m, place, "adding")),
        ]
        m.d.comb += [writer.data.eq(Cat(totals)), writer.en.eq(adds[-1])]
        return m


def _product(key: Value, digit: Value) -> Value:
    """`key` times the signed digit, less one if that is negative.

    The top two bits choose 0, 1, -2 or -1 times the key, which is one LUT4 for each bit (Booth's recoding).
    """
    low, bits = len(digit) - 2, len(key)
    multiple = Mux(digit[-2], key, Mux(digit[-1], key << 1, 0))
    product = Cat(Const(0, low), multiple)[:bits] ^ digit[-1].replicate(bits)
    for place in range(low):
        product += Mux(digit[place], key, 0) << place
    return product[:bits]
