"""The kernels whose runs lie beside this file, compiled with PyPTO 0.2.0."""

import pypto
from pypto import DT_BF16, DT_FP16, DT_FP32, Tensor


def long_product(a: Tensor([16, 128], DT_BF16), b: Tensor([128, 16], DT_BF16), y: Tensor([16, 16], DT_BF16)):
    pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16])
    y[:] = pypto.matmul(a, b, DT_BF16)


def spills_two_dtypes(x: Tensor([16, 1024], DT_FP16), y: Tensor([16, 1024], DT_FP16)):
    pypto.set_vec_tile_shapes(16, 1024)
    half = x * 0.5
    a = pypto.cast(half, DT_FP32) / 3.0
    b = a * a
    c = b * b
    d = c * b
    y[:] = pypto.cast((d - c) * b + a, DT_FP16) + half
