"""The file from which the C driver fills an engine's memory, and the way back from what it read.

It is a container whose arrays begin with `FIELDS`, as 64-bit words, and go on with the keys, the inputs and
the program. So the driver skips the two lines of text, and needs no JSON.
"""

import zlib
from pathlib import Path

import numpy as np

from hwgen.arch.image import Image, Region
from hwgen.errors import HwgenError, Location
from hwgen.ir import container
from hwgen.ir.stored_signature import signature_from, signature_json
from hwgen.runtime.driver import input_bytes, output_words
from hwgen.runtime.files import Ciphertexts
from hwgen.tfhe import Params
from hwgen.tfhe.ntt import Words

FORMAT = container.Format("memory-image")
# The checksum is an Adler-32 of every later byte of the arrays.
FIELDS = (
    *("checksum", "fingerprint", "patience", "keys_size"),
    *(f"{part}_{figure}" for part in ("inputs", "program", "outputs") for figure in ("address", "size")),
)


def write(path: Path, image: Image, keys: bytes, inputs: Words, pending: Ciphertexts, patience: int) -> None:
    """`pending` is the result without the program's outputs, and `patience` is a timeout in cycles."""
    data, outputs = input_bytes(image, inputs), image.outputs
    fields = np.array(
        [
            *(0, image.fingerprint, patience, len(keys)),
            *(image.inputs.address, len(data), image.address, len(image.program)),
            *(outputs.address, outputs.end - outputs.address),
        ],
        "<i8",
    )
    parts = {"keys": keys, "inputs": data, "program": image.program}
    arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
    arrays["carried"] = np.ascontiguousarray(pending.words, "<i8")
    checksum = zlib.adler32(fields[1:].data)
    for array in arrays.values():
        checksum = zlib.adler32(array.reshape(-1).data, checksum)
    fields[0] = checksum
    header = {
        "params": pending.params.to_json(),
        "insecure": pending.params.insecure,
        "key": pending.identity.hex(),
        "layout": signature_json(pending.layout),
        "norm": pending.norm,
        "outputs": [outputs.address, outputs.count, outputs.words, outputs.stride],
    }
    container.write(path, FORMAT, header, {"fields": fields, **arrays})


def read_results(path: Path, dump: Path) -> tuple[Ciphertexts, Words]:
    """The image's pending result, and the ciphertexts in `dump`, which is its outputs' memory."""
    with container.reading(path, FORMAT) as contents:
        header, region = contents.header, Region(*contents.header["outputs"])
        pending = Ciphertexts(
            Params.from_json(header["params"]),
            bytes.fromhex(header["key"]),
            signature_from(header["layout"]),
            contents.arrays["carried"],
            header["norm"],
        )
    if (found := dump.stat().st_size) != (wanted := region.end - region.address):
        raise HwgenError(
            f"this has {found:,} bytes, and the outputs of {path.name} have {wanted:,}",
            Location(str(dump)),
            "give the bytes that `hwgen_read_outputs` read after running that image",
        )
    return pending, output_words(region, len(pending), pending.params, dump.read_bytes())
