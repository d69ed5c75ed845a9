"""What the driver refuses. Its runs are tested on the engine's Verilog, in tests/sim."""

import dataclasses

import pytest

from hwgen.arch import EngineSize
from hwgen.arch.registers import MAGIC, REGISTERS, TORUS_VERSION, VERSION, Control, Status
from hwgen.errors import HwgenError
from hwgen.runtime.driver import Driver
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble
from hwgen.tfhe import named
from tests.sim.engine_oracle import TOY, random_inputs, random_key, random_netlist, shrunk

SIZE = EngineSize(1, 2, 2)
NETLIST = random_netlist(TOY, 2)
IMAGE = assemble(NETLIST, plan(NETLIST, 1, SIZE.batch), TOY, SIZE)
INPUTS = random_inputs(TOY, NETLIST, 1)
NAMES = {register.offset: name for name, register in REGISTERS.items()}


@dataclasses.dataclass
class Stuck:
    """An engine that starts, and never gets anywhere. `tick` cycles pass between polls."""

    magic: int = MAGIC
    version: int = VERSION
    fingerprint: int = SIZE.fingerprint(TOY)
    status: int = 0
    memory_bytes: int = 1 << 20
    tick: int = 0
    cycles: int = 0
    control: int = 0

    def read_register(self, offset):
        return getattr(self, NAMES.get(offset, ""), 0) % 2**32

    def write_register(self, offset, value):
        if NAMES[offset] == "control":
            self.control, self.status = value, Status.RUNNING

    def write_memory(self, address, data):
        assert address + len(data) <= self.memory_bytes

    def wait(self):
        self.cycles += self.tick


def run(transport, key=TOY, image=IMAGE, inputs=INPUTS):
    driver = Driver(transport, TOY, SIZE)
    if key:
        driver.load_keys(random_key(key))
    driver.run(image, inputs)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"magic": 0xFFFFFFFF}, "no hwgen engine"),
        ({"version": TORUS_VERSION}, "takes keys of version 2 .* those of toy are of version 1"),
        ({"version": TORUS_VERSION + 1}, "has format"),
        ({"fingerprint": 1}, "other parameters"),
        ({"memory_bytes": 4096}, "the keys need"),
        ({"memory_bytes": IMAGE.end - 1}, "its ciphertexts need"),
        ({"status": Status.RUNNING}, "memory does not answer"),
    ],
)
def test_a_wrong_engine_is_refused(fault, message):
    with pytest.raises(HwgenError, match=message):
        run(Stuck(**fault))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"key": None}, "no keys"),
        ({"key": shrunk(TOY, n=7)}, "the key has the parameters"),
        ({"key": named("toy-2p")}, "takes keys of version 1 .* those of toy-2p are of version 2"),
        ({"image": dataclasses.replace(IMAGE, fingerprint=0)}, "another engine"),
        ({"inputs": INPUTS[:, 1:]}, "takes 3 ciphertexts"),
    ],
)
def test_a_wrong_job_is_refused(given, message):
    with pytest.raises(HwgenError, match=message):
        run(Stuck(), **given)


@pytest.mark.parametrize("tick", [0, 10_000])
def test_a_hang_is_an_error_and_aborts_the_run(tick):
    engine = Stuck(tick=tick)
    with pytest.raises(HwgenError, match="hangs"):
        run(engine)
    assert engine.control == Control.ABORT
