"""Remakes reference_outputs.json with Arm's TOSA reference model.

`tosa-tools` pins NumPy, so install it in an environment of its own and name its programs' folder:

    python -m tests.tosa_to_arith.record_reference ENV/lib/python3.11/site-packages/tosa_tools/bin
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from hwgen import tools
from tests.tosa_to_arith.tosa_cases import CASES, RECORD

_TARGET = "specification_version=1.0 profiles=pro_int,pro_fp extensions=int16,int4,doubleround"
_DTYPES = {"i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i48": "i8", "f16": "f2", "f32": "f4"}


def outputs(programs, folder, case):
    (folder / "in.mlir").write_text(case.text)
    tools.run(
        [programs / "tosa-opt", "in.mlir", f"--tosa-attach-target={_TARGET}", "-o", "t.mlir"], cwd=folder
    )
    tools.run([programs / "tosa-translate", "--serialize", "t.mlir", "-o", "t.tosa"], cwd=folder)
    elements = re.findall(r"(\w\d+)>", case.text.partition("->")[0])
    names = [f"TosaInput_{index}" for index in range(len(elements))]
    description = {
        "tosa_file": "t.tosa",
        "ifm_name": names,
        "ifm_file": [f"{name}.npy" for name in names],
        "ofm_name": ["TosaOutput_0"],
        "ofm_file": ["out.npy"],
    }
    (folder / "test.json").write_text(json.dumps(description))
    for vector in case.vectors:
        for name, element, value in zip(names, elements, vector, strict=True):
            np.save(folder / name, np.array(value, _DTYPES[element]))
        tools.run([programs / "tosa_reference_model", "--test_desc", folder / "test.json"])
        yield (np.load(folder / "out.npy").ravel() * 1).tolist()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found = {name: list(outputs(Path(sys.argv[1]), Path(scratch), case)) for name, case in CASES.items()}
    rows = [
        f"{json.dumps(name)}: {json.dumps(value, separators=(',', ':'))}" for name, value in found.items()
    ]
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")
