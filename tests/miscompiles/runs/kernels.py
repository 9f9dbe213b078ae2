"""The kernels whose runs lie beside this file, compiled with PyPTO 0.2.0. The runs record these line numbers."""

import pypto
from pypto import DT_BF16, DT_FP16, DT_FP32, DT_INT32, DYNAMIC, Tensor


def sums_a_prefix(x: Tensor([24, 32], DT_FP32), counts: Tensor([DYNAMIC], DT_INT32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    """InferParamIndex forgets how many rows the view takes."""
    pypto.set_vec_tile_shapes(24, 32)
    for g in pypto.loop(counts.shape[0], name="groups", idx_name="g"):
        squares = x * x
        prefix = pypto.view(squares, [24, 32], [0, 0], valid_shape=[counts[g].min(24), 32])
        y.assemble(pypto.sum(prefix, 0, True), [g, 0])


def two_products(
    a: Tensor([2, DYNAMIC, 32], DT_FP16), b: Tensor([2, 32, 16], DT_FP16), y: Tensor([2, DYNAMIC, 16], DT_FP32)
):
    """The front end marks the product valid in full, and a pass repairs that."""
    pypto.set_vec_tile_shapes(1, 16, 32)
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
    for i in pypto.loop((a.shape[1] + 15) // 16, name="blocks", idx_name="i"):
        block = pypto.view(a, [2, 16, 32], [0, 16 * i, 0], valid_shape=[2, (a.shape[1] - 16 * i).min(16), 32])
        y.assemble(pypto.matmul(block, b, DT_FP32), [0, 16 * i, 0])


def cancels_in_bf16(x: Tensor([16, 32], DT_BF16), y: Tensor([16, 32], DT_BF16)):
    """In BF16 the sum loses x, and the result is 0. AutoCast keeps the sum in FP32, and the result is x."""
    pypto.set_vec_tile_shapes(8, 32)
    y[:] = (x + 4096.0) - 4096.0


def floors_a_sum(x: Tensor([32, 256], DT_FP32), y: Tensor([32, 1], DT_FP32)):
    """Each row sums to 1 but for rounding, so the order of the sum decides between 0 and 1."""
    pypto.set_vec_tile_shapes(32, 64)
    powers = pypto.exp(x)
    y[:] = pypto.floor(pypto.sum(powers / pypto.sum(powers, 1, True), 1, True))


def branches_late(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    """Only the eighth block takes the first branch."""
    pypto.set_vec_tile_shapes(4, 32)
    for i in pypto.loop((x.shape[0] + 15) // 16, name="blocks", idx_name="i"):
        block = pypto.view(x, [16, 32], [16 * i, 0], valid_shape=[(x.shape[0] - 16 * i).min(16), 32])
        if i == 7:
            y.assemble(block - block * block, [16 * i, 0])
        else:
            y.assemble(block + 1.0, [16 * i, 0])
