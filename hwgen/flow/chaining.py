"""A program on other ciphertexts than it was compiled for, such as another program's results.

Ciphertexts always hold their values' ordinary bits. If they lack a ladder that the program takes, or their
key is of a set that stands in for the program's, its words are mapped again, to gates that take just those.

Results carry more noise than fresh ciphertexts, and may share it: two can even be the same ciphertext. So
the netlist is checked again for the worst correlation. If it cannot bear that, each input is first rotated
down to one tap's noise.
"""

from collections.abc import Sequence
from contextlib import suppress

from hwgen.errors import HwgenError, MismatchError
from hwgen.flow.folder.build import Build, Mapped
from hwgen.ir.netlist import Netlist
from hwgen.ir.values import secret_bits
from hwgen.progress import Progress
from hwgen.runtime.files import Ciphertexts


def for_ciphertexts(build: Build, sealed: Sequence[Ciphertexts], progress: Progress) -> Mapped:
    """`sealed` holds the secret arguments, in order."""
    params, ladders = sealed[0].params, build.netlist.ladders
    names = [port.name for port in build.signature.inputs if port.secret]
    held = [part.ladders.get(port.name) for part in sealed for port in part.layout.outputs]
    if params != build.params:
        progress.note(
            f"the key is for {params.name}, not {build.params.name}, so the program is mapped again; "
            f"compile with --params {params.name} to do that once"
        )
    elif all(ladders.get(name, ladder) == ladder for name, ladder in zip(names, held, strict=True)):
        return build
    from hwgen.flow.mapping import for_ordinary_inputs

    return for_ordinary_inputs(build, names, progress, params)


def for_inputs(mapped: Mapped, norms: Sequence[float], progress: Progress) -> tuple[Netlist, float]:
    """The netlist to run on results of these `norms`, and the norm of its own outputs."""
    if not norms:
        return mapped.netlist, mapped.output_norm
    from hwgen.gates import check
    from hwgen.gates.short_key import refreshing_inputs

    netlist, params = mapped.netlist, mapped.params
    if params.short_key_ports:
        hint = "compile both programs as one, or use a set whose name ends in ks-pbs"
        raise HwgenError(
            f"results at the parameters {params.name} cannot be another program's inputs", hint=hint
        )
    with suppress(MismatchError):
        verdict = check(netlist, params, input_norm=max(norms), correlated_inputs=True)
        return netlist, float(verdict.output_norms.max(initial=0))
    try:
        verdict = check(netlist, params, input_norm=1, correlated_inputs=True)
    except MismatchError as error:
        message = f"this program cannot take another's results: {error.message}"
        raise HwgenError(message, error.location, "compile both programs as one") from None
    refreshed = refreshing_inputs(netlist, secret_bits(netlist.signature.inputs))
    progress.note(
        f"refreshing the inputs takes {refreshed.rotations - netlist.rotations:,} more rotations a vector"
    )
    return refreshed, float(verdict.output_norms.max(initial=0))
