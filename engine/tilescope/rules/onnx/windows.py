"""Convolution and pooling."""

from collections.abc import Sequence

from tilescope.inference.context import Output, RuleError
from tilescope.rules.geometry.sizes import agree, at_least, check_count, listed
from tilescope.rules.geometry.windows import Window
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Expr, ExprLike, Shape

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


def _slid(node: Node, image: Shape, kernel: Shape | None = None) -> list[Expr]:
    windows, ceil = _windows(node, image, kernel), node.op.flag("ceil_mode")
    if _padding(node).startswith("SAME"):
        return [window.same(size) for window, size in windows]
    for window, size in windows if kernel else ():
        at_least(node.simplify, "the padded input less the kernel", window.slack(size), 0)
    return [window.pooled(size, ceil=ceil) for window, size in windows]


@operator("Conv ConvInteger QLinearConv DeformConv")
def convolution(node: Node) -> Output:
    """out = [N, M, *image], where image[d] = (x[d] + pads - dilation*(kernel - 1) - 1) / stride + 1"""
    is_quantized = node.name == "QLinearConv"
    source = node.shape(least_rank=3)
    weights = node.shape(3 if is_quantized else 1, rank=len(source))
    taken = weights[1] * node.positive("group", 1)
    agree(node.simplify, "the number of channels", source[1], "that of the weights times group", taken)
    dtype = "INT32" if node.name == "ConvInteger" else node.input(7 if is_quantized else 0).dtype
    return Output((source[0], weights[0], *_slid(node, source[2:], weights[2:])), dtype)


@operator("MaxPool AveragePool LpPool")
def pool(node: Node) -> list[Result]:
    """out = [N, C, *image], where image[d] = (x[d] + pads - dilation*(kernel - 1) - 1) / stride + 1, or its ceiling"""
    source = node.shape(least_rank=3)
    shape = (*source[:2], *_slid(node, source[2:]))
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
    if _padding(node).startswith("SAME"):
        return *front, *(size * window.stride for window, size in windows)
    extras = _per_axis(node, "output_padding", rank, 0)
    return *front, *(window.spread(size, extra) for (window, size), extra in zip(windows, extras, strict=True))


@operator("MaxUnpool")
def unpool(node: Node) -> Shape:
    """out = output_shape, or [N, C, *image], where image[d] = stride*(x[d] - 1) + kernel - pads"""
    if node.has(2):
        return node.or_unknown(node.sizes(2))
    source = node.shape(least_rank=3)
    return *source[:2], *(window.spread(size) for window, size in _windows(node, source[2:]))
