"""The hunt for miscompiles: random kernels of the kinds that passes get wrong, shrunk and grouped by cause."""
