"""`hwgen ntt`: an NTT core's Verilog, with its report."""

import json
from pathlib import Path
from typing import Any

from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.core import Kind, NttSize, size_ntt
from hwgen.errors import HwgenError, UsageError
from hwgen.export.package import Target, check_target, staged_export, write_package
from hwgen.export.rings import ntt_package
from hwgen.flow.folder.build import REPORT_FILE
from hwgen.flow.options import StrPath
from hwgen.ir import container
from hwgen.progress import SILENT, Progress
from hwgen.sim.poly.core import verify_core
from hwgen.tools import announce_first_simulation

CORE_FILE = "core.bin"
_FORMAT = container.Format("ntt-core")


def generate_ntt(
    degree: int,
    modulus: int,
    butterflies: int,
    output: StrPath,
    *,
    root: int | None = None,
    core: Kind | None = None,
    dsp: str | None = None,
    products: bool = True,
    target: Target = "asic",
    verify: bool = False,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Write the core to `output`, and give its report. `dsp` is the family to tile products for."""
    check_target(target)
    dsp = dsp or ("xilinx" if target == "xilinx" else "ecp5")
    if dsp not in DSP_SHAPES:
        raise UsageError(f"hwgen knows the DSPs of {', '.join(DSP_SHAPES)}, not of {dsp}")
    size = size_ntt(degree, modulus, butterflies, DSP_SHAPES[dsp], core, products=products, root=root)
    report = _figures(size)
    if size.kernels > 1:
        progress.note(
            f"{butterflies} butterflies make {size.kernels} kernels here, each with its own memories"
        )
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


def _figures(size: NttSize) -> dict[str, Any]:
    return {
        "kind": "ntt",
        "degree": size.degree,
        "modulus": size.modulus,
        "root": size.root,
        "reduction": size.field.reduction,
        "core": size.kind,
        "butterflies": size.butterflies,
        "kernels": size.kernels,
        "lanes": size.lanes,
        "lane_bits": size.lane_bits,
        "products": size.products,
        "dsps": size.dsps,
        "ram_bits": size.ram_words * size.field.width,
        "ideal_cycles_per_transform": size.ideal_period,
        "modelled_cycles_per_transform": size.period,
        "modelled_latency": size.latency,
    }
