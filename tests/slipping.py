"""Correct kernels of our own, written in several styles, and the slips that people make in them."""

BLOCKS = """
TILE = 16


@pypto.frontend.jit
def blocks(x: T([DYN, 4, 16], F32), scale: T([DYN, 64], F32), y: T([DYN, 64], F32)):
    rows = x.shape[0]
    count = (rows + TILE - 1) // TILE  # 块数
    for block in pypto.loop(0, count, 1):
        start = block * TILE
        left = (rows - start).min(TILE)
        pypto.set_vec_tile_shapes(16, 4, 16)
        cube = pypto.view(x, [TILE, 4, 16], [start, 0, 0],
                          valid_shape=[left, 4, 16])
        flat = pypto.reshape(
            cube * 0.5,
            [TILE, 64], valid_shape=[left, 64],  # Two axes become one.
        )
        pypto.set_vec_tile_shapes(16, 64)
        factors = scale.view([TILE, 64], [start, 0], valid_shape=[left, 64])
        peak = pypto.amax(flat, 0, True)
        pypto.assemble(flat * factors - peak, [block * TILE, 0], y)
blocks(torch.ones(32, 4, 16), torch.ones(32, 64), torch.ones(32, 64))
"""

PAGES = """
from dataclasses import dataclass


@dataclass
class Walk:
    length: object
    pages: object


def ceil_div(a, b):
    return (a + b - 1) // b


def load_page(cache, at, rows, size):
    return pypto.view(cache, [size, 64], [at * size, 0], valid_shape=[rows, 64])


def sum_pages(cache, table, s, walk, size, y):
    total = pypto.tensor([1, 64], F32)
    for p in pypto.loop(walk.pages, unroll_list=[2, 1]):
        rows = pypto.min(walk.length - p * size, size)
        part = pypto.sum(load_page(cache, table[s, p], rows, size), 0, True)
        if pypto.cond(pypto.is_loop_begin(p)):
            total[:] = part
        else:
            total[:] = total + part
        if pypto.cond(pypto.is_loop_end(p)):
            y.assemble(total * 1.0, [s, 0])


@pypto.frontend.jit
def pages(cache: T([DYN, 64], F32), table: T([DYN, 8], I32), lengths: T([DYN], I32), y: T([DYN, 64], F32), size: int):
    pypto.set_vec_tile_shapes(16, 64)
    for s in pypto.loop(lengths.shape[0]):
        sum_pages(cache, table, s, Walk(lengths[s], pages=ceil_div(lengths[s], size)), size, y)
ints = dict(dtype=torch.int32)
pages(torch.ones(64, 64), torch.zeros(1, 8, **ints), torch.tensor([32], **ints), torch.ones(1, 64), 32)
"""

STAGED = """
@pypto.frontend.jit
def staged(x: T([DYN, 64, 64], F32), y: T([DYN, 2, 64], F32)):
    pypto.set_vec_tile_shapes(1, 16, 64)
    for b in pypto.loop(x.shape[0]):
        stage = pypto.tensor([1, 64, 64], F32)
        for i in pypto.loop(4):
            stage.assemble(pypto.exp(pypto.view(x, [1, 16, 64], [b, 16 * i, 0])), [0, 16 * i, 0])
        for j in pypto.loop(2, submit_before_loop=True):
            y.assemble(pypto.sum(pypto.view(stage, [1, 32, 64], [0, 32 * j, 0]), 1, True), [b, j, 0])
staged(torch.ones(2, 64, 64), torch.ones(2, 2, 64))
"""

SUMMED = """
@pypto.frontend.jit
def summed(x: T([DYN, 64], F32), y: T([1, 64], F32)):
    pypto.set_vec_tile_shapes(16, 64)
    total = pypto.tensor([1, 64], F32)
    count = (x.shape[0] + 15) // 16
    for i in pypto.loop(count):
        part = pypto.sum(pypto.view(x, [16, 64], [16 * i, 0]), 0, True)
        if i == 0:
            total[:] = part
        else:
            total[:] = total + part
        if i == count - 1:
            y.assemble(total * 2.0, [0, 0])
summed(torch.ones(32, 64), torch.ones(1, 64))
"""

TWICE = """
@pypto.frontend.jit
def twice(x: T([DYN, 64], F32), y: T([DYN, 64], F32), z: T([DYN, 64], F32)):
    pypto.set_vec_tile_shapes(16, 64)
    for i in pypto.loop((x.shape[0] + 15) // 16):
        y.assemble(pypto.exp(pypto.view(x, [16, 64], [16 * i, 0])), [16 * i, 0])
    for j in pypto.loop((x.shape[0] + 15) // 16):
        z.assemble(pypto.abs(pypto.view(x, [16, 64], [16 * j, 0])), [16 * j, 0])
twice(torch.ones(32, 64), torch.ones(32, 64), torch.ones(32, 64))
"""


CLAMPED = """
@pypto.frontend.jit
def clamped(k: T([DYN, 64], F32), v: T([DYN, 64], F32), lengths: T([DYN], I32), y: T([DYN, 64], F32)):
    pypto.set_vec_tile_shapes(16, 64)
    for s in pypto.loop(lengths.shape[0]):
        used = (lengths[s] - 1).max(0).min(48)
        for p, _ in pypto.loop_unroll(0, (used + 16 - 1) // 16, 1, unroll_list=[1]):
            at = 48 * s + 16 * p
            keys = pypto.view(k, [16, 64], [at, 0], valid_shape=[(used - 16 * p).min(16), 64])
            values = pypto.view(v, [16, 64], [at, 0], valid_shape=[(used - 16 * p).min(16), 64])
            y.assemble(pypto.sum(keys * values, 0, True), [3 * s + p, 0])
clamped(torch.ones(48, 64), torch.ones(48, 64), torch.tensor([49], dtype=torch.int32), torch.ones(3, 64))
"""

CACHED = """
@pypto.frontend.jit
def cached(x: T([DYN, 64], F32), places: T([DYN, 1], I32), old: T([32, 64], F32), new: T([32, 64], F32)):
    pypto.set_vec_tile_shapes(1, 64)
    for t in pypto.loop(x.shape[0]):
        row, place = pypto.view(x, [1, 64], [t, 0]), pypto.view(places, [1, 1], [t, 0])
        new.move(pypto.scatter_update(old, -2, place, row * 2.0))
cached(torch.ones(2, 64), torch.zeros(2, 1, dtype=torch.int32), torch.ones(32, 64), torch.ones(32, 64))
"""


def slipped(kernel, *changes):
    """Each pair is a text that the kernel has once, and what takes its place."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert kernel.count(old) == 1, old
        kernel = kernel.replace(old, new)
    return kernel
