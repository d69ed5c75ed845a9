import json

import numpy as np
import pytest

from hwgen import api
from hwgen.circuits import map_circuit, mapping, read_circuit
from hwgen.errors import HwgenError
from hwgen.flow.folder.build import Build
from hwgen.ir import words_eval
from hwgen.ir.limits import Limits
from hwgen.tfhe import named
from tests.circuits.icarus import X, evaluate, needs_icarus, simulate, stimulus

HEAD = "module m(input clk, r, s, input [2:0] a, output reg [2:0] q);\n"
DESIGNS = {
    "no initial value": "always @(posedge clk) if (r) q <= 0;\n"
    "else case (q) 0: q <= a; default: q <= q - 1; endcase",
    "bits that only the reset assigns": "localparam ON = 0; always @(posedge clk or negedge r) begin\n"
    "if (!r) begin : clear q <= /* five */ 5; end else begin q[1] <= s; if (ON) q[2] <= 0; end end",
    "an asynchronous load": "always @(posedge clk or posedge r) if (r) q <= a; else q <= q + 1;",
    "a reset that logic makes": "reg t = 0; wire n = t & r; initial q = 1; always @(posedge clk) t <= s;\n"
    "always @(posedge clk or posedge n) if (n) q <= 0; else q <= q + a;",
    "a memory with blocking writes": "reg [2:0] w [0:2];\n"
    "always @(posedge clk) begin if (r) w[a] = a ^ {3{s}}; q <= w[a >> 1]; end",
    "copies of one bit": "reg [2:0] t = 0, u = 0; initial q = 3;\n"
    "always @(posedge clk) begin t <= a; u <= t & {3{s}}; q <= u + t + q + (a & {3{s}}); end",
}


def read(folder, body, cycles=40, head=HEAD, **more):
    (folder / "m.v").write_text(f"{head}{body}\nendmodule\n")
    return read_circuit(folder / "m.v", cycles=cycles, **more)


@needs_icarus
@pytest.mark.parametrize(
    ("body", "slots"),
    [*((body, 4) for body in DESIGNS.values()), *((DESIGNS["copies of one bit"], p) for p in (2, 8))],
)
def test_as_icarus(tmp_path, body, slots):
    circuit = read(tmp_path, body)
    rows = stimulus(circuit, 40)
    expected = simulate(tmp_path / "m.v", circuit, rows)
    assert (expected == X).mean() < 0.8
    assert np.array_equal(np.where(expected == X, X, evaluate(circuit, rows, slots)), expected)
    assert not any("hwgen reads" in warning for warning in circuit.warnings)


def test_registers_that_never_change_are_constants(tmp_path):
    circuit = read(tmp_path, "reg [2:0] t = 5; always @(posedge clk) t <= t | t & a; always @* q = a / t;", 2)
    assert (circuit.warnings, circuit.cycle.inputs[-1].bits) == ([], 0)
    assert evaluate(circuit, [[0, 0, 1, 1, 1], [0, 0, 0, 0, 1]]).tolist() == [[1, 0, 0], [0, 0, 0]]


def test_the_clock_is_no_argument_even_if_nothing_reads_its_registers(tmp_path):
    for body in ("always @(negedge clk) q <= a;", "reg t; always @(posedge clk) t <= s; always @* q = a;"):
        ports = read(tmp_path, body, 5).signature.inputs
        assert [(port.name, port.type) for port in ports] == [("r", "5xui1"), ("s", "5xui1"), ("a", "5xui3")]


def test_an_unknown_counts_only_within_the_cycles_that_run(tmp_path):
    body = "reg [3:0] n = 6; always @(posedge clk) n <= n - 1;\nalways @* q = a / n;"
    assert read(tmp_path, body, 6).warnings == []
    (warning,) = read(tmp_path, body, 7).warnings
    assert "m.v:3:" in warning and "in cycle 6" in warning


@pytest.mark.parametrize(
    ("body", "cycles", "line", "cause"),
    [
        ("\nalways @(posedge clk) q <= a;", None, 3, "q is a flip-flop, which needs --cycles"),
        (
            "reg t; always @(posedge clk) t <= s;\nalways @(posedge r) q <= t;",
            3,
            3,
            "q has a second clock, r",
        ),
        ("reg t; always @(posedge clk) t <= s;\nalways @(negedge clk) q <= t;", 3, 3, "other edge of clk"),
        ("wire g = clk & s;\nalways @(posedge g) q <= a;", 3, 3, "not a one-bit input"),
        ("reg t; always @(posedge clk) t <= s;\nalways @* q = t ^ clk;", 3, 1, "also used as data"),
        ("reg t; always @(posedge clk) t <= s;\nalways @* if (t) q = a;", 3, 3, "q is a latch"),
    ],
)
def test_refusals(tmp_path, body, cycles, line, cause):
    with pytest.raises(HwgenError, match=cause) as caught:
        read(tmp_path, body, cycles)
    assert caught.value.location.line == line


def test_cycles_just_past_each_limit(tmp_path):
    body, limits, params = "initial q = 0; always @(posedge clk) q <= q * q + a;", Limits(), named(None, 4)
    most = limits.elements // 8
    with pytest.raises(HwgenError, match="the ports pass the limit") as caught:
        read(tmp_path, body, most + 1)
    assert "--max-elements" in caught.value.hint
    wide = "module m(input clk, a, output q); reg [31:0] n = 1;\n"
    wide += "always @(posedge clk) n <= n * 5 + a; assign q = n[31];"
    with pytest.raises(HwgenError, match=r"limit of 50,000,000 gates, with .* in each of 2,000,000 cycles"):
        map_circuit(read(tmp_path, "", most, wide), params)


def test_one_cycle_is_mapped_once(examples, monkeypatch):
    sizes, real = [], mapping.map_best
    monkeypatch.setattr(
        mapping, "map_best", lambda forms, *rest: sizes.append(forms[0].ands) or real(forms, *rest)
    )
    few, many = (read_circuit(examples / "checksum.sv", cycles=cycles) for cycles in (10, 1000))
    assert map_circuit(many, named(None, 4)).rotations > 90 * map_circuit(few, named(None, 4)).rotations
    assert sizes[0] == sizes[1] and len(sizes) == 2
    assert len(few.graph.nodes) == len(many.graph.nodes)


def test_the_stored_word_graph_has_every_cycle(examples, tmp_path):
    api.compile(examples / "checksum.sv", tmp_path / "build", api.Options(cycles=6))
    build = Build.open(tmp_path / "build")
    assert build.graph.signature == build.signature
    for vector in json.loads((examples / "checksum.json").read_text())["vectors"]:
        assert (
            words_eval.evaluate(build.graph, np.ravel(vector["inputs"]))
            == np.ravel(vector["outputs"]).tolist()
        )


@pytest.mark.parametrize("backend", ["cpu", pytest.param("rtl", marks=pytest.mark.slow)])
def test_encrypted(examples, hwgen, backend):
    flags = "--cycles", 6, "--params", "toy", "--slots", 4, "--backend", backend
    outcome = hwgen("run", examples / "checksum.sv", "--inputs", examples / "checksum.json", *flags)
    assert outcome.status == 0, outcome.err
    assert "2 of 2 vectors give their expected outputs" in outcome.err
