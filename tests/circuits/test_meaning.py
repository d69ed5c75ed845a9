"""A circuit means what a simulator says, and a warning names the line where that is unknown."""

import itertools

import numpy as np
import pytest

from hwgen.circuits import read_circuit
from hwgen.errors import HwgenError
from tests.circuits.icarus import X, evaluate, needs_icarus, simulate

HEAD = "module m(input [2:0] a, input signed [2:0] b, output reg [3:0] y);\n"
EVERY_INPUT = np.array(list(itertools.product((1, 0), repeat=6)))


def read(folder, body, name="m.v"):
    (folder / name).write_text(f"{HEAD}{body}\nendmodule\n")
    return read_circuit(folder / name)


def assert_as_icarus(folder, circuit, name="m.v"):
    expected = simulate(folder / name, circuit, EVERY_INPUT)
    assert np.array_equal(np.where(expected == X, X, evaluate(circuit, EVERY_INPUT)), expected)
    return expected


KNOWN = {
    "full_case": "always @* begin y = b; case (a) // synopsys full_case\n0: y = 1; 1: y = 2; endcase end",
    "parallel_case": "always @* (* parallel_case, full_case *) case (1'b1) a[0]: y = 1; a[1]: y = 2;\n"
    "default: y = b; endcase",
    "identity with x and z": "always @* y = {a === 3'bx01, a[0] !== 1'bx, b[1] === 1'bz, a === b};",
    "identity of an unknown": "wire [2:0] q = a / b; always @* y = q === 3'bx ? 9 : q;",
    "if on x": "always @* if (a / b == 0) y = 1; else y = 2;",
    "case on x": "always @* case (a[b]) 0: y = 1; 1: y = 2; 1'bx: y = 3; endcase",
    "casex on x": "always @* casex ({a[b], a[0]}) 2'b10: y = 1; 2'b0?: y = 2; default: y = 3; endcase",
    "a guarded division": "always @* y = b ? a % b : 0;",
    "an x that is never taken": "always @* case (a[1:0]) 0, 1: y = a; 2: y = b; 3: y = 0;\n"
    "default: y = 'bx; endcase",
    "a complete case": "always @* casez (a) 3'b1??: y = b; 3'b01?: y = 1; 3'b00?: y = 2; endcase",
    "a write out of range": "always @* begin y = a; y[b] = 1; y[b -: 2] = 1; end",
    "a power": "always @* y = a ? $signed(a) ** b : 3 ** a;",
    "code for the simulator": "always @* begin y = a;\n// synopsys translate_off\ny = y + b;\n"
    "// synopsys translate_on\n`ifndef SYNTHESIS\ny = ~y;\n`endif\nend",
    "a loop variable in two blocks": "integer i; reg [3:0] t;\n"
    "always @* for (i = 0; i < 4; i = i + 1) t[i] = a > i;\n"
    "always @* for (i = 0; i < 4; i = i + 1) y[i] = b < i ^ a[0];",
}


@needs_icarus
@pytest.mark.parametrize("body", KNOWN.values(), ids=KNOWN)
def test_what_a_simulator_knows(tmp_path, body):
    circuit = read(tmp_path, body)
    assert circuit.warnings == []
    assert X not in assert_as_icarus(tmp_path, circuit)


UNKNOWN = {
    "division": (
        "always @*\ny = a / b;",
        3,
        r"this can divide by zero, so y can be unknown (x), as when b = 0.",
    ),
    "index": ("always @*\ny = a[b];", 3, "out of range"),
    "default": ("always @* begin y = 0;\nif (a == 5 && b == -3) y = 'bx; end", 2, "a = 5, b = -3"),
    "table": ("reg [3:0] t [0:1];\ninitial t[0] = 3; always @* y = t[a[0]];", 2, "t is x, or is never set"),
}


@needs_icarus
@pytest.mark.parametrize(("body", "line", "cause"), UNKNOWN.values(), ids=UNKNOWN)
def test_what_it_does_not_know_is_said_with_the_line(tmp_path, body, line, cause):
    circuit = read(tmp_path, body)
    assert circuit.warnings[0].startswith(f"{tmp_path / 'm.v'}:{line}:")
    assert cause in circuit.warnings[0]
    assert X in assert_as_icarus(tmp_path, circuit)


@pytest.mark.parametrize(
    "block",
    [
        "always @* case (a) // synthesis full_case\n0: y = 1; 1: y = b; endcase",
        "always_comb unique case (a) 0: y = 1; 1: y = b; endcase",
    ],
)
def test_a_broken_promise_of_a_complete_case_is_a_warning_and_no_latch(tmp_path, block):
    circuit = read(tmp_path, block, "m.sv")
    (warning,) = circuit.warnings
    assert "m.sv:2:" in warning and "y is not assigned on every path" in warning
    assert evaluate(circuit, [[0, 0, 0, 1, 1, 0], [1, 0, 0, 1, 1, 0]]).tolist() == [
        [1, 0, 0, 0],
        [1, 1, 0, 0],
    ]


@pytest.mark.parametrize(
    "block",
    [
        "always_comb if (a == 3) y = b;",
        "always_latch if (a[0]) y = b;",
        "logic t; always @* if (a[0]) t = b[0];\nalways @* if (t) y = 1; else y = 2;",
    ],
)
def test_latches_are_refused(tmp_path, block):
    with pytest.raises(HwgenError, match="is a latch") as caught:
        read(tmp_path, block, "m.sv")
    assert caught.value.location.line == 2


def test_a_block_that_a_simulator_runs_too_seldom(tmp_path):
    assert read(tmp_path, "reg [3:0] t; always @(a or b) begin t = a; y = t + b; end").warnings == []
    (warning,) = read(tmp_path, "always @(a) y = a + b;").warnings
    assert "m.v:2:" in warning and "reads b without waiting" in warning
    (warning,) = read(tmp_path, "reg [3:0] t; always @* begin y = t + b; t = a; end").warnings
    assert "reads t before it assigns it" in warning


def test_a_sum_that_feeds_its_own_higher_bits_is_no_loop(tmp_path):
    circuit = read(tmp_path, "wire [1:0] s = {s[0], a[0]} + b[1:0]; always @* y = s;")
    assert evaluate(circuit, [[1, 0, 0, 0, 0, 0], [1, 0, 0, 1, 0, 0]])[:, :2].tolist() == [[1, 1], [0, 1]]


def test_what_only_yosys_accepts_still_compiles_with_the_pragma_ignored(tmp_path):
    body = (
        "wire [3:0] t;\nalways @* begin t = b; case (a) // synopsys full_case\n0: t = 1; endcase y = t; end"
    )
    circuit = read(tmp_path, body)
    (warning,) = circuit.warnings
    assert "m.v:3:" in warning and "Yosys's own parser" in warning
    assert evaluate(circuit, [[0, 0, 0, 0, 1, 0], [1, 0, 0, 0, 1, 0]]).tolist() == [
        [1, 0, 0, 0],
        [0, 1, 0, 0],
    ]


def test_a_bench_that_only_a_simulator_sees_is_left_out(tmp_path):
    body = "always @* y = a;\n// pragma translate_off\nendmodule\n"
    body += "module bench; m u(); initial wait (0);\n// pragma translate_on"
    (warning,) = read(tmp_path, body).warnings
    assert "as a synthesiser does" in warning


def test_names_that_systemverilog_reserves(tmp_path):
    assert read(tmp_path, "wire bit = a[0], priority = b[0]; always @* y = bit + priority;").warnings == []
