"""Gradients of pooling. Each has the shape of the pooled input; they differ in what they check."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import PLAIN_FORMAT, Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import (
    common_dtype,
    common_shape,
    has_unknown,
    input_layout,
    integers_from,
    spelled_shape,
)
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.pooling import IMAGES, PADDING_MODES, POOL_ATTRIBUTES, check_unpooled_axes
from tilescope.rules.families import shape_text
from tilescope.rules.geometry.sizes import (
    check_count,
)
from tilescope.symbolic import Shape

_ANY_IMAGE = (PLAIN_FORMAT, *IMAGES)
_PLAIN_ATTRIBUTES = "ksize:ints, strides:ints, padding:str"
_HALVING = "ksize=[1,2,2,1] strides=[1,2,2,1] data_format=NHWC"
_WHOLE, _POOLED = "float32[2,6,10,3]", "float32[2,3,5,3]"


def _check_padding(op: Call) -> str:
    if "padding_mode" in op.definition.attributes:
        return op.text("padding_mode", PADDING_MODES)
    return op.text("padding", ("SAME", "VALID"))


def _first_input(op: Call) -> Shape:
    first = op.shape(0)
    return op.unknowns(len(first)) if has_unknown(op, *(port.name for port in op.definition.inputs)) else first


@operator(
    f'AvgPoolGrad(orig_input_shape!, input_grad; {_PLAIN_ATTRIBUTES}, data_format="NHWC") -> out_grad:input_grad'
    f" | orig_input_shape={{2,6,10,3}} input_grad={_POOLED} {_HALVING} padding=VALID",
    f"AvgPoolV2Grad(orig_input_shape!, input_grad; {POOL_ATTRIBUTES}, exclusive=true, divisor_override=0)"
    f" -> out_grad:input_grad | orig_input_shape={{2,6,10,3}} input_grad={_POOLED} {_HALVING}",
)
def average_pool_gradient(op: Call) -> Shapes:
    """out_grad = the three or four elements of orig_input_shape"""
    input_layout(op, "input_grad", _ANY_IMAGE)
    _check_padding(op)
    check_unpooled_axes(op, op.text("data_format", IMAGES))
    shape = spelled_shape(op, "orig_input_shape")
    op.require(shape is not None, "input orig_input_shape", "a known length", shape_text(op.input(0).shape))
    check_count("input orig_input_shape", shape or (), 3, 4)
    return shape


@operator(
    f'MaxPoolGrad(x1, x2, grad; {_PLAIN_ATTRIBUTES}, data_format="NHWC") -> y'
    f" | x1={_WHOLE} x2={_POOLED} grad={_POOLED} {_HALVING} padding=VALID",
    f'MaxPoolGradWithArgmax(x, grad, argmax; {_PLAIN_ATTRIBUTES}, include_batch_in_index=false, data_format="NHWC")'
    f" -> y | x={_WHOLE} grad={_POOLED} argmax=int32[2,3,5,3] {_HALVING} padding=VALID",
)
def max_pool_gradient(op: Call) -> Shapes:
    """y = the first input; one -1 in any input makes every size -1"""
    input_layout(op, op.input_name(0), _ANY_IMAGE)
    for name in ("ksize", "strides"):
        op.integers(name, 4)
    _check_padding(op)
    if op.name == "MaxPoolGradWithArgmax":
        check_unpooled_axes(op, op.text("data_format", IMAGES))
    return _first_input(op)


@operator(
    "MaxPoolGradWithArgmaxV3(x, grad, argmax; ksize:ints, strides:ints, pads:ints, dtype:type=3, dilation=[1,1],"
    ' ceil_mode=false, data_format="NCHW") -> y',
    example="x=float32[2,3,6,10] grad=float32[2,3,3,5] argmax=int32[2,3,3,5] ksize=[2,2] strides=[2,2] pads=[0,0]",
)
def symmetric_max_pool_gradient(op: Call) -> Shapes:
    """y = x; one -1 in any input makes every size -1"""
    input_layout(op, "x", _ANY_IMAGE)
    for name in ("ksize", "strides", "pads", "dilation"):
        op.integers(name, 2)
    return _first_input(op)


@operator(
    'MaxPool3DGrad(orig_x, orig_y, grads; ksize:ints, strides:ints, padding="SAME", pads:ints, data_format="NDHWC")'
    " -> y",
    example="orig_x=float32[1,4,6,6,2] orig_y=float32[1,2,3,3,2] grads=float32[1,2,3,3,2] ksize=[1,2,2,2,1]"
    " strides=[1,2,2,2,1]",
)
def volume_max_pool_gradient(op: Call) -> Shapes:
    """y = orig_x; one -1 in any input makes every size -1"""
    for name in ("ksize", "strides"):
        integers_from(op, name, 1, 5)
    if op.text("padding", PADDING_MODES) == "CALCULATED":
        integers_from(op, "pads", 0, 6)
    return _first_input(op)


def _check_kernel_limits(op: Call, layout: str) -> None:
    mode = _check_padding(op)
    op.require(not op.flag("global_pooling"), "attribute global_pooling", "false", "true")
    op.require(
        mode == "CALCULATED" or not op.flag("ceil_mode"),
        "attribute ceil_mode",
        Message("false for {mode}", mode=mode),
        "true",
    )
    check_unpooled_axes(op, layout)
    for name, most in (("ksize", 255), ("strides", 63)):
        for value in op.integers(name):
            op.within(Message("an item of attribute {name}", name=name), value, 1, most)
    if mode == "CALCULATED":
        integers_from(op, "pads", 0, 4)


@operator(
    f"MaxPoolV3Grad(orig_input, orig_output, grad; {POOL_ATTRIBUTES}) -> out_grad",
    example=f"orig_input={_WHOLE} orig_output={_POOLED} grad={_POOLED} {_HALVING}",
)
def checked_max_pool_gradient(op: Call) -> Shapes:
    """out_grad = orig_input; grad has the shape of orig_output, which shares N and C with orig_input"""
    common_dtype(op, "orig_input", "orig_output", "grad")
    op.dtype("orig_input", ("float16", "float32"))
    for name in ("ksize", "strides", "pads"):
        op.integers(name, 4)
    if any(tensor.shape is None for tensor in op.inputs):
        return op.unknowns(4)
    x, y, layout = op.shape("orig_input", rank=4), op.shape("orig_output", rank=4), op.text("data_format", IMAGES)
    _check_kernel_limits(op, layout)
    common_shape(op, "orig_output", "grad")
    for axis in (0, layout.index("C")):
        op.equal(Message("axis {axis} of orig_output", axis=axis), y[axis], x[axis], "that of orig_input")
    return x
