"""`keygen`, `encrypt`, `evaluate`, `image`, `collect`, `decrypt` and `import`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hwgen.cli.console import Console, say
from hwgen.cli.flags import (
    Commands,
    add_folder,
    add_inputs,
    add_key,
    add_link,
    add_output,
    count,
    pick,
)
from hwgen.cli.results import add_result_flags, print_results


def register(commands: Commands) -> None:
    keygen = commands("keygen", _keygen, "make a secret key and its evaluation key")
    add_folder(keygen, client=True)
    add_output(keygen, "KEYS", "the folder for secret.key and eval.key")
    keygen.add_argument("--force", action="store_true", help="replace a secret key that is there")

    encrypt = commands("encrypt", _encrypt, "encrypt the secret arguments")
    add_folder(encrypt, client=True)
    add_key(encrypt, "secret")
    add_inputs(encrypt)
    add_output(encrypt, "IN", "the ciphertext file")

    evaluate = commands("evaluate", _evaluate, "run a program on ciphertexts, without the secret key")
    _add_job(evaluate, "OUT", "the ciphertext file of the results")
    add = evaluate.add_argument
    add("--backend", choices=("cpu", "rtl", "board"), default="cpu", help="(default: cpu)")
    add("--threads", metavar="N", type=count, help="(default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler; local starts one on this machine")
    add_link(evaluate, required=False)

    image = commands("image", _image, "write an engine's memory, for the C driver")
    _add_job(image, "IMAGE", "the memory image")
    image.add_argument("--engine", metavar="EXPORT", type=Path, help="(default: the one that DIR exports)")

    collect = commands("collect", _collect, "turn the memory that the C driver read back into results")
    collect.add_argument("image", metavar="IMAGE", type=Path, help="the memory image that ran")
    collect.add_argument("outputs", metavar="BYTES", type=Path, help="what hwgen_read_outputs gave")
    add_output(collect, "OUT", "the ciphertext file of the results")

    decrypt = commands("decrypt", _decrypt, "decrypt and print the results")
    add_folder(decrypt, client=True)
    add_key(decrypt, "secret")
    decrypt.add_argument("ciphertexts", metavar="OUT", type=Path, help="what evaluate wrote")
    add_result_flags(decrypt)

    convert = commands("import", _import, "convert a key or inputs from tfhe-rs, or results back to it")
    add_folder(convert, client=True)
    convert.add_argument("file", metavar="FILE", type=Path, help="the file to convert")
    convert.add_argument("--what", choices=("key", "inputs", "results"), required=True)
    convert.add_argument(
        "--key", metavar="EVAL_KEY", type=Path, help="the imported key, for inputs and results"
    )
    add_output(convert, "OUT", "the file to write")


def _add_job(command: ArgumentParser, output: str, meaning: str) -> None:
    add_folder(command)
    add_key(command, "eval")
    command.add_argument(
        "ciphertexts", metavar="IN", type=Path, nargs="+", help="the secret arguments, in one file or several"
    )
    add_output(command, output, meaning)
    command.add_argument("--inputs", metavar="PLAIN", type=Path, help="the plain arguments")


def _keygen(given: Namespace) -> None:
    from hwgen.flow.verbs.client import EVAL_KEY_FILE, SECRET_KEY_FILE, keygen

    keygen(given.build, given.output, force=given.force, progress=Console())
    say(
        f"wrote {given.output / SECRET_KEY_FILE}, to keep, and {given.output / EVAL_KEY_FILE}, for the server"
    )


def _encrypt(given: Namespace) -> None:
    from hwgen.flow.verbs.client import encrypt

    encrypt(given.build, given.key, given.inputs, given.output, limit=given.limit, progress=Console())
    say(f"wrote {given.output}")


def _evaluate(given: Namespace) -> None:
    from hwgen.flow.verbs.server import evaluate

    where = pick(given, "backend", "threads", "scheduler", "link", "ethernet")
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


def _image(given: Namespace) -> None:
    from hwgen.flow.verbs.image import image

    job = given.build, given.key, given.ciphertexts, given.output
    image(*job, plain=given.inputs, engine=given.engine, progress=Console())
    say(f"wrote {given.output}")


def _collect(given: Namespace) -> None:
    from hwgen.flow.verbs.image import collect

    collect(given.image, given.outputs, given.output)
    say(f"wrote {given.output}")


def _decrypt(given: Namespace) -> None:
    from hwgen.flow.verbs.client import decrypt

    print_results(
        decrypt(given.build, given.key, given.ciphertexts, progress=Console()), given.json, given.csv
    )


def _import(given: Namespace) -> None:
    from hwgen.flow.verbs.interop import import_tfhe_rs

    import_tfhe_rs(given.build, given.file, given.output, what=given.what, key=given.key)
    say(f"wrote {given.output}")
