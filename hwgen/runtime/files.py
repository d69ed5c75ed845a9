"""Key and ciphertext files. Each names its parameters and its key, so a mix-up is refused."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import HwgenError, Location
from hwgen.ir import container
from hwgen.ir.container import Contents, Format
from hwgen.ir.signature import Signature
from hwgen.ir.stored import ladders_from, ladders_json, signature_from, signature_json
from hwgen.ir.wide import Ladders
from hwgen.records import Json
from hwgen.tfhe import RELEASED, EvalKey, Params, SecretKey, SeededCiphertexts, SeededEvalKey, Stream
from hwgen.tfhe.ntt import Words


def _one_prime(contents: Contents) -> None:
    """Version 2 adds the keys of torus sets. Those of other sets are as they were."""


def _unbound(contents: Contents) -> None:
    """Version 2 adds ladders, and binds fresh ciphertexts to their ports."""
    contents.header.update(ladders={}, binding=False)


SECRET_KEY = Format("secret-key")
EVAL_KEY = Format("evaluation-key", (_one_prime,))
CIPHERTEXTS = Format("ciphertexts", (_unbound,))


@dataclass(frozen=True, eq=False)
class Ciphertexts:
    """A row of ciphertexts for each vector: the bits of `layout.outputs`, then their rungs or assertions.

    `norm` bounds each one's noise if a program computed them, and is None if they are fresh. Fresh ones may
    have `ladders`. They are `binding` if the ports' names and ranges are meant to be held against a program.
    """

    params: Params
    identity: bytes
    layout: Signature
    words: SeededCiphertexts | Words
    norm: float | None = None
    ladders: Ladders = dataclasses.field(default_factory=dict)
    binding: bool = False

    @property
    def fresh(self) -> bool:
        return self.norm is None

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
        params, identity = _key_owner(path, contents, params)
        short, long = (
            _words(contents, "short", (params.n,)),
            _words(contents, "long", (params.long_dimension,)),
        )
        return SecretKey(params, identity, short, long)


def write_eval_key(path: Path, key: SeededEvalKey | EvalKey) -> None:
    """A key is written in full only if it was imported, as its masks then have no seed of ours."""
    form = EVAL_KEY if key.params.torus else _first_version(EVAL_KEY)
    if isinstance(key, EvalKey):
        _write(path, form, key, {"seed": None}, {"rotation": key.rotation, "switch": key.switch})
    else:
        bodies = {"rotation": key.rotation_bodies, "switch": key.switch_bodies}
        _write(path, form, key, {"seed": key.seed.hex()}, bodies)


def read_eval_key(path: Path, params: Params) -> SeededEvalKey | EvalKey:
    with container.reading(path, EVAL_KEY) as contents:
        (params, identity), seed = _key_owner(path, contents, params), contents.header["seed"]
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
    form = _first_version(CIPHERTEXTS)
    if ciphertexts.ladders or ciphertexts.binding or ciphertexts.params.torus:
        later = {"ladders": ladders_json(ciphertexts.ladders), "binding": ciphertexts.binding}
        form, header = CIPHERTEXTS, header | later
    _write(path, form, ciphertexts, header, {"words": words})


def read_ciphertexts(path: Path, params: Params, identity: bytes) -> Ciphertexts:
    with container.reading(path, CIPHERTEXTS) as contents:
        if (theirs := _identity(path, contents, params)) != identity:
            message = f"these are encrypted under key {theirs.hex()[:8]}, not under key {identity.hex()[:8]}"
            raise HwgenError(message, Location(str(path)), "use the keys that made the inputs")
        header = contents.header
        layout, seed = signature_from(header["layout"]), header["seed"]
        ladders = ladders_from(header["ladders"])
        rungs = sum(ladders[port.name].wires(port) for port in layout.outputs if port.name in ladders)
        shape = (len(contents.arrays["words"]), layout.output_bits + rungs)
        if seed is None:
            words = _words(contents, "words", (*shape, params.port_dimension + 1))
        else:
            words = SeededCiphertexts(params, bytes.fromhex(seed), _words(contents, "words", shape))
        return Ciphertexts(params, identity, layout, words, header["norm"], ladders, header["binding"])


def _first_version(form: Format) -> Format:
    """For a file that needs nothing later, so that a client or a server of an earlier release can read it."""
    return Format(form.kind)


def _write(
    path: Path,
    form: Format,
    owner: SecretKey | SeededEvalKey | EvalKey | Ciphertexts,
    header: Json,
    arrays: Mapping[str, NDArray[np.integer]],
    mode: int = 0o666,
) -> None:
    params = owner.params
    common = {"params": params.to_json(), "insecure": params.insecure, "key": owner.identity.hex()}
    unsigned = {name: array.view(f"u{array.itemsize}") for name, array in arrays.items()}
    container.write(path, form, common | header, unsigned, mode)


def _key_owner(path: Path, contents: Contents, params: Params) -> tuple[Params, bytes]:
    """A key's parameters and identity. They are `params`, or a released set that stands in for them.

    `--slots N` once chose a released set, so the keys of those serve every secure program of as many slots.
    """
    theirs = Params.from_json(contents.header["params"])
    if theirs in RELEASED and theirs.slots == params.slots and not (params.insecure or params.from_tfhe_rs):
        params = theirs
    return params, _identity(path, contents, params)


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
