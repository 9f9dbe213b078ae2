"""Maximum and average pooling."""

from collections.abc import Sequence

from tilescope.diagnostics import Message
from tilescope.inference.context import Output
from tilescope.rules.cann.core.context import PLAIN_FORMAT, Call
from tilescope.rules.cann.core.operators import DtypeRule, Shapes
from tilescope.rules.cann.core.reading import has_unknown, input_layout, integers_from, output_layout, spatial_axes
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import ONE, the_attribute
from tilescope.rules.geometry.sizes import (
    at_most,
)
from tilescope.rules.geometry.windows import Window
from tilescope.symbolic import Expr, Shape, integer

IMAGES, VOLUMES = ("NCHW", "NHWC"), ("NCDHW", "NDHWC")
PADDING_MODES = ("CALCULATED", "SAME", "VALID")
POOL_ATTRIBUTES = (
    'ksize:ints, strides:ints, padding_mode="CALCULATED", pads=[0,0,0,0], data_format="NCHW", global_pooling=false,'
    " ceil_mode=false"
)
_HALVING = "x=float16[1,16,28,28]@NCHW ksize=[1,1,2,2] strides=[1,1,2,2]"


def check_unpooled_axes(op: Call, layout: str, attributes: Sequence[str] = ("ksize", "strides")) -> None:
    """No window may span images or channels."""
    for name in attributes:
        values = op.integers(name, len(layout))
        ones = values[0] == values[layout.index("C")] == 1
        op.require(ones, the_attribute(name), Message("1 for N and C of {layout}", layout=layout), values)


def _windows(op: Call, layout: str, *, padded: bool, dilations: Sequence[int] = ()) -> dict[int, Window]:
    """By axis, from attributes that have an item for every axis of the layout."""
    axes = spatial_axes(layout)
    kernel, strides = (op.integers(name, len(layout)) for name in ("ksize", "strides"))
    for name, values in (("ksize", kernel), ("strides", strides)):
        is_positive = all(values[axis] > 0 for axis in axes)
        op.require(
            is_positive,
            the_attribute(name),
            Message("positive values on the spatial axes of {layout}", layout=layout),
            values,
        )
    pads = op.integers("pads", 2 * len(axes)) if padded else [0] * 2 * len(axes)
    return {
        axis: Window(kernel[axis], strides[axis], dilations[axis] if dilations else 1, *pads[2 * k : 2 * k + 2])
        for k, axis in enumerate(axes)
    }


def _resized(op: Call, x: Shape, counts: dict[int, Expr]) -> Output:
    for axis, count in counts.items():
        op.within(Message("the number of windows on axis {axis} of x", axis=axis), count, low=0)
    return Output([counts.get(axis, size) for axis, size in enumerate(x)], format=op.input("x").format)


def _maximum(op: Call, x: Shape, windows: dict[int, Window], mode: str, *, ceil: bool = False) -> Output:
    counts = {
        axis: window.same(x[axis]) if mode == "SAME" else window.pooled(x[axis], ceil=ceil and mode == "CALCULATED")
        for axis, window in windows.items()
    }
    return _resized(op, x, counts)


@operator(f"MaxPoolV3(x; {POOL_ATTRIBUTES}) -> y", example=_HALVING)
def max_pool(op: Call) -> Shapes:
    """H and W become (size + pads - ksize) / stride + 1, rounded up in ceil_mode; ceil(size / stride) for SAME; 1 if
    global. The format of x, not data_format, says where they are
    """
    if op.input("x").shape is None:
        return op.unknowns(4)
    x, layout = op.shape("x", rank=4), "NHWC" if op.input("x").format == "NHWC" else "NCHW"
    if op.flag("global_pooling"):
        return _resized(op, x, dict.fromkeys(spatial_axes(layout), ONE))
    mode = op.text("padding_mode", PADDING_MODES)
    return _maximum(op, x, _windows(op, layout, padded=mode == "CALCULATED"), mode, ceil=op.flag("ceil_mode"))


@operator(f"AvgPoolV2(x; {POOL_ATTRIBUTES}, exclusive=true, divisor_override=0) -> y", example=_HALVING)
def average_pool(op: Call) -> Shapes:
    """H and W become (size + pads - ksize) / stride + 1, rounded up in ceil_mode; ceil(size / stride) for SAME; 1 if
    global
    """
    layout = input_layout(op, "x", IMAGES, op.text("data_format"))
    output_layout(op, IMAGES, layout)
    x, mode, ceil = op.shape_or_unknowns("x", 4), op.text("padding_mode", PADDING_MODES), op.flag("ceil_mode")
    counts = dict.fromkeys(spatial_axes(layout), ONE)
    if op.flag("global_pooling"):
        return _resized(op, x, counts)
    # In ceil_mode even VALID counts the pads, and a window that starts in the padding is kept.
    for axis, window in _windows(op, layout, padded=ceil or mode == "CALCULATED").items():
        counts[axis] = window.same(x[axis]) if mode == "SAME" else window.places(x[axis], ceil=ceil)
        if mode == "SAME":
            reach = (counts[axis] - 1) * window.stride + window.kernel
            at_most(
                op.simplify,
                Message("axis {axis} of x, which SAME's last window must reach the end of", axis=axis),
                x[axis],
                reach,
            )
    return _resized(op, x, counts)


@operator(
    "MaxPool3D(x; ksize:ints, strides:ints, padding:str, pads=[0,0,0,0,0,0], dilation=[1,1,1,1,1], ceil_mode=0,"
    ' data_format="NDHWC") -> y',
    example="x=float16[1,8,12,12,3]@NDHWC ksize=[1,2,3,3,1] strides=[1,2,3,3,1] padding=VALID",
)
def max_pool_volume(op: Call) -> Shapes:
    """D, H and W become (size + pads - dilation*(ksize - 1) - 1) / stride + 1; ceil(size / stride) for SAME; one -1
    in x makes every size -1
    """
    layout = "NDHWC" if op.input("x").format == "NDHWC" else "NCDHW"
    padded = (mode := op.text("padding", PADDING_MODES)) == "CALCULATED"
    windows = _windows(op, layout, padded=padded, dilations=op.integers("dilation", (5, 6)) if padded else ())
    if has_unknown(op, "x"):
        return op.unknowns(len(op.shape("x")))
    return _maximum(op, op.shape("x", rank=5), windows, mode, ceil=op.flag("ceil_mode"))


def _with_indices(attribute: str) -> DtypeRule:
    return lambda op: [op.dtype("x"), "int32" if op.named_dtype(attribute) == "int32" else "int64"]


@operator(
    "MaxPoolWithArgmax(x; ksize:ints, strides:ints, padding:str, Targmax:type=9, include_batch_in_index=false,"
    ' data_format="NHWC", nan_prop=false) -> y, argmax',
    example="x=float32[2,9,9,4]@NHWC ksize=[1,3,3,1] strides=[1,2,2,1] padding=SAME",
    dtypes=_with_indices("Targmax"),
)
def max_pool_with_indices(op: Call) -> Shapes:
    """y = argmax = x with (size - ksize) / stride + 1 for H and W; ceil(size / stride) for SAME; one -1 in x makes
    every size -1
    """
    input_layout(op, "x", (PLAIN_FORMAT, *IMAGES))
    layout, mode = op.text("data_format", IMAGES), op.text("padding", ("SAME", "VALID"))
    check_unpooled_axes(op, layout)
    windows = _windows(op, layout, padded=False)
    if has_unknown(op, "x"):
        return op.unknowns(len(op.shape("x")))
    return _maximum(op, op.shape("x", rank=4), windows, mode)


@operator(
    "MaxPoolWithArgmaxV3(x; ksize:ints, strides:ints, pads:ints, dtype:type=3, dilation=[1,1], ceil_mode=false,"
    ' data_format="NCHW") -> y, argmax | x=float32[2,4,15,15] ksize=[3,3] strides=[2,2] pads=[1,1]',
    "MaxPool3DWithArgmaxV2(x; ksize:ints, strides:ints, pads:ints, dilation=[1,1,1], ceil_mode=false,"
    ' data_format="NCDHW", dtype:type=3) -> y, argmax'
    " | x=float32[2,4,6,9,9] ksize=[2,3,3] strides=[2,3,3] pads=[0,0,0]",
    dtypes=_with_indices("dtype"),
)
def symmetric_max_pool(op: Call) -> Shapes:
    """y = argmax = x with (size + 2*pad - dilation*(ksize - 1) - 1) / stride + 1 on each spatial axis, rounded up in
    ceil_mode; N may be absent
    """
    layouts = VOLUMES if "3D" in op.name else IMAGES
    input_layout(op, "x", (PLAIN_FORMAT, *layouts))
    layout = op.text("data_format", layouts)
    count = len(layout) - 2
    kernel, strides, dilations = (integers_from(op, name, 1, count) for name in ("ksize", "strides", "dilation"))
    pads, x = op.integers("pads", count), op.shape("x", rank=(count + 1, count + 2))
    axes = spatial_axes(layout[-len(x) :])
    windows = dict(zip(axes, map(Window, kernel, strides, dilations, pads, pads), strict=True))
    return _maximum(op, x, windows, "CALCULATED", ceil=op.flag("ceil_mode"))


def _adapted(x: Shape, first: int, sizes: Sequence[int]) -> Shape:
    return (*x[:first], *map(integer, sizes), *x[first + len(sizes) :])


@operator("AdaptiveAvgPool2d(x; output_size:ints) -> y", example="x=float32[2,8,13,17] output_size=[4,5]")
def adaptive_image_pool(op: Call) -> Shapes:
    """y = x with output_size for its last two axes"""
    x = op.shape("x", rank=(3, 4))
    return _adapted(x, len(x) - 2, integers_from(op, "output_size", 0, 2))


@operator(
    'AdaptiveAvgPool3d(x; output_size:ints, data_format="NDHWC") -> y',
    example="x=float32[2,6,13,17,8] output_size=[3,4,5]",
)
def adaptive_volume_pool(op: Call) -> Shapes:
    """y = x with output_size for D, H and W"""
    x = op.shape("x", rank=(4, 5))
    return _adapted(x, len(x) - (3 if op.text("data_format") == "NCDHW" else 4), integers_from(op, "output_size", 0, 3))


@operator(
    "AdaptiveMaxPool3d(x; output_size:ints, indices_dtype:type=3) -> y, indices",
    example="x=float32[2,8,6,13,17] output_size=[3,4,5]",
    dtypes=_with_indices("indices_dtype"),
)
def adaptive_volume_maximum(op: Call) -> Shapes:
    """y = indices = x with output_size, or its one item, for the last three axes; one -1 in x makes every size -1"""
    sizes = integers_from(op, "output_size", 0, (0, 1, 3))
    if has_unknown(op, "x"):
        return op.unknowns(len(op.shape("x")))
    x = op.shape("x", rank=(4, 5))
    return _adapted(x, len(x) - 3, (sizes * 3)[:3])
