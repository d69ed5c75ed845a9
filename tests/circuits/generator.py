"""Random Verilog with mixed signs and widths. Many circuits share one top, and so one run of each tool."""

import random
import re

ARITHMETIC = ["+", "-", "*", "/", "%", "**", "&", "|", "^", "~^", "<<", ">>", ">>>", "<<<"]
BINARY = [*ARITHMETIC, "<", "<=", ">", ">=", "==", "!=", "===", "!==", "&&", "||", "+", "-", "&", "^"]
UNARY = ["~", "-", "!", "&", "|", "^", "~&", "~|", "~^", "$signed", "$unsigned", "$signed"]


class Circuit:
    def __init__(self, seed, clocked):
        self.random, self.name = random.Random(seed), f"c{seed}"
        # Most stay clear of x, which would hide their other faults.
        self.risky = self.random.random() < 0.4
        self.signals, self.lines, self.memory = {}, [], None
        self.inputs = {name: self.declare(name) for name in "abc"}
        self.outputs = {}
        if clocked:
            self.inputs |= {"rst": "", "en": ""}
            self.registers()
        else:
            self.wire("t")
            self.output("y", "reg")
            target = self.signals.pop("y")
            self.lines.append(
                f"always @* begin y = a ^ {self.expression(1)}; {self.statement('y', target, '=', 2)} end"
            )
            self.signals["y"] = target
        value = self.expression(2)
        self.output("z", "wire")
        self.lines.append(f"assign z = {value};")

    def text(self, clocked):
        ports = ["input clk"] * clocked + [f"input {kind} {name}" for name, kind in self.inputs.items()]
        ports += [f"output {name}" for name in self.outputs.values()]
        return f"module {self.name}({', '.join(ports)});\n  " + "\n  ".join(self.lines) + "\nendmodule\n"

    def declare(self, name):
        width, low = self.random.randint(1, 6), self.random.choice([0, 0, 0, 1, 3])
        self.signals[name] = range(low, low + width)
        ends = (low, low + width - 1) if self.random.random() < 0.15 else (low + width - 1, low)
        return f"{self.random.choice(['', 'signed'])} [{ends[0]}:{ends[1]}]"

    def wire(self, name):
        value = self.expression(2)
        self.lines.append(f"wire {self.declare(name)} {name} = {value};")

    def output(self, name, kind, initial=""):
        self.outputs[name] = f"{kind} {self.declare(name)} {name}{initial}"

    def registers(self):
        pick = self.random.choice
        for name in "qr":
            self.output(name, "reg", "" if self.risky and pick([0, 1]) else f" = {self.constant(False)}")
        self.signals["en"] = range(0)
        if self.random.random() < 0.3:
            low, size = (pick([0, 1, 2]), pick([2, 3, 4])) if self.risky else (0, 2)
            ends = pick([(low, low + size - 1), (low + size - 1, low)])
            self.lines.append(f"reg {pick(['', 'signed'])} [2:0] m [{ends[0]}:{ends[1]}];")
            filled = range(low + (self.risky and pick([0, 1])), low + size)
            self.lines += [f"initial m[{i}] = {self.constant(False)};" for i in filled]
            writes = [
                f"if ({self.expression(1)}) m[{self.index()}] <= {self.expression(1)};"
                for _ in range(pick([1, 2]))
            ]
            self.lines.append(f"always @(posedge clk) begin {' '.join(writes)} end")
            self.memory = "m"
        for name in "qr":
            step = pick(["", "if (en) "]) + self.statement(name, self.signals[name], "<=", pick([0, 1, 2]))
            edge, test = pick(
                [("", ""), ("", "rst"), (" or posedge rst", "rst"), (" or negedge rst", "!rst")]
            )
            reset = f"if ({test}) {name} <= {self.constant(False)}; else " if test else ""
            self.lines.append(f"always @(posedge clk{edge}) {reset}{step}")

    def constant(self, unknown=True, digits="01", width=None):
        width = width or self.random.randint(1, 6)
        digits += "x" * (unknown and self.risky and self.random.random() < 0.2)
        return f"{width}'{self.random.choice(['', 's'])}b{''.join(self.random.choices(digits, k=width))}"

    def index(self):
        name = self.random.choice("abc")
        return name if self.risky and len(self.signals[name]) > 1 else self.bit(name)

    def bit(self, name):
        """Icarus 11 gets the sign of a one-bit vector wrong, both in a select from it and as an index."""
        indices = self.signals[name]
        return f"{name}[{self.random.choice(indices)}]" if len(indices) > 1 else f"{{{name}}}"

    def leaf(self):
        name, roll = self.random.choice(list(self.signals)), self.random.random()
        indices = self.signals[name]
        if roll < 0.15:
            return self.constant()
        if roll < 0.3 and self.memory:
            return f"m[{self.index()}]"
        if roll < 0.4 and indices:
            return self.bit(name)
        if roll < 0.5 and indices and self.risky:
            return f"{name}[{self.index()}{self.random.choice(['', ' +: 2', ' -: 2'])}]"
        return name

    def expression(self, depth):
        roll = self.random.random()
        if not depth or roll < 0.1:
            return self.leaf()
        a, b, c = (self.expression(depth - 1) for _ in range(3))
        if roll < 0.25:
            return f"({self.random.choice(UNARY)}({a}))"
        if roll < 0.35:
            return f"({a} ? {b} : {c})"
        if roll < 0.42:
            return self.random.choice([f"{{{a}, {b}}}", f"{{2{{{a}}}}}"])
        operator = self.random.choice(BINARY)
        if operator in ("/", "%") and not self.risky:
            b = f"({b} | 2'sb01)"
        if operator == "**":
            b = self.random.choice(["2'd2", "2'd3", self.index()])
        return f"({a} {operator} {b})"

    def statement(self, name, indices, arrow, depth):
        def inner():
            return self.statement(name, indices, arrow, depth - 1)

        roll = self.random.random()
        if not depth or roll < 0.2:
            part = self.random.choice(["", "", "", f"[{self.random.choice(indices)}]", f"[{self.index()}]"])
            return f"{name}{part} {arrow} {self.expression(self.random.choice([1, 2]))};"
        if roll < 0.6:
            otherwise = self.random.choice(["", f" else {inner()}"])
            return f"begin if ({self.expression(1)}) begin {inner()} end{otherwise} end"
        kind, width = self.random.choice(["case", "case", "casez", "casex"]), self.random.randint(1, 3)
        digits = "01" if kind == "case" else "0011?"
        items = [
            f"{self.constant(digits=digits, width=width)}: {inner()}"
            for _ in range(self.random.randint(1, 3))
        ]
        items += [f"default: {inner()}"] * self.random.randint(0, 1)
        pragma = self.random.choice(["", "/* synopsys full_case parallel_case */"])
        selector = self.expression(self.random.randint(0, 1))
        # One unsigned item makes a selector unsigned (IEEE 1364-2005, 9.5). Icarus 11 forgets that for a lone
        # signed bit, unless braces say it too.
        if len(self.signals.get(selector, ())) == 1 and any(re.match(r"\d+'b", item) for item in items):
            selector = f"{{{selector}}}"
        return f"{kind} ({selector}) {pragma} {' '.join(items)} endcase"


def design(seeds, clocked):
    """A top whose ports are those of each circuit, after the circuit's name."""
    circuits = [Circuit(seed, clocked) for seed in seeds]
    ports, instances = ["input clk"] * clocked, []
    for circuit in circuits:
        own = circuit.name
        ports += [f"input {kind} {own}_{name}" for name, kind in circuit.inputs.items()]
        ports += [f"output [{len(circuit.signals[name]) - 1}:0] {own}_{name}" for name in circuit.outputs]
        pins = ["clk"] * clocked + [f"{own}_{name}" for name in (*circuit.inputs, *circuit.outputs)]
        instances.append(f"  {own} {own}_({', '.join(pins)});\n")
    modules = "".join(circuit.text(clocked) for circuit in circuits)
    return f"{modules}module top({', '.join(ports)});\n{''.join(instances)}endmodule\n"
