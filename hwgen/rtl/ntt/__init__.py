"""NTT cores, and the accelerator that runs polynomial programs on one."""

from hwgen.rtl.ntt.accelerator import Accelerator
from hwgen.rtl.ntt.axi_stream import AxiStreamTop
from hwgen.rtl.ntt.core import NttCore

__all__ = ["Accelerator", "AxiStreamTop", "NttCore"]
