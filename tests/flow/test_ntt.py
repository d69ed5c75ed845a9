import json

from hwgen.arch.poly.core import size_ntt
from hwgen.flow.poly.core import load_size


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


def test_an_unusable_modulus_is_refused_and_leaves_nothing(hwgen, tmp_path):
    status, _, message = ntt(hwgen, tmp_path / "core", 1024, 7681, 2)
    assert status == 1 and "12289" in message
    assert not list(tmp_path.iterdir())
