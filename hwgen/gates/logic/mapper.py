"""From and-inverter graphs to the cells that need the fewest rotations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hwgen.gates.logic.aig import Aig
from hwgen.gates.logic.cells import Cell, Cells, Gate, Noise, Terms, Wiring
from hwgen.gates.logic.choices import gather_choices
from hwgen.gates.logic.cover import improve, start_cover
from hwgen.gates.logic.matches import find_matches
from hwgen.gates.logic.packing import pack
from hwgen.gates.logic.parts import Assembly, split
from hwgen.gates.logic.windows import index
from hwgen.ir.signature import Signature
from hwgen.progress import SILENT, Progress
from hwgen.tfhe.noise import tap_covariance
from hwgen.tfhe.params import Params

Norms = float | Sequence[float] | None

_PART = 30_000
_PACKING_SLOTS = 8
_HOT, _COLD = 0.25, 0.04
_TRIAL_SWEEPS = 12
# Annealing ends some tenths of a percent apart from run to run, so the better of two is kept.
_SWEEPS = (150, 200)
_REPAIRS = 4


def port_noise(signature: Signature, params: Params, inputs: Norms = None, outputs: Norms = None) -> Noise:
    def each(norms: Norms, bits: int) -> list[float]:
        return np.broadcast_to(params.port_norm if norms is None else norms, bits).tolist()

    input_norms, output_norms = each(inputs, signature.input_bits), each(outputs, signature.output_bits)
    return Noise(tap_covariance(params), params.max_norm, input_norms, output_norms)


class Mapping:
    """The search for one graph's cover."""

    def __init__(self, aig: Aig, noise: Noise) -> None:
        self._aig, self._noise = aig, noise
        net = index(aig)
        self._matches = find_matches(net, noise.covariance, noise.budget)
        self._choices = gather_choices(net, self._matches, np.array(noise.inputs, float), noise.budget)
        outputs = self._choices.vertex[aig.outputs >> 1]
        limit = np.full(len(self._choices.is_gate), noise.budget + 1e-9)
        np.minimum.at(limit, outputs[outputs > 0], np.array(noise.outputs)[outputs > 0] + 1e-9)
        self._cover = start_cover(self._choices, outputs, limit)

    def search(self, sweeps: int) -> Wiring:
        """Anneal, then repair the few sums that are too noisy because their leaves are not independent."""
        choices, cover = self._choices, self._cover
        improve(choices, cover, np.geomspace(_HOT, _COLD, sweeps), sweeps)
        results = []
        for repair in range(_REPAIRS):
            improve(choices, cover, np.array([_COLD, _COLD, 1e-4, 1e-4]), repair)
            results.append(wiring := Wiring(self._cells(), self._noise))
            misjudged = [name for name in wiring.overloads if cover.norm[name] <= cover.limit[name]]
            if not misjudged:
                break
            cover.limit[misjudged] = cover.norm[misjudged] - 1e-6
        return min(results, key=lambda result: result.cost)

    def _cells(self) -> Cells:
        choices, matches, cover = self._choices, self._matches, self._cover
        used = np.flatnonzero((cover.uses > 0) & (choices.match[cover.way] >= 0))
        way = cover.way[used]
        match = choices.match[way]
        name = choices.vertex
        steps: dict[int, Gate | Cell] = {}
        columns = (name[matches.leaves[match]], matches.weights[match], matches.linear[match])
        for vertex, gate, taps, leaves, weights, linear in zip(
            *(column.tolist() for column in (used, choices.reads[way, 0], matches.taps[match], *columns)),
            strict=True,
        ):
            if choices.is_gate[vertex]:
                steps[vertex] = Gate(_terms(leaves, weights))
            else:
                gate = gate if any(weights) else 0
                steps[vertex] = Cell(gate, tuple(taps[:-1]), taps[-1], _terms(leaves, linear))
        return Cells(steps, [(int(name[out >> 1]), bool(out & 1)) for out in self._aig.outputs])


def _terms(leaves: list[int], weights: list[int]) -> Terms:
    return tuple((leaf, weight) for leaf, weight in zip(leaves, weights, strict=True) if weight)


def map_best(forms: Sequence[Aig], noise: Noise, progress: Progress = SILENT) -> Wiring:
    wiring = _best_cover(forms, noise, progress)
    if len(noise.covariance) < _PACKING_SLOTS:
        return wiring
    return min(Wiring(pack(wiring.cells, noise), noise), wiring, key=lambda wiring: wiring.cost)


def _best_cover(forms: Sequence[Aig], noise: Noise, progress: Progress) -> Wiring:
    """Map equivalent graphs briefly, and the most promising one at length."""
    if max(aig.ands for aig in forms) > _PART:
        return min((_map_parts(aig, noise, progress) for aig in forms), key=lambda wiring: wiring.cost)
    best = None
    for done, aig in enumerate(forms):
        progress.advance(done, len(forms) + 1, "searches")
        mapping = Mapping(aig, noise)
        trial = mapping.search(_TRIAL_SWEEPS)
        if best is None or trial.cost < best[0].cost:
            best = trial, mapping
    assert best
    progress.advance(len(forms), len(forms) + 1, "searches")
    return min(best[0], *map(best[1].search, _SWEEPS), key=lambda wiring: wiring.cost)


def _map_parts(aig: Aig, noise: Noise, progress: Progress) -> Wiring:
    """Parts meet at wires as noisy as the noisiest input."""
    assembly, norm, done = Assembly(aig), max(noise.inputs), 0
    for part in split(aig, _PART):
        ports = replace(noise, inputs=[norm] * len(part.reads), outputs=[norm] * len(part.gives))
        assembly.add(part, Mapping(part.aig, ports).search(2 * _TRIAL_SWEEPS).cells)
        done += part.aig.ands
        progress.advance(done, aig.ands, "ANDs")
    return Wiring(assembly.cells(), noise)
