"""The command line's grammar. It imports little, so that --help is quick."""

import dataclasses
import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from hwgen import __version__
from hwgen.ir.limits import Limits

_PROGRAM = ".mlir, .mlirbc, .tflite, .v or .blif"


def _count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9_]{0,30}", text):
        raise ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def _natural(text: str) -> int:
    try:
        if (number := int(text, 0)) >= 0:
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a whole number, in decimal or as 0x..., got {text!r}")


def _binding(text: str) -> tuple[int, Path]:
    if not (match := re.fullmatch(r"([0-9]+)=(.+)", text)):
        raise ArgumentTypeError(f"expected INDEX=FILE, such as 1=weights.npy, got {text!r}")
    return int(match[1]), Path(match[2]).expanduser()


def _shape(text: str) -> tuple[int, tuple[int, ...]]:
    if not (match := re.fullmatch(r"([0-9]+)=([0-9]+(?:x[0-9]+)*)", text)):
        raise ArgumentTypeError(f"expected INDEX=SHAPE, such as 0=1x28x28, got {text!r}")
    return int(match[1]), tuple(map(int, match[2].split("x")))


class _ByIndex(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, *_: Any, **__: Any) -> None:
        given = getattr(namespace, self.dest) or {}
        if values[0] in given:
            parser.error(f"{self.option_strings[0]} names argument {values[0]} twice")
        setattr(namespace, self.dest, {**given, values[0]: values[1]})


def _program_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading the program").add_argument
    add("--entry", metavar="NAME", help="the function or module (default: main, or the only one)")
    add(
        "--shape",
        dest="shapes",
        metavar="INDEX=1x28x28",
        type=_shape,
        action=_ByIndex,
        help="a dynamic argument's shape",
    )
    for limit in dataclasses.fields(Limits):
        add(f"--max-{limit.name}", metavar="N", type=_count, help=f"raise the limit of {limit.default:,}")


def _compile_options(command: ArgumentParser) -> None:
    _program_options(command)
    add = command.add_argument_group("compiling").add_argument
    add(
        "--bind",
        metavar="INDEX=FILE",
        type=_binding,
        action=_ByIndex,
        help="fix a plain argument (.npy or JSON)",
    )
    add("--debug-assertions", action="store_true", help="add the checks that depend on secret data")
    add("--slots", type=int, choices=(2, 4, 8, 16), help="the range of a gate's sum (default: the fastest)")
    add("--params", metavar="NAME", help="a named set, such as slots4 or tfhe-rs; toy is insecure")
    add("--board", metavar="NAME", help="the target: a board's name or Python file, or cpu")
    add("--multipliers", metavar="AT_MOST", type=_count, help="the hardware's modular multipliers")


def _folder(command: ArgumentParser, client: bool = False) -> None:
    what = "a build folder, or its client/" if client else "a build folder"
    command.add_argument("build", metavar="DIR", type=Path, help=what)


def _output(command: ArgumentParser, name: str, what: str) -> None:
    command.add_argument("-o", "--output", metavar=name, type=Path, required=True, help=what)


def _key(command: ArgumentParser, name: str) -> None:
    command.add_argument("--key", metavar=f"KEYS/{name}.key", type=Path, required=True)


def _inputs(command: ArgumentParser) -> None:
    command.add_argument("--inputs", metavar="FILE", type=Path, required=True, help=".json, .npy or .npz")
    command.add_argument("--limit", metavar="VECTORS", type=_count, help="take only the first so many")


def _json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print the results as JSON")


def _link(command: ArgumentParser, required: bool) -> None:
    command.add_argument("--link", metavar="PORT", required=required, help="the board's serial port")
    command.add_argument(
        "--ethernet", metavar="ADDRESS", help="an IPv4 address to give the board, for quick uploads"
    )


def _compiling(commands: Any) -> None:
    lower = commands("lower", "print a program as arith or affine MLIR")
    lower.add_argument("program", metavar="PROGRAM", type=Path, help=".mlir, .mlirbc or .tflite")
    lower.add_argument("--to", choices=("arith", "affine"), default="affine", help="(default: affine)")
    _program_options(lower)

    build = commands("compile", "map a program to gates, and size its engine")
    build.add_argument("program", metavar="PROGRAM", type=Path, help=_PROGRAM)
    _output(build, "DIR", "the build folder")
    build.add_argument("--draw", action="store_true", help="write the task graph to DIR/tasks.dot")
    _compile_options(build)

    run = commands("run", "run a program on inputs, and check the outputs that they list")
    run.add_argument("program", metavar="PROGRAM|DIR", type=Path, help=f"{_PROGRAM}, or a build folder")
    _inputs(run)
    run.add_argument(
        "--backend",
        choices=("clear", "cpu", "rtl"),
        default="clear",
        help="plain bits (default), encrypted in software, or encrypted on the simulated engine",
    )
    run.add_argument("--waves", action="store_true", help="keep the simulation's waveforms")
    _json(run)
    _compile_options(run)


def _deploying(commands: Any) -> None:
    keygen = commands("keygen", "make a secret key and its evaluation key")
    _folder(keygen, client=True)
    _output(keygen, "KEYS", "the folder for secret.key and eval.key")
    keygen.add_argument("--force", action="store_true", help="replace a secret key that is there")

    encrypt = commands("encrypt", "encrypt the secret arguments")
    _folder(encrypt, client=True)
    _key(encrypt, "secret")
    _inputs(encrypt)
    _output(encrypt, "IN", "the ciphertext file")

    evaluate = commands("evaluate", "run a program on ciphertexts, without the secret key")
    _folder(evaluate)
    _key(evaluate, "eval")
    add = evaluate.add_argument
    add(
        "ciphertexts", metavar="IN", type=Path, nargs="+", help="the secret arguments, in one file or several"
    )
    _output(evaluate, "OUT", "the ciphertext file of the results")
    add("--inputs", metavar="PLAIN", type=Path, help="the plain arguments")
    add("--backend", choices=("cpu", "rtl", "board"), default="cpu", help="(default: cpu)")
    add("--threads", metavar="N", type=_count, help="(default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler; local starts one on this machine")
    _link(evaluate, required=False)

    decrypt = commands("decrypt", "decrypt and print the results")
    _folder(decrypt, client=True)
    _key(decrypt, "secret")
    decrypt.add_argument("ciphertexts", metavar="OUT", type=Path, help="what evaluate wrote")
    _json(decrypt)

    convert = commands("import", "convert a key or inputs from tfhe-rs, or results back to it")
    _folder(convert, client=True)
    convert.add_argument("file", metavar="FILE", type=Path, help="the file to convert")
    convert.add_argument("--what", choices=("key", "inputs", "results"), required=True)
    convert.add_argument(
        "--key", metavar="EVAL_KEY", type=Path, help="the imported key, for inputs and results"
    )
    _output(convert, "OUT", "the file to write")


def _hardware(commands: Any) -> None:
    export = commands("export", "write Verilog, with its testbench and constraints")
    _folder(export)
    export.add_argument(
        "--what", choices=("engine", "circuit", "gates"), default="engine", help="(default: engine)"
    )
    _output(export, "OUT", "the folder to write")
    export.add_argument("--stages", metavar="S", type=_natural, default=0, help="pipeline the circuit")
    export.add_argument("--inputs", metavar="FILE", type=Path, help="vectors for the testbench")

    asic = commands("asic", "map an export to standard cells, and report area and timing")
    asic.add_argument("export", metavar="OUT", type=Path, help="what export or ntt wrote")
    asic.add_argument("--liberty", metavar="FILE", type=Path, required=True, help="the cell library")

    ntt = commands("ntt", "generate an NTT accelerator")
    ntt.add_argument("--degree", metavar="N", type=_natural, required=True, help="16 to 65536")
    ntt.add_argument("--modulus", metavar="Q", type=_natural, required=True, help="a prime of up to 64 bits")
    ntt.add_argument("--butterflies", metavar="P", type=_natural, required=True, help="1 to 64")
    ntt.add_argument(
        "--root", metavar="PSI", type=_natural, help="(default: the smallest primitive 2N-th root)"
    )
    _output(ntt, "DIR", "the folder to write")
    ntt.add_argument("--core", choices=("iterative", "streaming"), help="(default: chosen by size)")
    ntt.add_argument("--dsp", choices=("ecp5", "xilinx", "ice40"), help="the family to tile multipliers for")
    ntt.add_argument(
        "--no-products", dest="products", action="store_false", help="leave out pointwise products"
    )
    ntt.add_argument("--verify", action="store_true", help="simulate it, and count its cycles")
    for command in (export, ntt):
        command.add_argument("--target", choices=("asic", "xilinx"), default="asic", help="(default: asic)")

    synth = commands("synth", "build a bitstream")
    _folder(synth)
    synth.add_argument("--board", metavar="NAME|FILE.py", help="(default: the one compiled for, else ecpix5)")
    synth.add_argument("--clock", dest="clock_mhz", metavar="MHZ", type=float, help="(default: the board's)")
    synth.add_argument(
        "--multipliers", metavar="AT_MOST", type=_count, help="the engine's modular multipliers"
    )
    synth.add_argument(
        "--batch", metavar="AT_MOST", type=_count, help="the gates that the engine rotates together"
    )
    synth.add_argument(
        "--seed", metavar="N", type=_count, help="the placer's; another may meet a missed clock"
    )

    _link(commands("selftest", "check a loaded board's link, DRAM and design"), required=True)


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="hwgen",
        description="From a TOSA or arith program to hardware that runs it on encrypted data.",
        epilog="Exit status: 1 bad input or a mismatch, 2 usage, 3 a missing tool.",
    )
    top.add_argument("--version", action="version", version=f"hwgen {__version__}")
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> ArgumentParser:
        # An abbreviation that works today would break when a flag is added.
        return subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    _compiling(command)
    _deploying(command)
    _hardware(command)
    command("doctor", "list the outside programs found, and how to get the rest")
    return top
