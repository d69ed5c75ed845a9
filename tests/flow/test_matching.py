"""A client whose copy of the interface is out of date."""

import dataclasses
import shutil
from pathlib import Path

import pytest

from hwgen import api, tfhe
from hwgen.errors import HwgenError, Location
from hwgen.flow import matching
from hwgen.ir.signature import F32, Coding, Element, Port, Signature
from hwgen.progress import Progress
from hwgen.runtime.files import Ciphertexts

A, B, C = (Port(name, Element("int", 4)) for name in "abc")
CODED = dataclasses.replace(A, coding=Coding(F32, (), ()))


def ranged(low, high):
    return dataclasses.replace(A, bounds=(low, high))


def file(*ports, entry="main", norm=None, binding=True):
    return Ciphertexts(
        tfhe.named("toy"), b"", Signature(entry, (), ports), [], norm, {}, binding and not norm
    )


class Notes(Progress):
    def __init__(self):
        self.notes = []

    def note(self, text):
        self.notes.append(text)


def notes_on(files, ports):
    progress = Notes()
    matching.require_inputs(files, Signature("main", ports, ()), Location("in"), progress)
    return progress.notes


@pytest.mark.parametrize(
    ("files", "ports", "words"),
    [
        ([file(A, B)], (B, A), r"another interface, \(a, b\), and the program takes \(b, a\)"),
        ([file(A, B)], (A, C), "another interface"),
        ([file(A, B, entry="old")], (B, A), "another interface"),
        ([file(A, B, binding=False)], (B, A), "another interface"),
        ([file(A), file(B)], (B, A), "another interface"),
        ([file(A)], (ranged(0, 3),), "not encrypted for the range 0:3"),
        ([file(ranged(0, 4))], (ranged(0, 3),), "not encrypted for the range 0:3"),
        ([file(A)], (CODED,), "quantised for another model"),
        ([file(CODED, norm=1.0)], (A,), "the client quantises or decodes"),
    ],
)
def test_other_ports_are_refused(files, ports, words):
    with pytest.raises(HwgenError, match=words):
        notes_on(files, ports)


@pytest.mark.parametrize(
    ("files", "ports"),
    [
        ([file(A, B, entry="other")], (B, C)),
        ([file(A, B, binding=False)], (A, C)),
        ([file(A), file(A)], (A, B)),
        ([file(B, A, norm=1.0)], (A, B)),
        ([file(ranged(1, 3))], (ranged(0, 3),)),
        ([file(CODED)], (CODED,)),
    ],
)
def test_what_goes_by_position_is_taken(files, ports):
    assert notes_on(files, ports) == []


@pytest.mark.parametrize("unknown", [file(A, norm=1.0), file(A, binding=False)])
def test_a_range_that_cannot_be_checked_gets_a_warning(unknown):
    [note] = notes_on([unknown], (ranged(0, 3),))
    assert "a value outside it gives a wrong result" in note


def test_swapped_results_are_refused():
    with pytest.raises(HwgenError, match=r"the program gives \(b, a\)"):
        matching.require_results(file(A, B, norm=1.0), Signature("main", (), (B, A)), Location("out"))


def build(arguments, constant, **options):
    Path("p.mlir").write_text(
        f"""func.func @main({arguments}) -> i4 {{
          %k = arith.constant {constant} : i4
          %d = arith.subi %a, %b : i4
          %r = arith.addi %d, %k : i4
          return %r : i4
        }}"""
    )
    api.compile("p.mlir", "server", api.Options(**options))


def served():
    api.evaluate("server", "keys/eval.key", "in", "out")
    return api.decrypt("client", "keys/secret.key", "out")[0].outputs


def test_new_constants_keep_old_ciphertexts_and_swapped_arguments_do_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build("%a: i4, %b: i4", 1, params="toy", slots=4)
    shutil.copytree("server/client", "client")
    api.keygen("client", "keys")
    api.encrypt("client", "keys/secret.key", [[5, 2]], "in")
    build("%a: i4, %b: i4", 3, params="toy", slots=4)
    assert served() == [6]
    build("%b: i4, %a: i4", 3, params="toy", slots=4)
    with pytest.raises(HwgenError, match="another interface"):
        served()


@pytest.mark.slow
def test_a_released_key_serves_another_set_of_its_slots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build("%a: i4, %b: i4", 1, params="slots4")
    api.keygen("server", "keys")
    assert Path("keys/eval.key").read_bytes().startswith(b"hwgen evaluation-key 1\n")
    build("%a: i4, %b: i4", 1, params="torus4")
    shutil.copytree("server/client", "client")
    api.encrypt("client", "keys/secret.key", [[5, 2]], "in")
    assert served() == [4]
    build("%a: i4, %b: i4", 1, params="torus8")
    with pytest.raises(HwgenError, match="this is for the parameters slots4"):
        served()
