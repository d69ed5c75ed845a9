"""Remakes `jax_exports.json`: programs as JAX exports them, with JAX's own results.

JAX is no dependency of the project. Where it is installed: `python tests/tosa_to_arith/record_jax.py`.
"""

import base64
import json
from pathlib import Path

import jax
import numpy as np
from jax import export, lax
from jax import numpy as jnp

RNG = np.random.default_rng(0)
VECTORS = 4


def ints(shape, low=-128, high=128, kind="int8"):
    return lambda: RNG.integers(low, high, shape).astype(kind)


def places(shape, low=-7, high=7):
    return ints(shape, low, high, "int32")


def reals(shape, low=-3.0, high=3.0, kind="float32"):
    return lambda: RNG.uniform(low, high, shape).astype(kind)


def awkward(shape):
    return lambda: RNG.choice(np.array([0.0, -0.0, np.nan, np.inf, -np.inf, 1.5, -2, 1.5], "float16"), shape)


def windows(x, starts, updates):
    numbers = lax.ScatterDimensionNumbers((1, 2), (), (1, 0))
    return lax.scatter_add(x, starts, updates, numbers, mode="drop")


def each(*functions):
    return lambda x: [function(x) for function in functions]


EXACT = {
    "sort": (lambda x: (jnp.sort(x, 0), jnp.sort(x, descending=True)), ints((3, 7))),
    "sort unsigned": (jnp.sort, ints(9, 0, 256, "uint8")),
    "sort booleans": (jnp.argsort, ints(5, 0, 2, "bool")),
    "sort floats": (lambda x: (jnp.sort(x), jnp.argsort(x)), awkward(6)),
    "sort one": (jnp.argsort, ints((2, 1))),
    "argsort": (lambda x: (jnp.argsort(x), jnp.argsort(x, descending=True)), ints(11, -2, 2)),
    "lexsort": (lambda a, b: jnp.lexsort((a, b)), ints(6, 0, 2), ints(6, 127, 129, "uint8")),
    "top_k": (lambda x: (*lax.top_k(x, 3), *lax.top_k(x, 1)), ints((2, 10), -3, 3)),
    "top_k unsigned": (lambda x: lax.top_k(x, 4), ints(4, 126, 130, "uint8")),
    "top_k floats": (lambda x: lax.top_k(x, 4), awkward(7)),
    "scatter set": (lambda x, i, u: x.at[i].set(u), ints((5, 2)), places(()), ints(2)),
    "scatter add": (
        lambda x, i, j, u: x.at[i, j].add(u),
        ints((3, 4)),
        places(6, -4, 4),
        places(6, -5, 5),
        ints(6),
    ),
    "scatter max": (
        lambda x, i, u: x.at[:, i].max(u),
        ints((2, 4), 0, 256, "uint8"),
        places(4),
        ints((2, 4), 0, 256, "uint8"),
    ),
    "scatter floats": (
        lambda x, i, u: x.at[i].multiply(u),
        reals(3, kind="float16"),
        places(1, -3, 3),
        reals(1, kind="float16"),
    ),
    "scatter constant places": (lambda x, u: x.at[1::2].set(u), ints(6), ints(3)),
    "scatter batched": (jax.vmap(lambda x, i, u: x.at[i].set(u)), ints((3, 4)), places(3, -5, 5), ints(3)),
    "scatter windows": (windows, ints((4, 3)), places((5, 2), -1, 4), ints((5, 2, 2))),
    "bincount": (lambda x: jnp.bincount(x, length=4), ints(9, 0, 6)),
    "segment_sum": (lambda x, i: jax.ops.segment_sum(x, i, 3), ints(5), places(5, 0, 4)),
    "take_along_axis": (lambda x: jnp.take_along_axis(x, jnp.argsort(x), 1), ints((2, 3))),
    "take": (lambda x, i: x[i], ints(5), places(3, -5, 5)),
    "bitcast same": (lambda x: lax.bitcast_convert_type(x, jnp.uint32), reals(2)),
    "bitcast split": (lambda x: lax.bitcast_convert_type(x, jnp.uint8), reals(2)),
    "bitcast join": (lambda x: lax.bitcast_convert_type(x, jnp.float16), ints((3, 2), 0, 100)),
    "running": (each(jnp.cumsum, lax.cummax, jnp.argmax, jnp.square, jnp.flip), ints(9)),
    "searchsorted": (lambda x, v: jnp.searchsorted(jnp.sort(x), v), ints(5), ints(2)),
    "scan": (lambda x: lax.scan(lambda s, v: (jnp.sort(s + v), s[0]), x[0], x), ints((3, 3))),
    "classes": (each(jnp.isfinite, jnp.isinf, jnp.signbit, lambda x: jnp.nextafter(x, x + 1)), awkward(6)),
    "median": (jnp.median, ints(5)),
    "barrier": (lambda x: lax.optimization_barrier(x) + 1, ints(2)),
}
NEAR = {
    "powers": (
        each(jnp.sqrt, lax.rsqrt, jnp.cbrt, jnp.log, jnp.log1p, jnp.log2, lambda x: x**1.7),
        reals(2, 0.1),
    ),
    "exponentials": (
        each(jnp.exp, jnp.exp2, jnp.expm1, jnp.tanh, lax.erf, lax.erfc, jnp.sinh, jnp.cosh),
        reals(2),
    ),
    "circular": (each(jnp.sin, jnp.cos, jnp.tan, jnp.arctan, lambda x: jnp.arctan2(x, x[::-1])), reals(2)),
    "inverses": (
        each(jnp.arcsin, jnp.arccos, jnp.arcsinh, jnp.arctanh, lambda x: jnp.arccosh(x + 2)),
        reals(1, -0.9, 0.9),
    ),
    "special": (each(lax.erf_inv, lax.lgamma, lax.digamma, lax.bessel_i1e), reals(1, 0.1, 0.9)),
    "activations": (
        each(jax.nn.sigmoid, jax.nn.softplus, jax.nn.gelu, jax.nn.elu, jax.nn.log_softmax),
        reals(2),
    ),
}
# These are exported for any batch, and given one of 3.
BATCHED = {
    "any batch": (lambda x: jnp.sort(x.reshape(x.shape[0], -1) + 1).sum(0), ints((3, 2, 2))),
    "any batch, a layer": (
        lambda x: lax.top_k(jax.nn.relu(x[:, 1:] @ np.eye(3, dtype="int8")), 2),
        ints((3, 4)),
    ),
    "any batch, scatter": (lambda x: jnp.concatenate([x.at[:, 0].add(1), x[::-1]]), ints((3, 2))),
}
# These are also kept as portable artifacts, where chlo's operators are composites.
PORTABLE = ("top_k", "exponentials", "any batch, a layer")


def listed(array):
    return np.asarray(array).astype(float if array.dtype.kind == "f" else int).tolist()


def record(name, function, *draws):
    vectors = [[draw() for draw in draws] for _ in range(VECTORS)]
    batch = export.symbolic_shape("b") if name in BATCHED else ()
    types = [jax.ShapeDtypeStruct((*batch, *a.shape[len(batch) :]), a.dtype) for a in vectors[0]]
    exported = export.export(jax.jit(function))(*types)
    found = {
        "text": exported.mlir_module() if batch else jax.jit(function).lower(*types).as_text(),
        "exact": name not in NEAR,
        "vectors": [
            [list(map(listed, v)), list(map(listed, jax.tree.leaves(function(*map(jnp.asarray, v)))))]
            for v in vectors
        ],
    }
    if name in PORTABLE:
        found["portable"] = base64.b64encode(exported.mlir_module_serialized).decode()
    return found


if __name__ == "__main__":
    # Locations would name the files of whoever ran this.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    cases = {name: record(name, *case) for name, case in (EXACT | NEAR | BATCHED).items()}
    lines = [f"{json.dumps(name)}: {json.dumps(case)}" for name, case in cases.items()]
    Path(__file__).with_name("jax_exports.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
