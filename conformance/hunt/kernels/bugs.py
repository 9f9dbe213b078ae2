"""A correct kernel for each known bug of PyPTO 0.2.0, and the same kernel with each workaround.

A docstring begins with the bug's name. A workaround's name is that of its kernel, then `_avoided`.
"""

import pypto
from pypto import DT_FP16, DT_FP32, DT_INT32, DYNAMIC

F32, F16 = DT_FP32, DT_FP16


def first_rows(
    x: pypto.Tensor([16, 32], F32), lengths: pypto.Tensor([DYNAMIC], DT_INT32), y: pypto.Tensor([DYNAMIC, 32], F32)
):
    """view-measured-again: all 16 rows are summed, whatever the length is."""
    pypto.set_vec_tile_shapes(16, 32)
    for i in pypto.loop(lengths.shape[0]):
        n = lengths[i].max(1).min(16)
        used = pypto.view(x * 2.0, [16, 32], [0, 0], valid_shape=[n, 32])
        y.assemble(pypto.sum(used, 0, True), [i, 0])


def first_rows_avoided_by_reading_less(
    x: pypto.Tensor([16, 32], F32), lengths: pypto.Tensor([DYNAMIC], DT_INT32), y: pypto.Tensor([DYNAMIC, 32], F32)
):
    pypto.set_vec_tile_shapes(16, 32)
    for i in pypto.loop(lengths.shape[0]):
        n = lengths[i].max(1).min(16)
        used = pypto.view(x, [16, 32], [0, 0], valid_shape=[n, 32]) * 2.0
        y.assemble(pypto.sum(used, 0, True), [i, 0])


def joined_tails(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([DYNAMIC, 64], F32)):
    """view-measured-again: the view after a concat is lost, so padding is stored."""
    pypto.set_vec_tile_shapes(16, 64)
    for i in pypto.loop((y.shape[0] + 15) // 16):
        n = (y.shape[0] - 16 * i).min(16)
        block = pypto.view(x, [16, 32], [0, 0], valid_shape=[n, 32])
        both = pypto.concat([block * 2.0, block + 1.0], 1)
        y.assemble(pypto.view(both, [16, 64], [0, 0], valid_shape=[n, 64]) + 1.0, [16 * i, 0])


def joined_tails_avoided_by_two_loops(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([DYNAMIC, 64], F32)):
    pypto.set_vec_tile_shapes(16, 64)
    for i in pypto.loop((y.shape[0] + 15) // 16):
        n = (y.shape[0] - 16 * i).min(16)
        both = pypto.tensor([16, 64], F32, "both")
        for _ in pypto.loop(1):
            block = pypto.view(x, [16, 32], [0, 0], valid_shape=[n, 32])
            both[:] = pypto.concat([block * 2.0, block + 1.0], 1)
        for _ in pypto.loop(1):
            y.assemble(pypto.view(both, [16, 64], [0, 0], valid_shape=[n, 64]) + 1.0, [16 * i, 0])


def two_pages(x: pypto.Tensor([64, 32], F32), y: pypto.Tensor([DYNAMIC, 32], F32)):
    """view-takes-outer-shape: both pages are read and stored whole."""
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop((y.shape[0] + 15) // 16):
        n = (y.shape[0] - 16 * i).min(16)
        pages = pypto.tensor([16, 32], F32, "pages")
        pages[0:8, :] = x[40:48, :]
        pages[8:16, :] = x[8:16, :]
        y.assemble(pypto.view(pages, [16, 32], [0, 0], valid_shape=[n, 32]) + 1.0, [16 * i, 0])


def two_pages_avoided(x: pypto.Tensor([64, 32], F32), y: pypto.Tensor([DYNAMIC, 32], F32)):
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop((y.shape[0] + 15) // 16):
        n = (y.shape[0] - 16 * i).min(16)
        pages = pypto.tensor([16, 32], F32, "pages")
        pages[0:8, :] = pypto.view(x, [8, 32], [40, 0], valid_shape=[n.min(8), 32])
        pages[8:16, :] = pypto.view(x, [8, 32], [8, 0], valid_shape=[(n - 8).max(0), 32])
        y.assemble(pypto.view(pages, [16, 32], [0, 0], valid_shape=[n, 32]) + 1.0, [16 * i, 0])


def stored_view(
    x: pypto.Tensor([16, 32], F32),
    y: pypto.Tensor([DYNAMIC, 32], F32),
    z: pypto.Tensor([DYNAMIC, 32], F32),
):
    """view-takes-outer-shape: a view that is stored as it is, and has another reader, is stored whole."""
    for i in pypto.loop((y.shape[0] + 15) // 16):
        n = (y.shape[0] - 16 * i).min(16)
        pypto.set_vec_tile_shapes(16, 32)
        block = pypto.view(x, [16, 32], [0, 0], valid_shape=[n, 32])
        pypto.set_vec_tile_shapes(8, 32)
        z.assemble(block + 1.0, [16 * i, 0])
        y.assemble(block, [16 * i, 0])


def stored_view_avoided(
    x: pypto.Tensor([16, 32], F32),
    y: pypto.Tensor([DYNAMIC, 32], F32),
    z: pypto.Tensor([DYNAMIC, 32], F32),
):
    for i in pypto.loop((y.shape[0] + 15) // 16):
        n = (y.shape[0] - 16 * i).min(16)
        pypto.set_vec_tile_shapes(16, 32)
        block = pypto.view(x, [16, 32], [0, 0], valid_shape=[n, 32])
        pypto.set_vec_tile_shapes(8, 32)
        z.assemble(block + 1.0, [16 * i, 0])
        y.assemble(block * 1.0, [16 * i, 0])


def masked_rows(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32)):
    """fill-dropped: the first four rows are those of x, and not 3."""
    pypto.set_vec_tile_shapes(16, 32)
    masked = pypto.tensor([16, 32], F32, "masked")
    masked[0:4, :] = pypto.full([4, 32], 3.0, F32)
    masked[4:16, :] = x[4:16, :]
    y[:] = masked * 2.0


def masked_rows_avoided(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32)):
    pypto.set_vec_tile_shapes(16, 32)
    masked = pypto.tensor([16, 32], F32, "masked")
    masked[0:4, :] = pypto.full([4, 32], 3.0, F32)
    masked[4:16, :] = x[4:16, :] * 1.0
    y[:] = masked * 2.0


def repeated_tile(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([16, 32], F32)):
    """tile-in-two-places: the second half is never written."""
    pypto.set_vec_tile_shapes(16, 32)
    doubled = x * 2.0
    y[:] = pypto.concat([doubled, doubled], 0) + 1.0


def repeated_tile_avoided(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([16, 32], F32)):
    pypto.set_vec_tile_shapes(16, 32)
    doubled = x * 2.0
    y[:] = pypto.concat([doubled, doubled * 1.0], 0) + 1.0


def two_views(x: pypto.Tensor([8, 16], F32), w: pypto.Tensor([16, 8], F32), y: pypto.Tensor([8, 16], F32)):
    """local-tensor-in-an-input: `both` is put in the memory of w, which is overwritten."""
    pypto.set_vec_tile_shapes(8, 16)
    both = pypto.tensor([8, 16], F32, "both")
    both[:, 0:8] = x[:, 8:16]
    both[:, 8:16] = w[0:8, :]
    y.assemble(both, [0, 0])


def two_views_avoided(x: pypto.Tensor([8, 16], F32), w: pypto.Tensor([16, 8], F32), y: pypto.Tensor([8, 16], F32)):
    pypto.set_vec_tile_shapes(8, 16)
    both = pypto.tensor([8, 16], F32, "both")
    both[:, 0:8] = x[:, 8:16] * 1.0
    both[:, 8:16] = w[0:8, :] * 1.0
    y.assemble(both, [0, 0])


def joined_and_reshaped(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([8, 64], F32), z: pypto.Tensor([8, 2, 16], F32)):
    """window-reshaped: `doubled` lies inside the concat's buffer, and the reshape reads from that buffer's start."""
    pypto.set_vec_tile_shapes(8, 64)
    doubled = x * 2.0
    y[:] = pypto.concat([x + 1.0, doubled], 1) + 1.0
    pairs = pypto.reshape(doubled, [8, 2, 16])
    pypto.set_vec_tile_shapes(8, 2, 16)
    z[:] = pairs + 1.0


def joined_and_reshaped_avoided(
    x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([8, 64], F32), z: pypto.Tensor([8, 2, 16], F32)
):
    pypto.set_vec_tile_shapes(8, 64)
    doubled = x * 2.0
    y[:] = pypto.concat([x + 1.0, doubled], 1) + 1.0
    pairs = pypto.reshape(doubled * 1.0, [8, 2, 16])
    pypto.set_vec_tile_shapes(8, 2, 16)
    z[:] = pairs + 1.0


def halves(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 64], F16)):
    """retyped-tiles-overlap: both tiles are copied to the first eight rows."""
    pypto.set_vec_tile_shapes(8, 32)
    bits = pypto.view(x * 2.0, dtype=F16)
    pypto.set_vec_tile_shapes(16, 64)
    y[:] = pypto.abs(bits)


def halves_avoided(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 64], F16)):
    pypto.set_vec_tile_shapes(8, 32)
    doubled = x * 2.0
    pypto.set_vec_tile_shapes(16, 64)
    y[:] = pypto.abs(pypto.view(doubled, dtype=F16))


def larger_of_two(x: pypto.Tensor([1, 64], F32), y: pypto.Tensor([1, 64], F32)):
    """buffer-too-small: 64 columns are put in a buffer of 56."""
    pypto.set_vec_tile_shapes(1, 64)
    doubled = x * 2.0
    pypto.set_vec_tile_shapes(1, 56)
    y[:] = pypto.where(pypto.gt(doubled, x), doubled, x)


def larger_of_two_avoided(x: pypto.Tensor([1, 64], F32), y: pypto.Tensor([1, 64], F32)):
    pypto.set_vec_tile_shapes(1, 56)
    doubled = x * 2.0
    y[:] = pypto.where(pypto.gt(doubled, x), doubled, x)


def inputs_side_by_side(x: pypto.Tensor([16, 48], F32), w: pypto.Tensor([8, 16], F32), y: pypto.Tensor([8, 64], F32)):
    """input-piece-dropped: the columns of w are never written."""
    pypto.set_vec_tile_shapes(8, 64)
    both = pypto.tensor([8, 64], F32, "both")
    both[:, 0:48] = x[0:8, :]
    both[:, 48:64] = w
    y.assemble(both, [0, 0])


def inputs_side_by_side_avoided(
    x: pypto.Tensor([16, 48], F32), w: pypto.Tensor([8, 16], F32), y: pypto.Tensor([8, 64], F32)
):
    pypto.set_vec_tile_shapes(8, 64)
    both = pypto.tensor([8, 64], F32, "both")
    both[:, 0:48] = x[0:8, :] * 1.0
    both[:, 48:64] = w * 1.0
    y.assemble(both, [0, 0])


def repeated_view(x: pypto.Tensor([24, 24], F32), y: pypto.Tensor([24, 56], F32)):
    """second-offset-lost: both copies go to the first 16 columns."""
    pypto.set_vec_tile_shapes(24, 64)
    right = x[:, 8:24]
    joined = pypto.tensor([24, 56], F32, "joined")
    joined[:, 0:16] = right
    joined[:, 16:32] = right
    joined[:, 32:56] = x
    pypto.set_vec_tile_shapes(12, 32)
    y[:] = joined + 1.0


def repeated_view_avoided(x: pypto.Tensor([24, 24], F32), y: pypto.Tensor([24, 56], F32)):
    pypto.set_vec_tile_shapes(24, 64)
    right = x[:, 8:24]
    joined = pypto.tensor([24, 56], F32, "joined")
    joined[:, 0:16] = right
    joined[:, 16:32] = right * 1.0
    joined[:, 32:56] = x
    pypto.set_vec_tile_shapes(12, 32)
    y[:] = joined + 1.0


def first_columns(x: pypto.Tensor([40, 48], F32), w: pypto.Tensor([24, 48], F32), y: pypto.Tensor([40, 17], F32)):
    """stored-view-widened: 24 columns are written to an output of 17."""
    pypto.set_vec_tile_shapes(40, 48)
    pypto.set_cube_tile_shapes([32, 32], [16, 16], [64, 64], True)
    y.assemble(pypto.matmul(x, w, F32, b_trans=True)[:, 0:17], [0, 0])


def first_columns_avoided(
    x: pypto.Tensor([40, 48], F32), w: pypto.Tensor([24, 48], F32), y: pypto.Tensor([40, 17], F32)
):
    pypto.set_vec_tile_shapes(40, 48)
    pypto.set_cube_tile_shapes([32, 32], [16, 16], [64, 64], True)
    y.assemble(pypto.matmul(x, w, F32, b_trans=True)[:, 0:17] * 1.0, [0, 0])


def first_head(x: pypto.Tensor([32, 3, 20], F32), y: pypto.Tensor([32, 1, 20], F32)):
    """copy-ignores-gaps: y gets the first 640 numbers of x."""
    pypto.set_vec_tile_shapes(32, 3, 32)
    head = pypto.tensor([32, 1, 20], F32, "head")
    head.assemble(x[:, 0:1, :], [0, 0, 0])
    y.assemble(head, [0, 0, 0])


def first_head_avoided(x: pypto.Tensor([32, 3, 20], F32), y: pypto.Tensor([32, 1, 20], F32)):
    pypto.set_vec_tile_shapes(32, 3, 32)
    head = pypto.tensor([32, 1, 20], F32, "head")
    head.assemble(x[:, 0:1, :] * 1.0, [0, 0, 0])
    y.assemble(head, [0, 0, 0])


def right_half(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 16], F32)):
    """view-keeps-old-offset: rows 12 to 15 get the numbers of rows 4 to 7."""
    pypto.set_vec_tile_shapes(8, 16)
    half = (x + 1.0)[:, 16:32]
    pypto.set_vec_tile_shapes(6, 16)
    y[:] = half * 2.0


def right_half_avoided(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 16], F32)):
    pypto.set_vec_tile_shapes(8, 16)
    half = (x + 1.0)[:, 16:32]
    y[:] = half * 2.0


def two_tilings(x: pypto.Tensor([DYNAMIC], F16), y: pypto.Tensor([DYNAMIC], F16)):
    """window-measured-short: the end of a block is never written."""
    for i in pypto.loop((x.shape[0] + 511) // 512):
        pypto.set_vec_tile_shapes(256)
        larger = pypto.view(x, [512], [512 * i], valid_shape=[(x.shape[0] - 512 * i).min(512)]) + 1.0
        pypto.set_vec_tile_shapes(176)
        y.assemble(larger * 2.0, [512 * i])


def two_tilings_avoided(x: pypto.Tensor([DYNAMIC], F16), y: pypto.Tensor([DYNAMIC], F16)):
    for i in pypto.loop((x.shape[0] + 511) // 512):
        pypto.set_vec_tile_shapes(256)
        larger = pypto.view(x, [512], [512 * i], valid_shape=[(x.shape[0] - 512 * i).min(512)]) + 1.0
        y.assemble(larger * 2.0, [512 * i])


def each_head(x: pypto.Tensor([16, 2, 16], F32), y: pypto.Tensor([32, 1, 2, 8], F32)):
    """symbolic-offset-lost: both iterations read the first head."""
    for i in pypto.loop(2):
        pypto.set_vec_tile_shapes(8, 2, 16)
        heads = pypto.reshape(x + 1.0, [16, 2, 2, 8])
        pypto.set_vec_tile_shapes(8, 1, 1, 16)
        y.assemble(pypto.view(heads, [16, 1, 2, 8], [0, i, 0, 0]) * 2.0, [16 * i, 0, 0, 0])


def each_head_avoided(x: pypto.Tensor([16, 2, 16], F32), y: pypto.Tensor([32, 1, 2, 8], F32)):
    for i in pypto.loop(2):
        pypto.set_vec_tile_shapes(8, 2, 16)
        heads = pypto.reshape(x + 1.0, [16, 2, 2, 8])
        pypto.set_vec_tile_shapes(8, 1, 1, 16)
        y.assemble(pypto.view(heads * 1.0, [16, 1, 2, 8], [0, i, 0, 0]) * 2.0, [16 * i, 0, 0, 0])
