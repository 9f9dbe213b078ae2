"""Histograms, and operators that sum a whole tensor up in a few numbers."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Dtypes, Shapes
from tilescope.rules.cann.core.reading import (
    INDEX_TYPES,
    common_dtype,
    common_shape,
    dtypes_among,
    one_size,
    positive,
    spelled_shape,
)
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import ONE
from tilescope.rules.geometry.sizes import (
    at_least,
)
from tilescope.symbolic import product


@operator(
    "HistogramV2(x, min, max; bins=100, y_dtype:type=3) -> y",
    example="min=float32[1] max=float32[1] bins=12",
    dtypes=lambda op: "float32" if op.named_dtype("y_dtype") == "float32" else "int32",
)
def histogram(op: Call) -> Shapes:
    """y = [bins]"""
    return (positive(op, "bins"),)


@operator("HistogramFixedWidth(x, range, nbins!; dtype:type=3) -> y:int32", example="range=float32[2] nbins={12}")
def fixed_width_histogram(op: Call) -> Shapes:
    """y = [nbins]; range has two elements"""
    op.equal("the number of elements of range", product(op.input("range").shape or op.shape_or_unknowns("range", 1)), 2)
    op.require(op.named_dtype("dtype") == "int32", "attribute dtype", "int32", op.named_dtype("dtype"))
    return (at_least(op.simplify, "input nbins", one_size(op, "nbins"), 1),)


@operator(
    "SparseBincount(indices, values, dense_shape!, size!, weights; binary_output=false) -> output:weights",
    example="indices=int64[7,2] values=int32[7] dense_shape={3,9} size={12} weights=float32[7]",
)
def sparse_bin_count(op: Call) -> Shapes:
    """output = [size] for a sparse vector, and otherwise [dense_shape[0], size]"""
    bins, dense = at_least(op.simplify, "input size", one_size(op, "size"), 0), spelled_shape(op, "dense_shape")
    return dense and (*dense[: len(dense) > 1], bins)


@operator(
    "NonFiniteCheck(tensor_list*) -> found_flag:float32", example="tensor_list=float16[3,5] tensor_list=float16[7]"
)
def any_non_finite(op: Call) -> Shapes:
    """found_flag = [1]"""
    return (ONE,)


@operator(
    "FakeQuantWithMinMaxVarsGradient(gradients, x, min, max; num_bits=8, narrow_range=false)"
    " -> backprops_wrt_x:float32, backprop_wrt_min:float32, backprop_wrt_max:float32",
    example="min=float32[1] max=float32[1]",
)
def fake_quantization_gradient(op: Call) -> Shapes:
    """The gradients have the shapes of x, min and max; min = max = [1]"""
    for name in ("min", "max"):
        op.equal(Message("the length of {name}", name=name), op.shape_or_unknowns(name, 1)[0], 1)
    return [common_shape(op, "gradients", "x"), (ONE,), (ONE,)]


def _ragged_dtype(op: Call) -> Dtypes:
    common_dtype(op, "values", "size")
    return dtypes_among(splits=["int64"], values=INDEX_TYPES, weights=["float32"])(op)


@operator(
    "RaggedBinCount(splits, values, size!, weights; binary_output=false) -> output:float32",
    example="splits=int64[4] values=int64[9] size={12} weights=float32[9]",
    dtypes=_ragged_dtype,
)
def ragged_bin_count(op: Call) -> Shapes:
    """output = [splits[0] - 1, size]; weights is empty or has the shape of values"""
    (splits,) = op.shape_or_unknowns("splits", 1)
    op.within("the length of splits", splits, low=2)
    op.equal("the length of size", op.shape_or_unknowns("size", 1)[0], 1)
    _, weights = (op.input(name).shape is not None and op.shape(name, rank=(1, 2)) for name in ("values", "weights"))
    if weights and (len(weights) == 2 or op.bounds(weights[0]).low > 0):
        common_shape(op, "values", "weights")
    return splits - 1, at_least(op.simplify, "input size", one_size(op, "size"), 0)
