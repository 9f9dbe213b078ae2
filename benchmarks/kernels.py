"""The source of the kernels that are compiled for the benchmark."""

_HEAD = """\
import pypto
from pypto import DT_FP16, DT_FP32, DYNAMIC, Tensor


def layer(block, w, number):
    pypto.set_semantic_label(f"project {number}")
    product = pypto.matmul(block, w, DT_FP32, b_trans=True)
    pypto.set_semantic_label(f"normalise {number}")
    spread = pypto.sqrt(pypto.sum(product * product, -1, True) + 0.001)
    return pypto.cast(pypto.relu(product / spread), DT_FP16)


def stage(x, w, y, rows, depth, name):
    pypto.set_vec_tile_shapes(16, 64)
    pypto.set_cube_tile_shapes([32, 32], [64, 64], [64, 64])
    height = x.shape[0]
    for i in pypto.loop((height + rows - 1) // rows, name=name, idx_name="i"):
        block = pypto.view(x, [rows, 64], [rows * i, 0], valid_shape=[(height - rows * i).min(rows), 64])
        for number in range(depth):
            block = layer(block, w, number)
        y.assemble(block, [rows * i, 0])

"""
_ROWS = "Tensor([DYNAMIC, 64], DT_FP16)"
_DEPTH = 3


def stages(*heights: int) -> str:
    """A kernel with one loop for each height, which takes that many rows at a time through the same layers.

    A greater height gives a wider graph of the same depth, and more loops give a run of more files.
    """
    outputs = "".join(f", y{k}: {_ROWS}" for k in range(len(heights)))
    calls = "".join(f'    stage(x, w, y{k}, {rows}, {_DEPTH}, "stage{k}")\n' for k, rows in enumerate(heights))
    return f"{_HEAD}\ndef kernel(x: {_ROWS}, w: Tensor([64, 64], DT_FP16){outputs}):\n{calls}"


ATTENTION = """\
import pypto
from pypto import DT_FP16, DT_FP32, DYNAMIC, Tensor


def kernel(q: Tensor([DYNAMIC, 64], DT_FP16), k: Tensor([256, 64], DT_FP16), v: Tensor([256, 64], DT_FP16),
           y: Tensor([DYNAMIC, 64], DT_FP32)):
    pypto.set_vec_tile_shapes(32, 256)
    pypto.set_cube_tile_shapes([64, 64], [64, 64], [64, 64])
    height = q.shape[0]
    for i in pypto.loop((height + 127) // 128, name="blocks", idx_name="i"):
        block = pypto.view(q, [128, 64], [128 * i, 0], valid_shape=[(height - 128 * i).min(128), 64])
        scores = pypto.matmul(block, k, DT_FP32, b_trans=True) * 0.125
        powers = pypto.exp(scores - pypto.amax(scores, -1, True))
        weights = pypto.cast(powers / pypto.sum(powers, -1, True), DT_FP16)
        y.assemble(pypto.matmul(weights, v, DT_FP32), [128 * i, 0])
"""
"""Blocks of 128 queries against 256 keys."""
