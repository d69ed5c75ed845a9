"""`quantize`."""

from argparse import Namespace
from pathlib import Path

from hwgen.cli.console import Console, say
from hwgen.cli.flags import Commands, add_output
from hwgen.cli.options import add_compile_options, options_from


def register(commands: Commands) -> None:
    quantize = commands("quantize", _quantize, "round a float ONNX model to a few bits, and count its cost")
    quantize.add_argument("model", metavar="MODEL.onnx", type=Path)
    quantize.add_argument(
        "--calibrate",
        metavar="ROWS",
        type=Path,
        required=True,
        help="typical inputs: .csv, .json, .npy or .npz",
    )
    quantize.add_argument(
        "--bits", metavar="N", type=int, required=True, help="of each weight and activation, from 2 to 8"
    )
    add_output(quantize, "OUT.onnx", "the quantised model")
    add_compile_options(quantize)


def _quantize(given: Namespace) -> None:
    from hwgen.flow.verbs.quantize import quantize

    found = quantize(
        given.model, given.calibrate, given.output, given.bits, options_from(given), progress=Console()
    )
    rows = f"on the {found['rows']:,} calibration rows"
    if found["agreement"] is not None:
        print(f"agreement with the float model: {found['agreement']:.1%} of the labels {rows}")
    if found["error"] is not None:
        print(f"float results are off by {found['error']:.3g} (root mean square) {rows}")
    print(f"{found['blind_rotations']:,} rotations at {found['slots']} slots")
    say(f"wrote {given.output}")
