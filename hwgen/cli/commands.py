"""Each command calls one function of the flow, and prints. It imports only what it needs."""

import dataclasses
import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwgen.cli.console import Console, say
from hwgen.flow.options import Options
from hwgen.ir.limits import Limits

if TYPE_CHECKING:
    from hwgen.flow.results import Result


def _pick(given: Namespace, *names: str) -> dict[str, Any]:
    """Flags that were left out keep the function's own defaults."""
    return {name: getattr(given, name) for name in names if getattr(given, name, None) is not None}


def _options(given: Namespace) -> Options:
    raised = _pick(given, *(f"max_{limit.name}" for limit in dataclasses.fields(Limits)))
    limits = Limits(**{name.removeprefix("max_"): value for name, value in raised.items()})
    return Options(limits=limits, **_pick(given, *(field.name for field in dataclasses.fields(Options))))


def _print_results(results: Sequence["Result"], as_json: bool) -> None:
    rows: list[dict[str, Any]] = [
        {"outputs": [array.tolist() for array in result.outputs]}
        | ({} if result.cycles is None else {"cycles": result.cycles})
        for result in results
    ]
    if as_json:
        print(json.dumps({"vectors": rows}))
        return
    for index, row in enumerate(rows):
        print(f"vector {index}: " + ", ".join(map(json.dumps, row["outputs"])))


def _lower(given: Namespace) -> None:
    from hwgen.flow.mapping import lower

    print(lower(given.program, given.to, _options(given)).rstrip("\n"))


def _compile(given: Namespace) -> None:
    from hwgen.flow.build import PAGE_FILE, REPORT_FILE
    from hwgen.flow.compile import compile_program

    compile_program(given.program, given.output, _options(given), draw=given.draw, progress=Console())
    page = given.output / PAGE_FILE
    say(f"wrote {given.output}; see {page if page.exists() else given.output / REPORT_FILE}")


def _run(given: Namespace) -> None:
    from hwgen.flow.run import run

    waves = (given.program if given.program.is_dir() else Path("build")) / "waves" if given.waves else None
    options = _options(given)
    results = run(
        given.program,
        given.inputs,
        given.backend,
        options,
        limit=given.limit,
        waves=waves,
        progress=Console(),
    )
    _print_results(results, given.json)


def _keygen(given: Namespace) -> None:
    from hwgen.flow.client import EVAL_KEY_FILE, SECRET_KEY_FILE, keygen

    keygen(given.build, given.output, force=given.force, progress=Console())
    say(
        f"wrote {given.output / SECRET_KEY_FILE}, to keep, and {given.output / EVAL_KEY_FILE}, for the server"
    )


def _encrypt(given: Namespace) -> None:
    from hwgen.flow.client import encrypt

    encrypt(given.build, given.key, given.inputs, given.output, limit=given.limit, progress=Console())
    say(f"wrote {given.output}")


def _evaluate(given: Namespace) -> None:
    from hwgen.flow.server import evaluate

    where = _pick(given, "backend", "threads", "scheduler", "link", "ethernet")
    evaluate(
        given.build,
        given.key,
        given.ciphertexts,
        given.output,
        plain=given.inputs,
        progress=Console(),
        **where,
    )
    say(f"wrote {given.output}")


def _decrypt(given: Namespace) -> None:
    from hwgen.flow.client import decrypt

    _print_results(decrypt(given.build, given.key, given.ciphertexts, progress=Console()), given.json)


def _import(given: Namespace) -> None:
    from hwgen.flow.interop import import_tfhe_rs

    import_tfhe_rs(given.build, given.file, given.output, what=given.what, key=given.key)
    say(f"wrote {given.output}")


def _export(given: Namespace) -> None:
    from hwgen.flow.export import export

    choices = _pick(given, "what", "target", "stages", "inputs")
    say(
        f"wrote {given.output}; the top is {export(given.build, given.output, progress=Console(), **choices)}"
    )


def _asic(given: Namespace) -> None:
    from hwgen.flow.asic import asic

    asic(given.export, given.liberty, progress=Console())
    say(f"wrote {given.export / 'asic'}")


def _ntt(given: Namespace) -> None:
    from hwgen.flow.ntt import generate_ntt

    choices = _pick(given, "root", "core", "dsp", "products", "target", "verify")
    generate_ntt(given.degree, given.modulus, given.butterflies, given.output, progress=Console(), **choices)
    say(f"wrote {given.output}")


def _synth(given: Namespace) -> None:
    from hwgen.flow.synth import synth

    choices = _pick(given, "clock_mhz", "multipliers", "batch", "seed")
    bitstream = synth(given.build, given.board, progress=Console(), **choices)
    say(f"wrote {bitstream.path}\nload it with: {bitstream.load_command}")


def _selftest(given: Namespace) -> None:
    from hwgen.flow.selftest import selftest

    selftest(given.link, given.ethernet, progress=Console())


def _doctor(given: Namespace) -> None:
    from hwgen.flow.doctor import doctor
    from hwgen.tools import cache_root

    for each in doctor():
        state = "found" if each.found else "missing"
        print(f"{state:8} {each.name:27} for {each.purpose}: {each.found or each.remedy}")
    print(f"The cache is {cache_root()}; HWGEN_CACHE moves it.")


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "lower": _lower,
    "compile": _compile,
    "run": _run,
    "keygen": _keygen,
    "encrypt": _encrypt,
    "evaluate": _evaluate,
    "decrypt": _decrypt,
    "import": _import,
    "export": _export,
    "asic": _asic,
    "ntt": _ntt,
    "synth": _synth,
    "selftest": _selftest,
    "doctor": _doctor,
}
