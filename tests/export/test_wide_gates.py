"""Wide netlists as Verilog, against the word graph, in a simulator."""

import pytest

from hwgen.export import designs, interchange
from hwgen.export.package import write_package
from hwgen.ir.words import Op
from tests.export.checks import accept, bench_of, icarus, in_icarus
from tests.gates.graphs import SETS, mapped_wide
from tests.gates.wide.networks import by, clamp, layer


def _graph():
    def after(g, total, neuron):
        return clamp(g, by(g, Op.DIVS, total, 23), -9, 20) if neuron else total

    return layer(5, 2, after, bits=5)


@pytest.mark.parametrize("ordinary", [False, True])
def test_the_gates_pass_lint_and_their_testbench(ordinary, tmp_path, monkeypatch):
    monkeypatch.setattr(interchange, "MOST_ROTATIONS", 200)
    netlist = mapped_wide(graph := _graph(), SETS["slots16-wide"], ordinary=ordinary, cheap=True)
    assert len(netlist.wide.block) == 3 and netlist.rotations < 200 and not interchange.fits(netlist)
    package = designs.gates_package(netlist, graph, "asic")
    write_package(package, tmp_path)

    assert package.verilog.instances.total() == netlist.rotations
    accept(tmp_path)
    assert "PASS" in in_icarus(tmp_path)


def test_a_small_network_has_two_input_gates_that_pass_the_testbench(tmp_path):
    netlist = mapped_wide(
        graph := layer(4, 1, lambda g, total, _: total, bits=3), SETS["slots16-wide"], cheap=True
    )
    write_package(designs.gates_package(netlist, graph, "asic"), tmp_path)

    assert netlist.wide and "PASS" in icarus(["netlists/hwgen_gates_2input.v", bench_of(tmp_path)], tmp_path)
