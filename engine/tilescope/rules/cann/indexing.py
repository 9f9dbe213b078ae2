"""Gathers, and operators whose result depends on which elements an index or a mask picks."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import has_unknown, index_sizes, one_size, one_value
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import ONE, broadcast, reduced, same_shape, shape_text
from tilescope.rules.geometry.arrangement import (
    gather,
)
from tilescope.rules.geometry.sizes import (
    ZERO,
    at_least,
    replaced,
    with_rank,
)
from tilescope.symbolic import Expr, integer, minimum, product

_TABLE = "x=float32[100,16] indices=int64[4,7]"


def _some_of(op: Call, total: Expr) -> Expr:
    """A count that is known only when the operator runs, and is at most the total."""
    return op.unknown() if total is ZERO else minimum(op.unknown(), total)


@operator(
    "GatherV2(x, indices, axis!; batch_dims=0, is_preprocessed=false, negative_index_support=false) -> y",
    example=f"{_TABLE} axis={{0}}",
)
def gathered(op: Call) -> Shapes:
    """y = x[:axis] + indices[batch_dims:] + x[axis + 1:]"""
    x, indices, shared = with_rank(op.shape("x"), 1), op.shape("indices"), op.integer("batch_dims")
    if (axis := one_value(op, "axis")) is None:
        # The rank is the same for every axis that can be gathered on.
        return op.unknowns(len(gather(op.simplify, x, indices, -1, shared)))
    return gather(op.simplify, x, indices, axis, shared)


@operator("Embedding(x, indices) -> y", example=_TABLE)
def embedding(op: Call) -> Shapes:
    """y = indices + [x[1]]; x and y must each have fewer than 2^31 elements"""
    table = op.shape_or_unknowns("x", 2)
    result = gather(op.simplify, table, op.shape("indices"), 0)
    for name, shape in (("x", table), ("y", result)):
        op.within(Message("the number of elements of {name}", name=name), product(shape), high=2**31 - 1)
    return result


@operator(
    "EmbeddingDenseGradV2(grad, sort_indices, pos_idx; num_weights:int, padding_idx=-1, scale_grad_by_freq=false) -> y",
    example="grad=float32[28,16] sort_indices=int32[28] pos_idx=int32[28] num_weights=100",
)
def embedding_gradient(op: Call) -> Shapes:
    """y = [num_weights, the last size of grad]"""
    width = op.unknown() if op.input("grad").shape is None else op.shape("grad", least_rank=1)[-1]
    return at_least(op.simplify, "attribute num_weights", integer(op.integer("num_weights")), 0), width


@operator(
    "OneHot(x, depth!, on_value, off_value; axis=-1) -> y:on_value",
    example="x=int32[4,7] depth={10} on_value=float32[] off_value=float32[]",
)
def one_hot(op: Call) -> Shapes:
    """y = x with depth as a new axis at axis, where -1 is the end"""
    x, depth = op.shape("x"), one_size(op, "depth")
    op.within("attribute axis", op.integer("axis"), -1, len(x))
    op.within("input depth", depth, low=-1)
    axis = op.axis("axis", len(x) + 1)
    return *x[:axis], depth, *x[axis:]


@operator("MaskedSelect(x, mask) -> y", example="mask=bool[2,3,4]")
def masked_select(op: Call) -> Shapes:
    """y = [the number of true elements of mask], which is known only when it runs"""
    return op.unknowns(1)


@operator("NonZero(x; transpose=false, dtype:type=9) -> y:dtype")
def non_zero(op: Call) -> Shapes:
    """y = [the number of non-zero elements, the rank of x], or the other way round if transpose"""
    x = op.shape("x")
    return (_some_of(op, product(x)), len(x))[:: -1 if op.flag("transpose") else 1]


@operator(
    "NonZeroWithValue(x; transpose=false, dtype:type=3) -> value, index:dtype, count:int32", example="x=float32[3,5]"
)
def non_zero_with_values(op: Call) -> Shapes:
    """value = [rows * columns]; index = [2 * rows * columns]; count = [1]"""
    total = product(op.shape("x", rank=2))
    return [(total,), (total * 2,), (ONE,)]


@operator(
    "StatelessRandomChoiceWithMask(x, count!, seed, offset) -> y:int32, mask:bool",
    example="x=bool[6,7] count={5} seed=int64[1] offset=int64[1]",
)
def random_choice(op: Call) -> Shapes:
    """y = [n, the rank of x]; mask = [n], where n is known only when it runs"""
    x, count = op.shape("x"), op.unknown()
    return [(count, op.unknown() if has_unknown(op, "x") else len(x)), (count,)]


@operator(
    "LinearIndexV2(indices_list*, stride, value_size) -> index",
    example="indices_list=int32[4,7] stride=int32[1] value_size=int32[1]",
)
def linear_index(op: Call) -> Shapes:
    """index = [the number of elements of the first tensor in indices_list]"""
    return (product(op.shape("indices_list")),)


@operator(
    "FeedsRepeat(feeds, feeds_repeat_times; output_feeds_size:int) -> y",
    example="feeds_repeat_times=int32[2] output_feeds_size=9",
)
def repeat_rows(op: Call) -> Shapes:
    """y = feeds with output_feeds_size for axis 0"""
    op.within("attribute output_feeds_size", op.integer("output_feeds_size"), low=0)
    return replaced(op.shape("feeds", least_rank=1), 0, op.integer("output_feeds_size"))


@operator("RepeatInterleaveGrad(y_grad, repeats!; axis=-1) -> x_grad", example="y_grad=float32[2,12] repeats={3}")
def repeat_gradient(op: Call) -> Shapes:
    """x_grad = y_grad with, on axis, the number of repeats, or its size divided by the only one"""
    shape = op.shape("y_grad")
    axis, repeats = op.axis("axis", len(shape)), index_sizes(op, "repeats")
    if repeats is None or shape[axis].has_unknown:
        return None
    if len(repeats) != 1:
        return replaced(shape, axis, len(repeats))
    return replaced(shape, axis, shape[axis] // at_least(op.simplify, "input repeats", repeats[0], 1))


def _check_segments(op: Call) -> None:
    same_shape([op.shape_or_unknowns(name, 1) for name in ("indices", "segment_ids")], "inputs indices and segment_ids")


@operator(
    "SparseSegmentSum(x, indices, segment_ids!) -> y", example="x=float32[9,16] indices=int32[4] segment_ids={0,0,1,2}"
)
def segment_sum(op: Call) -> Shapes:
    """y = x with the last of segment_ids, plus 1, for axis 0"""
    _check_segments(op)
    ids = op.sizes("segment_ids")
    count = at_least(op.simplify, "the last of segment_ids", ids[-1], 0) + 1 if ids else op.unknown()
    return replaced(op.shape("x", least_rank=1), 0, count)


@operator(
    "Index(x, indexed_sizes!, indexed_strides, indices*) -> y",
    example="x=float32[6,10,8] indexed_sizes={0,1,1} indexed_strides=int64[3] indices=int64[5,1] indices=int64[3]",
)
def advanced_index(op: Call) -> Shapes:
    """NumPy's indexing by arrays, on the axes where indexed_sizes has a 1: the indices broadcast, and take the
    place of those axes, or go first if the axes are not neighbours
    """
    x, marks = op.shape("x"), op.values("indexed_sizes")
    if marks is None:
        return None
    op.within("the length of indexed_sizes", len(marks), high=len(x))
    axes = [axis for axis, mark in enumerate(marks) if mark == 1]
    op.require(axes, "input indexed_sizes", "a 1 for some axis", marks)
    op.within("the number of tensors in indices", len(op.tensors("indices")), low=len(axes))
    if (picked := broadcast([tensor.shape for tensor in op.tensors("indices")[: len(axes)]], "the indices")) is None:
        return None
    op.require(ZERO not in picked, "the indices", "no size of 0", shape_text(picked))
    kept, place = reduced(x, axes, keep=False), axes[0] if axes[-1] - axes[0] < len(axes) else 0
    return kept[:place] + picked + kept[place:]


@operator(
    "SparseSegmentMeanGrad(x, indices, segment_ids, output_dim0!) -> y",
    example="x=float32[3,16] indices=int32[4] segment_ids=int32[4] output_dim0=int32[]{9}",
)
def segment_mean_gradient(op: Call) -> Shapes:
    """y = x with output_dim0 for axis 0"""
    x = op.shape("x", least_rank=1)
    _check_segments(op)
    op.shape_or_unknowns("output_dim0", 0)
    return replaced(x, 0, at_least(op.simplify, "input output_dim0", one_size(op, "output_dim0"), 0))
