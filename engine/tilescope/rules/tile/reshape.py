"""Operations that see the same bytes in another shape or type."""

from collections.abc import Iterator
from math import prod

from tilescope.graph.model import DYNAMIC, StaticShape, Version
from tilescope.inference.context import Output, RuleContext, RuleResult
from tilescope.inference.dependence import Dependence, Flow, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import REGION
from tilescope.rules.tile.common import HANDED_BACK, changed_axes, requested, sizes_of, with_axis
from tilescope.rules.tile.dependences import (
    RESCALED,
)
from tilescope.symbolic import Expr, Shape, Simplifier, ceil_div, integer, minimum

_ROW_MAJOR = Dependence(Flow.RESHAPE, lambda layout: [Read(None)])

declare("RESHAPE", "x -> out", _ROW_MAJOR, Core.NEITHER, "valid_shape:sizes is_inplace:flag reshape reshape_padding")
declare("VIEW_TYPE PACK UNPACK", "x -> out", RESCALED, Core.NEITHER, REGION)


def axis_groups(source: StaticShape, target: StaticShape) -> Iterator[tuple[range, range]]:
    """The shortest runs of axes, on each side, that hold the same elements."""
    i = j = 0
    while i < len(source) or j < len(target):
        a, b = min(i + 1, len(source)), min(j + 1, len(target))
        if a > i and b > j and (source[i] == 1) != (target[j] == 1):
            a, b = (a, j) if source[i] == 1 else (i, b)
        while (left := prod(source[i:a])) != (right := prod(target[j:b])) and (a < len(source) or b < len(target)):
            a, b = (a + 1, b) if b == len(target) or (left < right and a < len(source)) else (a, b + 1)
        yield range(i, a), range(j, b)
        i, j = a, b


def reshaped(valid: Shape, source: StaticShape, target: StaticShape, simplify: Simplifier) -> list[Expr | None]:
    """Where the valid data lands on each axis of the target, or None where it is no longer one block.

    A run of axes stays one block if only its first is partial.
    """
    sizes: list[Expr | None] = [None] * len(target)
    if DYNAMIC in (*source, *target) or prod(source) != prod(target) or not prod(source):
        return sizes
    for before, after in axis_groups(source, target):
        if not after or not all(simplify.same(valid[d], integer(source[d])) for d in before[1:]):
            continue
        count = valid[before[0]] * prod(source[d] for d in before[1:]) if before else integer(1)
        inner = [target[d] for d in after[1:]]
        sizes[after[0] : after[-1] + 1] = [ceil_div(count, prod(inner)), *map(integer, inner)]
    return sizes


def _derived(op: RuleContext, request: Output) -> Output:
    """The request, held to the data that there is. It follows the input where it only described that."""
    source, asked = op.input(0), sizes_of(request)
    target = op.output().static_shape(unpadded=True)
    if source.unpadded is None or len(asked) != len(target):
        return request
    now = reshaped(op.valid(0), source.unpadded, target, op.simplify)
    was = reshaped(source.declared, source.unpadded, target, op.simplify) if source.declared else now

    def carry(size: Expr, old: Expr | None, new: Expr | None) -> Expr:
        if new is None or op.same(size, new):
            return size
        return new if old is not None and op.same(size, old) else minimum(size, new)

    sizes = tuple(map(carry, asked, was, now))
    return request if sizes == asked and (None in now or not any(changed_axes(op))) else Output(sizes)


@rule("RESHAPE")
def reshape(op: RuleContext) -> RuleResult:
    """out = valid_shape if given; else the static shape (master prefers a declared shape to that)"""
    target, request = op.output(), requested(op)
    if not request and target.declared and (op.deriving or op.version is Version.MASTER):
        request = Output(target.declared, kept=HANDED_BACK)
    request = request or Output(target.full())
    return _derived(op, request) if op.deriving and op.inputs else request


@rule("VIEW_TYPE")
def reinterpret(op: RuleContext) -> Shape:
    """out = in, with out[-1] = in[-1] * the input's element size / the output's"""
    shape = op.valid(0, least_rank=1)
    return with_axis(shape, -1, shape[-1] * op.input(0).element_bytes // op.output().element_bytes)


@rule("PACK", version="master")
def pack(op: RuleContext) -> Shape:
    """out = [in[0] * the input's element size]"""
    return (op.valid(0, least_rank=1)[0] * op.input(0).element_bytes,)


@rule("UNPACK", version="master")
def unpack(op: RuleContext) -> Shape:
    """out = [in[0] / the output's element size]"""
    return (op.valid(0, least_rank=1)[0] // op.output().element_bytes,)
