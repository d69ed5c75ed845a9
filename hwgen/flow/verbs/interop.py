"""`hwgen import`: files of tfhe-rs in, and results back out."""

from pathlib import Path
from typing import Literal

from hwgen.atomic import require_apart, staged_file
from hwgen.errors import HwgenError, Location, UsageError
from hwgen.flow.folder.build import Interface
from hwgen.flow.options import StrPath
from hwgen.flow.verbs.client import read_results
from hwgen.ir.signature import Signature
from hwgen.runtime import files, tfhe_rs
from hwgen.tfhe.sets import TFHE_RS


def import_tfhe_rs(
    folder: StrPath,
    source: StrPath,
    output: StrPath,
    *,
    what: Literal["key", "inputs", "results"],
    key: StrPath | None = None,
) -> None:
    """Converts one file for the program in `folder`, which was compiled for one of tfhe-rs's sets.

    `key` is a `CompressedServerKey`, and becomes an evaluation key. `inputs` is a `Vec<Ciphertext>`, and
    becomes what `evaluate` reads. `results` is what `evaluate` wrote, and becomes a `Vec<Ciphertext>`.
    The last two need the imported evaluation key, as `key`.
    """
    if what not in ("key", "inputs", "results"):
        raise UsageError(f"there is no {what!r} to import", hint="choose from key, inputs, results")
    if (key is None) != (what == "key"):
        raise UsageError("--key names the imported evaluation key, and goes with inputs and results only")
    interface, source, output = Interface.open(Path(folder)), Path(source), Path(output)
    params = interface.params
    if not params.from_tfhe_rs:
        raise HwgenError(
            f"this is compiled for the parameters {params.name}, which are not tfhe-rs's",
            Location(str(folder)),
            f"compile with --params and one of {', '.join(known.name for known in TFHE_RS)}",
        )
    require_apart(output, [source, key])
    if key is None:
        files.write_eval_key(output, tfhe_rs.read_server_key(source, params))
        return
    identity = files.read_eval_key(Path(key), params).identity
    (_import_inputs if what == "inputs" else _export_results)(interface, identity, source, output)


def _import_inputs(interface: Interface, identity: bytes, source: Path, output: Path) -> None:
    params, arguments = interface.params, interface.arguments(secret=True)
    words, bits = tfhe_rs.read_ciphertexts(source, params), arguments.input_bits
    if not bits or not len(words) or len(words) % bits:
        raise HwgenError(
            f"this holds {len(words)} ciphertexts, and the program takes {bits} for each vector",
            Location(str(source)),
            "encrypt each secret argument in turn, row-major, each element's lowest bit first",
        )
    layout = Signature(arguments.entry, (), arguments.inputs)
    files.write_ciphertexts(
        output, files.Ciphertexts(params, identity, layout, words.reshape(-1, bits, words.shape[1]))
    )


def _export_results(interface: Interface, identity: bytes, source: Path, output: Path) -> None:
    results = read_results(source, interface.signature, interface.params, identity)
    with staged_file(output) as file:
        tfhe_rs.write_ciphertexts(file, interface.params, list(results))
