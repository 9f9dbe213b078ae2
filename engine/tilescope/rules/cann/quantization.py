"""Quantisation that also gives its scales: one for each row, each block, or each pair of microscaling (MX) blocks."""

from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import MAX_AXES, dtypes_among, positive, vector_length
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.dtype_rules import FLOATS
from tilescope.rules.cann.gating import halved
from tilescope.rules.families import ONE
from tilescope.rules.geometry.sizes import (
    replaced,
)
from tilescope.symbolic import Shape, ceil_div, integer

_FLOAT8 = ("float8_e5m2", "float8_e4m3fn")
_MX_TYPES = ("float4_e2m1", "float4_e1m2", *_FLOAT8)
_BYTE_TYPES = ("int8", "hifloat8", *_FLOAT8)
TO_MX, TO_BYTES_OR_INT4 = dtypes_among(dst_type=_MX_TYPES), dtypes_among(dst_type=(*_BYTE_TYPES, "int4"))
_MX_BLOCK = 32
MX_RANKS = range(1, MAX_AXES)
MX_ATTRIBUTES = 'round_mode="rint", dst_type:type=40, scale_alg=0'
_X = "float16[96,320]"


def mx_scales(x: Shape, axis: int, block: int = _MX_BLOCK) -> Shape:
    """The scales of two neighbouring blocks are stored side by side, on a new last axis."""
    return *replaced(x, axis, ceil_div(x[axis], 2 * block)), integer(2)


@operator(
    "DynamicQuant(x, smooth_scales?, group_index?; dst_type:type=2) -> y:dst_type, scale:float32",
    example=f"x={_X}",
    dtypes=TO_BYTES_OR_INT4,
)
@operator(
    'GeluQuant(x, input_scale?, input_offset?; approximate="none", quant_mode="dynamic", dst_type:type=2,'
    ' round_mode="rint") -> y:dst_type, out_scale:float32',
    example=f"x={_X}",
    dtypes=dtypes_among(dst_type=_BYTE_TYPES),
)
def by_row(op: Call) -> Shapes:
    """y = x; the scale is x without its last axis"""
    x = op.shape("x", least_rank=1)
    return [x, x[:-1]]


@operator(
    'DynamicQuantV2(x, smooth_scales?, group_index?; dst_type:type=2, is_symmetrical=false, quant_mode="pertoken",'
    " dst_type_max=0.0) -> y:dst_type, scale:float32, offset:float32",
    example=f"x={_X}",
    dtypes=TO_BYTES_OR_INT4,
)
def by_mode(op: Call) -> Shapes:
    """y = x; scale = offset = x without its last axis (pertoken), without the one before (perchannel), or [1]
    (pertensor)
    """
    if op.text("quant_mode") == "pertensor":
        return [op.input("x").shape, (ONE,), (ONE,)]
    from_end = 2 if op.text("quant_mode") == "perchannel" else 1
    x = op.shape("x", least_rank=from_end)
    return [x, *[replaced(x, -from_end)] * 2]


@operator(
    'SwiGluQuant(x, smooth_scales?, offsets?, group_index?; activate_left=false, quant_mode="dynamic",'
    " group_list_type=0, dst_type:type=2) -> y:dst_type, scale:float32",
    example=f"x={_X}",
)
@operator(
    "DequantSwigluQuant(x, weight_scale?, activation_scale?, bias?, quant_scale?, quant_offset?, group_index?;"
    ' activate_left=false, quant_mode="static", dst_type:type=2, round_mode="rint", activate_dim=-1, swiglu_mode=0,'
    " clamp_limit=7.0, glu_alpha=1.702, glu_bias=1.0) -> y:dst_type, scale:float32",
    example=f"x={_X}",
    dtypes=dtypes_among(dst_type=("int8", "hifloat8", *_MX_TYPES)),
)
def gated_by_row(op: Call) -> Shapes:
    """y = x with half of the gated axis, which must be even; scale = y without its last axis"""
    y = halved(op, "activate_dim")
    return [y, y[:-1]]


@operator(
    'GroupedQuantMax(x, scale, group_list; round_mode="rint", dst_type:type=35) -> y:dst_type, amax',
    example=f"x={_X} scale=float32[3] group_list=int64[3]",
    dtypes=dtypes_among(x=FLOATS, scale=["float32"], group_list=["int64"], dst_type=_BYTE_TYPES[1:]),
)
def by_group(op: Call) -> Shapes:
    """y = x; amax = [the length of group_list]"""
    return [op.input("x").shape, (vector_length(op, "group_list"),)]


@operator(
    'DynamicBlockQuant(x; min_scale=0.0, round_mode="rint", dst_type:type=35, row_block_size=1, col_block_size=128,'
    " dst_type_max=0.0) -> y:dst_type, scale:float32",
    example=f"x={_X}",
)
def by_block(op: Call) -> Shapes:
    """y = x = [..., m, n]; scale = [..., ceil(m / row_block_size), ceil(n / col_block_size)]"""
    height, width = positive(op, "row_block_size"), positive(op, "col_block_size")
    x = op.shape("x", rank=(2, 3))
    return [x, (*x[:-2], ceil_div(x[-2], height), ceil_div(x[-1], width))]


@operator(
    f"DynamicMxQuant(x; axis=-1, {MX_ATTRIBUTES}, blocksize=32, dst_type_max=0.0, max_low_bound=0.0)"
    " -> y:dst_type, mxscale:float8_e8m0",
    example=f"x={_X}",
    dtypes=TO_MX,
)
def microscaled(op: Call) -> Shapes:
    """y = x; mxscale = x with ceil(x[axis] / (2 * blocksize)) on that axis, and a new last axis of 2"""
    x = op.shape("x", rank=MX_RANKS)
    return [x, mx_scales(x, op.axis("axis", len(x)), positive(op, "blocksize"))]


@operator(
    f"DynamicBlockMxQuant(x; {MX_ATTRIBUTES}, dst_type_max=0.0) -> y:dst_type, scale1:float8_e8m0, scale2:float8_e8m0",
    example=f"x={_X}",
    dtypes=TO_MX,
)
def microscaled_blocks(op: Call) -> Shapes:
    """y = x = [..., m, n]; scale1 = [..., m, ceil(n / 64), 2]; scale2 = [..., ceil(m / 64), n, 2]"""
    x = op.shape("x", rank=(2, 3))
    return [x, mx_scales(x, -1), mx_scales(x, -2)]


@operator(
    "MxToBlockMxQuant(x, mxscale; dst_type:type=36) -> y:dst_type, scale1:float8_e8m0, scale2:float8_e8m0",
    example="x=float4_e2m1[96,320] mxscale=float8_e8m0[96,5,2]",
    dtypes=dtypes_among(dst_type=_FLOAT8),
)
def rescaled_blocks(op: Call) -> Shapes:
    """y = x = [..., m, n]; scale1 = mxscale; scale2 = [..., ceil(m / 64), n, 2]"""
    x = op.shape("x", rank=(2, 3))
    return [x, op.input("mxscale").shape, mx_scales(x, -2)]


@operator(
    f"DynamicMxQuantWithDualAxis(x; {MX_ATTRIBUTES}, dst_type_max=0.0)"
    " -> y1:dst_type, mxscale1:float8_e8m0, y2:dst_type, mxscale2:float8_e8m0",
    example=f"x={_X}",
    dtypes=TO_MX,
)
def microscaled_twice(op: Call) -> Shapes:
    """y1 = y2 = x = [..., m, n]; mxscale1 = [..., m, ceil(n / 64), 2]; mxscale2 = [..., ceil(m / 64), n, 2]"""
    x = op.shape("x", rank=MX_RANKS[1:])
    return [x, mx_scales(x, -1), x, mx_scales(x, -2)]


@operator(
    'DynamicDualLevelMxQuant(x, smooth_scale?; round_mode="rint", level0_block_size=512, level1_block_size=32)'
    " -> y:float4_e2m1, level0_scale:float32, level1_scale:float8_e8m0",
    example=f"x={_X}",
)
def microscaled_in_two_levels(op: Call) -> Shapes:
    """y = x = [..., n]; level0_scale = [..., ceil(n / level0)]; level1_scale = [..., ceil(n / (2 * level1)), 2]"""
    x = op.shape("x", rank=MX_RANKS)
    coarse, fine = positive(op, "level0_block_size"), positive(op, "level1_block_size")
    return [x, replaced(x, -1, ceil_div(x[-1], coarse)), mx_scales(x, -1, fine)]


def _grouped_mx_scales(op: Call, x: Shape) -> Shape:
    """Each group of rows starts a new pair of blocks, so each may need one more."""
    (groups,) = op.shape_or_unknowns("group_index", 1)
    return x[0] // (2 * _MX_BLOCK) + groups, x[1], integer(2)


@operator(
    'GroupedDynamicMxQuant(x, group_index; round_mode="rint", dst_type:type=35, blocksize=32, scale_alg=0,'
    " dst_type_max=0.0) -> y:dst_type, mxscale:float8_e8m0",
    example=f"x={_X} group_index=int32[3]",
    dtypes=TO_MX,
)
def microscaled_groups(op: Call) -> Shapes:
    """y = x = [m, n]; mxscale = [m / 64 + the length of group_index, n, 2]"""
    op.equal("attribute blocksize", op.integer("blocksize"), _MX_BLOCK)
    op.within("the length of group_index", op.shape_or_unknowns("group_index", 1)[0], low=1)
    x = op.shape("x", rank=2)
    return [x, _grouped_mx_scales(op, x)]


@operator(
    "SwigluMxQuant(x, group_index?; activate_dim=-1, activate_left=false, swiglu_mode=0, clamp_limit=7.0,"
    f" glu_alpha=1.702, glu_bias=1.0, group_mode=0, axis=-1, {MX_ATTRIBUTES}, max_dtype_value=0.0)"
    " -> y:dst_type, mxscale:float8_e8m0",
    example=f"x={_X}",
    dtypes=TO_MX,
)
def gated_and_microscaled(op: Call) -> Shapes:
    """y = x with half of activate_dim; mxscale = y with ceil(y[axis] / 64) on that axis and a new last axis of 2,
    or with y[0] / 64 + the number of groups for grouped rows
    """
    rank = len(op.shape("x", rank=2 if op.has("group_index") else MX_RANKS[1:]))
    y, axis = halved(op, "activate_dim"), op.axis("axis", rank)
    return [y, _grouped_mx_scales(op, y) if op.has("group_index") and axis == 0 else mx_scales(y, axis)]
