"""Opcodes that occur only in a tensor graph. Tiling replaces them, so the compiler's pass has no rule for them."""

from tilescope.diagnostics import Message
from tilescope.inference.context import Output, RuleContext
from tilescope.inference.registry import rule
from tilescope.rules.tile.common import with_axis
from tilescope.rules.tile.indexing import gather_by_pattern
from tilescope.symbolic import Shape

_WHOLE_CONVOLUTION = Message("the front end takes a convolution's result to be valid in full")


@rule("TOPK")
def top_k(op: RuleContext) -> Shape:
    """the values and their indices = in, with kvalue on `axis`"""
    shape = op.valid(0)
    return with_axis(shape, op.axis("axis", len(shape)), op.integer("kvalue"))


@rule("SORTUB", "ARGSORT")
def sort(op: RuleContext) -> Shape:
    """the values and their indices = in"""
    return op.valid(0)


rule("GATHER_MASK_BUILDIN")(gather_by_pattern)


@rule("CONV")
def convolution(op: RuleContext) -> Output:
    """out = the declared shape, or else the static one"""
    return op.keep(_WHOLE_CONVOLUTION)
