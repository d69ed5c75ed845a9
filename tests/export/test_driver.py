"""The C driver, linked with the Verilated export."""

import functools
import shutil

import pytest

from hwgen import api, tools
from hwgen.arch import EngineSize
from hwgen.export.engine import engine_package
from hwgen.export.package import Manifest, write_package
from hwgen.sim import verilate
from hwgen.tfhe import named
from tests.export.checks import accept, in_verilator

PROGRAM = "func.func @main(%a: i3, %b: i3) -> i3 {\n %r = arith.addi %a, %b : i3\n return %r : i3\n}\n"
SIZES = {
    "engine": EngineSize(2, 2, 24, 128, sum_lanes=1, cipher_units=2),
    "array": EngineSize(1, 2, 4, 128, sum_lanes=1, engines=2),
}
STRICT = ["-x", "c", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
BOTH = ["engine", pytest.param("array", marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    root = tmp_path_factory.mktemp("job")
    (root / "add.mlir").write_text(PROGRAM)
    api.compile(root / "add.mlir", root / "build", api.Options(params="toy-2p", slots=4))
    api.keygen(root / "build", root / "keys")
    api.encrypt(root / "build", root / "keys/secret.key", [[1, 2], [3, -4], [-1, -2]], root / "in")
    return root


@pytest.fixture(scope="module")
def export(job):
    @functools.cache
    def make(name):
        write_package(engine_package(named("toy-2p", 4), SIZES[name], "asic"), job / name)
        api.image(job / "build", job / "keys/eval.key", job / "in", job / f"{name}.img", engine=job / name)
        return job / name

    return make


@pytest.fixture(scope="module")
def driver(export):
    @functools.cache
    def link(name):
        folder = export(name)
        manifest = Manifest.open(folder)
        paths = [*(folder / source for source in manifest.sources), *(folder / "driver").glob("*.[ch]*")]
        sources = {path.name: path.read_text() for path in sorted(paths)}
        program = verilate.build(sources, manifest.top, for_cocotb=False)
        return lambda *words: tools.run([program, *map(str, words)])

    return link


@pytest.mark.parametrize("name", SIZES)
def test_it_is_c99_and_needs_no_library_but_for_bytes(export, name, tmp_path):
    source = export(name) / "driver/hwgen_driver.c"
    tools.run([tools.CXX.require(), *STRICT, "-fno-stack-protector", "-c", source], cwd=tmp_path)

    symbols = [line.split()[-2:] for line in tools.run(["nm", "hwgen_driver.o"], cwd=tmp_path).splitlines()]
    assert {name for kind, name in symbols if kind == "U"} <= {"memcmp", "memchr", "memset"}
    assert not [name for kind, name in symbols if kind in "bBdD"], "it has state of its own"


@pytest.mark.parametrize("name", BOTH)
def test_an_image_runs_and_decrypts(job, driver, hwgen, name, tmp_path):
    assert "a run has ended" in driver(name)(job / f"{name}.img", tmp_path / "raw")
    assert hwgen("collect", job / f"{name}.img", tmp_path / "raw", "-o", tmp_path / "out").status == 0

    results = api.decrypt(job / "build", job / "keys/secret.key", tmp_path / "out")
    assert [int(result.outputs[0]) for result in results] == [3, -1, -3]
    api.evaluate(job / "build", job / "keys/eval.key", job / "in", tmp_path / "cpu")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "cpu").read_bytes()


def test_a_timeout_aborts_the_run(job, driver, tmp_path):
    with pytest.raises(tools.ToolError, match=r"(?s)did not end in time") as caught:
        driver("engine")(job / "engine.img", tmp_path / "raw", 500)
    assert "the host stopped the run" in caught.value.log and not (tmp_path / "raw").exists()


def test_a_damaged_or_foreign_image_is_refused(job, export, driver, tmp_path):
    run, whole = driver("engine"), (job / "engine.img").read_bytes()
    export("array")
    flipped = whole[:-1000] + bytes([whole[-1000] ^ 1]) + whole[-999:]
    foreign = (job / "array.img").read_bytes()
    for data, cause in [
        (b"", "damaged"),
        (whole[:-99], "damaged"),
        (flipped, "damaged"),
        (foreign, "another"),
    ]:
        (tmp_path / "image").write_bytes(data)
        with pytest.raises(tools.ToolError, match=cause):
            run(tmp_path / "image", tmp_path / "raw")


def test_the_commands_refuse_what_does_not_belong(job, export, hwgen, tmp_path):
    export("engine")
    (tmp_path / "raw").write_bytes(bytes(64))
    status, _, err = hwgen("collect", job / "engine.img", tmp_path / "raw", "-o", tmp_path / "out")
    assert status == 1 and "has 64 bytes" in err
    words = "image", job / "build", "--key", job / "keys/eval.key", job / "in", "-o", tmp_path / "out"
    status, _, err = hwgen(*words, "--engine", tmp_path)
    assert status == 1 and "not the export of an engine" in err
    write_package(engine_package(named("toy", 4), EngineSize(1, 1, 1), "asic"), tmp_path / "other")
    status, _, err = hwgen(*words, "--engine", tmp_path / "other")
    assert status == 1 and "keys of version 1" in err and not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", SIZES)
def test_the_export_is_accepted_and_passes_with_its_rams_or_with_macros(export, name, tmp_path):
    folder = shutil.copytree(export(name), tmp_path / name)
    accept(folder)
    assert "PASS" in in_verilator(folder)

    large = {name for name, bits in Manifest.open(folder).ram_bits.items() if bits > 4096}
    assert large and {row.split(",")[0] for row in (folder / "rams.csv").read_text().split()[1:]} == large
    assert (folder / "macros/files.f").read_text().count("macros/") > 2
    assert "PASS" in in_verilator(folder, "macros/files.f")
