"""An HLS generator for boolean fully homomorphic encryption."""
