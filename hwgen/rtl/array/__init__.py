"""Several engines behind one set of registers, each with a memory port of its own."""

from hwgen.arch.size import EngineSize
from hwgen.rtl.array.top import EngineArray
from hwgen.rtl.engine import Engine
from hwgen.tfhe.params import Params

__all__ = ["EngineArray", "top_name", "top_of"]


def top_of(params: Params, size: EngineSize) -> Engine | EngineArray:
    return EngineArray(params, size) if size.engines else Engine(params, size)


def top_name(size: EngineSize) -> str:
    return "hwgen_array" if size.engines else "hwgen_engine"
