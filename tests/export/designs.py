"""Random Amaranth designs, to compare their Verilog with Amaranth's own simulator."""

import operator
import random

from amaranth import Array, Cat, Const, EnableInserter, Module, Mux, Signal, signed, unsigned
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

BINARY = [
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod),
    *(operator.and_, operator.or_, operator.xor),
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
]
NAMES = ["reg", "x", "x", "wire", "t1", "é", "a__b", "unused", "", "0"]


class Tangle(wiring.Component):
    def __init__(self, seed, depth=1):
        self.random, self.depth = random.Random(seed), depth
        super().__init__({"a": In(24), "y": Out(48)})

    def signal(self):
        shape = self.random.choice([signed, unsigned])(self.random.randint(1, 9))
        return Signal(shape, name=self.random.choice(NAMES), init=self.random.getrandbits(shape.width - 1))

    def value(self, pool, depth=3):
        pick = self.random
        if not depth:
            return pick.choice(pool) if pick.random() < 0.85 else Const(pick.randint(-9, 9))
        a, b, c = (self.value(pool, pick.randrange(depth)) for _ in range(3))
        amount = b.as_unsigned()[: pick.randint(0, 3)]
        forms = [
            *[lambda: pick.choice(BINARY)(a, b)] * 6,
            lambda: pick.choice([-a, ~a, a.any(), a.all(), a.xor(), a.as_signed(), abs(a)]),
            lambda: pick.choice([a << amount, a >> amount]),
            lambda: Mux(a[: pick.randint(0, 2)], b, c),
            lambda: Cat(a[pick.randrange(len(a)) :], b)[:12],
            # Amaranth's simulator errs past the end of anything but a signal.
            lambda: pick.choice([pool[-1].bit_select, pool[-1].word_select])(amount, pick.randint(1, 3)),
            lambda: Array([a, c, pool[0], pool[-1]])[Cat(b, c)[:2]] + 0,
        ]
        result = pick.choice(forms)()
        return result if len(result) else a

    def statements(self, m, domain, target, pool, depth=2):
        pick = self.random
        for _ in range(pick.randint(1, 2)):
            form = pick.randrange(5) if depth else pick.randrange(3)
            if form == 0:
                m.d[domain] += target[pick.randrange(len(target)) :][:3].eq(self.value(pool))
            elif form == 1:
                m.d[domain] += target.eq(self.value(pool))
            elif form == 2:
                m.d[domain] += target.bit_select(pick.choice(pool).as_unsigned()[:2], 2).eq(
                    self.value(pool, 1)
                )
            elif form == 3:
                for branch in [m.If, m.Elif][: pick.randint(1, 2)]:
                    with branch(self.value(pool, 1)[0]):
                        self.statements(m, domain, target, pool, depth - 1)
                with m.Else():
                    self.statements(m, domain, target, pool, 0)
            else:
                with m.Switch(Cat(self.value(pool, 1), self.a)[:3]):
                    for patterns in pick.sample([(0,), (1, 2), (2,), (5,), ("1-0",), (7,)], 4):
                        with m.Case(*patterns):
                            self.statements(m, domain, target, pool, 0)
                    with m.Default():
                        self.statements(m, domain, target, pool, 0)

    def elaborate(self, platform):
        m = Module()
        registers = [self.signal() for _ in range(3)]
        pool = [self.a[:8], self.a[8:13].as_signed(), self.a[13:], *registers]
        for _ in range(5):
            self.statements(m, "comb", target := self.signal(), pool)
            pool.append(target)
        for register in registers:
            self.statements(m, "sync", register, pool)
        if self.depth:
            inner = Tangle(self.random.random(), self.depth - 1)
            m.submodules += EnableInserter(self.a[0] | self.a[5])(inner)
            m.d.comb += inner.a.eq(Cat(reversed(pool)))
            pool.append(inner.y)
        m.d.comb += self.y.eq(Cat(pool[3:-1]) ^ pool[-1])
        return m


class Memories(wiring.Component):
    """Every kind of port, and a signal with drivers in two modules. The first 8 cycles fill the RAM."""

    def __init__(self):
        super().__init__({"a": In(24), "y": Out(48)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = memory.Memory(shape=8, depth=4, init=[])
        m.submodules.rom = rom = memory.Memory(shape=signed(5), depth=8, init=range(-3, 5))
        m.submodules.one = one = memory.Memory(shape=3, depth=1, init=[5])
        write = ram.write_port(granularity=4)
        reads = [ram.read_port(), ram.read_port(transparent_for=[write]), ram.read_port(domain="comb")]
        reads += [rom.read_port(), rom.read_port(domain="comb"), one.read_port()]
        age = Signal(4)
        m.d.sync += age.eq(age + ~age[3])
        m.d.comb += [write.data.eq(self.a), Cat(write.addr, write.en).eq(Mux(age[3], self.a[8:], age | 12))]
        for index, port in enumerate(reads):
            m.d.comb += port.addr.eq(self.a[12 + index :])
        m.d.comb += reads[1].en.eq(self.a[23] | ~age[3])
        m.submodules.half = half = Module()
        half.d.comb += self.y[40:].eq(self.a)
        m.d.comb += self.y[:40].eq(Mux(age[3], Cat(port.data for port in reads), 0))
        return m
