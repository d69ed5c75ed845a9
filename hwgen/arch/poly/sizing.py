"""Choosing an NTT core's size."""

from hwgen.arch.field_tiles import Dsp
from hwgen.arch.poly.core import Kind, NttSize, size_ntt

__all__ = ["resized", "size_ntt"]


def resized(size: NttSize, butterflies: int, dsp: Dsp, core: Kind | None = None) -> NttSize:
    """A core that gives the same frames as `size`."""
    return size_ntt(size.degree, size.modulus, butterflies, dsp, core, products=size.products, root=size.root)
