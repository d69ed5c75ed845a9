"""NTT cores, and the accelerator that runs polynomial programs on one."""

from hwgen.rtl.poly.accelerator import Accelerator
from hwgen.rtl.poly.axi_stream import AxiStreamTop
from hwgen.rtl.poly.core import NttCore

__all__ = ["Accelerator", "AxiStreamTop", "NttCore"]
