"""Verilator: the user's if it is new enough, and otherwise one installed into the cache."""

import asyncio
import functools
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hwgen.errors import MissingToolError
from hwgen.progress import Progress
from hwgen.tools.cache import cache_root, cached
from hwgen.tools.processes import Command, run
from hwgen.tools.programs import OLDEST_VERILATOR, VERILATOR, recent_verilator


@dataclass(frozen=True)
class Verilator:
    """A Verilator that is new enough. `root` holds its `include` folder."""

    path: Path
    root: Path
    version: str
    env: Mapping[str, str]

    def run(self, arguments: Command, cwd: Path) -> str:
        return run([self.path, *arguments], cwd=cwd, env=self.env)


def announce_first_simulation(progress: Progress) -> None:
    if VERILATOR.locate() is None:
        progress.note(f"installing Verilator into {cache_root()} and compiling its runtime, once: a minute")


@functools.cache
def verilator() -> Verilator:
    """The one on PATH if it is new enough, else conda-forge's, installed on first use."""
    if found := recent_verilator():
        path, root = Path(found), Path(run([found, "--getenv", "VERILATOR_ROOT"]).strip())
    else:
        prefix = cached("tools", "verilator", lambda folder: asyncio.run(_install_verilator(folder)))
        path, root = prefix / "bin" / "verilator_bin", prefix / "share" / "verilator"
    return Verilator(
        path, root, run([path, "--version"]).strip(), {} if found else {"VERILATOR_ROOT": str(root)}
    )


async def _install_verilator(prefix: Path) -> None:
    import rattler

    with tempfile.TemporaryDirectory(dir=prefix) as downloads:
        try:
            records = await rattler.solve(
                ["conda-forge"],
                [f"verilator >={OLDEST_VERILATOR}"],
                gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            # We run the binary and the user's compiler ourselves, so of the package's gigabyte of
            # dependencies (Perl, Python, GCC) only the shared libraries are needed.
            by_name = {record.name.normalized: record for record in records}
            libraries = [spec.split()[0] for spec in by_name["verilator"].depends if spec.startswith("lib")]
            wanted = [by_name[name] for name in {"verilator", *libraries}]
            await rattler.install(wanted, prefix, cache_dir=Path(downloads, "packages"), show_progress=False)
        except Exception as error:  # rattler's errors share no base class
            raise MissingToolError(
                f"could not install Verilator from conda-forge: {error}",
                hint=f"check the network, or put Verilator {OLDEST_VERILATOR} or later on PATH",
            ) from None
