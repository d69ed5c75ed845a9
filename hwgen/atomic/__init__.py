"""Outputs that appear whole or not at all, and that replace only what hwgen wrote."""

from hwgen.atomic.files import clear_leftovers, require_apart, require_replaceable, staged_file
from hwgen.atomic.folders import staged_folder

__all__ = ["clear_leftovers", "require_apart", "require_replaceable", "staged_file", "staged_folder"]
