"""Seeded random programs with no undefined behaviour: arithmetic, secret control flow, views and tensors."""

import random

_BINARY = ["addi", "addi", "subi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
_DIVISIONS = ["divsi", "remsi", "divui", "remui", "floordivsi", "ceildivsi", "ceildivui"]
_FLOAT_PREDICATES = [
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "ueq",
    "ugt",
    "uge",
    "ult",
    "ule",
    "une",
    "uno",
]
_CELLS = 6


class RandomProgram:
    """`@main` takes and gives integers of `inputs` and `outputs` bits. A `light` one needs no synthesis."""

    def __init__(self, seed, light=False):
        self.rng, self.light, self.lines, self.count = random.Random(seed), light, [], 0
        self.widths = self.rng.choice([(3, 5, 8), (4, 8, 16)] + [(7, 32, 64), (13, 24, 33)] * (not light))
        self.inputs = [self.rng.choice(self.widths) for _ in range(3)]
        self.values = [(f"%arg{index}", width) for index, width in enumerate(self.inputs)]
        self.cell = self.widths[1]
        self.memref = f"memref<{_CELLS}xi{self.cell}>"
        self.buffers = [self.op(f"memref.alloc() : {self.memref}") for _ in range(2)]
        for buffer in self.buffers:
            for index in range(_CELLS):
                self.emit(
                    f"memref.store {self.pick(self.cell)}, {buffer}[{self.index(index)}] : {self.memref}"
                )
        self.block(0, 14)
        results = self.values[-4:] + [
            (self.op(f"affine.load {buffer}[{index}] : {self.memref}"), self.cell)
            for buffer in self.buffers
            for index in range(_CELLS)
        ]
        self.outputs = [width for _, width in results]
        arguments = ", ".join(f"%arg{index}: i{width}" for index, width in enumerate(self.inputs))
        types, names = ", ".join(f"i{w}" for w in self.outputs), ", ".join(name for name, _ in results)
        head = f"func.func @main({arguments}) -> ({types}) {{"
        self.text = "\n".join([head, *self.lines, f"return {names} : {types}", "}"])
        self.vectors = [[self.word(width) for width in self.inputs] for _ in range(12)]

    def word(self, width):
        corners = [0, 1, 2, 2**width - 1, 2 ** (width - 1), 2 ** (width - 1) - 1]
        return self.rng.choice(corners + [self.rng.getrandbits(width) for _ in range(9)]) % 2**width

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, line):
        self.lines.append(line)

    def op(self, text):
        self.emit(f"{(name := self.name())} = {text}")
        return name

    def const(self, value, width):
        return self.op(f"arith.constant {value} : i{width}")

    def index(self, value):
        return self.op(f"arith.constant {value} : index")

    def pick(self, width, constants=0.1):
        if self.rng.random() < constants:
            return self.const(self.word(width), width)
        name, had = self.rng.choice(self.values[-4:] if self.rng.random() < 0.5 else self.values)
        resize = "trunci" if had > width else self.rng.choice(["extsi", "extui"])
        return name if had == width else self.op(f"arith.{resize} {name} : i{had} to i{width}")

    def bit(self):
        width = self.rng.choice(self.widths)
        a, b = self.pick(width), self.pick(width, 0.4)
        return self.op(f"arith.cmpi {self.rng.choice(_PREDICATES)}, {a}, {b} : i{width}")

    def below(self, limit, width):
        kind = "minui" if self.light else self.rng.choice(["minui", "remui"])
        return self.op(
            f"arith.{kind} {self.pick(width)}, {self.const(limit - (kind == 'minui'), width)} : i{width}"
        )

    def place(self, limit):
        if self.rng.random() < 0.3:
            return self.index(self.rng.randrange(limit))
        low = self.rng.randrange(limit // 2)
        secret = self.op(f"arith.index_castui {self.below(limit - low, 4)} : i4 to index")
        return self.op(f"arith.addi {secret}, {self.index(low)} : index")

    def block(self, depth, length, *new):
        """Statements in a scope of their own, unless it is the function's. Gives a value made last."""
        outer = list(self.values)
        self.values += new
        simple = [self.arithmetic] * 3 + [self.choose, self.access, self.access, self.tensor]
        simple += [self.divide, self.shift, self.count_bits, self.floats] * (not self.light)
        for _ in range(length):
            width = self.rng.choice(self.widths)
            if depth < 2 and self.rng.random() < 0.25:
                made = self.rng.choice([self.branch, self.counted, self.open_loop])(width, depth + 1)
            else:
                made = self.rng.choice(simple)(width)
            self.values.append(made if isinstance(made, tuple) else (made, width))
        return outer

    def scope(self, depth, width, *new):
        outer = self.block(depth, self.rng.randint(1, 3), *new)
        result, self.values = self.pick(width), outer
        return result

    def arithmetic(self, width):
        return self.op(
            f"arith.{self.rng.choice(_BINARY)} {self.pick(width)}, {self.pick(width, 0.4)} : i{width}"
        )

    def choose(self, width):
        if self.rng.random() < 0.3:
            return self.op(f"arith.select {self.bit()}, {self.pick(1, 0.4)}, {self.pick(1, 0.4)} : i1"), 1
        a, b = self.pick(width), self.pick(width, 0.3)
        condition = self.op(f"arith.cmpi {self.rng.choice(_PREDICATES)}, {a}, {b} : i{width}")
        return self.op(f"arith.select {self.rng.choice([condition, self.bit()])}, {b}, {a} : i{width}")

    def divide(self, width):
        # Neither 0 nor -1, but of either sign.
        cleared = self.op(f"arith.andi {self.pick(width, 0.3)}, {self.const(-3, width)} : i{width}")
        divisor = self.op(f"arith.ori {cleared}, {self.const(1, width)} : i{width}")
        return self.op(f"arith.{self.rng.choice(_DIVISIONS)} {self.pick(width)}, {divisor} : i{width}")

    def shift(self, width):
        kind = self.rng.choice(["shli", "shrui", "shrsi"])
        return self.op(f"arith.{kind} {self.pick(width)}, {self.below(width, width)} : i{width}")

    def count_bits(self, width):
        if self.rng.random() < 0.4:
            kind, operands = self.rng.choice(["mulsi", "mului"]), f"{self.pick(width)}, {self.pick(width)}"
            self.emit(f"{(name := self.name())}:2 = arith.{kind}_extended {operands} : i{width}")
            return f"{name}#1"
        return self.op(
            f"math.{self.rng.choice(['ctlz', 'cttz', 'ctpop', 'absi'])} {self.pick(width)} : i{width}"
        )

    def floats(self, width):
        a = self.op(f"arith.bitcast {self.pick(32)} : i32 to f32")
        b = self.op(f"arith.{self.rng.choice(['sitofp', 'uitofp'])} {self.pick(width)} : i{width} to f32")
        kind = self.rng.choice(["addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf"])
        result = self.op(f"arith.{kind} {', '.join(self.rng.sample([a, b], 2))} : f32")
        if self.rng.random() < 0.4:
            return self.op(f"arith.cmpf {self.rng.choice(_FLOAT_PREDICATES)}, {result}, {b} : f32"), 1
        # A NaN's payload is not specified.
        is_nan = self.op(f"arith.cmpf uno, {result}, {result} : f32")
        return self.op(
            f"arith.bitcast {self.op(f'arith.select {is_nan}, {b}, {result} : f32')} : f32 to i32"
        ), 32

    def access(self, _):
        buffer, type_, size = self.rng.choice(self.buffers), self.memref, _CELLS
        if self.rng.random() < 0.3:
            buffer = self.op(f"arith.select {self.bit()}, {', '.join(self.buffers)} : {type_}")
        if self.rng.random() < 0.4:
            step, size = self.rng.choice([(1, 3), (2, 2)])
            view = f"memref<{size}xi{self.cell}, strided<[{step}], offset: ?>>"
            buffer = self.op(
                f"memref.subview {buffer}[{self.place(4)}] [{size}] [{step}] : {type_} to {view}"
            )
            type_ = view
        self.emit(f"memref.store {self.pick(self.cell)}, {buffer}[{self.place(size)}] : {type_}")
        return self.op(f"memref.load {buffer}[{self.place(size)}] : {type_}"), self.cell

    def tensor(self, width):
        type_ = f"tensor<2x3xi{width}>"
        table = self.op(
            f"arith.constant dense<{[[self.word(width) for _ in range(3)] for _ in range(2)]}> : {type_}"
        )
        if self.rng.random() < 0.5:
            new = self.op(
                f"tensor.insert {self.pick(width)} into {table}[{self.place(2)}, {self.place(3)}] : {type_}"
            )
            table = self.op(f"arith.select {self.bit()}, {new}, {table} : {type_}")
        return self.op(f"tensor.extract {table}[{self.place(2)}, {self.place(3)}] : {type_}")

    def branch(self, width, depth):
        result = self.op(f"scf.if {self.bit()} -> i{width} {{")
        for closer in ("} else {", "}"):
            self.emit(f"scf.yield {self.scope(depth, width)} : i{width}\n{closer}")
        return result

    def counted(self, width, depth):
        counter, total = self.name(), self.name()
        start = self.op(f"arith.extsi {self.pick(2, 0.5)} : i2 to i8")
        stop = self.op(f"arith.extsi {self.pick(3, 0.3)} : i3 to i8")
        step = self.op(
            f"arith.addi {self.op(f'arith.extui {self.pick(1, 0.6)} : i1 to i8')}, {self.const(1, 8)} : i8"
        )
        carried = f"iter_args({total} = {self.pick(width)}) -> i{width}"
        result = self.op(f"scf.for {counter} = {start} to {stop} step {step} {carried} : i8 {{")
        self.emit(f"scf.yield {self.scope(depth, width, (counter, 8), (total, width))} : i{width}\n}}")
        return result

    def open_loop(self, width, depth):
        """Ends by counting down, or by shifting bits out, or earlier on a condition."""
        left, total, kept_left, kept, result = (self.name() for _ in range(5))
        start, first = self.op(f"arith.extui {self.pick(2)} : i2 to i8"), self.pick(width)
        types, zero, one = f"i8, i{width}", self.const(0, 8), self.const(1, 8)
        self.emit(f"{result}:2 = scf.while ({left} = {start}, {total} = {first}) : ({types}) -> ({types}) {{")
        going = self.op(f"arith.cmpi {self.rng.choice(['ne', 'sgt', 'ugt'])}, {left}, {zero} : i8")
        if self.rng.random() < 0.5:
            going = self.op(f"arith.andi {going}, {self.scope(2, 1, (total, width))} : i1")
        self.emit(
            f"scf.condition({going}) {left}, {total} : {types}\n}} do {{\n"
            f"^bb0({kept_left}: i8, {kept}: i{width}):"
        )
        less = self.op(f"arith.{self.rng.choice(['subi', 'shrui'])} {kept_left}, {one} : i8")
        self.emit(
            f"scf.yield {less}, {self.scope(depth, width, (kept_left, 8), (kept, width))} : {types}\n}}"
        )
        return f"{result}#1"
