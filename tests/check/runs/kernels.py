"""The kernels whose runs lie beside this file, compiled with PyPTO 0.2.0. The runs record these line numbers."""

import pypto
from pypto import DT_FP16, DT_FP32, DT_INT8, DT_INT32, DYNAMIC, Tensor


def renames_its_output(x: Tensor([16, 32], DT_FP32), y: Tensor([16, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    y = pypto.abs(x)  # noqa: F841


def forgets_the_roots(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop((x.shape[0] + 7) // 8, name="blocks", idx_name="i"):
        block = pypto.abs(pypto.view(x, [8, 32], [8 * i, 0]))
        roots = pypto.sqrt(block)  # noqa: F841
        y.assemble(block, [8 * i, 0])


def scales_by_nothing(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    scales = pypto.tensor([1, 32], DT_FP32, "scales")
    for i in pypto.loop((x.shape[0] + 7) // 8, name="blocks", idx_name="i"):
        y.assemble(pypto.view(x, [8, 32], [8 * i, 0]) * scales, [8 * i, 0])


def one_branch_uses_it(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([DYNAMIC, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop((x.shape[0] + 7) // 8, name="blocks", idx_name="i"):
        block = pypto.view(x, [8, 32], [8 * i, 0])
        doubled = block * 2.0
        if pypto.is_loop_begin(i):
            y.assemble(doubled, [8 * i, 0])
        else:
            y.assemble(block + 1.0, [8 * i, 0])


def three_products(a: Tensor([3, 16, 32], DT_FP16), y: Tensor([3, 16, 16], DT_FP32), b: Tensor([3, 32, 16], DT_FP16)):
    pypto.set_vec_tile_shapes(1, 16, 32)
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
    y[:] = pypto.matmul(a, b, DT_FP32)


def split_k(a: Tensor([DYNAMIC, 64], DT_INT8), b: Tensor([64, 32], DT_INT8), y: Tensor([DYNAMIC, 32], DT_INT32)):
    pypto.set_vec_tile_shapes(32, 32)
    pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32], enable_split_k=True)
    for i in pypto.loop((a.shape[0] + 31) // 32, name="blocks", idx_name="i"):
        y.assemble(pypto.matmul(pypto.view(a, [32, 64], [32 * i, 0]), b, DT_INT32), [32 * i, 0])


def never_starts_its_sum(x: Tensor([DYNAMIC, 32], DT_FP32), y: Tensor([1, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8, 32)
    total = pypto.tensor([1, 32], DT_FP32, "total")
    for i in pypto.loop((x.shape[0] + 7) // 8, name="blocks", idx_name="i"):
        total[:] = total + pypto.sum(pypto.view(x, [8, 32], [8 * i, 0]), 0, True)
        if pypto.is_loop_end(i):
            y[:] = total * 1.0


def computes_a_width(x: Tensor([4, 32], DT_FP32), widths: Tensor([8], DT_INT32), y: Tensor([4, 32], DT_FP32)):
    pypto.set_vec_tile_shapes(8)
    wider = widths + 1
    for i in pypto.loop(4, name="rows", idx_name="i"):
        pypto.set_vec_tile_shapes(8, 32)
        y.assemble(pypto.view(x, [1, 32], [i, 0], valid_shape=[1, wider[0].max(32).min(32)]) * 2.0, [i, 0])
