"""One program's results as another's inputs.

Results carry more noise than fresh ciphertexts, and may share it: two can even be the same ciphertext. So
the netlist is checked again for the worst correlation. If it cannot bear that, each input is first rotated
down to one tap's noise.
"""

from collections.abc import Sequence
from contextlib import suppress

from hwgen.errors import HwgenError, MismatchError
from hwgen.flow.folder.build import Mapped
from hwgen.ir.netlist import Netlist
from hwgen.ir.values import secret_bits
from hwgen.progress import Progress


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
