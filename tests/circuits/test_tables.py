import pytest

from hwgen.circuits import read_circuit
from hwgen.errors import HwgenError
from hwgen.ir.words_eval import evaluate

ENTRIES = [0x1F, 0, 0xA5, 7]


def rom(folder, data, call='$readmemh("t.hex", t)', declared="[0:3]", value="t[i]", head=""):
    (folder / "t.hex").write_bytes(data.encode() if isinstance(data, str) else data)
    (folder / "rom.v").write_text(
        f"module rom {head}(input [1:0] i, output [7:0] y);\nreg [7:0] t {declared};\n"
        f"initial {call};\nassign y = {value};\nendmodule\n"
    )
    return read_circuit(folder / "rom.v")


def contents(circuit):
    return [evaluate(circuit.graph, [index])[0] for index in range(4)]


@pytest.mark.parametrize(
    "data",
    [
        "1f\r00\ra5\r07\r",
        "\ufeff1F\r\n0\r\n\r\nA_5\t7",
        "0x1f, 0x00,0xa5,\n0x07,",
        "// Größe\n1f/* two\nlines */00 a5 07// end",
        "@2 a5 07\n@0 1f 00",
    ],
)
def test_tables_as_people_save_them(tmp_path, data):
    circuit = rom(tmp_path, data)
    assert (contents(circuit), circuit.warnings) == (ENTRIES, [])


@pytest.mark.parametrize(
    ("data", "changes", "expected"),
    [
        ("11111 0 10100101 111", {"call": '$readmemb("t.hex", t)', "declared": "[3:0]"}, ENTRIES),
        ("1f 0 a5 7", {"call": '$readmemh("t.hex", t, 3, 0)'}, ENTRIES[::-1]),
        ("1f 0 a5 7", {"call": '$readmemh({P, ".hex"}, t)', "head": '#(parameter P = "t")'}, ENTRIES),
        ("1f 0 a5 7", {"declared": "[0:1][0:1]", "value": "t[i[1]][i[0]]"}, ENTRIES),
        ("@1 a5 7 @0 1f 0", {"declared": "[1:0][1:0]", "value": "t[i[1]][i[0]]"}, ENTRIES),
        ("1f 0 a5", {"value": "i < 3 ? t[i] : 7"}, ENTRIES),
        ("1f 0 a5", {"call": 'begin t[3] = 7; $readmemh("t.hex", t); end'}, ENTRIES),
    ],
)
def test_forms_of_the_call(tmp_path, data, changes, expected):
    circuit = rom(tmp_path, data, **changes)
    assert (contents(circuit), circuit.warnings) == (expected, [])


def test_a_table_in_another_folder(tmp_path):
    (tmp_path / "rtl").mkdir()
    (tmp_path / "far.hex").write_text("1f 0 a5 7")
    for name in ("../far.hex", tmp_path / "far.hex"):
        assert contents(rom(tmp_path / "rtl", "", f'$readmemh("{name}", t)')) == ENTRIES
    assert (tmp_path / "far.hex").read_text() == "1f 0 a5 7"


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        ("1f 0 a5 7".encode("utf-16"), 0, "not UTF-8"),
        ("", 0, "empty"),
        ("// nothing\n", 0, "empty"),
        ("1f 0 a5", 0, "3 of the 4 words of t"),
        ("1f\r0\rg5\r7", 3, "'g5' is not a hexadecimal word"),
        ("1f;0;a5;7", 1, "not a hexadecimal word"),
        ("1f 0 /* a5 7", 1, "not a hexadecimal word"),
        ("1f\n@4 0", 2, "@4 is outside"),
    ],
)
def test_a_faulty_table_is_refused_by_its_name(tmp_path, data, line, cause):
    with pytest.raises(HwgenError, match=cause) as caught:
        rom(tmp_path, data)
    assert (caught.value.location.file, caught.value.location.line) == (str(tmp_path / "t.hex"), line)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("1f 0\n3a5 7", "t.hex:2: 3a5 is cut to the 8 bits"),
        ("1f 0 a5 7\n9", "t.hex:2: t is full after 4 words"),
    ],
)
def test_what_a_simulator_drops_is_a_warning(tmp_path, data, cause):
    circuit = rom(tmp_path, data)
    assert contents(circuit) == ENTRIES
    (warning,) = circuit.warnings
    assert cause in warning


def test_an_unknown_word_and_an_absent_file(tmp_path):
    assert "as when i = 2" in rom(tmp_path, "1f 0 xx 7").warnings[0]
    with pytest.raises(HwgenError, match=r"rom\.v:3:9: cannot find the table 'other\.hex'"):
        rom(tmp_path, "", '$readmemh("other.hex", t)')
