"""Tensors to memrefs, in time that is linear in the program's length.

Upstream's analysis of which writes can be in place is cubic in the writes to one tensor, and unrolled
programs have thousands. Those skip it and copy before each write; `reuse_buffers` takes the copies out.
"""

from collections import Counter

from hwgen.tosa_to_arith.mlir import MlirOperation, MlirValue, ir, run_passes, walk
from hwgen.tosa_to_arith.program import DYNAMIC, Block, Operation, Type

_MOST_WRITES_ANALYSED = 48
_OPTIONS = (
    "bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map"
)
_ACCESSES = ("memref.load", "memref.store", "memref.copy", "memref.dim")
_VIEWS = ("memref.subview", "memref.cast", "memref.collapse_shape", "memref.expand_shape")


def bufferize(module: MlirOperation) -> None:
    shortcut = " copy-before-write" if _most_writes(module) > _MOST_WRITES_ANALYSED else ""
    run_passes(module, f"convert-elementwise-to-linalg,one-shot-bufferize{{{_OPTIONS}{shortcut}}}")


def _most_writes(module: MlirOperation) -> int:
    """To any one tensor, counting each result that updates it as the same tensor."""
    origins: dict[MlirValue, MlirValue] = {}
    writes: Counter[MlirValue] = Counter()
    for operation in walk(module):
        if operation.name.startswith("tensor.insert"):
            updated = [operation.operands[1]]
        elif operation.name.startswith(("linalg.", "scf.for", "scf.while")):
            updated = list(operation.operands)
        else:
            continue
        for old, new in zip(reversed(updated), reversed(list(operation.results)), strict=False):
            if isinstance(new.type, ir.RankedTensorType):
                origins[new] = origins.get(old, old)
                writes[origins[new]] += 1
    return max(writes.values(), default=0)


def reuse_buffers(block: Block, types: list[Type]) -> Block:
    """Where a buffer's last use is to be copied to a new one, the new one is simply the old."""
    owners: dict[int, int] = {}
    uses: dict[int, list[int]] = {}
    escaped = set()
    for position, outer in enumerate(block.operations):
        if outer.name == "memref.alloc" and DYNAMIC not in (types[outer.results[0]].shape or ()):
            owners[outer.results[0]], uses[outer.results[0]] = outer.results[0], [position]
        for operation in Block(range(0), (outer,), ()).walk():
            for buffer in [owners[value] for value in operation.operands if value in owners]:
                uses[buffer].append(position)
                if operation.name in _VIEWS:
                    owners[operation.results[0]] = buffer
                elif operation.name not in _ACCESSES:
                    escaped.add(buffer)
            escaped.update(
                owners.get(value) for region in operation.regions if region for value in region.yielded
            )
    escaped.update(map(owners.get, block.yielded))

    operations: list[Operation | None] = list(block.operations)
    for position, copy in enumerate(block.operations):
        if copy.name == "memref.copy" and all(value in uses for value in copy.operands):
            old, new = copy.operands
            if old != new and old not in escaped and uses[old][-1] == position == uses[new][1]:
                operations[uses[new][0]] = None
                operations[position] = copy._replace(
                    name="memref.cast", operands=(old,), results=range(new, new + 1)
                )
    return block._replace(operations=tuple(filter(None, operations)))
