"""The operators that upstream MLIR lowers for us. `dataflow` lists those that are left afterwards."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In the order of their enumerations.
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
COMB_PREDICATES = (*PREDICATES, "ceq", "cne", "weq", "wne")

RENAMED = {"div": "intdiv", "int_div": "intdiv", "reduce_prod": "reduce_product"}

BROADCASTING = _names(
    """add arithmetic_right_shift bitwise_and bitwise_or bitwise_xor equal greater greater_equal intdiv
    logical_and logical_left_shift logical_or logical_right_shift logical_xor maximum minimum mul pow
    select sub"""
)

TOSA = BROADCASTING | _names(
    """abs apply_scale argmax avg_pool2d bitwise_not cast ceil clamp clz concat cond_if const const_shape
    conv2d conv3d depthwise_conv2d floor gather identity logical_not matmul max_pool2d negate pad reciprocal
    reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum rescale reshape resize reverse
    scatter slice table tile transpose transpose_conv2d while_loop
    cos erf exp log rsqrt sigmoid sin tanh"""
)

SIGN_MATTERS = _names(
    """abs argmax arithmetic_right_shift avg_pool2d cast clamp conv2d conv3d depthwise_conv2d greater
    greater_equal intdiv matmul max_pool2d maximum minimum mul negate reduce_max reduce_min resize table
    transpose_conv2d"""
)
