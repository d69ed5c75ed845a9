import numpy as np
import pytest

from hwgen.errors import HwgenError
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.vectors import vectors_from

I8 = Element("int", 8)
PAIR = Signature("main", (Port("x", I8, (1, 2)), Port("y", I8)), (Port("r", I8),))
TEXT = '{"about": "é",\n "vectors": [{"inputs": [[[1, 2]], -3], "outputs": [4]}]}\n'


def listed(vectors):
    return [[array.tolist() for array in vector.inputs] for vector in vectors]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "entrées.json"
    path.write_text(TEXT, encoding=encoding, newline="\r\n")
    vectors = vectors_from(path, PAIR)
    assert listed(vectors) == [[[[1, 2]], -3]]
    assert vectors[0].outputs == [4]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEXT.replace("-3]", "-3,]"), r"in\.json:2:\d+: not valid JSON"),
        (TEXT.replace(", -3", ""), r"vector 0: expected a list of 2 inputs \(x: 1x2xi8, y: i8\), got 1"),
        (TEXT.replace("-3", "300"), "vector 0: y is i8"),
        (TEXT.replace("-3", "1e999"), "too large"),
        (TEXT.replace("outputs", "Output"), "'Output' for"),
        (TEXT.replace("outputs", "inputs"), "twice"),
        ("[[1, 2], 3]", 'no list named "vectors"'),
        ('{"vectors": []}', "no vectors"),
        pytest.param("[" * 100_000, "not usable JSON", id="deep"),
    ],
)
def test_bad_json_is_located(tmp_path, text, words):
    (tmp_path / "in.json").write_text(text, encoding="utf-8")
    with pytest.raises(HwgenError, match=words):
        vectors_from(tmp_path / "in.json", PAIR)


def test_npz_by_name_or_position_with_one_vector_or_several(tmp_path):
    path = tmp_path / "in.npz"
    np.savez(path, y=7, x=[[1, 2]])
    assert listed(vectors_from(path, PAIR)) == [[[[1, 2]], 7]]
    np.savez(path, [[1, 2], [3, 4], [5, 6]], [7, 8, 9])
    assert listed(vectors_from(path, PAIR, limit=2)) == [[[[1, 2]], 7], [[[3, 4]], 8]]


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": [[1, 2], [3, 4]], "y": [1, 2, 3]}, "different numbers of vectors: x 2, y 3"),
        ({"x": np.zeros((5, 3)), "y": 1}, "expected shape 1x2, got shape 5x3"),
        ({"x": [1, 2], "z": 1}, "each of x, y, got x, z"),
        ({"x": np.array([{}, {}]), "y": 1}, "not a whole NumPy file"),
    ],
)
def test_bad_arrays_are_named(tmp_path, arrays, words):
    np.savez(tmp_path / "in.npz", **arrays)
    with pytest.raises(HwgenError, match=words):
        vectors_from(tmp_path / "in.npz", PAIR)
