import cocotb

from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import exchange


@cocotb.test(timeout_time=100, timeout_unit="us")
@cocotb.parametrize(stall=[0.0, 0.5])
async def adds(dut, stall):
    beats = await exchange(dut, range(40), stall=stall)

    assert [beat.value for beat in beats] == [value + bench_settings()["step"] for value in range(40)]
    assert ({beat.latency for beat in beats} == {1}) == (not stall)
