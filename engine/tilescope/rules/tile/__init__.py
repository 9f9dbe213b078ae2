"""PyPTO's opcodes, one module for each family."""

from tilescope.rules.tile import (
    broadcast,
    copies,
    create,
    cube,
    elementwise,
    indexing,
    layout,
    quantize,
    reduce,
    reshape,
    sort,
    untiled,
)

__all__ = [
    "broadcast", "copies", "create", "cube", "elementwise", "indexing", "layout", "quantize", "reduce",
    "reshape", "sort", "untiled",
]  # fmt: skip
