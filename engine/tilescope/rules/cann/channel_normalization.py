"""Batch, group and instance normalisation, and other sums for each channel."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Dtypes, Shapes
from tilescope.rules.cann.core.reading import common_dtype, common_shape, dtypes_among, input_layout, positive
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.dtype_rules import FLOATS
from tilescope.rules.families import reduced
from tilescope.rules.geometry.sizes import (
    replaced,
)
from tilescope.symbolic import Shape, integer

_IMAGE = "x=float32[2,12,7,5]@NCHW"
_SCALED = f"{_IMAGE} gamma=float32[12] beta=float32[12]"
_GROUPED = f"{_SCALED} num_groups=4"


def _silu_dtypes(op: Call) -> Dtypes:
    """On the Ascend 950 the statistics take the dtype of the weights."""
    weights = common_dtype(op, "gamma", "beta") if op.platform.startswith("Ascend950") else ""
    return [op.dtype("x"), *[weights or op.dtype("x")] * 2]


@operator(
    'GroupNorm(x, gamma, beta; num_groups:int, data_format="NCHW", eps=1e-4, is_training=true) -> y, mean, variance',
    'GroupNormSwish(x, gamma, beta; num_groups:int, data_format="NCHW", eps=1e-5, activate_swish=true,'
    " swish_scale=1.0) -> y, mean:gamma, rstd:gamma",
    "GroupNormSiluQuant(x, gamma?, beta?, quantScale; num_groups:int, eps=1e-5, activate_silu=true)"
    f" -> yOut:int8, meanOut, rstdOut | {_GROUPED} quantScale=float32[1]",
    example=_GROUPED,
)
@operator(
    "GroupNormSilu(x, gamma?, beta?; num_groups:int, eps=1e-5, activate_silu=true) -> y, mean, rstd",
    example=_GROUPED,
    dtypes=_silu_dtypes,
)
def group_norm(op: Call) -> Shapes:
    """y = x; each statistic is [x[0], num_groups]"""
    x = op.shape("x", least_rank=2)
    return [x, *[(x[0], integer(positive(op, "num_groups")))] * 2]


@operator(
    'GroupNormV2(x, gamma, beta; num_groups:int, data_format="NHWC", eps=1e-5, is_training=true) -> y, mean, rstd',
    example=_GROUPED,
)
def flat_group_norm(op: Call) -> Shapes:
    """y = x; mean = rstd = [x[0] * num_groups]"""
    x = op.shape("x", least_rank=1)
    return [x, *[(x[0] * positive(op, "num_groups"),)] * 2]


def _per_instance(op: Call) -> Shape:
    x = op.shape("x")
    channels = len(x) - 1 if op.input("x").format in ("NHWC", "NDHWC") else 1
    return reduced(x, set(range(1, len(x))) - {channels}, keep=True)


@operator(
    'InstanceNorm(x, gamma, beta; data_format="NDHWC", epsilon=1e-6) -> y, mean:gamma, variance:gamma', example=_SCALED
)
def instance_norm(op: Call) -> Shapes:
    """y = x; mean = variance = x with 1 for every axis but N and C, which the format of x places"""
    return [op.shape("x"), *[_per_instance(op)] * 2]


@operator("INTrainingReduceV2(x) -> sum:float32, square_sum:float32", example=_IMAGE)
def instance_sums(op: Call) -> Shapes:
    """sum = square_sum = x with 1 for every axis but N and C, which the format of x places"""
    return _per_instance(op)


@operator("BNTrainingReduce(x) -> sum:float32, square_sum:float32", example=_IMAGE, dtypes=dtypes_among(x=FLOATS))
def batch_sums(op: Call) -> Shapes:
    """sum = square_sum = [C]"""
    return (op.shape("x", rank=4)[input_layout(op, "x", ("NCHW", "NHWC")).index("C")],)


@operator("BN3DTrainingReduce(x) -> sum:float32, square_sum:float32", example="x=float32[2,12,3,7,5]@NCDHW")
def volume_batch_sums(op: Call) -> Shapes:
    """sum = square_sum = [C], or [1, 1, C1, 1, 1, C0] for the format NDC1HWC0"""
    layout = input_layout(op, "x", ("NCDHW", "NDHWC", "NDC1HWC0"))
    if layout == "NDC1HWC0":
        return reduced(op.shape_or_unknowns("x", 6), (0, 1, 3, 4), keep=True)
    if layout == "NDHWC" or op.input("x").shape is None:
        return op.shape_or_unknowns("x", 5)[4:]
    return op.shape("x", rank=range(2, 6))[1:2]


@operator(
    "SyncBatchNormGatherStats(total_sum, total_square_sum, sample_count, mean, variance; momentum=0.1, eps=1e-5)"
    " -> batch_mean, batch_invstd, mean, variance",
    example="total_sum=float32[8,12] total_square_sum=float32[8,12] sample_count=int32[8] mean=float32[12]"
    " variance=float32[12]",
)
def gathered_statistics(op: Call) -> Shapes:
    """Each output is [C], from sums of [devices, C] and counts of [devices]"""
    devices, channels = op.shape_or_unknowns("total_sum", 2)
    common_shape(op, "total_sum", "total_square_sum")
    op.equal("the length of sample_count", op.shape_or_unknowns("sample_count", 1)[0], devices, "total_sum.shape[0]")
    for name in ("mean", "variance"):
        channels = op.equal(
            Message("the length of {name}", name=name), op.shape_or_unknowns(name, 1)[0], channels, "total_sum.shape[1]"
        )
    return (channels,)


@operator('BiasAddGrad(x; data_format="NHWC") -> y', example="x=float32[2,7,5,12]")
def bias_gradient(op: Call) -> Shapes:
    """y = [C]: the last axis for NHWC, and axis 1 for NCHW"""
    axis = -1 if op.text("data_format", ("NCHW", "NHWC")) == "NHWC" else 1
    return op.unknowns(1) if op.input("x").shape is None else (op.shape("x", least_rank=2)[axis],)


@operator(
    "GroupedBiasAddGrad(grad_y, group_idx?; group_idx_type=0) -> grad_bias",
    example="grad_y=float32[30,64] group_idx=int32[3]",
)
def grouped_bias_gradient(op: Call) -> Shapes:
    """[rows, h] with group_idx = [groups], or else [groups, rows, h], gives [groups, h]"""
    if op.input("grad_y").shape is None:
        return op.unknowns(2)
    if not op.has("group_idx"):
        return replaced(op.shape("grad_y", rank=3), 1)
    (groups,) = op.shape_or_unknowns("group_idx", 1)
    op.within("the length of group_idx", groups, high=2048)
    return groups, op.shape("grad_y", rank=2)[1]
