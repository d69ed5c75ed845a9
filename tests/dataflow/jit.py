"""Runs programs on MLIR's own JIT. It has a process to itself, as numba brings another LLVM."""

import ctypes
import json
import re
import subprocess
import sys

import numpy as np

_TO_LLVM = (
    "builtin.module(one-shot-bufferize{allow-return-allocs-from-loops copy-before-write},lower-affine,"
    "convert-linalg-to-loops,expand-strided-metadata,lower-affine,arith-expand,convert-scf-to-cf,"
    "convert-to-llvm,reconcile-unrealized-casts)"
)


def run_all(programs):
    """For each program, the output words of each vector."""
    jobs = json.dumps([(p.text, p.inputs, p.outputs, p.vectors) for p in programs])
    return json.loads(subprocess.check_output([sys.executable, "-P", __file__], input=jobs, text=True))


def _wrapper(inputs, outputs):
    """Passes every argument and result through one buffer of 64-bit words."""
    memref = f"memref<{len(inputs) + len(outputs)}xi64>"
    lines = [f"func.func @call(%m: {memref}) attributes {{llvm.emit_c_interface}} {{"]
    for index, width in enumerate(inputs):
        lines.append(f"%w{index} = affine.load %m[{index}] : {memref}")
        lines.append(f"%a{index} = arith.{'trunci' if width < 64 else 'bitcast'} %w{index} : i64 to i{width}")
    names = ", ".join(f"%a{index}" for index in range(len(inputs)))
    types = [", ".join(f"i{width}" for width in widths) for widths in (inputs, outputs)]
    lines.append(f"%r:{len(outputs)} = func.call @main({names}) : ({types[0]}) -> ({types[1]})")
    for index, width in enumerate(outputs):
        lines.append(f"%o{index} = arith.{'extui' if width < 64 else 'bitcast'} %r#{index} : i{width} to i64")
        lines.append(f"affine.store %o{index}, %m[{len(inputs) + index}] : {memref}")
    return "\n".join([*lines, "return", "}"])


def _keeping_nans(text):
    """With AVX-512, LLVM's minimum and maximum can lose a signalling NaN, where IEEE 754 gives a NaN."""
    guarded = r"""\1_either = \2 \3 : f32
        \1_unordered = arith.cmpf uno, \3 : f32
        \1_nan = arith.constant 0x7FC00000 : f32
        \1 = arith.select \1_unordered, \1_nan, \1_either : f32"""
    return re.sub(r"(%\w+) = (arith\.(?:max|min)imumf) (.*) : f32", guarded, text)


def _run(text, inputs, outputs, vectors):
    from torch_mlir import execution_engine, ir, passmanager, runtime

    with ir.Context() as context:
        context.enable_multithreading(False)
        module = ir.Module.parse(f"{_keeping_nans(text)}\n{_wrapper(inputs, outputs)}")
        passmanager.PassManager.parse(_TO_LLVM).run(module.operation)
        engine = execution_engine.ExecutionEngine(module, opt_level=0)
        for vector in vectors:
            words = np.array(vector + [0] * len(outputs), np.uint64)
            descriptor = runtime.get_ranked_memref_descriptor(words.view(np.int64))
            engine.invoke("call", ctypes.pointer(ctypes.pointer(descriptor)))
            yield words[len(inputs) :].tolist()


if __name__ == "__main__":
    json.dump([list(_run(*job)) for job in json.load(sys.stdin)], sys.stdout)
