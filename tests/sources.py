"""Kernel files of our own, as people write them for an NPU."""

from textwrap import dedent

IMPORTS = """\
import pypto
import torch
import torch_npu
from pypto import DT_FP32 as F32, DT_INT32 as I32, DYNAMIC as DYN, Tensor as T
"""

DOUBLE = """
@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.NPU})
def double(x: T([DYN, ...], F32), y: T([DYN, ...], F32), factor: float = 2.0):
    rows, width = x.shape
    pypto.set_vec_tile_shapes(8, 64)
    for i in pypto.loop((rows + 15) // 16, name="rows", idx_name="i"):
        block = pypto.view(x, [16, width], [i * 16, 0], valid_shape=[(rows - i * 16).min(16), width])
        pypto.assemble(block * factor, [i * 16, 0], y)


def run_double(rows=32, width=64, factor=2.0):
    x = torch.randn(rows, width, device="npu:0")
    y = torch.zeros(rows, width).npu()
    double(x, y, factor)
    torch.testing.assert_close(y.cpu(), x.cpu() * factor)
"""

LOSES_TAIL = DOUBLE.replace("(rows + 15) // 16", "rows // 16")
"""It is right at 32 rows, and never writes row 16 of 17."""


def write_source(folder, *parts, name="kernel.py"):
    file = folder / name
    file.write_text(IMPORTS + "\n".join(map(dedent, parts)) + "\n", encoding="utf-8")
    return file


def line_of(file, text):
    (number,) = [number for number, line in enumerate(file.read_text("utf-8").splitlines(), 1) if text in line]
    return number
