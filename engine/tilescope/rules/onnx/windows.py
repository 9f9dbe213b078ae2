"""Convolution and pooling."""

from collections.abc import Sequence

from tilescope.diagnostics import Message
from tilescope.inference.context import Output, RuleError
from tilescope.rules.geometry.sizes import agree, at_least, check_count, listed
from tilescope.rules.geometry.windows import Window
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Expr, ExprLike, Kind, Shape, any_of, apply

_PADDINGS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def _per_axis(node: Node, name: str, count: int, default: int | None) -> list[int]:
    values = node.op.integers(name, None if default is None else [default] * count)
    check_count(name, values, count)
    if default != 0 and min(values) < 1:
        raise RuleError("{name} is {values}, and must be positive", name=name, values=listed(values))
    return values


def _padding(node: Node) -> str:
    if (mode := node.op.attribute("auto_pad", "NOTSET") or "NOTSET") not in _PADDINGS:
        raise RuleError("auto_pad is {mode}, and must be one of {modes}", mode=mode, modes=", ".join(_PADDINGS))
    return str(mode)


def _windows(node: Node, image: Shape, kernel: Sequence[ExprLike] | None = None) -> list[tuple[Window, Expr]]:
    """Each spatial axis's window and size."""
    rank = len(image)
    pads = _per_axis(node, "pads", 2 * rank, 0) if _padding(node) == "NOTSET" else [0] * (2 * rank)
    strides, dilations = (_per_axis(node, name, rank, 1) for name in ("strides", "dilations"))
    kernel = kernel or _per_axis(node, "kernel_shape", rank, None)
    return list(zip(map(Window, kernel, strides, dilations, pads, pads[rank:]), image, strict=True))


def slid(node: Node, image: Shape, kernel: Shape | None = None) -> list[Expr]:
    windows, ceil = _windows(node, image, kernel), node.op.flag("ceil_mode")
    if _padding(node).startswith("SAME"):
        return [window.same(size) for window, size in windows]
    for axis, (window, size) in enumerate(windows, 2):
        # A pooling window may be larger than its input, for as long as the result's size is not negative.
        least = 0 if kernel else 1 - 2 * window.stride
        at_least(node.simplify, "the padded input less the kernel", window.slack(size), least)
        if not kernel and not ceil:
            _warn_of_large_window(node, axis, window, size)
    return [window.pooled(size, ceil=ceil) for window, size in windows]


def _warn_of_large_window(node: Node, axis: int, window: Window, size: Expr) -> None:
    """The specification rounds the negative slack down, and onnxruntime rounds it toward zero."""
    slack = window.slack(size)
    if window.stride > 1 and node.simplify.bounds(slack).low < 0:
        cause = Message(
            "on axis {axis}, the window of {span} is larger than the padded input of {size}. The result's size is "
            "{specified} by the specification, and {actual} in onnxruntime",
            axis=axis, span=window.span, size=slack + window.span, specified=slack // window.stride,
            actual=slack // window.stride + 1,
        )  # fmt: skip
        node.warn_unless(any_of(apply(Kind.GE, slack, 0), apply(Kind.EQ, slack, -window.stride)), cause)


@operator("Conv ConvInteger QLinearConv DeformConv")
def convolution(node: Node) -> Output:
    """out = [N, M, *image], where image[d] = (x[d] + pads - dilation*(kernel - 1) - 1) / stride + 1"""
    return convolved(node, node.shape(least_rank=3))


def convolved(node: Node, source: Shape) -> Output:
    is_quantized = node.name == "QLinearConv"
    weights = node.shape(3 if is_quantized else 1, rank=len(source))
    taken = weights[1] * node.positive("group", 1)
    agree(node.simplify, "the number of channels", source[1], "that of the weights times group", taken)
    dtype = "INT32" if node.name == "ConvInteger" else node.input(7 if is_quantized else 0).dtype
    return Output((source[0], weights[0], *slid(node, source[2:], weights[2:])), dtype)


@operator("MaxPool AveragePool LpPool")
def pool(node: Node) -> list[Result]:
    """out = [N, C, *image], where image[d] = (x[d] + pads - dilation*(kernel - 1) - 1) / stride + 1, or its ceiling"""
    source = node.shape(least_rank=3)
    shape = (*source[:2], *slid(node, source[2:]))
    return [shape, Output(shape, "INT64")]


@operator("ConvTranspose")
def transposed_convolution(node: Node) -> tuple[ExprLike, ...]:
    """out = [N, M*group, *image]; image[d] = stride*(x[d] - 1) + dilation*(kernel - 1) + 1 + output_padding - pads"""
    source = node.shape(least_rank=3)
    weights, rank = node.shape(1, rank=len(source)), len(source) - 2
    agree(node.simplify, "the number of channels", source[1], "that of the weights", weights[0])
    front, windows = (source[0], weights[1] * node.positive("group", 1)), _windows(node, source[2:], weights[2:])
    if node.op.has("output_shape"):
        check_count("output_shape", stated := node.op.integers("output_shape"), rank, rank + 2)
        return *front, *stated[-rank:]
    extras = _per_axis(node, "output_padding", rank, 0)
    if _padding(node).startswith("SAME"):
        for axis, ((window, size), extra) in enumerate(zip(windows, extras, strict=True), 2):
            specified, actual = node.simplify.shape((size * window.stride, window.spread(size, extra)))
            cause = Message(
                "with SAME padding and a kernel below its stride, axis {axis} has size {specified} by the "
                "specification, and size {actual} in onnxruntime",
                axis=axis, specified=specified, actual=actual,
            )  # fmt: skip
            node.warn_unless(apply(Kind.GE, window.span + extra, window.stride), cause)
        return *front, *(size * window.stride for window, size in windows)
    return *front, *(window.spread(size, extra) for (window, size), extra in zip(windows, extras, strict=True))


@operator("MaxUnpool")
def unpool(node: Node) -> Shape:
    """out = output_shape, or [N, C, *image], where image[d] = stride*(x[d] - 1) + kernel - pads"""
    if node.has(2):
        return node.or_unknown(node.sizes(2))
    source = node.shape(least_rank=3)
    return *source[:2], *(window.spread(size) for window, size in _windows(node, source[2:]))
