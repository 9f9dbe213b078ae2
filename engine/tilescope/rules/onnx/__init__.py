"""The operators of ONNX and of onnxruntime, over the same geometry as CANN's. The rules need no `onnx` library."""

from tilescope.rules.onnx import (
    branches,
    creation,
    elementwise,
    indexing,
    layout,
    loops,
    microsoft,
    normalization,
    products,
    reduce,
    resampling,
    sequences,
    windows,
)

__all__ = [
    "branches", "creation", "elementwise", "indexing", "layout", "loops", "microsoft", "normalization", "products",
    "reduce", "resampling", "sequences", "windows",
]  # fmt: skip
