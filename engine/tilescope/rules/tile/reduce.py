"""Reductions along one axis, and the steps that join their pieces."""

from tilescope.inference.context import Output, RuleContext, RuleResult
from tilescope.inference.dependence import Dependence, Flow, Link
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import SCALAR
from tilescope.rules.tile.common import HANDED_BACK, with_axis
from tilescope.rules.tile.dependences import (
    along,
    each_broadcast,
)
from tilescope.symbolic import Shape

_KINDS = ("SUM", "MAX", "MIN", "PROD")
_PLAIN = tuple(f"ROW{kind}{form}" for kind in _KINDS for form in ("_SINGLE", "LINE"))
_COMBINED = ("ROWMAX_COMBINE_AXIS_SINGLE", "ROWSUM_COMBINE_AXIS_SINGLE")
_WITH_INDEX = tuple(f"ROWARG{kind}WITHVALUE_{form}" for kind in ("MAX", "MIN") for form in ("SINGLE", "LINE"))
REDUCTIONS = (*_PLAIN, *_COMBINED, *_WITH_INDEX)


_REDUCED = along(Flow.REDUCE, Link.MIXED)
_JOINED = Dependence(
    Flow.ALIGNED, lambda layout: [read._replace(stops_at_valid=True) for read in each_broadcast(layout)]
)

declare(" ".join((*_PLAIN, *_COMBINED)), "x -> out | scratch", _REDUCED, Core.VECTOR, "axis:integer")
declare(" ".join(_WITH_INDEX), "x -> values indices | scratch", _REDUCED, Core.VECTOR, "axis:integer")
declare("PAIRSUM PAIRMAX PAIRMIN PAIRPROD", "first second -> out", _JOINED, Core.VECTOR, "axis:integer")
declare("PAIRARGMAX PAIRARGMIN", "a a_indices b b_indices -> values indices", _JOINED, Core.VECTOR, "axis:integer")
declare("ONLINE_SOFTMAX", "scores -> weights maxima sums scaled | scratch", None, Core.VECTOR, SCALAR)
declare("ONLINE_SOFTMAX_UPDATE", "parts* -> maxima sums out | scratch", None, Core.VECTOR)


@rule(*_PLAIN)
@rule(*_COMBINED, version="0.2.0")
@rule(*_WITH_INDEX, version="master")
def reduce_to_one(op: RuleContext) -> Shape:
    """out[d] = 1 if d == axis else in[d]"""
    shape = op.valid(0)
    return with_axis(shape, op.axis("axis", len(shape)), 1)


@rule(*(f"PAIR{kind}" for kind in _KINDS))
@rule("PAIRARGMAX", "PAIRARGMIN", version="master")
def join_pair(op: RuleContext) -> Shape:
    """out = in0: the second operand is a later piece of the reduced axis, and never the longer"""
    return op.valid(0)


def _workspace(op: RuleContext, position: int) -> list[Output]:
    return [op.keep(HANDED_BACK, position)] if position < len(op.outputs) else []


@rule("ONLINE_SOFTMAX", version="master")
def online_softmax(op: RuleContext) -> RuleResult:
    """outputs 0 and 3 = in0; outputs 1 and 2, the statistics of each column, = in0 with one row"""
    scores = op.valid(0, least_rank=1)
    statistic = with_axis(scores, 0, 1)
    return [scores, statistic, statistic, scores, *_workspace(op, 4)]


@rule("ONLINE_SOFTMAX_UPDATE", version="master")
def online_softmax_update(op: RuleContext) -> RuleResult:
    """outputs 0 and 1, the statistics, = in0; output 2 = in2"""
    return [op.valid(0), op.valid(0), op.valid(2), *_workspace(op, 3)]
