"""`ntt`."""

import re
from argparse import ArgumentTypeError, Namespace

from hwgen.cli.console import Console, say
from hwgen.cli.flags import Commands, add_output, add_target, natural, pick
from hwgen.errors import UsageError

_RING = ("degree", "modulus", "root", "order")


def register(commands: Commands) -> None:
    ntt = commands("ntt", _ntt, "generate an NTT accelerator")
    add, several = ntt.add_argument, {"type": _numbers, "nargs": "+", "action": "append"}
    add("--preset", choices=("ml-kem", "ml-dsa"), help="the ring, root and order of FIPS 203 or FIPS 204")
    add("--degree", metavar="N", type=natural, help="16 to 65536")
    add("--modulus", metavar="Q", help="any from 2 to 2^64, or several primes", **several)
    add("--butterflies", metavar="P", type=natural, default=2, help="1 to 64 (default: 2)")
    add("--root", metavar="PSI", help="for each prime (default: the smallest)", **several)
    add("--order", choices=("natural", "bit-reversed"), help="of a transform's values (default: natural)")
    add_output(ntt, "DIR", "the folder to write")
    add("--core", choices=("iterative", "streaming"), help="(default: chosen by size)")
    add("--twiddles", choices=("stored", "generated"), help="(default: generated if the ROM would be large)")
    add("--dsp", choices=("ecp5", "xilinx", "ice40"), help="the family to tile multipliers for")
    add("--no-products", dest="products", action="store_false", help="leave out pointwise products")
    add("--verify", action="store_true", help="simulate it, and count its cycles")
    add_target(ntt)


def _numbers(text: str) -> list[int]:
    """As a library prints them, with commas between. A power of two may be written 2^32."""
    if not (words := text.replace(",", " ").split()):
        raise ArgumentTypeError(f"expected a whole number, got {text!r}")
    powers = [re.fullmatch(r"2(?:\^|\*\*)([0-9]{1,3})", word) for word in words]
    return [2 ** int(power[1]) if power else natural(word) for word, power in zip(words, powers, strict=True)]


def _ntt(given: Namespace) -> None:
    from hwgen.flow.poly.core import PRESETS, generate_ntt

    ring, console = pick(given, *_RING), Console()
    if given.preset and ring:
        raise UsageError(f"--preset fixes the ring, so --{next(iter(ring))} cannot go with it")
    if not given.preset and not {"degree", "modulus"} <= ring.keys():
        raise UsageError("name the ring with --degree and --modulus, or with --preset")
    for name in ring.keys() & {"modulus", "root"}:
        if len(ring[name]) > 1:
            console.note(f"warning: only the last --{name} counts; list several after one flag")
        ring[name] = [number for numbers in ring[name][-1] for number in numbers]
    choices = pick(given, "butterflies", "output", "core", "twiddles", "dsp", "products", "target", "verify")
    generate_ntt(**(PRESETS[given.preset] if given.preset else ring), **choices, progress=console)
    say(f"wrote {given.output}")
