"""The build folder of a polynomial program."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.arithmetic import recombine
from hwgen.arch.poly.core import NttSize
from hwgen.errors import HwgenError, Location
from hwgen.flow.folder.build import PROGRAM_FILE
from hwgen.ir import container, stored
from hwgen.ir.poly import InputRow, PolyNode, PolyOp, PolyProgram
from hwgen.records import Json
from hwgen.schedule.poly.domains import Domain
from hwgen.schedule.poly.instructions import PolySchedule
from hwgen.schedule.poly.tasks import Feed


def _add_limbs(contents: container.Contents) -> None:
    contents.header["limbs"] = []
    for feed in (contents.header["accelerator"] or {}).get("feeds", ()):
        feed.append(0)


_FORMAT = container.Format("polynomial-program", (_add_limbs,))


@dataclass(frozen=True, eq=False)
class PolyBuild:
    """`schedule` is None where the program was compiled only to run in NumPy."""

    program: PolyProgram
    schedule: PolySchedule | None
    board: str | None

    def require_schedule(self) -> PolySchedule:
        if self.schedule is None:
            raise HwgenError("this program was compiled with no accelerator", hint="use `hwgen compile`")
        return self.schedule

    def write(self, folder: Path) -> None:
        program = self.program
        constants = [
            node.attr for limb in program.by_limb() for node in limb.nodes if node.op == PolyOp.CONST
        ]
        header = {
            "signature": stored.signature_json(program.signature),
            "ring": [program.degree, program.modulus, program.root],
            "limbs": program.limbs,
            "location": dataclasses.astuple(program.location),
            "monomials": [row.monomial for row in program.inputs],
            "nodes": [
                [op.name, args, attr if op == PolyOp.INPUT else None] for op, args, attr in program.nodes
            ],
            "outputs": program.outputs,
            "accelerator": self.schedule and _schedule_json(self.schedule),
            "board": self.board,
        }
        arrays = {
            "constants": np.array(constants, np.uint64).ravel(),
            "elements": np.array([element for row in program.inputs for element in row.elements], np.int64),
            "picks": program.picks,
        }
        container.write(folder / PROGRAM_FILE, _FORMAT, header, arrays)

    @classmethod
    def open(cls, folder: Path) -> "PolyBuild":
        with container.reading(folder / PROGRAM_FILE, _FORMAT) as contents:
            accelerator = contents.header["accelerator"]
            return cls(
                _program_from(contents), accelerator and _schedule_from(accelerator), contents.header["board"]
            )


def _program_from(contents: container.Contents) -> PolyProgram:
    header, arrays = contents.header, contents.arrays
    degree, modulus, root = header["ring"]
    limbs = tuple(header["limbs"])
    residues = arrays["constants"].tolist()
    if limbs:
        residues = [recombine(each, limbs) for each in arrays["constants"].reshape(len(limbs), -1).T.tolist()]
    constants = iter(np.array(residues, object).reshape(-1, degree).tolist())
    nodes = tuple(
        PolyNode(PolyOp[op], tuple(args), tuple(next(constants)) if PolyOp[op] == PolyOp.CONST else attr)
        for op, args, attr in header["nodes"]
    )
    inputs, elements = [], arrays["elements"]
    for monomial in header["monomials"]:
        row, elements = np.split(elements, [1 if monomial else degree])
        inputs.append(InputRow(tuple(row.tolist()), monomial))
    signature, location = stored.signature_from(header["signature"]), Location(*header["location"])
    outputs = tuple(header["outputs"])
    return PolyProgram(
        signature, degree, modulus, root, location, tuple(inputs), nodes, outputs, arrays["picks"], limbs
    )


def _schedule_json(schedule: PolySchedule) -> Json:
    size = schedule.size
    instructions = [size.encode(instruction) for instruction in schedule.instructions]
    return {
        "core": size.core.to_json(),
        "slots": size.rows,
        "instructions": instructions,
        "feeds": schedule.feeds,
    }


def _schedule_from(fields: Json) -> PolySchedule:
    size = AcceleratorSize(NttSize.from_json(fields["core"]), fields["slots"])
    feeds = tuple(Feed(node, Domain(domain), limb) for node, domain, limb in fields["feeds"])
    return PolySchedule(size, tuple(map(size.decode, fields["instructions"])), feeds)
