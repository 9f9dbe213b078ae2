"""Operators that move elements without changing them."""

from itertools import accumulate

import numpy as np

from tilescope.diagnostics import Message
from tilescope.inference.context import NotInferableError, Output, RuleError
from tilescope.rules.geometry import arrangement
from tilescope.rules.geometry.sizes import ZERO, at_least, check_count, distinct_axes, exact_quotient
from tilescope.rules.onnx.elements import element_count, numbers, rearranged
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Shape, ceil_div, product


def _same_elements(node: Node, shape: Shape) -> Output:
    values = node.input().values
    if values is None:
        return Output(shape)
    return Output(shape, values=values if element_count(node.simplify.shape(shape)) == len(values) else None)


@operator("Reshape")
def reshape(node: Node) -> Output:
    """out = the elements of shape, where 0 copies x's size (unless allowzero) and -1 takes what is left"""
    target, allow_zero = node.sizes(1, "shape"), node.op.flag("allowzero")
    if (source := node.input().valid) is None:
        relative = (-1,) if allow_zero else (-1, 0)
        return Output(node.or_unknown([None if size and size.constant in relative else size for size in target]))
    return _same_elements(
        node, arrangement.reshape(node.simplify, source, node.or_unknown(target), allow_zero=allow_zero)
    )


@operator("Flatten")
def flatten(node: Node) -> Output:
    """out = [product of x[:axis], product of x[axis:]]"""
    shape, axis = node.shape(), node.op.integer("axis", 1)
    if axis != len(shape):
        axis = node.axis(len(shape), 1)
    return _same_elements(node, (product(shape[:axis]), product(shape[axis:])))


@operator("Squeeze")
def squeeze(node: Node) -> Output:
    """out = x without axes, or without every axis of size 1 where none are given"""
    if (shape := arrangement.squeeze(node.simplify, node.shape(), node.integers(1, "axes") or ())) is None:
        raise NotInferableError("it drops every axis of size 1, and only the run decides which those are")
    return _same_elements(node, shape)


@operator("Unsqueeze")
def unsqueeze(node: Node) -> Output:
    """out = x with a 1 at each of axes"""
    if (axes := node.integers(1, "axes")) is None:
        raise RuleError("it needs axes, as an input or an attribute")
    return _same_elements(node, arrangement.unsqueeze(node.shape(), axes))


@operator("Transpose")
def transpose(node: Node) -> Output:
    """out[d] = x[perm[d]]; no perm reverses the axes"""
    source = node.shape()
    perm = node.op.integers("perm", list(range(len(source)))[::-1])
    shape = arrangement.transpose(source, perm)
    return Output(shape, values=rearranged(shape, [node.input()], lambda x: x.transpose(perm)))


@operator("Expand")
def expand(node: Node) -> Output:
    """out = x and the elements of shape, broadcast as in NumPy"""
    shape = node.broadcast(node.shape(), node.or_unknown(node.sizes(1)))
    for size in shape:
        at_least(node.simplify, "an item of shape", size, 0)
    return Output(shape, values=rearranged(shape, [node.input()], lambda x: np.broadcast_to(x, numbers(shape))))


@operator("Tile")
def tile(node: Node) -> Output:
    """out[d] = x[d] * repeats[d]"""
    source = node.shape()
    repeats = node.or_unknown([None] * len(source) if node.input(1).values is None else node.sizes(1))
    check_count("repeats", repeats, len(source))
    shape = arrangement.tile(node.simplify, source, repeats)
    return Output(shape, values=rearranged(shape, [node.input()], lambda x: np.tile(x, numbers(repeats))))


@operator("Concat")
def concat(node: Node) -> Output:
    """out[axis] = the sum of the inputs' sizes there; the other axes agree"""
    shapes, axis = node.shapes(), node.op.integer("axis")
    shape = arrangement.concat(node.simplify, shapes, axis)
    return Output(shape, values=rearranged(shape, node.op.inputs, lambda *parts: np.concatenate(parts, axis)))


@operator("Split")
def split(node: Node) -> list[Result]:
    """out_k[axis] = split[k]; with no split the parts are equal, and the last may be smaller"""
    source = node.shape()
    axis, count = node.axis(len(source), 0), max(node.declared_outputs(), 1)
    if node.has(1) or node.op.has("split"):
        parts = node.or_unknown(node.sizes(1, "split"))
        check_count("split", parts, count)
    elif node.op.has("num_outputs"):
        part = ceil_div(source[axis], count)
        parts = (*[part] * (count - 1), source[axis] - part * (count - 1))
    else:
        parts = (
            exact_quotient(node.simplify, Message("axis {axis} of the input", axis=axis), source[axis], count),
        ) * count
    shapes = arrangement.split(node.simplify, source, axis, parts)
    if node.input().values is None or element_count(parts) is None:
        return list(shapes)
    cuts = list(accumulate(numbers(parts)))

    def piece(k: int) -> Output:
        return Output(shapes[k], values=rearranged(shapes[k], [node.input()], lambda x: np.split(x, cuts, axis)[k]))

    return list(map(piece, range(count)))


@operator("Pad")
def pad(node: Node) -> Shape:
    """out[d] = x[d] + pads_before[d] + pads_after[d], on each of axes"""
    source = node.shape()
    given = node.integers(3, "axes")
    axes = range(len(source)) if given is None else distinct_axes("axes", given, len(source))
    depends_on_data = node.has(1) and node.input(1).values is None
    pads = [None] * (2 * len(axes)) if depends_on_data else node.sizes(1, "pads")
    check_count("pads", pads, 2 * len(axes))
    before, after, result = [ZERO] * len(source), [ZERO] * len(source), list(source)
    for axis, first, last in zip(axes, pads, pads[len(axes) :], strict=False):
        if first and last:
            before[axis], after[axis] = first, last
        else:
            result[axis] = node.unknown(axis)
    return arrangement.pad(node.simplify, tuple(result), before, after)


@operator("DepthToSpace")
def depth_to_space(node: Node) -> Shape:
    """out = [N, C / blocksize², H * blocksize, W * blocksize]"""
    (n, c, h, w), block = node.shape(rank=4), node.positive("blocksize")
    return n, exact_quotient(node.simplify, "the number of channels", c, block**2), h * block, w * block


@operator("SpaceToDepth")
def space_to_depth(node: Node) -> Shape:
    """out = [N, C * blocksize², H / blocksize, W / blocksize]"""
    (n, c, *image), block = node.shape(rank=4), node.positive("blocksize")
    return n, c * block**2, *(exact_quotient(node.simplify, "a side of the image", side, block) for side in image)


@operator("Col2Im")
def columns_to_image(node: Node) -> Shape:
    """out = [N, x[1] / product of block_shape, *image_shape]"""
    n, columns, _ = node.shape(rank=3)
    block = product(size or node.unknown(f"block {d}") for d, size in enumerate(node.sizes(2)))
    return n, exact_quotient(node.simplify, "axis 1 of the input", columns, block), *node.or_unknown(node.sizes(1))
