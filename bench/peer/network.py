"""A two-layer network in Concrete. It runs in Concrete's own environment, and speaks JSON a line at a time.

The first line gives the network, and is answered with the keys' size and the failure rate. Each later line
is one input, and is answered with the output and the CPU seconds of its evaluation alone.
"""

import json
import sys
import time
from unittest import mock

import numpy as np

# Concrete imports PyTorch, a download of gigabytes, only for convolutions and pooling, and this has neither.
sys.modules["torch"] = mock.Mock()

from concrete import fhe  # noqa: E402  # pyright: ignore[reportMissingImports]


def main() -> None:
    given = json.loads(input())
    first, first_bias, second, second_bias = map(np.array, given["constants"])
    shift, top = given["shift"], given["top"]

    @fhe.compiler({"x": "encrypted"})
    def network(x: np.ndarray) -> np.ndarray:
        rounded = fhe.round_bit_pattern(x @ first.T + first_bias, lsbs_to_remove=shift)
        hidden = fhe.univariate(lambda total: np.clip(total >> shift, 0, top))(rounded)
        return hidden @ second.T + second_bias

    circuit = network.compile([np.array(sample) for sample in given["samples"]], loop_parallelize=False)
    circuit.keygen()
    keys = circuit.size_of_bootstrap_keys + circuit.size_of_keyswitch_keys
    about = {
        "key_bytes": keys,
        "failure": circuit.p_error,
        "bootstraps": circuit.programmable_bootstrap_count,
    }
    print(json.dumps(about), flush=True)
    for line in sys.stdin:
        sealed, began = circuit.encrypt(np.array(json.loads(line))), time.process_time()
        result = circuit.run(sealed)
        seconds = time.process_time() - began
        print(json.dumps({"output": circuit.decrypt(result).tolist(), "seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
