"""The on-chip cipher against the test vectors of RFC 8439."""

import pytest

from hwgen.arch import cipher
from hwgen.rtl.engine.chacha import ChaCha
from tests.rtl.engine.trace import trace

ZERO = "00" * 32
# The key, the counter, the nonce and the block: section 2.3.2, then the five of appendix A.1.
VECTORS = [
    (
        bytes(range(32)).hex(),
        1,
        "000000090000004a00000000",
        "10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4e"
        "d2826446079faa0914c2d705d98b02a2b5129cd1de164eb9cbd083e8a2503c4e",
    ),
    (
        ZERO,
        0,
        "00" * 12,
        "76b8e0ada0f13d90405d6ae55386bd28bdd219b8a08ded1aa836efcc8b770dc7"
        "da41597c5157488d7724e03fb8d84a376a43b8f41518a11cc387b669b2ee6586",
    ),
    (
        ZERO,
        1,
        "00" * 12,
        "9f07e7be5551387a98ba977c732d080dcb0f29a048e3656912c6533e32ee7aed"
        "29b721769ce64e43d57133b074d839d531ed1f28510afb45ace10a1f4b794d6f",
    ),
    (
        "00" * 31 + "01",
        1,
        "00" * 12,
        "3aeb5224ecf849929b9d828db1ced4dd832025e8018b8160b82284f3c949aa5a"
        "8eca00bbb4a73bdad192b5c42f73f2fd4e273644c8b36125a64addeb006c13a0",
    ),
    (
        "00ff" + "00" * 30,
        2,
        "00" * 12,
        "72d54dfbf12ec44b362692df94137f328fea8da73990265ec1bbbea1ae9af0ca"
        "13b25aa26cb4a648cb9b9d1be65b2c0924a66c54d545ec1b7374f4872e99f096",
    ),
    (
        ZERO,
        0,
        "00" * 11 + "02",
        "c2c64d378cd536374ae204b9ef933fcd1a8b2288b3dfa49672ab765b54ee27c7"
        "8a970e0e955c14f3a88e741b97c286f75f8fc299e8148362fa198a39531bed6d",
    ),
]


def number(text):
    return int.from_bytes(bytes.fromhex(text), "little")


@pytest.mark.parametrize("units", cipher.UNITS)
def test_the_blocks_are_the_standards(units):
    # Each vector's block enters a ring full of others, and keeps its key until it is out.
    span = cipher.latency(units) - 1 + cipher.period(units)
    tables = {"key": [], "position": [], "note": []}
    for index, (key, counter, nonce, _) in enumerate(VECTORS):
        tables["key"] += [number(key)] * span
        tables["position"] += [counter | number(nonce) << 32, *range(100, 99 + span)]
        tables["note"] += [index + 1] + [0] * (span - 1)

    seen = trace(ChaCha(units, 3), len(VECTORS) * span + 1, ["block", "echo"], **tables)

    done = slice(cipher.latency(units), None, span)
    assert seen["block"][done].tolist() == [number(vector[-1]) for vector in VECTORS]
    assert seen["echo"][done.start - 1 :: span].tolist() == list(range(1, len(VECTORS) + 1))
