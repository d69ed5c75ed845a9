from dataclasses import replace

import numpy as np
import pytest

from hwgen.errors import HwgenError
from hwgen.ir import csv_table
from hwgen.ir.csv_vectors import csv_text
from hwgen.ir.signature import F32, TEXT, Coding, Element, Port, Signature
from hwgen.ir.vectors import vectors_from
from hwgen.progress import Progress

I8, I64 = Element("int", 8), Element("int", 64)
LABEL = Port("label", Element("unsigned", 1), (1,), coding=Coding(TEXT, (1,), ()))
MODEL = Signature("main", (Port("X", F32, (1, 3)),), (LABEL, Port("score", I8)))
PAIR = Signature("main", (Port("x", I8, (2,)), Port("y", I64)), (Port("r", I8),))
ROWS = [[1.5, -2.25, 1510], [0.125, 4, 6]]


@pytest.fixture
def read(tmp_path):
    def call(text, signature=MODEL, encoding="utf-8", **more):
        (tmp_path / "rows.csv").write_bytes(text.encode(encoding))
        return vectors_from(tmp_path / "rows.csv", signature, **more)

    return call


def flat(vectors):
    return [[item for array in vector.inputs for item in array.ravel().tolist()] for vector in vectors]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2.25,1510\n0.125,4,6",
        "\ufeff1.5,-2.25,1510\r\n0.125,4,6\r\n",
        "a,b,c\r1.5,-2.25,1510\r0.125,4,6\r",
        "a;b;c\n1.5;-2.25;1510\n0.125;4;6\n",
        "a;b;c\n1,5;-2,25;1.510\n0,125;4;6\n",
        "1,5\t\u22122,25\t1\u00a0510\n0,125\t4\t6\n",
        "sep=;\n1,5;-2,25;1510\n0,125;4;6\n",
        '"a","b, in mm","c\nd"\n"1.5","-2.25","1,510"\n"0.125","4","6"\n',
        '"1,5","-2,25",1510\n"0,125",4,6\n',
        "Wines, 2024\n\na,b,c\n\n1.5,-2.25,1510\n,,\n0.125,4,6\n\n\n",
        "Wines;;\n;;\n1,5;-2,25;1510\n0,125;4;6\n",
        "a,b,c\n%,g,\n1.5,-2.25,1510\n0.125,4,6",
        "a, b, c,\n 1.5, -2.25, 1510,\n 0.125, 4, 6,\n",
        ",,,\n,a,b,c\n,1.5,-2.25,1510\n,0.125,4,6",
        ",a,b,c\n0,1.5,-2.25,1510\n1,0.125,4,6",
        "0,1,2\n1.5,-2.25,1510\n0.125,4,6",
        ",0,1,2\n0,1.5,-2.25,1510\n1,0.125,4,6",
        "# a b c\n1.500000e+00 -2.250000e+00 1.510000e+03\n1.250000e-01 4.0 6.0\n",
        "name,a,b,c,remarks\nAnn,1.5,-2.25,1510,\nBo,0.125,4,6,late",
        "1.5,-2.25,1510,setosa\n0.125,4,6,virginica",
        "X[2],X[0],X[1]\n1510,1.5,-2.25\n6,0.125,4",
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(read, text):
    assert flat(read(text)) == ROWS


def test_a_header_in_a_windows_code_page_does_no_harm(read):
    assert flat(read("durée;b;c\n1,5;-2,25;1510\n0,125;4;6", encoding="cp1252")) == ROWS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a;b;c\n1;2;1,510", r"rows\.csv:2: row 2, column 3 \(c\): '1,510' could be 1510 or 1.510"),
        ("1;2;1.510", "row 1, column 3: '1.510' could be"),
        (
            "1,5;2;3\n4;5.25;6",
            "row 2, column 2: '5.25' has another decimal mark than '1,5' in row 1, column 1",
        ),
        ("1.5,2x,3\n4,5,6", "row 1, column 2: expected a number, got '2x'"),
        ("NA,NA,NA\n4,5,6", "row 1, column 1: expected a number"),
        ("1,,3\n4,5,6", "row 1, column 2: this cell is empty"),
        ("1,2,3\n\n4,5", "row 3, column 3: this cell is empty"),
        ("1,2,3\n4,5,6,7", r"row 2, column 4: a vector is 3 numbers \(X: 1x3xf32\), and there are 4 columns"),
        ("1,2\n4,5", "row 1 has 2 columns, not 3 numbers"),
        ("a,b,c,target\n1,2,3,0", r"column 4 \(target\): a vector is 3 numbers"),
        ("X[0],X[1],X[2],lable\n1,2,3,a", r"column 4 \(lable\): no result has this name"),
        ("1,2,3\nTotal,5,6", "row 2, column 1: expected a number, got 'Total'"),
        ("0,1,2\n4,5,6", "could be a header or a vector"),
        ("1,2,1e60", r"row 1, column 3: X\[0\]\[2\] is f32: expected a number that f32 can hold"),
        ("1,2,1e999", "row 1, column 3: 1e999 is too large"),
        ("a,b,c\n", "no vectors"),
        ("", "no vectors"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_located(read, text, words):
    with pytest.raises(HwgenError, match=words):
        read(text)


def test_utf_16_is_named(read):
    with pytest.raises(HwgenError, match="not UTF-8"):
        read("1\t2\t3", encoding="utf-16")


def test_columns_named_after_results_are_expected_outputs(read):
    (vector,) = read("Label,a,b,c\nred,1,2,3")
    assert flat([vector]) == [[1, 2, 3]]
    assert vector.outputs[0].tolist() == ["red"] and vector.outputs[1] is None


def test_integers_are_exact_and_arguments_go_by_name(read):
    assert flat(read("y,x[0],x[1]\n18014398509481985.0,TRUE,-2", PAIR)) == [[1, -2, 18014398509481985]]
    with pytest.raises(HwgenError, match=r"column 1 \(y\): taken in order, this would be column 3"):
        read("y,a,b\n1,2,3", PAIR)
    with pytest.raises(HwgenError, match=r"row 1, column 2: x\[1\] is i8: expected a whole number"):
        read("1,2.5,3", PAIR)


def test_a_models_features_go_by_their_names(read):
    named, notes, progress = (
        replace(MODEL, inputs=(replace(MODEL.inputs[0], columns=("a", "b", "c")),)),
        [],
        Progress(),
    )
    progress.note = notes.append
    assert flat(read("id,C,a,b\n7,1510,1.5,-2.25\n8,6,0.125,4", named, progress=progress)) == ROWS
    assert len(notes) == 1 and notes[0].endswith("column 1 (id): this is no input, and is ignored")
    read("x,y,z\n1,2,3", named, progress=progress)
    assert "taken in order" in notes[1]
    with pytest.raises(HwgenError, match=r"column 1 \(c\): taken in order, this would be column 3"):
        read("c,renamed,a\n1,2,3", named)
    with pytest.raises(HwgenError, match="row 3, column 4: a vector is 3 numbers"):
        read("a,b,c\n1,2,3\n1,5,2,3", named)


def test_a_client_may_list_all_arguments_or_only_its_own(read):
    own = Signature("main", PAIR.inputs[1:], PAIR.outputs)
    assert flat(read("1,2,3", own, whole=PAIR)) == flat(read("3", own, whole=PAIR)) == [[3]]


def test_results_have_a_header_and_labels_are_no_formulas():
    rows = [[np.array(["a,b"]), np.array(3)], [np.array(["=1+1"]), np.array(-4)]]
    assert csv_text(MODEL.outputs, rows) == 'label,score\n"a,b",3\n\'=1+1,-4\n'


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "rows.csv").open("wb") as file:
        file.truncate(csv_table.MOST_BYTES + 1)
    with pytest.raises(HwgenError, match="more than the limit of 67,108,864"):
        vectors_from(tmp_path / "rows.csv", MODEL)
