"""What PyPTO's opcodes compute, on NumPy arrays. It has one module for each family, and is imported on first use."""

from tilescope.rules.tile.numeric import (
    broadcast,
    cast,
    convolution,
    create,
    elementwise,
    gather,
    layout,
    matmul,
    moves,
    quantize,
    reduce,
    scatter,
    select,
    softmax,
    sort,
)

__all__ = [
    "broadcast", "cast", "convolution", "create", "elementwise", "gather", "layout", "matmul", "moves",
    "quantize", "reduce", "scatter", "select", "softmax", "sort",
]  # fmt: skip
