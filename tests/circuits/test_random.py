import numpy as np
import pytest

from hwgen.circuits import read_circuit, reader
from hwgen.circuits.meaning.gates import TRUE
from tests.circuits.generator import design
from tests.circuits.icarus import X, evaluate, needs_icarus, ports_of, simulate, stimulus

pytestmark = needs_icarus
ROWS, BATCH = 48, 50


def unknown_bits(whole, clocked, rows):
    """Which output bits the reader takes for x."""
    switches = {cause.switch >> 1: TRUE for cause in whole.causes.values()}
    machine = whole.machine([bit.unknown for word in whole.outputs for bit in word], switches)
    nodes = [bit >> 1 for word in whole.inputs[clocked:] for bit in word]
    return np.array(list(machine.simulate([dict(zip(nodes, row, strict=True)) for row in rows.tolist()]))) & 1


def agree_with_icarus(folder, monkeypatch, seeds, clocked):
    """On each bit that Icarus knows, and on nearly all that it does not.

    slang folds a comparison that holds for every value of an operand, which a simulator leaves x.
    """
    path, seen, real = folder / "random.v", [], reader.Elaboration
    path.write_text(design(seeds, clocked))
    monkeypatch.setattr(reader, "Elaboration", lambda *given: seen.append(real(*given)) or seen[-1])
    circuit = read_circuit(path, cycles=ROWS if clocked else None)
    assert not any("hwgen reads" in warning for warning in circuit.warnings)
    rows = stimulus(circuit, ROWS, seeds[0])
    expected = simulate(path, circuit, rows)
    ours = np.where(unknown_bits(seen[0], clocked, rows), X, evaluate(circuit, rows))
    names = np.array([port.name for port in ports_of(circuit)[1] for _ in range(port.bits)])
    assert sorted(set(names[((ours != expected) & (expected != X)).any(axis=0)].tolist())) == []
    assert (expected == X).mean() < 0.3
    assert (ours != expected).mean() < 0.01
    assert circuit.warnings or not (expected == X).any()


@pytest.mark.parametrize("clocked", [False, True])
def test_a_few(tmp_path, monkeypatch, clocked):
    agree_with_icarus(tmp_path, monkeypatch, range(1000 + 10 * clocked, 1010 + 10 * clocked), clocked)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 1000, BATCH))
def test_a_thousand(tmp_path, monkeypatch, first):
    agree_with_icarus(tmp_path, monkeypatch, range(first, first + BATCH), clocked=first >= 500)
