"""The work of a gate on the CPU, for those who must weigh it without importing numba."""

import math

from hwgen.tfhe.params import Params

# An FFT product's error is about 3 times 2^-53 of its own deviation, so 1/2 is 80 deviations away.
MAX_PRODUCT_BITS = 44
# Fitted on full batches on one AMD EPYC core with AVX2. `make bench TOPIC=cpu` shows the fit.
SECONDS_PER_OPERATION = 0.055e-9
SECONDS_PER_SWITCH_WORD = 0.13e-9
# Of a block's matrix product: for a word of a wire in each sum, and to gather it for a batch.
SECONDS_PER_BLOCK_PRODUCT = 0.1e-9
SECONDS_PER_BLOCK_WORD = 4e-9
FULL_BATCH = 16


def limbs(params: Params) -> int:
    """How many pieces a key word is cut into, so that products by floating-point FFT round to the truth."""
    terms = (params.k + 1) * params.levels * params.degree
    # Uniform digits below B/2 and limbs below 2^(L - 1) give products of deviation B 2^L sqrt(terms) / 12.
    widest = MAX_PRODUCT_BITS - params.base_log - math.log2(math.sqrt(terms) / 12)
    return math.ceil(params.key_bits / max(1, math.floor(widest)))


def cpu_seconds(params: Params) -> float:
    """The modelled time of one gate, with its key switch, in a full batch on one core."""
    inputs, outputs = (params.k + 1) * params.levels, (params.k + 1) * limbs(params)
    # For each coefficient: 7/4 of an operation a stage, 8 to enter or leave a transform, and 2 a product.
    transforms = (inputs + outputs) * (1.75 * math.log2(params.degree / 2) + 8)
    to_torus = 4 * (params.k + 1) * len(params.primes)
    operations = params.n * params.degree * (transforms + 2 * inputs * outputs + to_torus)
    return operations * SECONDS_PER_OPERATION + math.prod(params.switch_key_shape) * SECONDS_PER_SWITCH_WORD


def block_seconds(params: Params, wires: int, sums: int) -> float:
    """What a block of so many wires adds to each gate that reads it, when so many sums share it."""
    each = SECONDS_PER_BLOCK_PRODUCT + SECONDS_PER_BLOCK_WORD / min(sums, FULL_BATCH)
    return wires * (params.long_dimension + 1) * each
