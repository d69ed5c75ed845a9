import io
import random
import struct

import numpy as np
import pytest

from hwgen.errors import HwgenError
from hwgen.runtime.tfhe_rs import read_ciphertexts, read_server_key, write_ciphertexts
from hwgen.tfhe import SecretKey, decrypt, named, phase, reference, trivial
from tests import tfhe_rs
from tests.tfhe_rs import BITS, SETS, client_keys, fixture

TOY = named(SETS[0])


@pytest.mark.parametrize("name", SETS)
def test_their_keys_and_ciphertexts_run_our_gate(name):
    params = named(name, 2)
    key = read_server_key(fixture(name) / "server.bin", params)
    secret = SecretKey(params, key.identity, *client_keys(name))
    inputs = read_ciphertexts(fixture(name) / "inputs.bin", params)
    assert decrypt(secret, inputs).tolist() == BITS
    for bit, word in zip(BITS, inputs, strict=True):
        short = word if params.short_key_ports else reference.key_switch(params, key.switch, word)
        accumulator = reference.blind_rotate(params, key.rotation, reference.modulus_switch(params, short))
        result = reference.key_switch(params, key.switch, reference.wire(params, accumulator, [0, -1], 1))
        assert abs((phase(secret, result) - bit / 4 + 0.5) % 1 - 0.5) < 1e-3


@pytest.mark.parametrize("name", SETS)
def test_what_was_read_is_written_back_byte_for_byte(name):
    params, path, file = named(name, 2), fixture(name) / "inputs.bin", io.BytesIO()
    write_ciphertexts(file, params, np.split(read_ciphertexts(path, params), 2))
    assert file.getvalue() == path.read_bytes()


@pytest.mark.parametrize("name", SETS)
def test_four_slots_are_doubled_on_the_way_out(name):
    file = io.BytesIO()
    write_ciphertexts(file, named(name), [trivial(named(name), BITS)])
    assert tfhe_rs.decrypt(name, file.getvalue()) == BITS


def test_trivial_ciphertexts(tmp_path):
    (tmp_path / "in").write_bytes(struct.pack("<QIBIB", 2, 1, 1, 1, 0))
    assert (read_ciphertexts(tmp_path / "in", TOY) == trivial(named(SETS[0], 2), [1, 0])).all()


def test_files_of_another_set_are_named():
    with pytest.raises(HwgenError, match="has the parameters tfhe-rs-toy-ks-pbs") as caught:
        read_server_key(fixture(SETS[1]) / "server.bin", TOY)
    assert caught.value.hint == "compile with --params tfhe-rs-toy-ks-pbs"
    with pytest.raises(HwgenError, match="65 words, not the 9"):
        read_ciphertexts(fixture(SETS[1]) / "inputs.bin", TOY)


@pytest.mark.parametrize(("read", "own"), [(read_server_key, "server.bin"), (read_ciphertexts, "inputs.bin")])
def test_other_files_and_cut_files_are_refused(read, own, tmp_path):
    whole = (fixture(SETS[0]) / own).read_bytes()
    others = [path.read_bytes() for path in fixture(SETS[0]).iterdir() if path.name != own]
    cuts = [whole[:length] for length in random.Random(0).sample(range(len(whole)), 200)]
    for data in [*others, *cuts, whole + b"\0", b"\xff" * 64]:
        (tmp_path / "bad").write_bytes(data)
        with pytest.raises(HwgenError, match="bad: "):
            read(tmp_path / "bad", TOY)
