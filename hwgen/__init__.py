"""An HLS generator for boolean fully homomorphic encryption."""

__version__ = "0.1.0"
