"""Operators on sparse tensors."""

from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.registry import operator

_MAX_RANK = 8


@operator(
    "SparseReshape(indices, shape!, new_shape!) -> y_indices, y_shape:shape",
    example="indices=int64[5,2] shape={4,6} new_shape={2,3,4}",
)
def sparse_reshape(op: Call) -> Shapes:
    """y_indices = [indices[0], new_shape[0]]; y_shape = [new_shape[0]]"""
    if any(tensor.shape is None for tensor in op.inputs):
        count, new_rank = op.unknowns(2)
    else:
        (count, columns), (old_rank,), (new_rank,) = op.shape(0, rank=2), op.shape(1, rank=1), op.shape(2, rank=1)
        op.within("indices.shape[1]", columns, high=_MAX_RANK)
        op.within("new_shape.shape[0]", new_rank, high=_MAX_RANK)
        op.equal("indices.shape[1]", columns, old_rank, "shape.shape[0]")
    return [(count, new_rank), (new_rank,)]
