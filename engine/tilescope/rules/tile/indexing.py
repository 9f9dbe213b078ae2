"""Gathers and scatters."""

from collections.abc import Callable

from tilescope.inference.context import RuleContext, RuleResult
from tilescope.inference.dependence import Axis, Dependence, Flow, Layout, Link, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import COPY, SCALAR
from tilescope.rules.tile.common import with_axis
from tilescope.rules.tile.dependences import (
    ANY,
    PICKED,
    along,
    axis_of,
    follows,
    in_order,
    of_one_rank,
    replaced,
    with_last_axis,
)
from tilescope.symbolic import Shape, integer, minimum

_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3)}
"""The stride and the first position, by pattern_mode."""


def _gathered(layout: Layout) -> list[Read] | None:
    if len(layout.inputs) != 2:
        return None
    table, indices = map(len, layout.inputs)
    if (axis := axis_of(layout, table)) is None or len(layout.output) != table - 1 + indices:
        return None
    after = in_order(table - axis - 1, axis + indices)
    return [Read((*in_order(axis), PICKED, *after)), Read(in_order(indices, axis))]


def _gathered_rows(layout: Layout) -> list[Read] | None:
    """Row k of the result is the row that `indices[0, k]` names, through a table of pages."""
    if [len(shape) for shape in (*layout.inputs, layout.output)] != [2] * 4:
        return None
    start = layout.operation.attributes.get("start_offset", 0)
    columns = Axis(Link.FOLLOWS, 1, start=start if isinstance(start, int) else 0)
    return [Read((PICKED, columns)), Read((ANY, follows(0))), Read((ANY, PICKED))]


def _every_nth(layout: Layout) -> Read | None:
    mode = layout.operation.attributes.get("pattern_mode")
    stride, start = _PATTERNS.get(mode, (1, 0)) if isinstance(mode, int) else (1, 0)
    return with_last_axis(layout.output, step=stride, start=start)


def _scattered(layout: Layout) -> list[Read] | None:
    """The updates and their indices can reach any position on one axis. INDEX_ADD's indices have only that axis."""
    axis = axis_of(layout, rank := len(layout.output))
    if axis is None or not layout.inputs or len(layout.inputs[0]) != rank:
        return None
    update = Read(replaced(in_order(rank), axis, Axis(Link.ANY, axis)))
    others = (update if len(x) == rank else Read((Axis(Link.ANY, axis),) * len(x)) for x in layout.inputs[1:])
    return [Read(in_order(rank)), *others]


def _rows_put(target: int, values: int, kept_axes: Callable[[Layout], int]) -> Dependence:
    """The indices choose along the target's first axes. The values keep their places on its last `kept_axes`."""

    def reads(layout: Layout) -> list[Read] | None:
        rank, kept = len(layout.output), kept_axes(layout)
        if len(layout.inputs) < 3 or len(layout.inputs[target]) != rank:
            return None
        if not 0 <= kept <= min(rank - 1, len(layout.inputs[values])):
            return None
        found = [Read((Axis(Link.ANY, 0),) * len(shape)) for shape in layout.inputs]
        found[target] = Read(in_order(rank))
        found[values] = Read((Axis(Link.ANY, 0),) * (len(layout.inputs[values]) - kept) + in_order(kept, rank - kept))
        return found

    return Dependence(Flow.SCATTER, reads)


_SCATTERED = Dependence(Flow.SCATTER, _scattered)
_SCATTER = f"{SCALAR} axis:integer scatter_mode:integer"

declare(
    "GATHER GATHER_FROM_UB", "table indices -> out", Dependence(Flow.GATHER, _gathered), Core.VECTOR, "axis:integer"
)
declare(
    "GATHER_ELEMENT", "table indices -> out | scratch", along(Flow.GATHER, Link.PICKED), Core.VECTOR, "axis:integer"
)
declare(
    "GATHER_IN_UB GATHER_IN_L1", "table indices pages -> out", Dependence(Flow.GATHER, _gathered_rows), Core.VECTOR,
    f"{COPY} block_size:integer blocksize:integer start_offset:integer is_b:flag is_trans:flag",
)  # fmt: skip
declare(
    "GATHER_MASK GATHER_MASK_BUILDIN", "x -> out", of_one_rank(Flow.GATHER, _every_nth), Core.VECTOR,
    "pattern_mode:integer",
)  # fmt: skip
declare("SCATTER", "target indices updates -> out | scratch", _SCATTERED, Core.VECTOR, _SCATTER)
declare("SCATTER_ELEMENT", "target indices -> out", _SCATTERED, Core.VECTOR, _SCATTER)
declare(
    "INDEX_ADD INDEX_ADD_UB", "target updates indices -> out | scratch", _SCATTERED, Core.VECTOR,
    f"{COPY} {SCALAR} axis:integer",
)  # fmt: skip
declare(
    "INDEX_PUT", "target updates indices indices* -> out",
    _rows_put(0, 1, lambda layout: len(layout.output) - len(layout.inputs) + 2), Core.VECTOR,
    f"{COPY} accumulate:flag indices_size:integer",
)  # fmt: skip
declare(
    "INDEX_OUTCAST", "updates indices target -> out", _rows_put(2, 0, lambda _: 1), Core.VECTOR,
    f"{COPY} axis:integer cache_mode:text pa_nz_block_size:integer",
)  # fmt: skip


@rule("GATHER", "GATHER_FROM_UB")
def gather(op: RuleContext) -> Shape:
    """out = in0[:axis] + in1 + in0[axis + 1:]"""
    table = op.valid(0)
    axis = op.axis("axis", len(table))
    return (*table[:axis], *op.valid(1), *table[axis + 1 :])


@rule("GATHER_ELEMENT")
def gather_elements(op: RuleContext) -> Shape:
    """out = in1, the indices"""
    return op.valid(1)


@rule("GATHER_IN_UB")
def gather_rows(op: RuleContext) -> Shape:
    """out = [in1[1], in0[1]]"""
    return op.valid(1, rank=2)[1], op.valid(0, rank=2)[1]


@rule("GATHER_IN_L1")
def gather_rows_from_column(op: RuleContext) -> Shape:
    """out = [in1[1], min(in0[1] - start_offset, the output's static width)]"""
    rows, columns = gather_rows(op)
    return rows, minimum(columns - op.integer("start_offset", 0), op.output().full()[-1])


@rule("GATHER_MASK")
def gather_by_pattern(op: RuleContext) -> Shape:
    """out = in, with the last axis halved for pattern_mode 1 and 2, and quartered for 3 to 6"""
    shape = op.valid(0, least_rank=1)
    return with_axis(shape, -1, shape[-1] // _PATTERNS.get(op.integer("pattern_mode"), (1, 0))[0])


@rule("SCATTER", "SCATTER_ELEMENT", "INDEX_PUT")
@rule("INDEX_ADD", version="0.2.0")
@rule("INDEX_ADD_UB", version="master")
def update(op: RuleContext) -> Shape:
    """out = in0, the tensor that is updated"""
    return op.valid(0)


@rule("INDEX_ADD", version="master")
def update_with_scratch_row(op: RuleContext) -> RuleResult:
    """out = in0, the tensor that is updated; the scratch output is [1, in1[-1]]"""
    return [op.valid(0), (integer(1), op.valid(1, least_rank=1)[-1])]


@rule("INDEX_OUTCAST")
def update_rows(op: RuleContext) -> Shape:
    """out = in2, the tensor that is updated"""
    return op.valid(2)
