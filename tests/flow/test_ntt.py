import json

import pytest

from hwgen import tools
from hwgen.arch.poly.sizing import size_ntt
from hwgen.export.rings import ntt_package
from hwgen.flow.poly.core import load_size
from hwgen.sim.runner import simulate


def ntt(hwgen, folder, degree, modulus, butterflies, *flags):
    return hwgen(
        "ntt", "--degree", degree, "--modulus", modulus, "--butterflies", butterflies, "-o", folder, *flags
    )


def test_a_verified_core_has_its_verilog_and_its_cycles(hwgen, tmp_path):
    folder = tmp_path / "my core"
    assert ntt(hwgen, folder, 64, 12289, 1, "--verify", "--no-products", "--root", 12289 - 81).status == 0
    report = json.loads((folder / "report.json").read_bytes())
    assert (report["cycles_per_transform"], report["root"]) == (32 * 6, 12289 - 81)
    assert "module hwgen_ntt " in (folder / "hwgen_ntt.v").read_text().replace("(", " ")
    assert load_size(folder) == size_ntt(64, 12289, 1, products=False, root=12289 - 81)


@pytest.mark.parametrize(
    ("preset", "cycles"), [("ml-kem", 448), pytest.param("ml-dsa", 512, marks=pytest.mark.slow)]
)
def test_a_preset_is_at_its_ideal_and_equals_a_published_implementation(hwgen, tmp_path, preset, cycles):
    assert hwgen("ntt", "--preset", preset, "-o", tmp_path / "core", "--verify").status == 0
    report, size = json.loads((tmp_path / "core/report.json").read_bytes()), load_size(tmp_path / "core")
    assert (report["preset"], report["butterflies"], report["cycles_per_transform"]) == (preset, 2, cycles)
    sources, job = ntt_package(size, "asic").verilog.files, {"core": size.to_json(), "preset": preset}
    assert simulate(sources, "tests.rtl.poly.bench_standards", top="hwgen_ntt", settings=job) == 1


@pytest.mark.parametrize(
    ("words", "moduli"), [(["97", "0xc1"], [97, 193]), (["97,", "193"], [97, 193]), (["2^64"], [2**64])]
)
def test_moduli_are_read_as_people_write_them(hwgen, tmp_path, words, moduli):
    assert (
        hwgen("ntt", "--degree", 16, "--modulus", *words, "--butterflies", 1, "-o", tmp_path / "core").status
        == 0
    )
    assert json.loads((tmp_path / "core/report.json").read_bytes())["moduli"] == moduli
    tools.run(
        [
            tools.CXX.require(),
            "-x",
            "c",
            "-std=c99",
            "-Werror",
            "-fsyntax-only",
            tmp_path / "core/hwgen_ntt.h",
        ]
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--degree 1024 --modulus 40961,7687", "12289"),
        ("--preset ml-kem --order natural", "--preset fixes the ring"),
        ("--degree 256", "--modulus"),
    ],
)
def test_an_unusable_ring_is_refused_and_leaves_nothing(hwgen, tmp_path, words, said):
    status, _, message = hwgen("ntt", *words.split(), "-o", tmp_path / "core")
    assert status and said in message
    assert not list(tmp_path.iterdir())
