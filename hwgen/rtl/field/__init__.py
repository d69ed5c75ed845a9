"""Pipelined arithmetic modulo a prime, shared by the engine and the NTT cores."""

from hwgen.rtl.field.add import add_mod, halve_mod, sub_mod
from hwgen.rtl.field.butterfly import Butterfly
from hwgen.rtl.field.multiply import MulMod
from hwgen.rtl.field.pipeline import delay, register

__all__ = ["Butterfly", "MulMod", "add_mod", "delay", "halve_mod", "register", "sub_mod"]
