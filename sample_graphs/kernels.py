"""The kernels behind the real dumps in this folder. The dumps record line numbers, so compile again after an edit."""

import pypto
from pypto import DT_FP16, DT_FP32, DT_INT32, DYNAMIC, Tensor


def three_tiles(x: Tensor([DYNAMIC, 64], DT_FP32), y: Tensor([DYNAMIC, 64], DT_FP32)):
    """y = exp(x / 2), 48 rows at a time, in tiles of 16 rows."""
    pypto.set_vec_tile_shapes(16, 64)
    height = x.shape[0]
    for i in pypto.loop((height + 47) // 48, name="blocks", idx_name="i"):
        block = pypto.view(x, [48, 64], [48 * i, 0], valid_shape=[(height - 48 * i).min(48), 64])
        pypto.set_semantic_label("halve")
        half = block * 0.5
        pypto.set_semantic_label("exp")
        y.assemble(pypto.exp(half), [48 * i, 0])


def rms_norm(x: Tensor([DYNAMIC, 96], DT_FP32), y: Tensor([DYNAMIC, 96], DT_FP32)):
    """Each row of y is that of x over its root mean square."""
    pypto.set_vec_tile_shapes(8, 96)
    height = x.shape[0]
    for i in pypto.loop((height + 15) // 16, name="blocks", idx_name="i"):
        pypto.set_semantic_label("load")
        block = pypto.view(x, [16, 96], [16 * i, 0], valid_shape=[(height - 16 * i).min(16), 96])
        pypto.set_semantic_label("mean square")
        mean = pypto.sum(block * block, -1, True) / 96.0
        pypto.set_semantic_label("scale")
        y.assemble(block / pypto.sqrt(mean), [16 * i, 0])


def dense_relu(x: Tensor([DYNAMIC, 128], DT_FP16), w: Tensor([32, 128], DT_FP16), y: Tensor([DYNAMIC, 32], DT_FP32)):
    """y = relu(x @ w.T), with K in two pieces."""
    pypto.set_vec_tile_shapes(16, 32)
    pypto.set_cube_tile_shapes([32, 32], [64, 128], [32, 32])
    height = x.shape[0]
    for i in pypto.loop((height + 31) // 32, name="blocks", idx_name="i"):
        pypto.set_semantic_label("dense")
        product = pypto.matmul(pypto.view(x, [32, 128], [32 * i, 0]), w, DT_FP32, b_trans=True)
        pypto.set_semantic_label("relu")
        y.assemble(pypto.relu(product), [32 * i, 0])


def ragged_sums(x: Tensor([DYNAMIC, 32], DT_FP32), starts: Tensor([DYNAMIC], DT_INT32),
                counts: Tensor([DYNAMIC], DT_INT32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    """Row g of y sums the counts[g] rows of x that begin at starts[g]."""
    pypto.set_vec_tile_shapes(8, 32)
    for g in pypto.loop(counts.shape[0], name="groups", idx_name="g"):
        running = pypto.tensor([1, 32], DT_FP32, "running")
        for k in pypto.loop((counts[g] + 15) // 16, name="chunks", idx_name="k"):
            chunk = pypto.view(x, [16, 32], [starts[g] + 16 * k, 0], valid_shape=[(counts[g] - 16 * k).min(16), 32])
            if pypto.is_loop_begin(k):
                running[:] = pypto.sum(chunk, 0, True)
            else:
                running[:] = running + pypto.sum(chunk, 0, True)
            if pypto.is_loop_end(k):
                y.assemble(running + 0.0, [g, 0])


def wide_layer(x: Tensor([DYNAMIC, 64], DT_FP16), w: Tensor([64, 64], DT_FP16), y: Tensor([DYNAMIC, 64], DT_FP32)):
    """Each row of x @ w less its maximum, 1,024 rows at a time."""
    pypto.set_vec_tile_shapes(16, 64)
    pypto.set_cube_tile_shapes([32, 32], [64, 64], [64, 64])
    for i in pypto.loop((x.shape[0] + 1023) // 1024, name="blocks", idx_name="i"):
        pypto.set_semantic_label("project")
        scores = pypto.matmul(pypto.view(x, [1024, 64], [1024 * i, 0]), w, DT_FP32)
        pypto.set_semantic_label("shift")
        y.assemble(scores - pypto.amax(scores, -1, True), [1024 * i, 0])


def lost_tail(x: Tensor([DYNAMIC, 2, 32], DT_FP32), y: Tensor([DYNAMIC, 64], DT_FP32)):
    """Meant to give the column maxima of each block of -x. The reshape forgets how many rows are valid."""
    height = x.shape[0]
    for i in pypto.loop((height + 7) // 8, name="blocks", idx_name="i"):
        pypto.set_vec_tile_shapes(8, 2, 32)
        block = pypto.view(x, [8, 2, 32], [8 * i, 0, 0], valid_shape=[(height - 8 * i).min(8), 2, 32])
        rows = pypto.reshape(block * -1.0, [8, 64])
        pypto.set_vec_tile_shapes(8, 64)
        y.assemble(pypto.amax(rows + 0.0, 0, True), [i, 0])


def kept_tail(x: Tensor([DYNAMIC, 2, 32], DT_FP32), y: Tensor([DYNAMIC, 64], DT_FP32)):
    """lost_tail, mended: the reshape is told how many rows are valid."""
    height = x.shape[0]
    for i in pypto.loop((height + 7) // 8, name="blocks", idx_name="i"):
        pypto.set_vec_tile_shapes(8, 2, 32)
        block = pypto.view(x, [8, 2, 32], [8 * i, 0, 0], valid_shape=[(height - 8 * i).min(8), 2, 32])
        rows = pypto.reshape(block * -1.0, [8, 64], valid_shape=[(height - 8 * i).min(8), 64])
        pypto.set_vec_tile_shapes(8, 64)
        y.assemble(pypto.amax(rows + 0.0, 0, True), [i, 0])


def lost_zeros(x: Tensor([16, 32], DT_FP32), y: Tensor([16, 32], DT_FP32)):
    """y is 1 more than x in the first 12 rows, and 1 in the last 4. The kernel is right, and PyPTO 0.2.0 breaks it."""
    pypto.set_vec_tile_shapes(16, 32)
    masked = pypto.tensor([16, 32], DT_FP32, "masked")
    masked[0:12, :] = pypto.view(x, [12, 32], [0, 0])
    masked[12:16, :] = pypto.full([4, 32], 0.0, DT_FP32)
    y.assemble(masked + 1.0, [0, 0])


def kept_zeros(x: Tensor([16, 32], DT_FP32), y: Tensor([16, 32], DT_FP32)):
    """lost_zeros, written around the compiler's bug: the rows of x pass through an operation first."""
    pypto.set_vec_tile_shapes(16, 32)
    masked = pypto.tensor([16, 32], DT_FP32, "masked")
    masked[0:12, :] = pypto.view(x, [12, 32], [0, 0]) * 1.0
    masked[12:16, :] = pypto.full([4, 32], 0.0, DT_FP32)
    y.assemble(masked + 1.0, [0, 0])
