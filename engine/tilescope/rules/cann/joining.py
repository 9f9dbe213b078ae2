"""Joining tensors, and splitting one."""

from tilescope.diagnostics import Message, Words
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import index_sizes, one_value, positive
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import checked_axis, same_shape, the_attribute
from tilescope.rules.geometry.arrangement import concat, split
from tilescope.rules.geometry.sizes import ZERO, check_count, exact_quotient, replaced, with_rank
from tilescope.symbolic import Shape, ceil_div, integer, product

_PARTS = "x=float16[2,3,8] x=float16[2,5,8]"


def _joined(op: Call, axis: int | None, subject: Words) -> Shape | None:
    op.input("x")
    # A scalar joins as a vector of one element.
    shapes = [None if tensor.shape is None else with_rank(tensor.shape, 1) for tensor in op.tensors("x")]
    if len(shapes) == 1:
        return op.shape("x")
    if not (rank := max(len(shape or ()) for shape in shapes)):
        return None
    if axis is None:
        return op.unknowns(rank)
    return concat(op.simplify, [shape or op.unknowns(rank) for shape in shapes], axis, subject)


@operator(
    "Concat(concat_dim!, x*; N=1) -> y:x",
    "ConcatV2(x*, concat_dim!; N=1) -> y",
    example=f"{_PARTS} concat_dim={{1}} N=2",
)
def concatenate(op: Call) -> Shapes:
    """y = the inputs' common shape, with the sum of their sizes on the axis concat_dim"""
    if op.name == "ConcatV2":
        op.within("the number of tensors in x", len(op.tensors("x")), low=2)
    return _joined(op, one_value(op, "concat_dim"), "input concat_dim")


@operator("ConcatD(x*; concat_dim:int, N=1) -> y", example=f"{_PARTS} concat_dim=1 N=2")
def concatenate_by_attribute(op: Call) -> Shapes:
    """y = the inputs' common shape, with the sum of their sizes on the axis concat_dim"""
    return _joined(op, op.integer("concat_dim"), "attribute concat_dim")


@operator("Pack(x*; axis=0, N=1) -> y", example="x=float16[3,8] x=float16[3,8] axis=1 N=2")
def stack(op: Call) -> Shapes:
    """y = the inputs' common shape, with their number as a new axis at axis"""
    op.input("x")
    count = len(op.tensors("x"))
    op.require(
        op.integer("N") in (1, count),
        "attribute N",
        Message("{count}, the number of tensors in x", count=count),
        op.integer("N"),
    )
    if (shape := same_shape([tensor.shape for tensor in op.tensors("x")], "the tensors in x")) is None:
        return None
    axis = op.axis("axis", len(shape) + 1) if shape else 0
    return *shape[:axis], integer(count), *shape[axis:]


@operator("ChunkCat(x*; dim:int, num_chunks:int) -> y", example="x=float16[5,3] x=float16[8] dim=0 num_chunks=2")
def chunk_and_join(op: Call) -> Shapes:
    """y = [num_chunks, the sum over x of ceil(x[0] / num_chunks) * the product of x's other sizes]"""
    op.equal("attribute dim", op.integer("dim"), 0)
    chunks, width = positive(op, "num_chunks"), ZERO
    for index, tensor in enumerate(op.tensors("x")):
        op.require(tensor.shape != (), Message("input x[{index}]", index=index), "rank 1 or more", "[]")
        rows, *rest = tensor.shape or op.unknowns(1)
        width += ceil_div(rows, chunks) * product(rest)
    return chunks, width


def _part_count(op: Call, name: str) -> int:
    op.equal("the number of tensors in y", op.output_count("y"), positive(op, name), the_attribute(name))
    return op.integer(name)


@operator("Split(split_dim!, x; num_split:int) -> y*num_split:x", example="split_dim={1} x=float16[4,12] num_split=3")
def split_evenly(op: Call) -> Shapes:
    """Each y = x with x[split_dim] / num_split on that axis, which must divide evenly"""
    x, count, axis = op.shape("x"), _part_count(op, "num_split"), one_value(op, "split_dim")
    if axis is None:
        return op.unknowns(len(x))
    axis = checked_axis(axis, len(x), "input split_dim")
    return replaced(x, axis, exact_quotient(op.simplify, Message("axis {axis} of x", axis=axis), x[axis], count))


@operator(
    "SplitV(x, size_splits!, split_dim!; num_split:int) -> y*num_split",
    example="x=float16[4,12] size_splits={2,-1,3} split_dim={1} num_split=3",
)
def split_by_sizes(op: Call) -> Shapes:
    """y[i] = x with size_splits[i] on the axis split_dim; one -1 takes what the others leave"""
    x, count, axis = op.shape("x"), _part_count(op, "num_split"), one_value(op, "split_dim")
    if axis is None:
        return [op.unknowns(len(x)) for _ in range(count)]
    sizes = index_sizes(op, "size_splits")
    sizes = op.unknowns(count) if sizes is None else sizes
    check_count("input size_splits", sizes, count)
    return split(op.simplify, x, checked_axis(axis, len(x), "input split_dim"), sizes, "size_splits")


@operator("Unpack(x; num:int, axis=0) -> y*num", example="x=float16[4,3,8] num=3 axis=1")
def unstack(op: Call) -> Shapes:
    """Each of the num outputs is x without axis"""
    x, count = op.shape("x"), _part_count(op, "num")
    axis = op.axis("axis", len(x))
    op.equal(Message("axis {axis} of x", axis=axis), x[axis], count, "attribute num")
    return replaced(x, axis)
