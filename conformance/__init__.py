"""Differential tests of Tilescope against the PyPTO compiler, on seeded random kernels."""
