"""AMD's boards. Each holds an array of engines, and AMD's own tools place and route it."""

from dataclasses import dataclass
from functools import cached_property

from amaranth.vendor import XilinxPlatform

from hwgen.arch.resources import Area, Resources
from hwgen.arch.size import MAX_ENGINES
from hwgen.boards.board import Board
from hwgen.boards.chips import Chip
from hwgen.errors import UsageError

# Of every resource. The rest is for the vendor's shell and interconnect, and for the router.
ENGINES_SHARE = 0.8
MIN_CLOCK_MHZ = 50


@dataclass(frozen=True)
class Ports:
    """The memory ports. What each sustains, in bytes a second, and its latency are assumed, not measured."""

    count: int
    bits: int
    bandwidth: float
    latency_ns: float
    max_clock_mhz: float


@dataclass(frozen=True, kw_only=True)
class AmdBoard(Board):
    """With a `shell`, which is a Vitis platform, the array is a kernel. Without, it is beside a processor."""

    capacity: Area
    ports: Ports
    shell: str | None = None

    @cached_property
    def chip(self) -> Chip:
        return Chip("xilinx", "", self.capacity)

    @property
    def part(self) -> str:
        platform = self.platform()
        return f"{platform.device}-{platform.package}-{platform.speed}"

    def resources_at(self, clock_mhz: float) -> Resources:
        ports = self.ports
        if not MIN_CLOCK_MHZ <= clock_mhz <= ports.max_clock_mhz:
            raise UsageError(
                f"on {self.name} the clock must be {MIN_CLOCK_MHZ} to {ports.max_clock_mhz:g} MHz"
            )
        return Resources(
            **{name: int(ENGINES_SHARE * count) for name, count in vars(self.capacity).items()},
            clock_mhz=clock_mhz,
            bandwidth=ports.bandwidth,
            latency=round(ports.latency_ns * clock_mhz / 1000),
            bus_bits=ports.bits,
            family="xilinx",
            ports=ports.count,
        )


class _K26(XilinxPlatform):
    device, package, speed = "xck26", "sfvc784", "2LV-c"
    resources, connectors = (), ()


class _U55C(XilinxPlatform):
    device, package, speed = "xcu55c", "fsvh2892", "2L-e"
    resources, connectors = (), ()


AMD_BOARDS = [
    AmdBoard(
        "kv260",
        _K26,
        clock_mhz=300,
        capacity=Area(117_120, 234_240, 1_248, 288, urams=64),
        # The four HP ports together get half of the DDR4's peak of 19.2 GB/s.
        ports=Ports(4, bits=128, bandwidth=2.4e9, latency_ns=300, max_clock_mhz=333),
    ),
    AmdBoard(
        "alveo-u55c",
        _U55C,
        clock_mhz=300,
        capacity=Area(1_303_680, 2_607_360, 9_024, 4_032, urams=960),
        # Each gets half of a pseudo channel's peak of 14.4 GB/s.
        ports=Ports(MAX_ENGINES, bits=256, bandwidth=7.2e9, latency_ns=500, max_clock_mhz=500),
        shell="xilinx_u55c_gen3x16_xdma_3_202210_1",
    ),
]
