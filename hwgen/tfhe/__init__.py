"""The CGGI scheme: parameters, noise and the software reference."""
