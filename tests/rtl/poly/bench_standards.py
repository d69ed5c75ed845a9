"""A preset's Verilog against a published implementation of its standard."""

import random

import cocotb
from dilithium_py.polynomials import polynomials as dilithium
from kyber_py.polynomials import polynomials as kyber

from hwgen.arch.poly.core import NttSize, Op
from hwgen.runtime.poly.frames import Frame, corner_values
from hwgen.sim.poly.core_bench import exchange_frames
from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import start


@cocotb.test()
async def transform_inverse_and_product(dut):
    job = bench_settings()
    size, ring = (
        NttSize.from_json(job["core"]),
        {"ml-kem": kyber, "ml-dsa": dilithium}[job["preset"]].PolynomialRing(),
    )

    def frame(op, row, result=None):
        return Frame(op, row, [] if result is None else [each % ring.q for each in result.coeffs])

    frames = []
    for choices in (range(ring.q), corner_values(ring.q), [ring.q - 1]):
        a, b = (random.choices(choices, k=256) for _ in range(2))
        # The libraries work in place, so each use has a copy.
        product = ring(a[:], is_ntt=True) * ring(b[:], is_ntt=True)
        frames += [
            frame(Op.FORWARD, a, ring(a[:]).to_ntt()),
            frame(Op.INVERSE, a, ring(a[:], is_ntt=True).from_ntt()),
            frame(Op.HOLD, b),
            frame(Op.PRODUCT, a, product),
            frame(Op.PRODUCT_INVERSE, a, product.from_ntt()),
        ]
    await start(dut, idle=[dut.s_axis_tvalid, dut.m_axis_tready])
    await exchange_frames(dut, size, frames, (0.1, 0.1))
