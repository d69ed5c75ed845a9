"""One use of each tensor, linalg and StableHLO operator that the manual lists, with NumPy's answer.

Each defines `%r` from the matrices `%a` and `%b`, the index `%i` and the scalar `%s`, which are all secret.
"""

import numpy as np

A, B, INDEX, SCALAR = np.array([[7, -20], [3, 5]]), np.array([[2, 3], [1, 4]]), 1, -9

ALIASES = """!m = tensor<2x2xi32>
!v = tensor<2xi32>
!s = tensor<i32>
!image = tensor<1x2x2x1xi32>
!pixel = tensor<1x1x1x1xi32>
"""
_EMPTY = "%e = tensor.empty() : !m\n"
_IMAGES = """%x = tensor.expand_shape %a [[0, 1], [2, 3]] output_shape [1, 2, 2, 1] : !m into !image
%k = tensor.expand_shape %b [[0], [1, 2, 3]] output_shape [2, 2, 1, 1] : !m into tensor<2x2x1x1xi32>
%p = tensor.splat %s : !pixel
"""
_VECTOR = "%v = tensor.splat %s : !v\n"
_ZERO = "%z = stablehlo.constant dense<0> : !s\n"
_AT = "%n = arith.index_cast %i : index to i32\n%at = tensor.from_elements %n : !s\n"
_FLOATS = "%f = stablehlo.convert %a : (!m) -> tensor<2x2xf32>\n"
_FLOATS += "%g = stablehlo.convert %b : (!m) -> tensor<2x2xf32>\n"

CASES = {
    "tensor.bitcast": (
        "%f = tensor.bitcast %a : !m to tensor<2x2xf32>\n%r = tensor.bitcast %f : tensor<2x2xf32> to !m",
        A,
    ),
    "tensor.cast": (
        "%d = tensor.cast %a : !m to tensor<?x2xi32>\n%r = tensor.cast %d : tensor<?x2xi32> to !m",
        A,
    ),
    "tensor.collapse_shape": ("%r = tensor.collapse_shape %a [[0, 1]] : !m into tensor<4xi32>", A.ravel()),
    "tensor.concat": ("%r = tensor.concat dim(1) %a, %b : (!m, !m) -> tensor<2x4xi32>", np.hstack([A, B])),
    "tensor.dim": (
        "%d = tensor.dim %a, %i : !m\n%n = arith.index_cast %d : index to i32\n%r = tensor.splat %n : !v",
        [2, 2],
    ),
    "tensor.empty": (_EMPTY + "%r = linalg.copy ins(%a : !m) outs(%e : !m) -> !m", A),
    "tensor.expand_shape": (_IMAGES + "%r = arith.addi %x, %x : !image", 2 * A.reshape(1, 2, 2, 1)),
    "tensor.extract": ("%e = tensor.extract %a[%i, %i] : !m\n%r = tensor.splat %e : !v", [5, 5]),
    "tensor.extract_slice": ("%r = tensor.extract_slice %a[0, %i] [2, 1] [1, 1] : !m to !v", A[:, 1]),
    "tensor.from_elements": (_AT + "%r = tensor.from_elements %n, %s : !v", [1, -9]),
    "tensor.generate": (
        "%r = tensor.generate { ^bb0(%j: index): %e = tensor.extract %a[%j, %j] : !m\n"
        "tensor.yield %e : i32 } : !v",
        np.diag(A),
    ),
    "tensor.insert": ("%r = tensor.insert %s into %a[%i, %i] : !m", [[7, -20], [3, -9]]),
    "tensor.insert_slice": (
        _VECTOR + "%r = tensor.insert_slice %v into %a[%i, 0] [1, 2] [1, 1] : !v into !m",
        [[7, -20], [-9, -9]],
    ),
    "tensor.pad": (
        """%r = tensor.pad %a low[0, 1] high[1, 0] { ^bb0(%j: index, %k: index): tensor.yield %s : i32 }
        : !m to tensor<3x3xi32>""",
        np.pad(A, [(0, 1), (1, 0)], constant_values=SCALAR),
    ),
    "tensor.reshape": (
        """%n = arith.constant dense<4> : tensor<1xindex>
        %r = tensor.reshape %a(%n) : (!m, tensor<1xindex>) -> tensor<4xi32>""",
        A.ravel(),
    ),
    "tensor.splat": ("%r = tensor.splat %s : !v", [SCALAR] * 2),
    "linalg.broadcast": (
        _VECTOR + "%r = linalg.broadcast ins(%v : !v) outs(%a : !m) dimensions = [0]",
        np.full((2, 2), SCALAR),
    ),
    "linalg.conv_2d_nhwc_hwcf": (
        _IMAGES + "%r = linalg.conv_2d_nhwc_hwcf ins(%x, %k : !image, tensor<2x2x1x1xi32>) "
        "outs(%p : !pixel) -> !pixel",
        np.reshape(SCALAR + (A * B).sum(), (1, 1, 1, 1)),
    ),
    "linalg.fill": ("%r = linalg.fill ins(%s : i32) outs(%a : !m) -> !m", np.full((2, 2), SCALAR)),
    "linalg.map": (_EMPTY + "%r = linalg.map { arith.subi } ins(%a, %b : !m, !m) outs(%e : !m)", A - B),
    "linalg.matmul": ("%r = linalg.matmul ins(%a, %b : !m, !m) outs(%a : !m) -> !m", A @ B + A),
    "linalg.pooling_nhwc_max": (
        _IMAGES + "%r = linalg.pooling_nhwc_max ins(%x, %b : !image, !m) outs(%p : !pixel) -> !pixel",
        [[[[7]]]],
    ),
    "linalg.reduce": (
        _VECTOR + "%r = linalg.reduce { arith.addi } ins(%a : !m) outs(%v : !v) dimensions = [1]",
        A.sum(1) + SCALAR,
    ),
    "linalg.transpose": ("%r = linalg.transpose ins(%a : !m) outs(%b : !m) permutation = [1, 0]", A.T),
    "affine.delinearize_index": (
        """%p:2 = affine.delinearize_index %i into (2, 2) : index, index
        %e = tensor.extract %a[%p#0, %p#1] : !m
        %r = tensor.splat %e : !v""",
        [-20, -20],
    ),
    **{
        f"stablehlo.{name}": (f"%r = stablehlo.{name} %a, %b : !m", expected)
        for name, expected in {
            "add": A + B,
            "and": A & B,
            "divide": np.trunc(A / B),
            "maximum": np.maximum(A, B),
            "minimum": np.minimum(A, B),
            "multiply": A * B,
            "or": A | B,
            "power": A**B,
            "remainder": np.fmod(A, B),
            "shift_left": A << B,
            "shift_right_arithmetic": A >> B,
            "shift_right_logical": A % 2**32 >> B,
            "subtract": A - B,
            "xor": A ^ B,
        }.items()
    },
    **{
        f"stablehlo.{name}": (f"%r = stablehlo.{name} %a : !m", expected)
        for name, expected in {
            "abs": abs(A),
            "count_leading_zeros": [[29, 0], [30, 29]],
            "negate": -A,
            "not": ~A,
            "popcnt": np.bitwise_count(A % 2**32),
            "sign": np.sign(A),
        }.items()
    },
    **{
        f"stablehlo.{name}": (
            _FLOATS
            + f"""%q = stablehlo.divide %f, %g : tensor<2x2xf32>
            %w = stablehlo.{name} %q : tensor<2x2xf32>
            %r = stablehlo.convert %w : (tensor<2x2xf32>) -> !m""",
            rounding(A / B),
        )
        for name, rounding in {"ceil": np.ceil, "floor": np.floor, "round_nearest_even": np.rint}.items()
    },
    "stablehlo.broadcast_in_dim": (
        "%r = stablehlo.broadcast_in_dim %a, dims = [2, 0] : (!m) -> tensor<2x3x2xi32>",
        np.repeat(A.T[:, None], 3, 1),
    ),
    "stablehlo.clamp": (_ZERO + "%r = stablehlo.clamp %z, %a, %b : (!s, !m, !m) -> !m", np.clip(A, 0, B)),
    "stablehlo.concatenate": (
        "%r = stablehlo.concatenate %a, %b, dim = 0 : (!m, !m) -> tensor<4x2xi32>",
        np.vstack([A, B]),
    ),
    "stablehlo.convolution": (
        _IMAGES
        + """%r = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
        window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
        : (!image, tensor<2x2x1x1xi32>) -> !pixel""",
        np.reshape((A * B).sum(), (1, 1, 1, 1)),
    ),
    "stablehlo.dot": ("%r = stablehlo.dot %a, %b : (!m, !m) -> !m", A @ B),
    "stablehlo.dot_general": (
        "%r = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [1] x [1] "
        ": (!m, !m) -> !v",
        (A * B).sum(1),
    ),
    "stablehlo.dynamic_slice": (
        _AT
        + _ZERO
        + "%r = stablehlo.dynamic_slice %a, %at, %z, sizes = [1, 2] : (!m, !s, !s) -> tensor<1x2xi32>",
        A[1:],
    ),
    "stablehlo.dynamic_update_slice": (
        _AT
        + """%u = tensor.splat %s : tensor<1x1xi32>
        %r = stablehlo.dynamic_update_slice %a, %u, %at, %at : (!m, tensor<1x1xi32>, !s, !s) -> !m""",
        [[7, -20], [3, -9]],
    ),
    "stablehlo.gather": (
        _AT
        + """%r = "stablehlo.gather"(%a, %at) {slice_sizes = array<i64: 1, 2>, dimension_numbers =
        #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [0], start_index_map = [0],
        index_vector_dim = 0>} : (!m, !s) -> !v""",
        A[1],
    ),
    "stablehlo.iota": ("%r = stablehlo.iota dim = 1 : !m", [[0, 1], [0, 1]]),
    "stablehlo.pad": (
        _ZERO
        + """%r = stablehlo.pad %a, %z, low = [0, 1], high = [0, 0], interior = [1, 0]
        : (!m, !s) -> tensor<3x3xi32>""",
        [[0, 7, -20], [0, 0, 0], [0, 3, 5]],
    ),
    "stablehlo.reduce": (
        _ZERO
        + "%r = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [0] : (!m, !s) -> !v",
        A.sum(0),
    ),
    "stablehlo.reduce_window": (
        _ZERO
        + """%r = "stablehlo.reduce_window"(%a, %z) ({ ^bb0(%x: !s, %y: !s):
        %m = stablehlo.maximum %x, %y : !s
        stablehlo.return %m : !s }) {window_dimensions = array<i64: 1, 2>} : (!m, !s) -> tensor<2x1xi32>""",
        A.max(1, keepdims=True),
    ),
    "stablehlo.reshape": ("%r = stablehlo.reshape %a : (!m) -> tensor<4xi32>", A.ravel()),
    "stablehlo.reverse": ("%r = stablehlo.reverse %a, dims = [1] : !m", A[:, ::-1]),
    "stablehlo.select": (
        """%c = stablehlo.compare LT, %a, %b : (!m, !m) -> tensor<2x2xi1>
        %r = stablehlo.select %c, %b, %a : tensor<2x2xi1>, !m""",
        np.maximum(A, B),
    ),
    "stablehlo.slice": ("%r = stablehlo.slice %a [1:2, 0:2] : (!m) -> tensor<1x2xi32>", A[1:]),
    "stablehlo.transpose": ("%r = stablehlo.transpose %a, dims = [1, 0] : (!m) -> !m", A.T),
}
