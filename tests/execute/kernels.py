"""The kernels behind kernels.tar.xz, which holds some passes of each run of PyPTO 0.2.0.

The dumps record line numbers, so compile again after an edit.
"""

import pypto
from pypto import DT_BF16, DT_FP16, DT_FP32, DT_INT32, DYNAMIC, Tensor


def computed_index(x: Tensor([64, 32], DT_FP32), ids: Tensor([DYNAMIC], DT_INT32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    for i in pypto.loop(ids.shape[0], name="rows", idx_name="i"):
        pypto.set_vec_tile_shapes(8)
        twice = pypto.view(ids, [1], [i]) * 2
        at = twice[0]
        pypto.set_vec_tile_shapes(8, 32)
        y.assemble(pypto.view(x, [1, 32], [at, 0]) + 1.0, [i, 0])


def reshaped_input(x: Tensor([DYNAMIC, 4, 32], DT_FP32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    flat = pypto.reshape(x, [x.shape[0] * 4, 32], inplace=True)
    for i in pypto.loop(y.shape[0], name="rows", idx_name="i"):
        y.assemble(pypto.sum(pypto.view(flat, [4, 32], [i * 4, 0]), 0, True), [i, 0])


def reshaped_output(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([DYNAMIC, 4, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    flat = pypto.tensor([y.shape[0] * 4, 32], DT_FP32, "flat")
    for i in pypto.loop(y.shape[0], name="rows", idx_name="i"):
        flat.assemble(pypto.view(x, [4, 32], [i * 4, 0]) * 2.0, [i * 4, 0])
        y[:] = pypto.reshape(flat, [y.shape[0], 4, 32], inplace=True)


def two_loops(x: Tensor([DYNAMIC, 32], DT_BF16), y: Tensor([DYNAMIC, 32], DT_BF16)):
    pypto.set_vec_tile_shapes(8, 32)
    between = pypto.tensor([x.shape[0], 32], DT_BF16, "between")
    for i in pypto.loop((x.shape[0] + 7) // 8, name="first", idx_name="i"):
        between.assemble(pypto.view(x, [8, 32], [i * 8, 0]) * 3.0, [i * 8, 0])
    for j in pypto.loop((x.shape[0] + 7) // 8, name="second", idx_name="j", unroll_list=[2, 1]):
        y.assemble(pypto.view(between, [8, 32], [j * 8, 0]) + 1.0, [j * 8, 0])


def outer_view(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop((x.shape[0] + 15) // 16, name="blocks", idx_name="i"):
        block = pypto.view(x, [16, 32], [i * 16, 0], valid_shape=[(x.shape[0] - i * 16).min(16), 32])
        twice = block * 2.0
        for j in pypto.loop(2, name="halves", idx_name="j"):
            half = pypto.view(twice, [8, 32], [j * 8, 0]) + pypto.view(block, [8, 32], [j * 8, 0])
            y.assemble(half, [i * 16 + j * 8, 0])


def triangle(x: Tensor([16, 32], DT_FP32), y: Tensor([16, 32], DT_FP32), counts: Tensor([40], DT_INT32)):
    pypto.set_vec_tile_shapes(8, 16)
    y[:] = pypto.triu(x, 1)
    pypto.set_vec_tile_shapes(16)
    counts[:] = pypto.arange(3, 43, 1)


def two_products(a: Tensor([64, 32], DT_FP16), b: Tensor([64, 32], DT_FP16), c: Tensor([64, 32], DT_FP16),
                 y: Tensor([64, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(32, 32)
    pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32])
    first = pypto.matmul(a, b, DT_FP16, b_trans=True)
    pypto.set_cube_tile_shapes([64, 64], [64, 64], [32, 32])
    y[:] = pypto.matmul(first, c, DT_FP32)


def swapped_heads(x: Tensor([DYNAMIC, 4, 32], DT_FP32), y: Tensor([4, DYNAMIC, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(4, 4, 32)
    for i in pypto.loop((x.shape[0] + 7) // 8, name="blocks", idx_name="i"):
        y.assemble(pypto.transpose(pypto.view(x, [8, 4, 32], [i * 8, 0, 0]) * 2.0, 0, 1), [0, i * 8, 0])


def cache_update(rows: Tensor([DYNAMIC, 32], DT_FP32), places: Tensor([DYNAMIC, 1], DT_INT32),
                 cache: Tensor([DYNAMIC, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(4, 32)
    for i in pypto.loop((rows.shape[0] + 3) // 4, name="blocks", idx_name="i"):
        new = pypto.view(rows, [4, 32], [i * 4, 0]) * 2.0
        cache[:] = pypto.scatter_update(cache, -2, pypto.view(places, [4, 1], [i * 4, 0]), new)


def spilled(x: Tensor([16, 1024], DT_FP32), y: Tensor([16, 1024], DT_FP32)):
    pypto.set_vec_tile_shapes(16, 1024)
    a = x + 1.0
    b = a * a
    c = b * b
    d = c * b
    y[:] = (d - c) * b + a


def too_tall(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    """Faulty: the valid rows are not limited to the tile."""
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop((x.shape[0] + 7) // 8, name="blocks", idx_name="i"):
        block = pypto.view(x, [8, 32], [i * 8, 0], valid_shape=[x.shape[0] - i * 8, 32])
        y.assemble(pypto.exp(block), [i * 8, 0])
