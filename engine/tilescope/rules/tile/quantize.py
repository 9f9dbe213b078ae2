"""Quantisation, which PyPTO has from 9.1.0 on."""

from tilescope.inference.context import RuleContext, RuleResult
from tilescope.inference.dependence import Dependence, Flow, Layout, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.common import with_axis
from tilescope.rules.tile.dependences import (
    axis_of,
    broadcast,
    in_order,
)
from tilescope.symbolic import ceil_div, product

_GROUP = 32
_SCRATCH_ALIGNMENT = 8


def _scaled(layout: Layout) -> list[Read] | None:
    """Scales and offsets lack the axis along which they are shared, or have one position on it."""
    axis = axis_of(layout, rank := len(layout.output))
    if axis is None:
        return None
    shared = Read((*in_order(axis), *in_order(rank - axis - 1, axis + 1)))
    return [shared if len(shape) == rank - 1 else broadcast(shape, layout.output) for shape in layout.inputs]


declare(
    "QUANTIZE_SYM QUANTIZE_ASYM DEQUANTIZE", "x scales offsets? -> out | scratch", Dependence(Flow.ALIGNED, _scaled),
    Core.VECTOR, "axis:integer dtype",
)  # fmt: skip
declare(
    "QUANT_MX", "x -> out exponents | maxima scales", None, Core.VECTOR,
    "mx_quant_axis:integer mx_quant_mode mx_quant_performance_mode:flag",
)  # fmt: skip


@rule("QUANTIZE_SYM", "QUANTIZE_ASYM", version="master")
def quantize(op: RuleContext) -> RuleResult:
    """out = in0; so is the scratch output, whose rows are rounded up to 8 when axis is -2"""
    shape = op.valid(0)
    if op.integer("axis", -1) != -2 or len(shape) < 2:
        return shape
    return [shape, with_axis(shape, -2, ceil_div(shape[-2], _SCRATCH_ALIGNMENT) * _SCRATCH_ALIGNMENT)]


@rule("QUANT_MX", version="master")
def quantize_in_groups(op: RuleContext) -> RuleResult:
    """out = in; the exponents, maxima and scales have one item for each group of 32 along mx_quant_axis"""
    shape = op.valid(0, least_rank=1)
    if op.axis("mx_quant_axis", len(shape)) == len(shape) - 2:
        # Down the rows, the exponents of two groups lie side by side.
        *outer, rows, columns = shape
        groups = (*outer, rows // _GROUP, columns)
        return [shape, (*outer, rows // (2 * _GROUP), columns * 2), groups, groups]
    return quantize_along_rows(op)


@rule("QUANT_MX", version="9.1.0")
def quantize_along_rows(op: RuleContext) -> RuleResult:
    """out = in; the exponents, maxima and scales have one item for each group of 32 along the last axis"""
    shape = op.valid(0, least_rank=1)
    by_row = with_axis(shape, -1, ceil_div(shape[-1], _GROUP))
    flat = (*by_row[:-2], product(by_row[-2:]))
    scales = with_axis(flat, -1, flat[-1] * 2) if op.input(0).dtype == "FP32" else flat
    return [shape, flat if op.flag("mx_quant_performance_mode") else by_row, flat, scales]
