"""Operations that repeat values along an axis."""

from tilescope.graph.model import LOST, Version
from tilescope.inference.context import LostAttribute, Output, RuleContext, RuleResult
from tilescope.inference.dependence import Dependence, Flow
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.common import BLOCK_BYTES, changed_axes, requested, sizes_of, with_axis
from tilescope.rules.tile.dependences import (
    ALIGNED,
    ELEMENTWISE,
    each_broadcast,
)
from tilescope.symbolic import Shape

_NOTHING_STANDS_IN = LostAttribute(
    "the dump has lost the attribute valid_shape, so the expanded axis is taken as whole"
)


declare(
    "EXPAND", "x -> out", Dependence(Flow.EXPAND, each_broadcast), Core.VECTOR,
    "valid_shape:sizes shape:sizes expanddim expand_dims",
)  # fmt: skip
declare("ADD_BRC SUB_BRC MUL_BRC DIV_BRC MAX_BRC GCD_BRC", "a b -> out | scratch", ELEMENTWISE, Core.VECTOR)
declare("BRCB", "x -> out", ALIGNED, Core.VECTOR)


@rule("EXPAND")
def expand(op: RuleContext) -> RuleResult:
    """out = valid_shape if given; else out[d] = the output's static size where the input's is 1, and in[d] elsewhere"""
    request = requested(op)
    if request and not any(changed_axes(op)):
        return request
    target = sizes_of(request) if request else op.output().full()
    source, static = op.valid(0, rank=len(target)), op.input(0).static_shape(unpadded=True)
    if not request and op.attributes.get("valid_shape") is LOST:
        sizes = zip(source, target, static, strict=True)
        return Output([have if n == whole.constant else whole for have, whole, n in sizes], kept=_NOTHING_STANDS_IN)
    follows = changed_axes(op) if request else [True] * len(source)
    return Output(
        [
            have if n != 1 and moved else want
            for have, want, n, moved in zip(source, target, static, follows, strict=True)
        ]
    )


@rule("ADD_BRC", "SUB_BRC", "MUL_BRC", "DIV_BRC", "MAX_BRC", "GCD_BRC")
def with_broadcast_operand(op: RuleContext) -> Shape:
    """out[d] = in1[d] if in0[d] is the constant 1 else in0[d]"""
    first = op.valid(0)
    return tuple(b if a.constant == 1 else a for a, b in zip(first, op.valid(1, rank=len(first)), strict=True))


@rule("BRCB")
def fill_block(op: RuleContext) -> Shape:
    """out = in, with a last axis of one 32-byte block"""
    shape, declared = op.valid(0, least_rank=1), op.output().declared
    if op.deriving and declared and op.version is not Version.RELEASE:
        # The pass that inserts a BRCB declares the width of its consumer, which reads the one block again and again.
        return with_axis(shape, -1, declared[-1])
    return with_axis(shape, -1, BLOCK_BYTES // op.input(0).element_bytes)
