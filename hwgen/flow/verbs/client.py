"""The steps that need the secret key. They need no more of the program than its interface."""

from pathlib import Path

import numpy as np

from hwgen import tfhe
from hwgen.atomic import clear_leftovers, staged_folder
from hwgen.errors import HwgenError, Location
from hwgen.flow import matching
from hwgen.flow.folder.build import CLIENT_FOLDER, PROGRAM_FILE, Interface
from hwgen.flow.options import StrPath
from hwgen.flow.results import Result, results_from, warn_if_insecure
from hwgen.ir.signature import Signature
from hwgen.ir.values import to_bits
from hwgen.ir.vectors import Inputs, vectors_from
from hwgen.progress import SILENT, Progress
from hwgen.runtime import files
from hwgen.runtime.inputs import messages

SECRET_KEY_FILE, EVAL_KEY_FILE = "secret.key", "eval.key"


def keygen(folder: StrPath, keys: StrPath, *, force: bool = False, progress: Progress = SILENT) -> None:
    """Writes `secret.key` and `eval.key` in `keys`. They serve all programs of these parameters."""
    params, keys = Interface.open(Path(folder)).params, Path(keys)
    whole = keys.resolve()
    if any((place / PROGRAM_FILE).exists() for place in (whole, *whole.parents)):
        hint = f"a build folder goes to the server, and the client needs only a copy of its {CLIENT_FOLDER}/"
        raise HwgenError("the secret key cannot go inside a build folder", Location(str(keys)), hint)
    clear_leftovers(whole)
    if (keys / SECRET_KEY_FILE).exists() and not force:
        hint = "--force replaces it, and what it has encrypted is then lost"
        raise HwgenError("there is already a secret key here", Location(str(keys / SECRET_KEY_FILE)), hint)
    progress.expect(1)
    with progress.step("keys") as step, staged_folder(keys, SECRET_KEY_FILE, listed=False) as stage:
        secret, public = tfhe.keygen(params)
        files.write_eval_key(stage / EVAL_KEY_FILE, public)
        files.write_secret_key(stage / SECRET_KEY_FILE, secret)
        step.result = (
            f"{params.name}, {params.security_bits} bits of security, key {secret.identity.hex()[:8]}"
        )
    warn_if_insecure(params, progress)


def encrypt(
    folder: StrPath,
    key: StrPath,
    inputs: Inputs,
    output: StrPath,
    *,
    limit: int | None = None,
    progress: Progress = SILENT,
) -> None:
    """`inputs` has the secret arguments only, or all of them; plain ones are left for `evaluate`."""
    files.CIPHERTEXTS.require_writable(Path(output), [key, inputs])
    interface = Interface.open(Path(folder))
    secret, wanted = files.read_secret_key(Path(key), interface.params), interface.arguments(secret=True)
    vectors = vectors_from(inputs, wanted, limit, whole=interface.signature, progress=progress)
    bits = np.array([to_bits(wanted.inputs, vector.inputs) for vector in vectors])
    layout = Signature(wanted.entry, (), wanted.inputs)
    # The ladders are for the interface's own parameters, not for a set that stands in.
    own = interface.ladders if secret.params == interface.params else {}
    ladders = {port.name: own[port.name] for port in wanted.inputs if port.name in own}
    words = tfhe.encrypt_messages(secret, messages(secret.params, wanted, ladders, bits))
    sealed = files.Ciphertexts(secret.params, secret.identity, layout, words, None, ladders, binding=True)
    files.write_ciphertexts(Path(output), sealed)
    warn_if_insecure(secret.params, progress)


def decrypt(
    folder: StrPath, key: StrPath, ciphertexts: StrPath, *, progress: Progress = SILENT
) -> list[Result]:
    """A failed assertion, of this program or of one that fed it, is an error."""
    interface = Interface.open(Path(folder))
    secret = files.read_secret_key(Path(key), interface.params)
    sealed = read_results(Path(ciphertexts), interface.signature, secret.params, secret.identity)
    warn_if_insecure(secret.params, progress)
    return results_from(sealed.layout, np.array([tfhe.decrypt(secret, row) for row in sealed]))


def read_results(path: Path, signature: Signature, params: tfhe.Params, identity: bytes) -> files.Ciphertexts:
    sealed = files.read_ciphertexts(path, params, identity)
    matching.require_results(sealed, signature, Location(str(path)))
    return sealed
