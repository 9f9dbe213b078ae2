"""Gathers and scatters."""

from tilescope.inference.context import RuleContext, RuleResult
from tilescope.inference.registry import rule
from tilescope.rules.tile.common import with_axis
from tilescope.symbolic import Shape, integer, minimum

_PATTERN_STRIDES = {1: 2, 2: 2, 3: 4, 4: 4, 5: 4, 6: 4}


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
    return with_axis(shape, -1, shape[-1] // _PATTERN_STRIDES.get(op.integer("pattern_mode"), 1))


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
