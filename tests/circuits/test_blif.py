import numpy as np
import pytest

from hwgen.circuits import read_circuit
from hwgen.errors import HwgenError
from hwgen.ir.words_eval import evaluate as evaluate_words
from hwgen.tools import yosys
from tests.circuits.icarus import evaluate, needs_icarus, simulate, stimulus

FROM_ABC = """\
.model c3
.inputs 1 2 3(0)
.outputs 10 2 N$4
.default_input_arrival 0 0
.wire_load_slope 0.00
.names 1 2 7
11 0
.names 7 3(0) 10
1 1 1
.barbuf 7 N$4
.exdc
.inputs 1
.outputs 10
.names 1 10
1 1
.end
"""
COUNTER = """\
module counter(input clk, rst, clear, en, input [2:0] step, output reg [3:0] n = 5, output reg [1:0] m = 0);
  always @(posedge clk or negedge rst) if (!rst) n <= 9; else if (en) n <= n + step;
  always @(posedge clk) if (en) m <= clear ? 2 : m ^ n[3:2] * step;
endmodule
"""


def read(folder, text, **more):
    (folder / "m.blif").write_text(text)
    return read_circuit(folder / "m.blif", **more)


def test_numbered_names_a_port_that_goes_through_and_what_is_no_logic(tmp_path):
    circuit = read(tmp_path, FROM_ABC)
    assert [port.name for port in circuit.signature.outputs] == ["10", "2", "N$4"]
    for a, b, c in np.ndindex(2, 2, 2):
        assert evaluate_words(circuit.graph, [a, b, c]) == [c & ~(a & b), b, 1 - a * b]


def test_latches_on_the_global_clock(tmp_path):
    text = ".inputs a\n.outputs q\n.latch d q 1\n.names a q d\n10 1\n01 1\n"
    assert evaluate(read(tmp_path, text, cycles=4), [[1], [0], [1], [1]]).tolist() == [[1], [0], [0], [1]]
    assert "q has no initial value" in read(tmp_path, text.replace("q 1", "q 3"), cycles=4).warnings[0]


@needs_icarus
@pytest.mark.parametrize("flags", ["", "-icells -conn -attr -param -cname -impltf"])
def test_a_clocked_netlist_from_yosys(tmp_path, flags):
    (tmp_path / "counter.v").write_text(COUNTER)
    steps = ["read_verilog counter.v", "synth -noabc", f"write_blif {flags} m.blif"]
    yosys(steps, tmp_path)
    circuit = read_circuit(tmp_path / "m.blif", cycles=40)
    rows = stimulus(circuit, 40)
    # Yosys writes no initial values for these cells, so the first cycle resets them.
    rows[0, :3] = 0, 1, 1
    assert np.array_equal(evaluate(circuit, rows)[1:], simulate(tmp_path / "counter.v", circuit, rows)[1:])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (".latch a y ah b 0", "y is a latch"),
        (".latch a y as b", "expected .latch"),
        (".gate nand2 a=a b=b O=y", "nand2 is not defined"),
        (".subckt n i=a o=y\n.end\n.model n\n.inputs i\n.outputs o\n.blackbox", "black box"),
        (".subckt n j=a\n.end\n.model n", "no port j"),
        ("11 1", "expected a command"),
    ],
)
def test_faults_are_located(tmp_path, body, cause):
    with pytest.raises(HwgenError, match=cause) as caught:
        read(tmp_path, f".model m\n.inputs a b\n.outputs y\n{body}\n.end\n", cycles=2)
    assert caught.value.location.line == 4


def test_a_model_that_holds_itself(tmp_path):
    with pytest.raises(HwgenError, match="256 nested modules"):
        read(tmp_path, ".model m\n.inputs a\n.outputs y\n.subckt m a=a y=y\n.end\n")
