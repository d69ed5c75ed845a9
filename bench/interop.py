"""tfhe-rs makes keys and encrypts, hwgen evaluates, and tfhe-rs decrypts."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from bench import peer
from bench.common import table
from hwgen.flow.options import Options
from hwgen.flow.verbs.compile import compile_program
from hwgen.flow.verbs.interop import import_tfhe_rs
from hwgen.flow.verbs.server import evaluate

Backend = Literal["cpu", "rtl"]
ADDER = """func.func @main(%a: iW, %b: iW) -> iW {
  %sum = arith.addi %a, %b : iW
  return %sum : iW
}
"""
# Parameters, slots, back end, the adder's width, and vectors.
Case = tuple[str, int, Backend, int, int]
CASES: list[Case] = [
    ("tfhe-rs", 4, "cpu", 8, 8),
    ("tfhe-rs", 2, "cpu", 8, 4),
    ("tfhe-rs-ks-pbs", 4, "cpu", 8, 8),
    ("tfhe-rs-ks-pbs", 2, "cpu", 8, 4),
    ("tfhe-rs-165", 4, "cpu", 8, 4),
    ("tfhe-rs-165-ks-pbs", 4, "cpu", 8, 4),
    ("tfhe-rs-toy", 4, "rtl", 8, 4),
    ("tfhe-rs", 4, "rtl", 1, 1),
]


def _round_trip(client: Path, folder: Path, case: Case) -> list[object]:
    name, slots, backend, width, vectors = case
    program, build, key = folder / "add.mlir", folder / "build", folder / "eval.key"
    program.write_text(ADDER.replace("W", str(width)), encoding="utf-8")
    report = compile_program(program, build, Options(params=name, slots=slots))

    operands = np.random.default_rng(0).integers(1, 1 << width, (vectors, 2))
    peer.ask(client, "keygen", name, folder / "client.bin", folder / "server.bin")
    peer.ask(client, "encrypt", folder / "client.bin", folder / "in.bin", stdin=_bits(operands, width))
    import_tfhe_rs(build, folder / "server.bin", key, what="key")
    import_tfhe_rs(build, folder / "in.bin", folder / "in", what="inputs", key=key)
    evaluate(build, key, folder / "in", folder / "out", backend=backend)
    import_tfhe_rs(build, folder / "out", folder / "out.bin", what="results", key=key)
    decrypted = peer.ask(client, "decrypt", folder / "client.bin", folder / "out.bin").strip()
    if decrypted != _bits(operands.sum(axis=1), width):
        raise AssertionError(f"tfhe-rs decrypted a wrong sum in {case}")
    return [
        name,
        slots,
        backend,
        f"add{width}",
        vectors,
        report["blind_rotations"],
        report["log2_failure"],
        "right",
    ]


def _bits(values: np.ndarray, width: int) -> str:
    return "".join(str(value >> bit & 1) for value in values.flat for bit in range(width))


def main() -> None:
    client = peer.build()

    def row(case: Case) -> list[object]:
        with TemporaryDirectory() as folder:
            return _round_trip(client, Path(folder), case)

    head = [
        "parameters",
        "slots",
        "back end",
        "program",
        "vectors",
        "rotations",
        "log2 failure",
        "tfhe-rs decrypts",
    ]
    table(head, map(row, CASES))
