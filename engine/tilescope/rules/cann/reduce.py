"""Reductions over a list of axes."""

from collections.abc import Sequence

from tilescope.inference.context import Output, RuleContext
from tilescope.rules.cann.definition import Definition, operator
from tilescope.symbolic import Shape, integer


def reduced(op: RuleContext, shape: Shape, name: str, axes: Sequence[int], *, keep: bool) -> Shape:
    """No axes means all of them. A scalar counts as having one axis."""
    chosen = {op.checked_axis(f"an item of {name}", axis, max(len(shape), 1)) for axis in axes} or range(len(shape))
    return tuple(integer(1) if d in chosen else size for d, size in enumerate(shape) if keep or d not in chosen)


@operator(Definition("ReduceStdV2", ("x",), ("std", "mean"), ("dim", "correction", "keepdim", "is_mean_out")))
def reduce_std(op: RuleContext) -> Output:
    """std = mean = x without the axes in dim, or with 1 for each if keepdim; an empty dim means all axes"""
    x, axes, keep = op.input(0), op.integers("dim"), op.flag("keepdim")
    # Neither changes a shape, but a value of the wrong type is still a mistake.
    op.integer("correction", 1)
    op.flag("is_mean_out", True)
    return Output(None if x.valid is None else reduced(op, x.valid, "dim", axes, keep=keep), x.dtype)
