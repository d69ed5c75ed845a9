import itertools
import tempfile

import numpy as np
import pytest

from hwgen.circuits import map_circuit, read_circuit
from hwgen.errors import HwgenError
from hwgen.ir import words_eval
from hwgen.ir.limits import Limits
from hwgen.tfhe import named
from tests.gates.logic.graphs import run_words

VERILOG = """\
// Größe: two modules, and ports out of alphabetical order
module scale #(parameter BY = 1) (input [3:0] x, output [6:0] y);
  assign y = x * BY;
endmodule

module top(input [4:1] z, output [6:0] scaled, input signed [0:2] a, input unused,
           output reg [1:0] bucket, output below, output [3:0] same, output one);
  scale #(.BY(5)) times(.x(z), .y(scaled));
  integer i;
  always @* begin
    bucket = 0;
    for (i = 1; i < 4; i = i + 1) if (z[i]) bucket = i;
    casez (z) 4'b1??1: bucket = 0; endcase
  end
  assign below = a < -1;
  assign same = z;
  assign one = 1;
endmodule
"""
BLIF = """\
# Größe
.model add
.inputs x[0] x[1] \\
  carry
.outputs sum[0] sum[1] zero
.names x[0] carry sum[0]
10 1
01 1
.subckt both a=x[0] b=carry y=t
.names x[1] t sum[1]
11 0
00 0
.names zero
.end

.model both
.inputs a b
.outputs y
.names a b y
11 1
.end
"""


def verilog_model(z, a, _):
    return [5 * z, 0 if z & 9 == 9 else (z & 7).bit_length(), int(a in (4, 5, 6)), z, 1]


def blif_model(x, carry):
    return [(x + carry) % 4, 0]


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def assert_computes(circuit, model):
    assert not circuit.warnings
    vectors = list(itertools.product(*(range(1 << port.bits) for port in circuit.signature.inputs)))
    expected = [model(*vector) for vector in vectors]
    netlist = map_circuit(circuit, named(None, 4))
    assert np.transpose(run_words(netlist, *np.transpose(vectors))).tolist() == expected
    assert [words_eval.evaluate(circuit.graph, vector) for vector in vectors] == expected


@pytest.mark.parametrize(
    ("suffix", "text", "model"), [(".v", VERILOG, verilog_model), (".blif", BLIF, blif_model)]
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("latin-1", "\n")])
def test_files_as_they_are_saved(tmp_path, monkeypatch, suffix, text, model, encoding, newline):
    path = tmp_path / 'my "déjà vu"; folder' / f"a circuit{suffix}"
    path.parent.mkdir()
    (tmp_path / "my temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "my temp"))
    path.write_text(text.rstrip(), encoding=encoding, newline=newline)
    assert_computes(read_circuit(path), model)


def test_ports_keep_their_names_order_and_signs(tmp_path):
    signature = read_circuit(saved(tmp_path, "top.v", VERILOG)).signature
    assert [(port.name, port.type) for port in signature.inputs] == [
        ("z", "ui4"),
        ("a", "i3"),
        ("unused", "ui1"),
    ]
    assert [port.name for port in signature.outputs] == ["scaled", "bucket", "below", "same", "one"]


def test_a_chosen_top(tmp_path):
    assert_computes(read_circuit(saved(tmp_path, "top.v", VERILOG), "scale"), lambda x: [x])


def test_includes_and_tables_beside_the_file(tmp_path):
    saved(tmp_path, "width.vh", "\ufeff`define TOP 3\r\n")
    saved(tmp_path, "table.hex", "7 0 c 5\n")
    text = """`include "width.vh"
    module rom(input logic [1:0] i, output logic [`TOP:0] y);
      logic [`TOP:0] entries [4];
      initial $readmemh("table.hex", entries);
      always_comb begin y = entries[i]; assert (y != 1); end
    endmodule"""
    assert_computes(read_circuit(saved(tmp_path, "rom.sv", text)), lambda i: [[7, 0, 12, 5][i]])


def test_a_vector_that_feeds_its_own_higher_bits_is_no_loop(tmp_path):
    text = "module gray(input [3:0] g, output [3:0] b); assign b = g ^ (b >> 1); endmodule"
    assert_computes(read_circuit(saved(tmp_path, "gray.v", text)), lambda g: [g ^ g >> 1 ^ g >> 2 ^ g >> 3])


def test_a_circuit_without_inputs(tmp_path):
    circuit = read_circuit(saved(tmp_path, "five.v", "module inner(output [2:0] y); assign y = 5; endmodule"))
    assert map_circuit(circuit, named(None, 8)).outputs.offset.tolist() == [1, 0, 1]


def test_blif_ports_numbered_from_one(tmp_path):
    text = (
        ".model m\n.inputs a[1] a[2]\n.outputs y[1] y[2]\n.names a[2] y[1]\n1 1\n.names a[1] y[2]\n1 1\n.end"
    )
    assert_computes(read_circuit(saved(tmp_path, "m.blif", text)), lambda a: [[0, 2, 1, 3][a]])


HEAD = "module m(input clk, input [1:0] a, output reg [1:0] q, output y);\n"
FINE = "assign y = a[0];\nalways @* q = a;\n"
MODEL = ".model m\n.inputs a b\n.outputs y\n"


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("m.v", HEAD + "assign y = 0;\nalways @(posedge clk) q <= a;\nendmodule", 3, "q is a flip-flop"),
        ("m.v", HEAD + "assign y = 0;\nalways @* if (clk) q = a;\nendmodule", 3, "q is a latch"),
        ("m.v", HEAD + "always @* q = a;\nassign y = ~(y & a[1]);\nendmodule", 3, "loop"),
        (
            "m.v",
            HEAD + "always @* q = a;\nwire [1:0] w;\nassign y = w[1] ^ clk;\nendmodule",
            3,
            r"w\[1\] is used",
        ),
        ("m.v", HEAD + "always @* q = a;\nendmodule", 1, "y is used, but nothing drives it"),
        ("m.v", HEAD + FINE + "assign y = a[1];\nendmodule", 1, "y has more than one driver"),
        ("m.v", HEAD + FINE + "assign y = 1;\nendmodule", 1, "y has more than one driver"),
        ("m.v", HEAD + "always @* q = a;\nassign y = clk ? a[0] : 1'bz;\nendmodule", 3, "high impedance"),
        ("m.v", HEAD + FINE + "absent u(a);\nendmodule", 4, "unknown module 'absent'"),
        ("m.v", HEAD + FINE + "wire = 3;\nendmodule", 4, "expected a declaration name"),
        ("m.v", HEAD + FINE + "endmodule\nmodule n(output y); endmodule", 5, "several modules"),
        ("m.v", "module m(input a,\ninout y); endmodule", 2, "y is an inout"),
        ("m.v", "\nmodule m(input a); endmodule", 2, "no outputs"),
        ("m.v", "module m(input a, output y);\nm again(a, y); endmodule", 1, "instantiated by another"),
        ("m.v", '\n`include "absent.vh"', 2, "absent.vh"),
        ("m.v", '\n`include "m.v"', 2, "includes itself"),
        ("m.v", "// nothing", 0, "no module"),
        ("m.blif", MODEL + ".latch a y 0\n.end", 4, "y is a flip-flop"),
        ("m.blif", MODEL + ".names a t y\n11 1\n.end", 4, "t is used, but nothing drives it"),
        ("m.blif", MODEL + ".names a t y\n11 1\n.names y b t\n1- 1\n-1 1\n.end", 4, "loop"),
        ("m.blif", MODEL + ".names a b y\n11 1\n.names a b y\n00 1\n.end", 4, "y has more than one driver"),
        ("m.blif", MODEL + ".names a b y\n1 1\n.end", 5, "cube"),
        ("m.blif", MODEL + ".names a b y\n1x 1\n.end", 5, "cube"),
        ("m.blif", MODEL + ".wrong a\n.end", 4, "syntax error"),
    ],
)
def test_faults_are_located(tmp_path, name, text, line, cause):
    path = saved(tmp_path, name, text)
    with pytest.raises(HwgenError, match=cause) as caught:
        read_circuit(path)
    assert (caught.value.location.file, caught.value.location.line) == (str(path), line)


def test_an_unknown_top_lists_the_choices(tmp_path):
    with pytest.raises(HwgenError, match="no module 'top; shell'") as caught:
        read_circuit(saved(tmp_path, "top.v", VERILOG), "top; shell")
    assert caught.value.hint.endswith(": scale, top")


def test_an_absent_file_and_one_in_utf16(tmp_path):
    with pytest.raises(HwgenError, match="cannot read"):
        read_circuit(tmp_path / "top.v")
    (tmp_path / "top.v").write_text(VERILOG, encoding="utf-16")
    with pytest.raises(HwgenError, match="not UTF-8"):
        read_circuit(tmp_path / "top.v")


def test_a_huge_product_is_refused_before_it_is_built(tmp_path):
    text = "module m(input [19999:0] a, b, output [39999:0] y);\nassign y = a * b; endmodule"
    with pytest.raises(HwgenError, match="limit of 50,000,000 gates") as caught:
        read_circuit(saved(tmp_path, "m.v", text), limits=Limits())
    assert caught.value.location.line == 2
