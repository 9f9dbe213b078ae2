"""Operations that make data, or pad it."""

from tilescope.inference.context import Output, RuleContext
from tilescope.inference.dependence import Dependence, Flow, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import SCALAR
from tilescope.rules.tile.common import requested, with_axis
from tilescope.rules.tile.dependences import (
    CREATE,
    in_order,
    of_one_rank,
)
from tilescope.symbolic import Shape, integer

_PADDED = of_one_rank(Flow.ALIGNED, lambda layout: Read(in_order(len(layout.output)), stops_at_valid=True))
_ONE_HOT = Dependence(
    Flow.ALIGNED,
    lambda layout: [Read(in_order(len(x))) for x in layout.inputs if len(x) + 1 == len(layout.output)],
)

declare("VEC_DUP", "-> out", CREATE, Core.VECTOR, f"{SCALAR} shape:sizes valid_shape:sizes")
declare("RANGE", "-> out", CREATE, Core.VECTOR, "start:number step:number size:integer dyn_scalar")
declare("UNIFORM", "-> out | scratch", CREATE, Core.VECTOR, f"{SCALAR} shape:integers vectorscalar")
declare("ONEHOT", "classes -> out", _ONE_HOT, Core.VECTOR, "num_classes:integer")
declare("PAD", "x -> out", _PADDED, Core.VECTOR, f"{SCALAR} pad_right:integer pad_bottom:integer")
declare("FILLPAD", "x -> out", _PADDED, Core.VECTOR, SCALAR)


@rule("VEC_DUP")
def fill(op: RuleContext) -> Output:
    """out = valid_shape"""
    return requested(op) or Output(op.output().full(unpadded=True))


@rule("RANGE")
def arange(op: RuleContext) -> Shape:
    """out = [size]"""
    return (integer(op.integer("size")),) if op.has("size") else op.output().full(unpadded=True)


@rule("UNIFORM", version="master")
def uniform(op: RuleContext) -> list[int]:
    """out = the attribute shape"""
    return op.integers("shape")


@rule("ONEHOT")
def one_hot(op: RuleContext) -> Shape:
    """out = in + [num_classes]"""
    return (*op.valid(0), integer(op.integer("num_classes")))


@rule("PAD")
def pad(op: RuleContext) -> Shape:
    """out[-1] = in[-1] + pad_right; out[-2] = in[-2] + pad_bottom"""
    shape = op.valid(0)
    for axis, name in ((-1, "pad_right"), (-2, "pad_bottom"))[: len(shape)]:
        shape = with_axis(shape, axis, shape[axis] + max(op.integer(name, 0), 0))
    return shape


@rule("FILLPAD")
def fill_padding(op: RuleContext) -> Shape:
    """out = the output's static shape before alignment: the padding now holds a value"""
    target = op.output() if op.output().static is not None else op.input(0)
    return target.full(unpadded=True)
