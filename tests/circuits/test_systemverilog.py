import itertools
import json

import pytest

from hwgen import api
from hwgen.circuits import read_circuit
from hwgen.errors import HwgenError, UsageError
from hwgen.ir.limits import Limits
from hwgen.ir.words_eval import evaluate

PACKAGE = """\
`include "ops.svh"
package alu_pkg;
  typedef enum logic [1:0] {`OPS} op_t;
  typedef struct packed { logic zero; logic [3:0] value; } result_t;
  function automatic logic [3:0] lowest(logic [3:0] x);
    for (int i = 0; i < 4; i++) if (x[i]) return 4'(i);
    return '1;
  endfunction
endpackage
interface operands; logic [3:0] a, b; modport reader(input a, b); endinterface
"""
ALU = """\
module unit import alu_pkg::*; (operands.reader o, input op_t op, output result_t r);
  logic [3:0] value;
  always_comb priority case (op) inside
    ADD: value = o.a + o.b;
    [LOW:ONES]: value = op == LOW ? lowest(o.a) : $countones(o.b) + $isunknown(o.a);
    default: value = {<<{o.a}};
  endcase
  assign r = '{zero: value inside {0}, value: value};
endmodule
module alu #(parameter int BIAS = 0) (input alu_pkg::op_t op, input logic [3:0] a, b, output logic [4:0] y);
  operands o();
  assign {o.a, o.b} = {a, b + 4'(BIAS * `SCALE)};
  unit u(.o, .op, .r(y));
  assert property (@(posedge a[0]) y != 31);
endmodule
"""


def alu(op, a, b):
    b = (b + 3 * 2) % 16
    value = [(a + b) % 16, (a & -a).bit_length() - 1 if a else 15, b.bit_count(), int(f"{a:04b}"[::-1], 2)][
        op
    ]
    return value or 16


def saved(folder, text, name="m.sv"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def test_several_files_with_includes_macros_and_parameters(tmp_path, hwgen):
    saved(tmp_path, "`define OPS ADD, LOW, ONES, FLIP\n", "my headers/ops.svh")
    files = saved(tmp_path, PACKAGE, "pkg.sv"), saved(tmp_path, ALU, "alu.sv")
    cases = itertools.product(range(4), range(16), range(16))
    vectors = [{"inputs": case, "outputs": [alu(*case)]} for case in cases]
    inputs = saved(tmp_path, json.dumps({"vectors": vectors}), "vectors.json")
    outcome = hwgen(
        "run", *files, "-I", tmp_path / "my headers", "-DSCALE=2", "-G", "BIAS=3", "--inputs", inputs
    )
    assert outcome.status == 0, outcome.err
    assert "1024 of 1024" in outcome.err and "warning" not in outcome.err


def test_unpacked_ports_have_shapes_and_go_by_rising_index(tmp_path):
    text = """module m(input logic signed [3:0] a [2][3:1], output logic signed [4:0] y [1:0]);
      always_comb foreach (y[i]) y[i] = a[i][1] - a[i][3];
    endmodule"""
    path = saved(tmp_path, text)
    assert [port.type for port in read_circuit(path).signature.inputs] == ["2x3xi4"]
    (result,) = api.run(path, [[[[-8, 1, 7], [5, 2, 3]]]])
    assert result.outputs[0].tolist() == [-15, 2]


def test_an_interface_of_the_top_gives_a_port_for_each_member(tmp_path):
    text = """interface bus; logic signed [2:0] d; logic r; modport s(input d, output r); endinterface
    module m(bus.s b, input logic e); assign b.r = e && b.d < 0; endmodule"""
    circuit = read_circuit(saved(tmp_path, text))
    assert [(port.name, port.type) for port in circuit.signature.inputs] == [("b.d", "i3"), ("e", "ui1")]
    assert [evaluate(circuit.graph, [d, 1]) for d in (3, 4)] == [[0], [1]]


def test_parameters_stay_text_and_must_exist(tmp_path):
    text = """module m #(parameter S = "", int N) (output logic [39:0] y); assign y = S + N; endmodule"""
    path = saved(tmp_path, text)
    circuit = read_circuit(path, parameters={"S": '"$A #;"', "N": "8'h1"})
    assert evaluate(circuit.graph, []) == [int.from_bytes(b"$A #;") + 1]
    with pytest.raises(HwgenError, match="m has no parameter M"):
        read_circuit(path, parameters={"N": 1, "M": 2})
    with pytest.raises(HwgenError, match="parameter with no value"):
        read_circuit(path)
    with pytest.raises(HwgenError, match=r"S=1 [+]"):
        read_circuit(path, parameters={"N": 1, "S": "1 +"})
    with pytest.raises(UsageError, match="cannot define"):
        read_circuit(path, defines={"A": "1\nmodule"})


def test_a_fault_in_a_later_or_an_included_file_is_placed_there(tmp_path):
    top = saved(tmp_path, "module m(input a, output y); n u(a, y); endmodule")
    other = saved(
        tmp_path, '`define BODY "body.svh"\nmodule n(input a, output y);\n`include `BODY\nendmodule', "n.sv"
    )
    saved(tmp_path, "\nassign y = a +;", "body.svh")
    with pytest.raises(HwgenError, match=r"body\.svh:2: expected expression"):
        read_circuit(top, sources=[other])


def test_circuit_flags_are_refused_for_other_programs(examples, hwgen, tmp_path):
    outcome = hwgen("compile", examples / "threshold.mlir", "-o", tmp_path / "out", "--cycles", 3)
    assert outcome.status == 2 and "only to circuits" in outcome.err


LIMITS = Limits()
HEAD = "module m(input logic [3:0] a, output logic [3:0] y);\n"
CHAIN = """module n #(D = 0) (input logic [3:0] a, output logic [3:0] y);
  if (D) begin n #(D - 1) u(a, y); {} end else assign y = a; endmodule\n"""
PAST = {
    "depth": (CHAIN.format("") + HEAD + f"n #({LIMITS.hierarchy}) u(a, y);", "hierarchy"),
    "bits": (HEAD + f"logic t [{LIMITS.elements - 7}]; assign y = t[a];", "elements"),
    "generate": (HEAD + f"for (genvar i = 0; i <= {LIMITS.unroll}; i++) begin end assign y = a;", "unroll"),
    "loop": (HEAD + f"always_comb for (int i = 0; i <= {LIMITS.unroll}; i++) y = a;", "unroll"),
    "secret loop": (HEAD + "always_comb begin y = a; while (y != 1) y = y * 3 + 1; end", "unroll"),
    "tree": (CHAIN.format("n #(D - 1) v(a, );") + HEAD + "n #(40) u(a, y);", "unroll"),
    "constant": (
        HEAD + "function int f; forever f++; endfunction localparam P = f(); assign y = P;",
        "unroll",
    ),
}


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        pytest.param(*case, id=name, marks=[pytest.mark.slow] * (case[1] == "unroll"))
        for name, case in PAST.items()
    ],
)
def test_just_past_each_limit(tmp_path, text, limit):
    with pytest.raises(HwgenError) as caught:
        read_circuit(saved(tmp_path, f"{text}\nendmodule"))
    assert f"--max-{limit}" in caught.value.hint
    assert caught.value.location.line


def test_modules_nested_to_the_limit(tmp_path):
    text = CHAIN.format("") + HEAD + f"n #({LIMITS.hierarchy - 1}) u(a, y); endmodule"
    circuit = read_circuit(saved(tmp_path, text))
    assert (evaluate(circuit.graph, [9]), circuit.warnings) == ([9], [])
