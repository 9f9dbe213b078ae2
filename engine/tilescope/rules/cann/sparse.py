"""Operators on sparse tensors."""

from tilescope.inference.context import Output, RuleContext, RuleError
from tilescope.rules.cann.definition import Definition, operator
from tilescope.symbolic import unknown

_MAX_RANK = 8


@operator(
    Definition(
        "SparseReshape",
        inputs=("indices", "shape", "new_shape"),
        outputs=("y_indices", "y_shape"),
        needs_values=("shape", "new_shape"),
    )
)
def sparse_reshape(op: RuleContext) -> list[Output]:
    """y_indices = [indices[0], new_shape[0]]; y_shape = [new_shape[0]]"""
    if any(operand.valid is None for operand in op.inputs):
        count, new_rank = (unknown(f"{op.output().id}:{axis}") for axis in range(2))
    else:
        (count, columns), (old_rank,), (new_rank,) = op.valid(0, rank=2), op.valid(1, rank=1), op.valid(2, rank=1)
        for name, size in (("indices.shape[1]", columns), ("new_shape.shape[0]", new_rank)):
            if op.simplify.bounds(size).low > _MAX_RANK:
                raise RuleError("{name} is {size}, and must be at most {limit}", name=name, size=size, limit=_MAX_RANK)
        if op.simplify.bounds(columns - old_rank).truth and not (columns - old_rank).has_unknown:
            raise RuleError(
                "indices.shape[1] is {a}, and must equal shape.shape[0], which is {b}", a=columns, b=old_rank
            )
    return [Output((count, new_rank), op.input(0).dtype), Output((new_rank,), op.input(1).dtype)]
