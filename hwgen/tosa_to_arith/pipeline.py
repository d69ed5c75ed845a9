"""From text to loops over memrefs, by upstream's passes.

Canonicalization erases faults, such as the bounds of a view, so the form that is compiled has none, and
a stage runs only if the program has an operator that needs it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from hwgen.errors import HwgenError, Location
from hwgen.ir.words import Source
from hwgen.tosa_to_arith import calls, comb, entry, exported, logistic, mend, secrets, stablehlo
from hwgen.tosa_to_arith.bufferize import bufferize
from hwgen.tosa_to_arith.mlir import (
    MlirOperation,
    defined_values,
    ir,
    label,
    located,
    new_context,
    refusal,
    run_passes,
    source_of,
    walk,
)
from hwgen.tosa_to_arith.program import Interface, Request, check_elements
from hwgen.tosa_to_arith.respell import PENDING, respell
from hwgen.tosa_to_arith.upgrade import upgrade

Announce = Callable[[str], None]
Rewrite = Callable[[MlirOperation], None]
# Each stage has the prefixes of the operators that call for it; `tensor.` stands for tensor values too.
Stages = list[tuple[tuple[str, ...], str | Rewrite]]

_TO_ARITH: Stages = [
    (("cf.br", "cf.cond_br", "cf.switch"), "lift-cf-to-scf"),
    (("stablehlo.while", "stablehlo.if", "stablehlo.case"), stablehlo.lower_control_flow),
    (("stablehlo.logistic",), partial(logistic.lower, "stablehlo.logistic")),
    (("stablehlo.",), "stablehlo-legalize-to-linalg"),
    (("stablehlo.",), lambda module: _sweep(module, "stablehlo.")),
    (("tosa.",), mend.keep_unsigned_meaning),
    (
        ("tosa.",),
        "func.func(tosa-convert-integer-type-to-signless,tosa-infer-shapes{convert-function-boundaries=true})",
    ),
    (("tosa.transpose_conv2d", "tosa.resize"), mend.decompose),
    (("tosa.slice",), mend.fix_slice_sizes),
    (("tosa.sigmoid",), partial(logistic.lower, "tosa.sigmoid")),
    (
        ("tosa.",),
        "func.func(tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg),"
        "tosa-to-tensor,tosa-to-arith{include-apply-rescale=true}",
    ),
    (("tosa.",), lambda module: _sweep(module, "tosa.")),
    (("builtin.unrealized", "tensor.bitcast"), "stablehlo-convert-to-signless,reconcile-unrealized-casts"),
    (("tensor.bitcast",), mend.bitcast_elementwise),
    (("tensor.from_elements",), mend.unwrap_scalars),
    (("linalg.",), mend.start_from_infinity),
]
_TO_MEMREF: Stages = [(("tensor.",), bufferize)]
_PLAIN_AFFINE: Stages = [
    (("affine.delinearize_index", "affine.linearize_index"), "affine-expand-index-ops"),
    (("affine.",), "lower-affine"),
]
_TIDY: Stages = [(("",), "canonicalize,cse")]

FORMS: dict[str, Stages] = {
    "arith": _TO_ARITH + _TIDY,
    "affine": [
        *_TO_ARITH,
        *_PLAIN_AFFINE,
        *_TIDY,
        *_TO_MEMREF,
        *_TIDY,
        (("scf.for",), "func.func(raise-scf-to-affine)"),
        (("linalg.",), "convert-linalg-to-affine-loops"),
        (
            ("memref.",),
            "fold-memref-alias-ops,func.func(affine-fold-memref-alias-ops,affine-raise-from-memref)",
        ),
        (("affine.",), "func.func(affine-expand-index-ops-as-affine)"),
        *_TIDY,
    ],
    "loops": [
        *_TO_ARITH,
        *_PLAIN_AFFINE,
        *_TO_MEMREF,
        (("scf.forall",), "scf-forall-to-for"),
        (("linalg.",), "convert-linalg-to-loops"),
        *_PLAIN_AFFINE,
    ],
}


@contextmanager
def lowered(
    request: Request, form: str, announce: Announce, rewrite: Rewrite | None = None
) -> Iterator[tuple[MlirOperation, Interface]]:
    """The module that holds the entry and what it uses, in one of `FORMS`. It lives as long as the block.

    `rewrite` may replace the operators of an unregistered dialect.
    """
    with new_context(), located(request.file, request.lines):
        text = respell(request.text, request.file, request.limits)
        announce("parsing")
        owner = ir.Module.parse(text)
        module, interface = _prepare(owner.operation, request, announce, rewrite)
        lower_to(module, form, announce)
        yield module, interface


def _prepare(
    module: MlirOperation, request: Request, announce: Announce, rewrite: Rewrite | None
) -> tuple[MlirOperation, Interface]:
    """Leaves verified TOSA 1.0, without secret types."""
    line = 1
    for operation in walk(module):
        place = source_of(operation.location, "").location
        # The body of a named linalg operator is not in the text, and belongs to that operator's line.
        line = place.line or line
        name = request.origin and request.origin.operators[line - 1]
        name = name or operation.name.removeprefix(PENDING)
        label(operation, Source(name, place if request.lines else Location("")))
    function = entry.find_entry(module, request.entry)
    interface = entry.describe(function, request)
    entry.isolate(function)
    module = function.parent
    secrets.unwrap(module)
    _refuse_unknown(op for op in walk(module) if len(op.regions))
    run_passes(module, "symbol-dce", announce)
    upgrade(module)
    comb.lower(module)
    exported.unwrap(module)
    if rewrite:
        rewrite(module)
    _check_operations(module, request)
    if calls.inline_dynamic(function):
        run_passes(module, "symbol-dce", announce)
    with function.location:
        exported.refine_shapes(function, interface)
        entry.specialise(function, interface)
    announce("verifying")
    module.verify()
    exported.expand(module, request.limits, announce)
    return module, interface


def _refuse_unknown(operations: Iterable[MlirOperation]) -> None:
    for operation in operations:
        if not operation.context.is_registered_operation(operation.name):
            raise refusal(operation, f"unsupported operator {operation.name}")


def _check_operations(module: MlirOperation, request: Request) -> None:
    _refuse_unknown(walk(module))
    for operation in walk(module):
        for value in defined_values(operation):
            if isinstance(type_ := value.type, ir.ShapedType) and type_.has_rank and type_.has_static_shape:
                try:
                    check_elements(type_.shape, request.limits)
                except HwgenError as error:
                    raise refusal(operation, error.message, error.hint) from None


def lower_to(module: MlirOperation, form: str, announce: Announce) -> None:
    present = _names(module)
    for prefixes, stage in FORMS[form]:
        if any(name.startswith(prefixes) for name in present):
            if isinstance(stage, str):
                run_passes(module, stage, announce)
            else:
                announce(f"lowering {prefixes[0].partition('.')[0]}")
                stage(module)
            present = _names(module)


def _names(module: MlirOperation) -> set[str]:
    names = set()
    for operation in walk(module):
        names.add(operation.name)
        if "tensor." not in names and any(
            isinstance(v.type, ir.RankedTensorType) for v in defined_values(operation)
        ):
            names.add("tensor.")
    return names


def _sweep(module: MlirOperation, dialect: str) -> None:
    """Drops what is left of a lowered dialect and unused, such as shapes, and refuses the rest."""
    for operation in [op for op in walk(module) if op.name.startswith(dialect)][::-1]:
        if any(True for result in operation.results for _ in result.uses):
            raise refusal(operation, f"unsupported operator {operation.name} with these types or attributes")
        if len(operation.results):
            operation.erase()
