"""Convolutions, and the operators that lay out their windows."""

import math
from collections.abc import Sequence

from tilescope.diagnostics import Message
from tilescope.inference.context import Output
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import (
    has_unknown,
    input_layout,
    integers_from,
    output_layout,
    positive,
    spatial_axes,
    spelled_shape,
)
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.pooling import IMAGES, check_unpooled_axes
from tilescope.rules.families import ONE, same_shape, shape_text, the_attribute, the_input
from tilescope.rules.geometry.sizes import (
    ZERO,
    at_least,
    check_count,
    exact_quotient,
)
from tilescope.rules.geometry.windows import Window
from tilescope.symbolic import Expr, ExprLike, integer, maximum, product

_LAYOUTS = {2: ("NCHW", "NHWC", "HWCN"), 3: ("NCDHW", "NDHWC", "DHWCN")}
PAD_MODES = ("SPECIFIC", "VALID", "SAME", "SAME_UPPER", "SAME_LOWER")


def _by_letter(op: Call, name: str, layout: str) -> dict[str, Expr]:
    return dict(zip(layout, op.shape_or_unknowns(name, len(layout)), strict=True))


def _on_spatial_axes(op: Call, name: str, layout: str) -> list[int]:
    values = op.integers(name, len(layout))
    chosen = [values[axis] for axis in spatial_axes(layout)]
    op.require(
        min(chosen) > 0,
        the_attribute(name),
        Message("positive values on the spatial axes of {layout}", layout=layout),
        values,
    )
    return chosen


def _windows(
    op: Call, layout: str, kernel: Sequence[ExprLike], pads: Sequence[int], spacing: str = "dilations"
) -> list[Window]:
    strides, dilations = (_on_spatial_axes(op, name, layout) for name in ("strides", spacing))
    return list(map(Window, kernel, strides, dilations, pads[::2], pads[1::2]))


def _check_groups(op: Call, channels: Expr, weights: dict[str, Expr]) -> None:
    groups = integer(positive(op, "groups"))
    # Conv2DV2 takes the default of 1 to mean as many groups as the channels imply.
    if op.name == "Conv2DV2" and groups is ONE and ZERO not in (channels, weights["C"]):
        groups = exact_quotient(op.simplify, "the channels of x", channels, weights["C"])
    else:
        op.equal("the channels of x", channels, weights["C"] * groups, "those of filter, times groups")
    exact_quotient(op.simplify, "the output channels of filter", weights["N"], groups)


def _check_bias(op: Call, channels: Expr, layout: str) -> None:
    if not op.has("bias") or op.input("bias").shape is None:
        return
    bias = op.shape("bias", rank=(1, len(layout)))
    letters = "C" if len(bias) == 1 else input_layout(op, "bias", _LAYOUTS[len(layout) - 2], layout)
    wanted = tuple(channels if letter == "C" else ONE for letter in letters)
    same_shape([bias, wanted], "input bias and the output channels of filter")


def convolved(op: Call, dimensions: int, mode: str) -> Output:
    layouts = _LAYOUTS[dimensions]
    layout = input_layout(op, "x", layouts, op.text("data_format"))
    x, weights = _by_letter(op, "x", layout), _by_letter(op, "filter", input_layout(op, "filter", layouts, layouts[0]))
    letters, pads = "DHW"[-dimensions:], op.integers("pads", 2 * dimensions)
    _check_bias(op, weights["N"], layout)
    _check_groups(op, x["C"], weights)
    if mode == "SPECIFIC":
        integers_from(op, "pads", 0, len(pads))
    kernel = [
        at_least(op.simplify, Message("axis {axis} of filter", axis=letter), weights[letter], 1) for letter in letters
    ]
    windows = _windows(op, layout, kernel, pads if mode == "SPECIFIC" else [0] * len(pads))
    is_empty = ZERO in (*x.values(), weights["N"])
    y = {"N": x["N"], "C": weights["N"]}
    for letter, window in zip(letters, windows, strict=True):
        if mode.startswith("SAME"):
            y[letter] = window.same(x[letter])
        elif is_empty:
            y[letter] = at_least(
                op.simplify, Message("axis {axis} of y", axis=letter), window.slack(x[letter]) // window.stride + 1, 0
            )
        else:
            padded = x[letter] + (window.before + window.after)
            at_least(
                op.simplify,
                Message("axis {axis} of x, padded to hold the dilated filter", axis=letter),
                padded,
                window.span,
            )
            y[letter] = window.places(x[letter])
            # This raises the lower end of a range: the filter fits at least once, unless x may be empty.
            if all(op.bounds(size).low > 0 for size in (*x.values(), weights["N"])):
                op.within(Message("axis {axis} of y", axis=letter), y[letter], low=1)
    result_layout = output_layout(op, layouts[:2], layout)
    result = tuple(y[letter] for letter in result_layout)
    if is_empty:
        op.require(op.bounds(product(result)).low <= 0, "output y", "no elements, as x has none", shape_text(result))
    ranks_known = None not in (op.input("x").shape, op.input("filter").shape)
    return Output(result if ranks_known else op.unknowns(len(layout)), format=result_layout)


@operator(
    "Conv2DV2(x, filter, bias?, offset_w?; strides:ints, pads=[0,0,0,0], dilations=[1,1,1,1], groups=1,"
    ' data_format="NCHW", offset_x=0, pad_mode="SPECIFIC", enable_hf32=false) -> y'
    " | x=float16[1,3,224,224]@NCHW filter=float16[64,3,7,7]@NCHW strides=[1,1,2,2] pads=[3,3,3,3]",
    "Conv3DV2(x, filter, bias?, scale?, offset?, offset_w?; strides:ints, pads=[0,0,0,0,0,0], dilations=[1,1,1,1,1],"
    ' groups=1, data_format="NCDHW", offset_x=0, pad_mode="SPECIFIC", enable_hf32=false) -> y'
    " | x=float16[2,4,9,28,28]@NCDHW filter=float16[8,4,3,5,5]@NCDHW strides=[1,1,1,2,2]",
)
def convolution(op: Call) -> Shapes:
    """N from x, C from the filter's N, and (size + pads - dilation*(kernel - 1) - 1) / stride + 1 on each spatial
    axis; ceil(size / stride) for SAME
    """
    return convolved(op, 2 if op.name == "Conv2DV2" else 3, op.text("pad_mode", PAD_MODES))


@operator(
    "QuantConv2D(x, filter, scale, bias?, offset?; dtype:type, strides:ints, pads=[0,0,0,0], dilations=[1,1,1,1],"
    ' groups=1, data_format="NCHW", offset_x=0, round_mode="rint") -> y:dtype',
    example="x=int8[1,8,14,14]@NCHW filter=int8[16,8,3,3]@NCHW scale=int64[16] dtype=1 strides=[1,1,1,1]",
)
def quantized_convolution(op: Call) -> Shapes:
    """N from x, C from the filter's N, and (size + pads - dilation*(kernel - 1) - 1) / stride + 1 for H and W"""
    op.require(not op.has("offset"), "input offset", Message("none"), "a tensor")
    if rounding := {"hifloat8": "round", "float8_e4m3fn": "rint", "int8": "rint"}.get(op.declared_output().dtype):
        op.text("round_mode", [rounding])
    for name in ("x", "filter"):
        op.require(ZERO not in (op.input(name).shape or ()), the_input(name), "some elements", Message("none"))
    return convolved(op, 2, "SPECIFIC")


def _repeated(op: Call, name: str, least: int, length: int) -> list[int]:
    """A shorter list gives each of its items to several places in turn."""
    values = integers_from(op, name, least, [n for n in range(1, length + 1) if length % n == 0])
    return [value for value in values for _ in range(length // len(values))]


@operator(
    'Im2col(x; ksizes:ints, strides=[1], dilations=[1], padding_mode="CALCULATED", pads=[0]) -> y',
    example="x=float16[2,3,10,12]@NCHW ksizes=[3,3]",
)
def image_to_columns(op: Call) -> Shapes:
    """C becomes C * kernel_h * kernel_w; H and W count the windows as a convolution does"""
    kernel = integers_from(op, "ksizes", 1, 2)
    strides, dilations = _repeated(op, "strides", 1, 2), _repeated(op, "dilations", 1, 2)
    mode = op.text("padding_mode", ("CALCULATED", "SAME", "VALID"))
    y, layout = list(op.shape("x", rank=4)), input_layout(op, "x", IMAGES)
    pads = _repeated(op, "pads", 0, 4) if mode == "CALCULATED" else [0] * 4
    windows = map(Window, kernel, strides, dilations, pads[::2], pads[1::2])
    for axis, window in zip(spatial_axes(layout), windows, strict=True):
        count = window.same(y[axis]) if mode == "SAME" else window.places(y[axis])
        y[axis] = at_least(
            op.simplify,
            Message("the number of windows on axis {axis} of x", axis=axis),
            count,
            int(y[axis] is not ZERO),
        )
    y[layout.index("C")] *= math.prod(kernel)
    return Output(y, format=layout)


@operator(
    'DeformableOffsets(x, offsets; strides:ints, pads:ints, ksize:ints, dilations=[1,1,1,1], data_format="NHWC",'
    " deformable_groups=1, modulated=true) -> y",
    example="x=float32[1,9,9,4] offsets=float32[1,7,7,27] strides=[1,1,1,1] pads=[0,0,0,0] ksize=[3,3]",
)
def deformable_offsets(op: Call) -> Shapes:
    """H and W become the number of windows times the kernel; offsets has one place for each window"""
    layout = op.text("data_format", IMAGES)
    windows = _windows(op, layout, integers_from(op, "ksize", 1, 2), op.integers("pads", 4))
    y, offsets = list(op.shape_or_unknowns("x", 4)), op.shape_or_unknowns("offsets", 4)
    for axis, window in zip(spatial_axes(layout), windows, strict=True):
        count = op.equal(
            Message("axis {axis} of offsets", axis=axis), offsets[axis], window.places(y[axis]), "the number of windows"
        )
        y[axis] = (
            at_least(op.simplify, Message("the number of windows on axis {axis} of x", axis=axis), count, 0)
            * window.kernel
        )
    return y


@operator(
    'Dilation2D(x, filter; strides:ints, rates:ints, padding_mode="SAME", pads=[0,0,0,0], ceil_mode=false,'
    ' data_format="NHWC") -> y',
    example="x=float32[1,12,12,3] filter=float32[3,3,3] strides=[1,2,2,1] rates=[1,2,1,1] padding_mode=VALID",
)
def morphological_dilation(op: Call) -> Shapes:
    """H and W count the windows of the filter, dilated by rates, as a convolution does; a filter that does not fit
    gives 0
    """
    y, weights = list(op.shape("x", rank=4)), op.shape("filter", rank=3)
    layout, mode = op.text("data_format", IMAGES), op.text("padding_mode", ("SAME", "VALID", "CALCULATED"))
    kernel = dict(zip(layout[1:], weights, strict=True))
    op.equal("the channels of filter", kernel["C"], y[layout.index("C")], "those of x")
    check_unpooled_axes(op, layout, ("strides", "rates"))
    pads = op.integers("pads", 4) if mode == "CALCULATED" else [0] * 4
    windows = _windows(op, layout, [kernel["H"], kernel["W"]], pads, "rates")
    for axis, window in zip(spatial_axes(layout), windows, strict=True):
        op.within(
            Message("the dilated filter on axis {axis}", axis=axis),
            window.span,
            low=max(window.before, window.after) + 1,
        )
        count = window.places(y[axis], ceil=mode == "CALCULATED" and op.flag("ceil_mode"))
        y[axis] = window.same(y[axis]) if mode == "SAME" else maximum(count, 0)
    return y


_BACKWARD = 'strides:ints, pads:ints, dilations=[1,1,1,1,1], groups=1, data_format="NDHWC", enable_hf32=false'
_BACKWARD_EXAMPLE = "out_backprop=float16[2,7,26,26,8] strides=[1,1,1,1,1] pads=[0,0,0,0,0,0]"


@operator(
    f"Conv3DBackpropInputV2(input_size!, filter, out_backprop; {_BACKWARD}) -> y:filter"
    f" | input_size={{2,9,28,28,4}} filter=float16[3,3,3,4,8]@DHWCN {_BACKWARD_EXAMPLE}",
    f"Conv3DBackpropFilterV2(x, filter_size!, out_backprop; {_BACKWARD}) -> y:float32"
    f" | x=float16[2,9,28,28,4] filter_size={{3,3,3,4,8}} {_BACKWARD_EXAMPLE}",
)
def convolution_gradient(op: Call) -> Shapes:
    """y = the five elements of the size input; four get a depth of 1 where the output's format has D; one -1 in the
    other operand makes every size -1
    """
    (name,) = op.definition.needs_values
    sizes = spelled_shape(op, name) or ()
    check_count(the_input(name), sizes, 4, 5)
    if op.sizes(name) is None or has_unknown(op, "filter" if name == "input_size" else "x"):
        return op.unknowns(5)
    depth = output_layout(op, _LAYOUTS[3], op.text("data_format")).index("D") if len(sizes) == 4 else None
    return sizes if depth is None else (*sizes[:depth], ONE, *sizes[depth:])
