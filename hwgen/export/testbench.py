"""Self-checking Verilog testbenches. Their expected values come from software, never from the design."""

import random
from collections.abc import Mapping, Sequence

from hwgen.export.render import hex_lines, render
from hwgen.export.verilog import Verilog
from hwgen.ir.words import WordGraph
from hwgen.ir.words_eval import evaluate

FOLDER = "tb"
VECTORS = f"{FOLDER}/vectors.hex"
_RANDOM_VECTORS = 64
_MOST_EVALUATIONS = 1_000_000

Beats = Sequence[Mapping[str, int]]


def testbench(
    template: str, verilog: Verilog, words: Sequence[int], width: int, **values: object
) -> dict[str, str]:
    """The bench reads `words` as its array `vectors`."""
    text = render(template, top=verilog.top, pins=verilog.pins, depth=len(words), width=width, **values)
    return {f"{FOLDER}/{verilog.top}_tb.v": text, VECTORS: hex_lines(words, width)}


def _joined(words: Sequence[int], widths: Sequence[int]) -> int:
    digits = "".join(f"{word:0{width}b}" for word, width in zip(words[::-1], widths[::-1], strict=True))
    return int(digits or "0", 2)


def _stimuli(graph: WordGraph, widths: list[int]) -> list[list[int]]:
    """All zeros, all ones, then random elements of which a quarter are the edges of their range."""
    chance = random.Random(0)

    def element(width: int) -> int:
        sign = 1 << (width - 1)
        return (
            chance.choice([0, 1, sign - 1, sign, 2 * sign - 1])
            if chance.random() < 0.25
            else chance.getrandbits(width)
        )

    count = max(2, min(_RANDOM_VECTORS, _MOST_EVALUATIONS // (len(graph.nodes) + 1)))
    extremes = [[0] * len(widths), [(1 << width) - 1 for width in widths]]
    return extremes + [list(map(element, widths)) for _ in range(count)]


def function_testbench(
    verilog: Verilog, graph: WordGraph, latency: int = 0, given: Sequence[list[int]] = ()
) -> dict[str, str]:
    """For a circuit or its gates. `given` are more vectors, each with a word for every input element."""
    signature = graph.signature
    widths = [port.element.width for port in signature.inputs for _ in range(port.size)]
    results = [graph.nodes[node].width for node in graph.outputs]
    words = [
        _joined([*inputs, *evaluate(graph, inputs)], widths + results)
        for inputs in [*given, *_stimuli(graph, widths)]
    ]
    width = max(signature.input_bits + signature.output_bits, 1)
    return testbench("function_tb.v", verilog, words, width, latency=latency)


def stream_testbench(verilog: Verilog, streams: Mapping[str, Beats], patience: int) -> dict[str, str]:
    """For AXI4-Stream ports: by each one's name, the fields of the beats that it is sent or must give.

    The bench runs them at full rate and then under stalls, and gives up after `patience` idle cycles.
    """
    pins = {pin.name: pin for pin in verilog.pins}
    words, ports, width = [], [], 1
    for name, beats in streams.items():
        fields = [field for field in ("tdata", "tuser", "tlast") if f"{name}_{field}" in pins]
        widths = [pins[f"{name}_{field}"].width for field in fields]
        ports.append(
            {
                "name": name,
                "sent": pins[f"{name}_tvalid"].is_input,
                "fields": "{" + ", ".join(f"{name}_{field}" for field in reversed(fields)) + "}",
                "width": sum(widths),
                "first": len(words),
                "count": len(beats),
            }
        )
        words += [_joined([beat[field] for field in fields], widths) for beat in beats]
        width = max(width, sum(widths))
    return testbench("stream_tb.v", verilog, words, width, ports=ports, patience=patience)
