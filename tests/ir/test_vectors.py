import io
import zipfile

import numpy as np
import pytest

from hwgen.errors import HwgenError
from hwgen.ir.array_files import MOST_UNPACKED_BYTES
from hwgen.ir.signature import Element, Port, Signature
from hwgen.ir.vectors import read_words, vectors_from
from hwgen.progress import Progress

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


def test_an_array_in_memory_is_read_as_its_file_would_be():
    single = Signature("main", PAIR.inputs[:1], PAIR.outputs)
    assert listed(vectors_from(np.array([[1, 2], [3, 4]]), single)) == [[[[1, 2]]], [[[3, 4]]]]
    assert listed(vectors_from(np.array([1, 2]), single)) == [[[[1, 2]]]]
    with pytest.raises(HwgenError, match="each of x, y, got an array"):
        vectors_from(np.array([[1, 2]]), PAIR)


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


@pytest.mark.parametrize("key", ["outptus", "ouputs", "OUTPUTS ", "output", "expected", "result"])
def test_a_misspelt_key_cannot_turn_the_check_off(tmp_path, key):
    (tmp_path / "in.json").write_text(TEXT.replace("outputs", key), encoding="utf-8")
    with pytest.raises(HwgenError, match=f"vector 0 has the unknown key '{key}'"):
        vectors_from(tmp_path / "in.json", PAIR)


def test_outputs_beside_the_vectors_are_refused(tmp_path):
    (tmp_path / "in.json").write_text('{"vectors": [{"inputs": [[1, 2], 3]}], "outputs": [[4]]}')
    with pytest.raises(HwgenError, match="the file has the unknown key 'outputs'"):
        vectors_from(tmp_path / "in.json", PAIR)


def test_other_unknown_keys_are_named_and_still_read(tmp_path):
    notes, progress = [], Progress()
    progress.note = notes.append
    (tmp_path / "in.txt").write_text('{"by": "me", "vectors": [{"inputs": [[1, 2], 3], "want": [4]}]}')
    assert listed(vectors_from(tmp_path / "in.txt", PAIR, progress=progress)) == [[[[1, 2]], 3]]
    assert len(notes) == 1 and notes[0].endswith("unknown keys are ignored: 'by', 'want'")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("18014398509481985.0", 18014398509481985),
        ("-1.8014398509481985e16", -18014398509481985),
        ("9223372036854775807.0", 2**63 - 1),
        ("9223372036854775808.0", None),
        ("18014398509481985.5", None),
        ("3.00000000000000000001", None),
        ("1e-400", None),
        ("1e-99999999999999999999", None),
    ],
)
def test_a_whole_number_with_a_point_is_read_exactly_or_refused(tmp_path, text, number):
    port, path = Port("x", Element("int", 64)), tmp_path / "in.json"
    signature = Signature("main", (port,), (port,))
    path.write_text(f'{{"vectors": [{{"inputs": [{text}], "outputs": [{text}]}}]}}')
    (tmp_path / "bound.json").write_text(text)
    if number is None:
        for read in (
            lambda: vectors_from(path, signature),
            lambda: read_words(tmp_path / "bound.json", port),
        ):
            with pytest.raises(HwgenError, match=r"whole number|too large"):
                read()
    else:
        (vector,) = vectors_from(path, signature)
        assert vector.inputs[0].item() == vector.outputs[0].item() == number
        assert read_words(tmp_path / "bound.json", port).tolist() == [number % 2**64]


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
@pytest.mark.parametrize(
    ("shape", "descr"), [((10**12, 2), "<i8"), ((10**12, 0), "<i8"), ((10**12, 2), "|V0"), ((2**70,), "|i1")]
)
def test_a_header_that_claims_a_huge_array_is_refused(tmp_path, suffix, shape, descr):
    header, path = io.BytesIO(), tmp_path / f"in{suffix}"
    np.lib.format.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": shape})
    if suffix == ".npy":
        path.write_bytes(header.getvalue())
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("x.npy", header.getvalue())
    with pytest.raises(HwgenError, match=f"a header claims an array of shape {shape[0]}"):
        vectors_from(path, PAIR)


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", b"")
        archive.getinfo("x.npy").file_size = MOST_UNPACKED_BYTES + 1
    with pytest.raises(HwgenError, match="more than the limit of 1,073,741,824"):
        vectors_from(tmp_path / "in.npz", PAIR)
