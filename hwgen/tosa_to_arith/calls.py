"""Inlines the TOSA functions that take dynamic shapes, since upstream infers shapes within one function."""

from hwgen.tosa_to_arith.mlir import MlirOperation, children, ir, refusal, walk

# Each level of calls can multiply the text, and a recursion would never end.
MOST_INLINED = 10_000


def _needs_shapes(function: MlirOperation) -> bool:
    types = function.attributes["function_type"].value.inputs
    tensors = (each for each in types if isinstance(each, ir.RankedTensorType | ir.UnrankedTensorType))
    return (
        any(not (each.has_rank and each.has_static_shape) for each in tensors)
        and len(function.regions[0].blocks) == 1
        and any(operation.name.startswith("tosa.") for operation in walk(function))
    )


def inline_dynamic(entry: MlirOperation) -> bool:
    """Whether any was."""
    functions = [each for each in children(entry.parent) if each.name == "func.func" and each != entry]
    callees = {each.attributes["sym_name"].value: each for each in functions if _needs_shapes(each)}

    def calls(scope: MlirOperation) -> list[MlirOperation]:
        return [
            op for op in walk(scope) if op.name == "func.call" and op.attributes["callee"].value in callees
        ]

    waiting, inlined = calls(entry) if callees else [], 0
    while waiting:
        call, inlined = waiting.pop(), inlined + 1
        if inlined > MOST_INLINED:
            raise refusal(
                call, f"there are over {MOST_INLINED:,} calls with dynamic shapes", "give them sizes"
            )
        copy = callees[call.attributes["callee"].value].clone(ir.InsertionPoint(call)).operation
        block = copy.regions[0].blocks[0]
        for argument, operand in zip(block.arguments, call.operands, strict=True):
            argument.replace_all_uses_with(operand)
        waiting += calls(copy)
        *body, end = children(copy)
        for operation in body:
            operation.move_before(call)
        for result, value in zip(call.results, end.operands, strict=True):
            result.replace_all_uses_with(value)
        call.erase()
        copy.erase()
    return inlined > 0
