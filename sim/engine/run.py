"""Running a program on the engine's Verilog, under cocotb."""

import dataclasses
import functools
import tempfile
from importlib import resources as package_data
from pathlib import Path

import numpy as np

from hwgen.arch import SIMULATED, EngineSize, Layout, Resources
from hwgen.export.verilog import to_verilog
from hwgen.ir.netlist import Netlist
from hwgen.progress import SILENT, Progress
from hwgen.rtl.array import top_name, top_of
from hwgen.runtime.driver import Counters, Run, require_key
from hwgen.runtime.driver_keys import pack_keys
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble
from hwgen.sim.array import harness
from hwgen.sim.engine.transport import GIVEN, PROGRESS_MARK, RESULT
from hwgen.sim.runner import simulate
from hwgen.tfhe import EvalKey, Params, SeededEvalKey
from hwgen.tfhe.ntt import Words

# Optimising the simulator pays for itself when the rotator works for more cycles than this.
OPTIMISE_ABOVE = 200_000


def run_engine(
    netlist: Netlist,
    params: Params,
    size: EngineSize,
    eval_key: EvalKey | SeededEvalKey,
    inputs: Words,
    workdir: Path | None = None,
    waves: bool = False,
    progress: Progress = SILENT,
    resources: Resources = SIMULATED,
    stall: float = 0,
) -> Run:
    """`inputs[vector, bit]` is a ciphertext. The memory is as fast as `resources` say.

    Each port stands still for the share `stall` of its time, and is that much faster in between.
    `workdir` is left with the engine's Verilog, and with `dump.vcd` if `waves` is set.
    """
    require_key(eval_key.params, params, size)
    keys = pack_keys(eval_key, Layout(params, size))
    image = assemble(netlist, plan(netlist, len(inputs), size.width), params, size)

    def relay(line: str) -> None:
        if line.startswith(PROGRESS_MARK):
            _, done, total, unit = line.split()
            progress.advance(int(done), int(total), unit)

    bandwidth = min(resources.bytes_per_cycle / size.beat_bytes / (1 - stall), 1)
    described = dataclasses.asdict(image) | {"program": None}
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        folder = workdir or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{top_name(size)}.v").write_text(engine_verilog(params, size), encoding="utf-8")
        program = np.frombuffer(image.program, np.uint8)
        np.savez(folder / GIVEN, program=program, inputs=inputs, keys=np.frombuffer(keys, np.uint8))
        try:
            simulate(
                harness_sources(params, size),
                "hwgen.sim.engine.bench",
                top="engine_harness",
                settings={"params": params.to_json(), "size": size.to_json(), "image": described},
                workdir=folder,
                plusargs=[
                    f"+memory_bytes={harness.memory_bytes(image, size)}",
                    f"+latency={resources.latency}",
                    f"+bandwidth={round(1024 * bandwidth)}",
                    f"+stall={round(1024 * stall)}",
                ],
                waves=waves,
                optimise=image.rotations * params.n * size.turn_cycles(params) > OPTIMISE_ABOVE,
                on_line=relay,
            )
            with np.load(folder / RESULT) as result:
                return Run(result["outputs"], Counters(*result["counters"].tolist()))
        finally:
            for name in (GIVEN, RESULT, "transfer.hex"):
                (folder / name).unlink(missing_ok=True)


@functools.lru_cache(maxsize=4)
def engine_verilog(params: Params, size: EngineSize) -> str:
    return to_verilog(top_of(params, size), top_name(size))


def harness_sources(params: Params, size: EngineSize) -> dict[str, str]:
    folder = package_data.files("hwgen.sim.engine")
    alone, memory = (folder.joinpath(f"{part}.v").read_text("utf-8") for part in ("harness", "memory"))
    return {
        f"{top_name(size)}.v": engine_verilog(params, size),
        "engine_memory.v": memory,
        "engine_harness.v": harness.verilog(size)
        if size.engines
        else f"`define BUS_BITS {size.bus_bits}\n{alone}",
    }
