import pytest

from tests.tfhe_rs import SETS, decrypt, fixture

PROGRAM = """func.func @main(%a: i4, %b: i4) -> (i4, i4, i1) {
  %sum = arith.addi %a, %b : i4
  %true = arith.constant true
  return %sum, %a, %true : i4, i4, i1
}
"""
# 11 + 6 wraps to 1, and 3 + 4 is 7.
EXPECTED = [int(digit) for digit in "1000" + "1101" + "1" + "1110" + "1100" + "1"]


@pytest.fixture
def imported(hwgen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def prepare(name, slots=4, program=PROGRAM):
        (tmp_path / "add.mlir").write_text(program)
        assert hwgen("compile", "add.mlir", "-o", "build", "--params", name, "--slots", slots)[0] == 0
        assert hwgen("import", "build", fixture(name) / "server.bin", "-o", "key", "--what", "key")[0] == 0
        return convert(hwgen, fixture(name) / "inputs.bin", "in", "inputs")

    return prepare


def convert(hwgen, source, output, what):
    return hwgen("import", "build", source, "-o", output, "--what", what, "--key", "key")


@pytest.mark.parametrize(
    ("name", "slots", "backend"),
    [*((name, slots, "cpu") for name in SETS for slots in (2, 4)), (SETS[0], 4, "rtl")],
)
def test_tfhe_rs_can_decrypt_the_results(hwgen, imported, tmp_path, name, slots, backend):
    assert imported(name, slots)[0] == 0
    status, _, err = hwgen("evaluate", "build", "--key", "key", "in", "-o", "out", "--backend", backend)
    assert status == 0, err
    assert convert(hwgen, "out", "out.bin", "results")[0] == 0
    assert decrypt(name, (tmp_path / "out.bin").read_bytes()) == EXPECTED


@pytest.mark.parametrize("name", SETS)
def test_plain_arguments_join_imported_ones(hwgen, imported, tmp_path, name):
    assert imported(name, program=PROGRAM.replace("%a: i4", "%a: i4 {secret.secret}"))[0] == 0
    (tmp_path / "b.json").write_text('{"vectors": [{"inputs": [1]}]}')
    assert hwgen("evaluate", "build", "--key", "key", "in", "-o", "out", "--inputs", "b.json")[0] == 0
    assert convert(hwgen, "out", "out.bin", "results")[0] == 0
    bits = decrypt(name, (tmp_path / "out.bin").read_bytes())
    assert [sum(bits[9 * vector + i] << i for i in range(4)) for vector in range(4)] == [12, 7, 4, 5]


def test_a_wrong_number_of_ciphertexts(imported, tmp_path):
    status, _, err = imported(SETS[0], program=PROGRAM.replace("i4", "i5"))
    assert status == 1 and "holds 16 ciphertexts, and the program takes 10" in err
    assert not (tmp_path / "in").exists()


def test_slips_cost_no_file(hwgen, imported, tmp_path):
    imported(SETS[0])
    key = (tmp_path / "key").read_bytes()
    for (status, _, err), expected, message in [
        (convert(hwgen, "in", "out", "results"), 1, "inputs, not results"),
        (convert(hwgen, fixture(SETS[0]) / "inputs.bin", "key", "inputs"), 1, "would be overwritten"),
        (convert(hwgen, "absent", "in", "inputs"), 1, "absent"),
        (hwgen("import", "build", "in", "-o", "out", "--what", "results"), 2, "--key"),
    ]:
        assert status == expected and message in err
    assert (tmp_path / "key").read_bytes() == key and not (tmp_path / "out").exists()


def test_a_build_at_our_own_parameters_is_refused(hwgen, imported):
    imported(SETS[0])
    hwgen("compile", "add.mlir", "-o", "build", "--params", "toy", "--slots", "4")
    status, _, err = convert(hwgen, "in", "out", "inputs")
    assert status == 1 and "not tfhe-rs's" in err
