"""Small word graphs, mapped through their Amaranth circuits. Results are kept in the user's cache."""

import functools
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from amaranth import Cat, Module, Signal, Value
from amaranth.back import rtlil  # pyright: ignore[reportAttributeAccessIssue]

from hwgen.errors import Location
from hwgen.gates.logic.aig import Aig, read_aiger
from hwgen.gates.logic.cells import Noise
from hwgen.gates.logic.mapper import Norms, map_best, port_noise
from hwgen.gates.logic.synthesis import restructure
from hwgen.ir import container, stored
from hwgen.ir.netlist import Netlist
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.words import Source, WordGraph
from hwgen.rtl import datapath
from hwgen.rtl.datapath.floats import round_product
from hwgen.rtl.datapath.rounding import Format
from hwgen.tfhe.params import Params
from hwgen.tools import cached, yosys

_STORED = container.Format("subcircuit")
_KEPT = 2000
_NOWHERE = Source("subcircuit", Location(""))
_TO_GATES = (
    *("read_rtlil source.il", "hierarchy -top top", "proc", "flatten"),
    *("opt_expr -fine", "opt_merge", "opt_clean", "wreduce", "alumacc", "memory_map"),
    *(
        "techmap -map +/techmap.v -map ripple.v",
        "aigmap",
        "setundef -zero",
        "opt_clean",
        "write_aiger gates.aig",
    ),
)


def map_subcircuit(
    graph: WordGraph, params: Params, *, input_norm: Norms = None, output_norm: Norms = None
) -> Netlist:
    """Input bits are independent and have `input_norm` at most; outputs get `output_norm` at most.

    Each is one number or one for every bit, and the port norm by default.
    """

    def forms() -> list[Aig]:
        m = Module()
        m.submodules.circuit = circuit = datapath.Circuit(graph)
        return _synthesise(m, circuit.inputs, circuit.outputs)

    noise = port_noise(graph.signature, params, input_norm, output_norm)
    netlist = _mapped((graph.nodes, graph.outputs), graph.signature, noise, forms)
    return replace(netlist, sources=(graph.sources[graph.node_source[-1]],)) if graph.sources else netlist


def map_product_rounding(
    width: int, exponent: int, params: Params, *, input_norm: Norms = None, output_norm: Norms = None
) -> Netlist:
    """The rest of a float product, for a caller that multiplies the significands more cheaply itself.

    It takes both factors, then the product of their significands, each of which has its hidden bit.
    """
    form = Format(width, exponent)
    number = Element("float", width, exponent)
    ports = Port("a", number), Port("b", number), Port("product", Element("unsigned", 2 * form.precision))
    signature = Signature("round_product", ports, (Port("result", number),))

    def forms() -> list[Aig]:
        m = Module()
        a, b, product = (Signal(port.bits) for port in ports)
        return _synthesise(m, [a, b, product], [round_product(m, form, a, b, product)])

    return _mapped(form, signature, port_noise(signature, params, input_norm, output_norm), forms)


def _synthesise(m: Module, inputs: Sequence[Value], outputs: Sequence[Value]) -> list[Aig]:
    """Equivalent graphs for a combinational module whose `inputs` nothing drives yet."""
    i, o = Signal(len(Cat(inputs))), Signal(len(Cat(outputs)))
    m.d.comb += [Cat(inputs).eq(i), o.eq(Cat(outputs))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source.il").write_text(rtlil.convert(m, ports=[i, o], emit_src=False), encoding="utf-8")
        shutil.copy(Path(__file__).with_name("ripple.v"), folder)
        yosys(_TO_GATES, folder)
        return restructure(read_aiger(folder / "gates.aig"), folder)


def _mapped(function: object, signature: Signature, noise: Noise, forms: Callable[[], list[Aig]]) -> Netlist:
    def make(folder: Path) -> None:
        netlist = map_best(forms(), noise).netlist(signature, _NOWHERE)
        container.write(folder / "netlist.bin", _STORED, *stored.store_netlist(netlist))

    norms = noise.covariance.tolist(), noise.budget, noise.inputs, noise.outputs
    widths = [(port.element.width, port.size) for port in signature.inputs]
    key = hashlib.sha256(repr((_mapper_version(), function, widths, norms)).encode()).hexdigest()
    with container.reading(cached("subcircuits", key, make, keep=_KEPT) / "netlist.bin", _STORED) as contents:
        return replace(stored.netlist_from(contents), signature=signature)


@functools.cache
def _mapper_version() -> str:
    """Everything else that decides a subcircuit."""
    digest = hashlib.sha256(repr([metadata.version(name) for name in ("amaranth", "pyosys")]).encode())
    for folder in (Path(__file__).parent, Path(datapath.__file__).parent):
        for path in sorted([*folder.glob("*.py"), *folder.glob("*.v")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()
