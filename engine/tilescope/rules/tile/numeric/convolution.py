"""Convolution: whole, and as the moves that turn its tiles into a matrix product."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.interface import Array, Block, Sizes, Step, Update, joined
from tilescope.rules.tile.numeric.layout import blocked, channel_block, fractal, restored
from tilescope.rules.tile.numeric.matmul import leave_accumulator, product

_IS_BLOCKED_IN = {2: True, 3: False}
_IS_BLOCKED_OUT = {1: True, 3: False}
"""By the copy's mode: whether the tensor in global memory has a blocked layout."""


def _windows(array: Array, size: Sizes, strides: Sizes, dilations: Sizes, paddings: Sizes) -> Array:
    """The last axes become the positions of a window, and then the places in it."""
    outer = array.ndim - len(size)
    padded = np.pad(array, [*[(0, 0)] * outer, *zip(paddings[::2], paddings[1::2], strict=True)])
    spans = [(n - 1) * gap + 1 for n, gap in zip(size, dilations, strict=True)]
    every = sliding_window_view(padded, spans, tuple(range(outer, array.ndim)))
    return every[tuple(slice(None, None, n) for n in (*[1] * outer, *strides, *dilations))]


def _depth_first(step: Step, name: str, for_each_axis: int = 1) -> Sizes:
    """PyPTO lists the height, the width and then any depth."""
    values = step.integers(name)
    return values[2 * for_each_axis :] + values[: 2 * for_each_axis]


@computes("CONV", "CONV2D", "CONV3D")
def convolution(step: Step) -> Block:
    groups, is_blocked = step.integer("groups", 1), len(step.input().shape) > 2 + len(step.integers("strides"))
    if is_blocked:
        image = restored(step, 0, blocked, step.integers("ori_fmap_shape"), groups)
        weights = restored(step, 1, fractal, step.integers("ori_weight_shape"), groups)
    else:
        image, weights = step.read(0, step.input(0).shape), step.read(1, step.input(1).shape)
    batch, (filters, channels, *size) = len(image.data), weights.data.shape
    geometry = _depth_first(step, "strides"), _depth_first(step, "dilations"), _depth_first(step, "paddings", 2)
    windows = image.moved(lambda array: np.moveaxis(_windows(array, tuple(size), *geometry), 1, 1 + len(size)))
    places, k = windows.data.shape[1 : 1 + len(size)], channels * math.prod(size)
    columns = windows.moved(lambda array: np.moveaxis(array.reshape(batch, math.prod(places), groups, k), 1, -1))
    result = product(weights.moved(lambda array: array.reshape(groups, filters // groups, k)), columns)
    if len(step.inputs) > 2:
        bias = step.read(2, (1, filters)).moved(lambda array: array.reshape(groups, filters // groups, 1))
        result = Block(result.data + bias.data, joined(result.poison, bias.poison))
    whole = result.data.shape
    result = result.moved(lambda array: np.broadcast_to(array, whole).reshape(batch, filters, *places))
    return result.moved(lambda array: blocked(array, groups, channel_block(step))) if is_blocked else result


def _moved_shape(step: Step, rank: int) -> Sizes:
    """The first of the copy's two shapes. Their ranks differ, so the reader cannot tell where it ends."""
    return (*step.integers("tile", ()), *step.integers("raw_shape", ()))[:rank]


@computes("L1_COPY_IN_CONV")
def convolution_to_l1(step: Step) -> Block:
    offset, is_image = step.integers("offset"), step.flag("is_fmap")
    is_blocked = step.choice("copy_in_mode", _IS_BLOCKED_IN)
    strides = [1] * len(offset)
    if is_image and step.flag("is_conv3d"):
        strides[1 if is_blocked else 2] = step.integer("src_d_stride", 1)
    sizes = zip(offset, _moved_shape(step, len(offset)), strides, strict=True)
    window = tuple(slice(start, max(start + (n - 1) * stride + 1, start), stride) for start, n, stride in sizes)
    tile = step.read_stored(0, tuple(part.stop for part in window)).moved(lambda array: array[window])
    layout = blocked if is_image else fractal
    return tile if is_blocked else tile.moved(lambda array: layout(array, 1, channel_block(step)))


@computes("IMG2COL")
def windows_to_rows(step: Step) -> Block:
    """Each position of the window gives a row, ordered by block of channels, place in the window, and channel."""
    size, strides, dilations = (
        (step.integer(f"{name}_h"), step.integer(f"{name}_w")) for name in ("filter", "stride", "dilation")
    )
    paddings = tuple(step.integer(f"pad_{side}") for side in ("top", "bottom", "left", "right"))
    step.choice("pad_value", {0: None}, 0)
    (rows, columns), first_row, first_column = step.outputs[0].shape, step.integer("post_m"), step.integer("post_k")

    def as_matrix(tile: Array) -> Array:
        planes = np.moveaxis(tile.reshape(math.prod(tile.shape[:-3]), *tile.shape[-3:]), -1, 1)
        windows = _windows(planes, size, strides, dilations, paddings).transpose(2, 3, 0, 4, 5, 1)
        matrix = windows.reshape(math.prod(windows.shape[:2]), -1)
        return matrix[first_row : first_row + rows, first_column : first_column + columns]

    return step.read_stored(0, step.input().shape).moved(as_matrix)


@computes("LOAD2D")
def weights_to_columns(step: Step) -> Block:
    (rows, columns), first_row, first_column = step.outputs[0].shape, step.integer("post_k"), step.integer("post_n")
    k1, n1, n0, k0 = shape = step.input().shape
    matrix = step.read_stored(0, shape).moved(lambda tile: tile.transpose(0, 3, 1, 2).reshape(k1 * k0, n1 * n0))
    return matrix.moved(lambda array: array[first_row : first_row + rows, first_column : first_column + columns])


@computes("L0C_COPY_OUT_CONV")
def convolution_result(step: Step) -> Update:
    """The rows of the product are pixels, and its columns are channels."""
    offset, shape = step.integers("offset"), step.outputs[0].shape
    is_blocked = step.choice("copy_out_mode", _IS_BLOCKED_OUT)
    top, left = offset[-3:-1] if is_blocked else offset[-2:]
    if "cut_w" in step.attributes:
        (count, channels), width = step.integers("l0c_valid_mn"), step.integer("real_cut_w")
        down, across = np.divmod(np.arange(count), max(width, 1))
        taken, h, w = down * step.integer("cut_w") + across, top + down, left + across
    else:
        # In 0.2.0 the pixels follow one another in memory, from the offset on.
        count, channels = _moved_shape(step, 2)
        taken = np.arange(count)
        h, w = np.divmod(top * shape[-1] + left + taken, shape[-1])
    source = step.read(0, (int(taken.max(initial=-1)) + 1, channels)).moved(lambda array: array[taken])
    result, c, h, w = leave_accumulator(step, source), np.arange(channels), h[:, None], w[:, None]
    if is_blocked:
        index = (*offset[:-4], offset[-4] + c // shape[-1], h, w, c % shape[-1])
    else:
        index = (offset[0], offset[1] + c, *offset[2:-2], h, w)
    return Update(index, result.data, result.poison)
