"""Reductions over a list of axes."""

from tilescope.rules.cann.context import Call
from tilescope.rules.cann.operators import Shapes
from tilescope.rules.cann.registry import operator
from tilescope.rules.families import reduced


@operator("ReduceStdV2(x; dim:ints, correction=1, keepdim=false, is_mean_out=true) -> std, mean", example="dim=[1]")
def reduce_std(op: Call) -> Shapes:
    """std = mean = x without the axes in dim, or with 1 for each if keepdim; an empty dim means all axes"""
    axes, x = op.integers("dim"), op.shape("x")
    return reduced(x, axes or range(len(x)), keep=op.flag("keepdim"), subject="attribute dim")
