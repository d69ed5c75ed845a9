"""StableHLO's control flow as scf, which upstream's lowering to linalg leaves undone."""

from hwgen.tosa_to_arith.mlir import MlirOperation, MlirValue, children, ir, walk


def lower_control_flow(module: MlirOperation) -> None:
    for operation in [op for op in walk(module) if op.name in REWRITES]:
        with ir.InsertionPoint(operation), operation.location:
            new = REWRITES[operation.name](operation)
        for before, after in zip(operation.results, new.results, strict=True):
            before.replace_all_uses_with(after)
        operation.erase()


def _scalar(tensor: MlirValue) -> MlirValue:
    return ir.Operation.create("tensor.extract", [tensor.type.element_type], [tensor]).result


def _moved(
    old: MlirOperation, name: str, operands: list[MlirValue], order: list[int], **attributes: object
) -> MlirOperation:
    """An scf operator with the old one's results and, in this order, its regions."""
    new = ir.Operation.create(
        name, [value.type for value in old.results], operands, attributes, regions=len(order)
    )
    for region, index in zip(new.regions, order, strict=True):
        old.regions[index].blocks[0].append_to(region)
    for number, region in enumerate(new.regions):
        last = next(op for op in children(new) if op.name == "stablehlo.return")
        with ir.InsertionPoint(last):
            if name == "scf.while" and number == 0:
                ir.Operation.create(
                    "scf.condition", [], [_scalar(last.operands[0]), *region.blocks[0].arguments]
                )
            else:
                ir.Operation.create("scf.yield", [], list(last.operands))
        last.erase()
    return new


def _case(old: MlirOperation) -> MlirOperation:
    """The last branch also takes every index that is out of range."""
    index = ir.Operation.create("arith.index_cast", [ir.IndexType.get()], [_scalar(old.operands[0])]).result
    *numbered, last = range(len(old.regions))
    return _moved(
        old, "scf.index_switch", [index], [last, *numbered], cases=ir.DenseI64ArrayAttr.get(numbered)
    )


REWRITES = {
    "stablehlo.while": lambda old: _moved(old, "scf.while", list(old.operands), [0, 1]),
    "stablehlo.if": lambda old: _moved(old, "scf.if", [_scalar(old.operands[0])], [0, 1]),
    "stablehlo.case": _case,
}
