"""Normalisation fused with quantisation."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import common_shape
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.normalization import statistics
from tilescope.rules.cann.quantization import MX_ATTRIBUTES, MX_RANKS, TO_BYTES_OR_INT4, TO_MX, by_row, mx_scales
from tilescope.rules.families import ONE, the_input
from tilescope.rules.geometry.sizes import (
    check_count,
    replaced,
)
from tilescope.symbolic import Shape

_X, _GAMMA = "float16[96,320]", "gamma=float16[320]"
_UNUSED = (ONE,)
"""What an output that is switched off is given."""


@operator(
    "RmsNormDynamicQuant(x, gamma, smooth_scales?, beta?; epsilon=1e-6, dst_type:type=2) -> y:dst_type, scale:float32",
    example=f"x={_X} {_GAMMA}",
)
def normalized_by_row(op: Call) -> Shapes:
    """y = x; scale = x without its last axis; gamma is a vector"""
    if op.input("gamma").shape is None:
        return [op.shape("x"), None]
    op.shape("gamma", rank=1)
    return by_row(op)


@operator(
    "RmsNormQuantV3(x, gamma, scales1, scales2?, zero_points1?, zero_points2?, beta?; epsilon=1e-6, div_mode=true,"
    " dst_type:type=2, output_rstd=false) -> y1:dst_type, y2:dst_type, rstd:float32",
    example=f"x={_X} {_GAMMA} scales1=float32[320] output_rstd=true",
    dtypes=TO_BYTES_OR_INT4,
)
def normalized(op: Call) -> Shapes:
    """y1 = y2 = x; if output_rstd, rstd = x with 1 for each of the last axes that gamma covers"""
    x = None if op.input("gamma").shape is None else op.input("x").shape
    return [x, x, statistics(op, x) if op.flag("output_rstd") else ()]


@operator(
    f"RmsNormDynamicMxQuant(x, gamma, beta?; epsilon=1e-6, {MX_ATTRIBUTES}, output_rstd=false)"
    " -> y:dst_type, mxscale:float8_e8m0, rstd:float32",
    example=f"x={_X} {_GAMMA} output_rstd=true",
    dtypes=TO_MX,
)
def normalized_and_microscaled(op: Call) -> Shapes:
    """y = x = [..., n]; mxscale = [..., ceil(n / 64), 2]; if output_rstd, rstd = [..., 1]"""
    x = None if op.input("x").shape is None else op.shape("x", rank=MX_RANKS)
    return [x, x and mx_scales(x, -1), x and replaced(x, -1, 1) if op.flag("output_rstd") else ()]


@operator(
    f"AddRmsNormDynamicMxQuant(x1, x2, gamma, beta?; epsilon=1e-6, {MX_ATTRIBUTES}, output_rstd=false)"
    " -> y:dst_type, x, mxscale:float8_e8m0, rstd:float32",
    example=f"x1={_X} x2={_X} {_GAMMA} output_rstd=true",
    dtypes=TO_MX,
)
def added_normalized_and_microscaled(op: Call) -> Shapes:
    """y = x = x1 = [..., n]; mxscale = [..., ceil(n / 64), 2]; if output_rstd, rstd = x1 with 1 for gamma's axes"""
    x = None if op.input("x1").shape is None else op.shape("x1", least_rank=1)
    scales = None if x is None or op.input("gamma").shape is None else mx_scales(x, -1)
    return [x, x, scales, statistics(op, x) if op.flag("output_rstd") else ()]


def _row_scales(op: Call) -> Shape | None:
    """x1 without the last axes, which gamma covers."""
    kept = statistics(op, op.input("x1").shape)
    return kept and kept[: len(kept) - len(op.shape("gamma"))]


def _switches(op: Call, count: int) -> list[bool]:
    """Which y are wanted. Without a mask, the second depends on smooth_scale2, and all others are."""
    if mask := op.attribute("output_mask"):
        check_count("attribute output_mask", mask, count)
        return list(mask)
    second = op.has("smooth_scale2")
    op.require(
        op.has("smooth_scale1") or not second, "input smooth_scale1", "a tensor, as for smooth_scale2", Message("none")
    )
    return [second or position != 1 for position in range(count)]


_SMOOTHED = (
    "(x1, x2, gamma, smooth_scale1?, smooth_scale2?, beta?; epsilon=1e-6, output_mask:bools=[], dst_type:type=2)"
)


@operator(
    f"AddRmsNormDynamicQuant{_SMOOTHED} -> y1:dst_type, y2:dst_type, x, scale1:float32, scale2:float32",
    example=f"x1={_X} x2={_X} {_GAMMA}",
    dtypes=TO_BYTES_OR_INT4,
)
@operator(
    f"AddRmsNormDynamicQuantV2{_SMOOTHED} -> y1:dst_type, y2:dst_type, y3:float32, y4, x, scale1:float32,"
    " scale2:float32",
    example=f"x1={_X} x2={_X} {_GAMMA}",
)
def added_and_normalized_by_row(op: Call) -> Shapes:
    """x and each y = x1; each scale = x1 without the axes of gamma; an output that is switched off is [1]"""
    is_v2 = op.name.endswith("V2")
    for name in filter(op.has, ("smooth_scale1", "smooth_scale2", "beta") if is_v2 else ()):
        common_shape(op, "gamma", name)
    x, scales, wanted = op.input("x1").shape, _row_scales(op), _switches(op, 4 if is_v2 else 2)
    return [*(x if on else _UNUSED for on in wanted), x, *(scales if on else _UNUSED for on in wanted[:2])]


@operator(
    "AddLayerNormQuant(x1, x2, gamma, beta, bias?, scales1?, scales2?, zero_points1?, zero_points2?;"
    ' quant_mode="dynamic", epsilon=1e-5, additional_output=false, div_mode=true)'
    " -> y1:int8, y2:int8, x, out_scales1:float32, out_scales2:float32",
    example=f"x1={_X} x2={_X} {_GAMMA} beta=float16[320]",
)
def layer_normalized_by_row(op: Call) -> Shapes:
    """y1 = x = x1, and y2 too with scales2; in dynamic mode each scale = x1 without the axes of gamma; an output
    that is not made is [1]
    """
    is_dynamic, second = op.text("quant_mode") == "dynamic", op.has("scales2")
    if second or not is_dynamic:
        op.input("scales1")
    for name in ("zero_points1", "zero_points2"):
        op.require(not (is_dynamic and op.has(name)), the_input(name), "none in dynamic mode", "a tensor")
    x, scales = op.input("x1").shape, _row_scales(op) if is_dynamic else _UNUSED
    return [x, x if second else _UNUSED, x, scales, scales if second else _UNUSED]
