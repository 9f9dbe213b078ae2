"""CANN's operators. Their "valid shape" is simply their shape, with unknown dimensions and ranks."""

from tilescope.rules.cann import reduce, sparse

__all__ = ["reduce", "sparse"]
