"""Operators that sample an image at another size."""

import math
from collections.abc import Sequence

import numpy as np

from tilescope.inference.context import RuleError
from tilescope.rules.geometry.sizes import check_count
from tilescope.rules.onnx.elements import NOT_KNOWN, Element, element_count, exact_ratio
from tilescope.rules.onnx.node import Node, operator
from tilescope.symbolic import Expr, ExprLike, Shape, integer


def _with_sizes(node: Node, axes: Sequence[int], sizes: Sequence[Expr | None]) -> Shape:
    check_count("sizes", sizes, len(axes))
    changed = dict(zip(axes, sizes, strict=True))
    return node.or_unknown([changed.get(d, size) for d, size in enumerate(node.shape())])


def _scaled(size: Expr, scale: Element) -> Expr | None:
    """floor(size * scale) in 32-bit floats, which has a formula only where no rounding can happen."""
    if ratio := exact_ratio(scale):
        return size * ratio[0] // ratio[1]
    if isinstance(scale, float) and size.constant is not None and abs(scale * size.constant) < 2**63:
        return integer(math.floor(np.float32(scale) * np.float32(size.constant)))
    return None


def _by_scales(node: Node, axes: Sequence[int], scales: Sequence[Element] | None) -> Shape:
    scales = [NOT_KNOWN] * len(axes) if scales is None else scales
    check_count("scales", scales, len(axes))
    return _with_sizes(node, axes, [_scaled(node.shape()[d], scale) for d, scale in zip(axes, scales, strict=True)])


def _keeping_aspect(old: Sequence[Expr], new: Sequence[Expr | None], policy: object) -> list[Expr | None]:
    pairs = [(a.constant, b.constant) for a, b in zip(old, new, strict=True) if a.constant and b and b.constant]
    if len(pairs) < len(old):
        return [None] * len(old)
    scale = (min if policy == "not_larger" else max)((b / a for a, b in pairs), default=1)
    return [integer(math.floor(scale * a + 0.5)) for a, _ in pairs]


@operator("Resize")
def resize(node: Node) -> Shape:
    """out[d] = sizes[d], or floor(x[d] * scales[d]), on each of axes"""
    source = node.shape()
    axes = node.axes(len(source))
    # Before operator set 13, an unused input could not be omitted, and was given empty.
    if not node.has(3) or element_count(node.input(3).valid) == 0:
        return _by_scales(node, axes, node.elements(1 if node.before(11) else 2))
    sizes = [None] * len(axes) if node.input(3).values is None else node.sizes(3)
    check_count("sizes", sizes, len(axes))
    if (policy := node.op.attribute("keep_aspect_ratio_policy", "stretch")) != "stretch":
        return _with_sizes(node, axes, _keeping_aspect([source[d] for d in axes], sizes, policy))
    return _with_sizes(node, axes, sizes)


@operator("Upsample")
def upsample(node: Node) -> Shape:
    """out[d] = floor(x[d] * scales[d])"""
    axes = range(len(node.shape()))
    if node.has(1):
        return _by_scales(node, axes, node.elements(1))
    scales = node.op.attribute("scales")
    if not isinstance(scales, list) or not all(isinstance(scale, float) for scale in scales):
        raise RuleError("the attribute scales must be a list of floats, and is {value}", value=scales)
    return _by_scales(node, axes, scales)


@operator("CenterCropPad")
def crop_or_pad(node: Node) -> Shape:
    """out[axes[k]] = shape[k]"""
    return _with_sizes(node, node.axes(len(node.shape())), node.sizes(1))


@operator("GridSample")
def grid_sample(node: Node) -> Shape:
    """out = [N, C, *grid[1:-1]]"""
    source = node.shape(least_rank=3)
    return *source[:2], *node.shape(1, rank=len(source))[1:-1]


@operator("AffineGrid")
def affine_grid(node: Node) -> tuple[ExprLike, ...]:
    """out = [N, *size[2:], the number of spatial axes]"""
    size = node.or_unknown(node.sizes(1))
    check_count("size", size, 4, 5)
    return node.shape(rank=3)[0], *size[2:], len(size) - 2


@operator("RoiAlign MaxRoiPool")
def regions(node: Node) -> tuple[ExprLike, ...]:
    """out = [the number of regions, C, output_height, output_width]"""
    sides = [node.positive(f"output_{side}", 1) for side in ("height", "width")]
    return node.shape(1, rank=2)[0], node.shape(rank=4)[1], *node.op.integers("pooled_shape", sides)
