"""`hwgen ntt`: an NTT core's Verilog, with its report."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.core import Kind, NttSize, Twiddles
from hwgen.arch.poly.ring import PRESETS, ValueOrder
from hwgen.arch.poly.sizing import size_ntt
from hwgen.errors import HwgenError, UsageError
from hwgen.export.package import Target, check_target, staged_export, write_package
from hwgen.export.rings import ntt_package
from hwgen.flow.folder.build import REPORT_FILE
from hwgen.flow.options import StrPath
from hwgen.ir import container
from hwgen.progress import SILENT, Progress
from hwgen.records import Json
from hwgen.sim.poly.core import verify_core
from hwgen.tools import announce_first_simulation

CORE_FILE = "core.bin"
_FORMAT = container.Format("ntt-core")


def generate_ntt(
    degree: int,
    modulus: int | Sequence[int],
    butterflies: int,
    output: StrPath,
    *,
    root: int | Sequence[int] | None = None,
    order: ValueOrder = "natural",
    twiddles: Twiddles | None = None,
    core: Kind | None = None,
    dsp: str | None = None,
    products: bool = True,
    target: Target = "asic",
    verify: bool = False,
    progress: Progress = SILENT,
) -> Json:
    """Write the core to `output`, and give its report. `dsp` is the family to tile products for.

    Several primes, each with its `root`, share one core. `PRESETS` has the arguments of the standards' rings.
    """
    check_target(target)
    dsp = dsp or ("xilinx" if target == "xilinx" else "ecp5")
    if dsp not in DSP_SHAPES:
        raise UsageError(f"hwgen knows the DSPs of {', '.join(DSP_SHAPES)}, not of {dsp}")
    size = size_ntt(
        degree,
        modulus,
        butterflies,
        DSP_SHAPES[dsp],
        core,
        products=products,
        root=root,
        order=order,
        twiddles=twiddles,
    )
    report = _figures(size)
    for note in _notes(size, twiddles):
        progress.note(note)
    progress.expect(1 + verify)
    with staged_export(Path(output)) as folder:
        with progress.step("verilog") as step:
            package = ntt_package(size, target)
            write_package(package, folder)
            step.result = f"{size.kind}, {size.dsps} DSPs, {size.period:,.6g} cycles a transform (modelled)"
        if verify:
            announce_first_simulation(progress)
            with progress.step("verify") as step:
                timing = verify_core(size, package.verilog.files)
                step.result = f"{timing.cycles_per_transform:,.6g} cycles a transform (simulated)"
            report |= {
                "cycles_per_transform": timing.cycles_per_transform,
                "simulated_latency": timing.latency,
            }
        container.write(folder / CORE_FILE, _FORMAT, size.to_json(), {})
        (folder / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    return report


def is_core(folder: Path) -> bool:
    return container.kind_of(folder / CORE_FILE) == _FORMAT.kind


def load_size(folder: Path) -> NttSize:
    if not (folder / CORE_FILE).exists():
        raise HwgenError(f"{folder} holds no NTT core", hint="`hwgen ntt` makes one")
    with container.reading(folder / CORE_FILE, _FORMAT) as contents:
        return NttSize.from_json(contents.header)


def ring_figures(size: NttSize) -> Json:
    """What the reports of a core and of an accelerator both say."""
    return {
        "degree": size.degree,
        "modulus": size.modulus,
        "root": size.root,
        "moduli": list(size.moduli),
        "roots": list(size.roots),
        "block": size.block,
        "helper_primes": list(size.helpers),
        "core": size.kind,
        "butterflies": size.butterflies,
        "twiddles": size.twiddles,
        "lanes": size.lanes,
    }


def _notes(size: NttSize, twiddles: Twiddles | None) -> Iterator[str]:
    """What the user did not ask for, and may not expect."""
    if size.helpers:
        yield f"{size.modulus} has no transform here, so it gets helper primes: {list(size.helpers)}"
    if size.block > 1:
        yield f"there are too few roots of unity, so a transform ends in blocks of {size.block} coefficients"
    if size.kernels > 1:
        yield f"{size.butterflies} butterflies make {size.kernels} kernels here, each with its own memories"
    if twiddles is None and size.twiddles == "generated":
        yield "twiddles are generated, by a second multiplier for each butterfly, as their ROM would be large"


def _figures(size: NttSize) -> Json:
    ring = {"degree": size.degree, "modulus": size.modulus, "root": size.root, "order": size.order}
    return {
        "kind": "ntt",
        "preset": next(
            (name for name, preset in PRESETS.items() if preset == ring and size.limbs == 1), None
        ),
        **ring_figures(size),
        "order": size.order,
        "reduction": size.arithmetic.reduction,
        "kernels": size.kernels,
        "lane_bits": size.framing.lane_bits,
        "products": size.products,
        "dsps": size.dsps,
        "ram_bits": size.ram_words * size.width,
        "twiddle_bits": size.twiddle_words * size.width,
        "ideal_cycles_per_transform": size.ideal_period,
        "modelled_cycles_per_transform": size.period,
        "modelled_latency": size.latency,
    }
