"""The standard operators of ONNX, over the same geometry as CANN's. The rules need no `onnx` library."""

from tilescope.rules.onnx import (
    creation,
    elementwise,
    indexing,
    layout,
    normalization,
    products,
    reduce,
    resampling,
    sequences,
    windows,
)

__all__ = [
    "creation", "elementwise", "indexing", "layout", "normalization", "products", "reduce", "resampling", "sequences",
    "windows",
]  # fmt: skip
