"""Key and ciphertext files. Each names its parameters and its key, so a mix-up is refused."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError, Location
from hwgen.ir import container
from hwgen.ir.container import Contents, Format
from hwgen.ir.signature import Signature
from hwgen.ir.stored import signature_from, signature_json
from hwgen.tfhe import EvalKey, Params, SecretKey, SeededCiphertexts, SeededEvalKey, Stream
from hwgen.tfhe.ntt import Words

SECRET_KEY = Format("secret-key")
EVAL_KEY = Format("evaluation-key")
CIPHERTEXTS = Format("ciphertexts")


@dataclass(frozen=True, eq=False)
class Ciphertexts:
    """A row of ciphertexts for each vector: the bits of `layout.outputs`, then of its assertions.

    `norm` bounds each one's noise if a program computed them, and is None if they are fresh.
    """

    params: Params
    identity: bytes
    layout: Signature
    words: SeededCiphertexts | Words
    norm: float | None = None

    def __len__(self) -> int:
        return len(self.words.bodies if isinstance(self.words, SeededCiphertexts) else self.words)

    def __iter__(self) -> Iterator[Words]:
        """Seeded vectors are expanded one at a time."""
        if not isinstance(self.words, SeededCiphertexts):
            yield from self.words
            return
        masks, params = Stream(self.words.seed), self.params
        for bodies in self.words.bodies:
            yield np.column_stack(
                [masks.uniform((len(bodies), params.port_dimension), params.port_modulus), bodies]
            )


def write_secret_key(path: Path, key: SecretKey) -> None:
    _write(path, SECRET_KEY, key, {}, {"short": key.short, "long": key.long}, mode=0o600)


def read_secret_key(path: Path, params: Params) -> SecretKey:
    with container.reading(path, SECRET_KEY) as contents:
        identity = _identity(path, contents, params)
        short, long = (
            _words(contents, "short", (params.n,)),
            _words(contents, "long", (params.long_dimension,)),
        )
        return SecretKey(params, identity, short, long)


def write_eval_key(path: Path, key: SeededEvalKey | EvalKey) -> None:
    """A key is written in full only if it was imported, as its masks then have no seed of ours."""
    if isinstance(key, EvalKey):
        _write(path, EVAL_KEY, key, {"seed": None}, {"rotation": key.rotation, "switch": key.switch})
    else:
        bodies = {"rotation": key.rotation_bodies, "switch": key.switch_bodies}
        _write(path, EVAL_KEY, key, {"seed": key.seed.hex()}, bodies)


def read_eval_key(path: Path, params: Params) -> SeededEvalKey | EvalKey:
    with container.reading(path, EVAL_KEY) as contents:
        identity, seed = _identity(path, contents, params), contents.header["seed"]
        rotation_shape, switch_shape = params.rotation_key_shape, params.switch_key_shape
        if seed is not None:
            rotation_shape, switch_shape = (*rotation_shape[:3], params.degree), switch_shape[:2]
        rotation = _words(contents, "rotation", rotation_shape)
        switch = _words(contents, "switch", switch_shape).astype(np.uint32)
        if seed is None:
            return EvalKey(params, identity, rotation, switch)
        return SeededEvalKey(params, identity, bytes.fromhex(seed), rotation, switch)


def expanded(key: SeededEvalKey | EvalKey) -> EvalKey:
    return key.expand() if isinstance(key, SeededEvalKey) else key


def write_ciphertexts(path: Path, ciphertexts: Ciphertexts) -> None:
    words = ciphertexts.words
    seed, words = (words.seed.hex(), words.bodies) if isinstance(words, SeededCiphertexts) else (None, words)
    header = {"layout": signature_json(ciphertexts.layout), "norm": ciphertexts.norm, "seed": seed}
    _write(path, CIPHERTEXTS, ciphertexts, header, {"words": words})


def read_ciphertexts(path: Path, params: Params, identity: bytes) -> Ciphertexts:
    with container.reading(path, CIPHERTEXTS) as contents:
        if (theirs := _identity(path, contents, params)) != identity:
            message = f"these are encrypted under key {theirs.hex()[:8]}, not under key {identity.hex()[:8]}"
            raise HwgenError(message, Location(str(path)), "use the keys that made the inputs")
        layout, seed = signature_from(contents.header["layout"]), contents.header["seed"]
        stored = contents.arrays["words"].shape
        if seed is None:
            words = _words(contents, "words", (stored[0], layout.output_bits, params.port_dimension + 1))
        else:
            bodies = _words(contents, "words", (stored[0], layout.output_bits))
            words = SeededCiphertexts(params, bytes.fromhex(seed), bodies)
        return Ciphertexts(params, identity, layout, words, contents.header["norm"])


def _write(
    path: Path,
    form: Format,
    owner: SecretKey | SeededEvalKey | EvalKey | Ciphertexts,
    header: dict[str, Any],
    arrays: dict[str, NDArray[Any]],
    mode: int = 0o666,
) -> None:
    params = owner.params
    common = {"params": params.to_json(), "insecure": params.insecure, "key": owner.identity.hex()}
    unsigned = {name: array.view(f"u{array.itemsize}") for name, array in arrays.items()}
    container.write(path, form, common | header, unsigned, mode)


def _identity(path: Path, contents: Contents, params: Params) -> bytes:
    """The key's identity, once the file's parameters are known to be these."""
    theirs = Params.from_json(contents.header["params"])
    if theirs != params:
        raise HwgenError(
            f"this is for the parameters {_title(theirs)}, and the program is compiled for {_title(params)}",
            Location(str(path)),
            f"compile with --params {theirs.name} --slots {theirs.slots}, or make keys for this program",
        )
    return bytes.fromhex(contents.header["key"])


def _title(params: Params) -> str:
    return f"{params.name} ({params.slots} slots, n={params.n})"


def _words(contents: Contents, name: str, shape: tuple[int, ...]) -> Words:
    array = contents.arrays[name]
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, not {shape}")
    return array.astype(np.int64)
