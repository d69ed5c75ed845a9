"""`ntt`."""

from argparse import Namespace

from hwgen.cli.console import Console, say
from hwgen.cli.flags import Commands, add_output, add_target, natural, pick


def register(commands: Commands) -> None:
    ntt = commands("ntt", _ntt, "generate an NTT accelerator")
    ntt.add_argument("--degree", metavar="N", type=natural, required=True, help="16 to 65536")
    ntt.add_argument("--modulus", metavar="Q", type=natural, required=True, help="a prime of up to 64 bits")
    ntt.add_argument("--butterflies", metavar="P", type=natural, required=True, help="1 to 64")
    ntt.add_argument(
        "--root", metavar="PSI", type=natural, help="(default: the smallest primitive 2N-th root)"
    )
    add_output(ntt, "DIR", "the folder to write")
    ntt.add_argument("--core", choices=("iterative", "streaming"), help="(default: chosen by size)")
    ntt.add_argument("--dsp", choices=("ecp5", "xilinx", "ice40"), help="the family to tile multipliers for")
    ntt.add_argument(
        "--no-products", dest="products", action="store_false", help="leave out pointwise products"
    )
    ntt.add_argument("--verify", action="store_true", help="simulate it, and count its cycles")
    add_target(ntt)


def _ntt(given: Namespace) -> None:
    from hwgen.flow.poly.core import generate_ntt

    choices = pick(given, "root", "core", "dsp", "products", "target", "verify")
    generate_ntt(given.degree, given.modulus, given.butterflies, given.output, progress=Console(), **choices)
    say(f"wrote {given.output}")
