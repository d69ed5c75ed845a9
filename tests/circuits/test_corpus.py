import json

import pytest

from hwgen import api


def cases(folder):
    vectors = sorted(folder.glob("*.json"))
    assert vectors
    for path in vectors:
        (source,) = set(folder.glob(f"{path.stem}.*")) - {path}
        yield source, path, json.loads(path.read_text()).get("cycles")


@pytest.mark.parametrize("kind", ["verilog", "clocked"])
def test_each_circuit_gives_its_vectors(corpus, tmp_path, kind):
    for source, vectors, cycles in cases(corpus / kind):
        report = api.compile(source, tmp_path / source.stem, api.Options(cycles=cycles))
        assert bool(report["warnings"]) == (source.stem == "async_reset")
        assert len(api.run(tmp_path / source.stem, vectors)) == len(
            json.loads(vectors.read_text())["vectors"]
        )
