"""One correct kernel for each of some fixes that upstream made to its passes after 0.2.0.

A docstring begins with the fix's commit. Each kernel aims at the pattern that the fix handles, and may miss it.
"""

import pypto
from pypto import DT_BF16, DT_FP16, DT_FP32, DT_INT32, DYNAMIC

F32, F16, BF16 = DT_FP32, DT_FP16, DT_BF16


def fill_beside_view(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32)):
    """f5d8ca0d8: a local tensor is made of a fill and a view."""
    pypto.set_vec_tile_shapes(16, 32)
    padded = pypto.tensor([16, 32], F32, "padded")
    padded[:, 0:24] = x[:, 0:24]
    padded[:, 24:32] = pypto.full([16, 8], 3.0, F32)
    y[:] = padded * 2.0


def view_of_joined_views(
    x: pypto.Tensor([64, 32], F32), lengths: pypto.Tensor([DYNAMIC], DT_INT32), y: pypto.Tensor([DYNAMIC, 32], F32)
):
    """6d0f7055e: a view with a length reads a tensor that is made of views."""
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop(lengths.shape[0]):
        pages = pypto.tensor([16, 32], F32, "pages")
        pages[0:8, :] = x[40:48, :]
        pages[8:16, :] = x[8:16, :]
        used = pypto.view(pages, [16, 32], [0, 0], valid_shape=[lengths[i].max(1).min(16), 32])
        y.assemble(pypto.sum(used, 0, True), [i, 0])


def view_of_result(
    x: pypto.Tensor([16, 32], F32), lengths: pypto.Tensor([DYNAMIC], DT_INT32), y: pypto.Tensor([DYNAMIC, 32], F32)
):
    """5a7410b46: a view gives a length to a computed tile."""
    pypto.set_vec_tile_shapes(16, 32)
    for i in pypto.loop(lengths.shape[0]):
        used = pypto.view(x * 2.0, [16, 32], [0, 0], valid_shape=[lengths[i].max(1).min(16), 32])
        y.assemble(pypto.amax(used, 0, True), [i, 0])


def two_equal_fills(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([24, 32], F32)):
    """72fe6828b: two equal fills lie at different places of one tensor."""
    pypto.set_vec_tile_shapes(24, 32)
    y[:] = pypto.concat([pypto.full([8, 32], 3.0, F32), x + 1.0, pypto.full([8, 32], 3.0, F32)], 0) * 2.0


def equal_fills_in_two_tensors(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([16, 32], F32)):
    """319a26c62: two equal fills lie in two tensors."""
    pypto.set_vec_tile_shapes(16, 32)
    above = pypto.concat([pypto.full([8, 32], 3.0, F32), x + 1.0], 0)
    below = pypto.concat([x * 2.0, pypto.full([8, 32], 3.0, F32)], 0)
    y[:] = above - below


def equal_results_in_two_tensors(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([16, 32], F32)):
    """24b11f941: equal operations write into two tensors."""
    pypto.set_vec_tile_shapes(16, 32)
    y[:] = pypto.concat([x + 1.0, x * 2.0], 0) - pypto.concat([x * 2.0, x + 1.0], 0)


def operation_twice(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32), z: pypto.Tensor([16, 32], F32)):
    """2f18692ce: one operation occurs twice, and one reader uses both."""
    pypto.set_vec_tile_shapes(8, 32)
    first = pypto.abs(x)
    y[:] = first + pypto.abs(x)
    z[:] = first * 2.0


def split_reshape_with_tail(x: pypto.Tensor([DYNAMIC, 64], F32), y: pypto.Tensor([DYNAMIC, 2, 32], F32)):
    """167e6577a: a reshape with a tail lies between two different tilings."""
    for i in pypto.loop((x.shape[0] + 15) // 16):
        n = (x.shape[0] - 16 * i).min(16)
        pypto.set_vec_tile_shapes(8, 32)
        block = pypto.view(x, [16, 64], [16 * i, 0], valid_shape=[n, 64]) * 2.0
        heads = pypto.reshape(block, [16, 2, 32], valid_shape=[n, 2, 32])
        pypto.set_vec_tile_shapes(4, 1, 32)
        y.assemble(heads + 1.0, [16 * i, 0, 0])


def reshape_of_joined_windows(x: pypto.Tensor([32, 32], F32), y: pypto.Tensor([2, 8, 32], F32)):
    """e03cb41dc: the pieces of a reshape's input are windows on a larger result."""
    pypto.set_vec_tile_shapes(8, 32)
    doubled = x * 2.0
    pairs = pypto.reshape(pypto.concat([doubled[24:32, :], doubled[8:16, :]], 0), [2, 8, 32])
    pypto.set_vec_tile_shapes(1, 8, 32)
    y[:] = pairs + 1.0


def reshape_of_dynamic_input(x: pypto.Tensor([DYNAMIC, 2, 16], F32), y: pypto.Tensor([DYNAMIC, 32], F32)):
    """6a262d5b8: the input of a reshape has a dynamic axis."""
    pypto.set_vec_tile_shapes(8, 32)
    rows = pypto.reshape(x, [x.shape[0], 32], inplace=True)
    for i in pypto.loop((x.shape[0] + 15) // 16):
        block = pypto.view(rows, [16, 32], [16 * i, 0], valid_shape=[(x.shape[0] - 16 * i).min(16), 32])
        y.assemble(block + 1.0, [16 * i, 0])


def output_read_again(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32), z: pypto.Tensor([16, 32], F32)):
    """845d3acb2: a result is stored, and is also read by another operation."""
    pypto.set_vec_tile_shapes(16, 32)
    y[:] = x + 1.0
    z[:] = y * 2.0


def output_from_output(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32), z: pypto.Tensor([8, 32], F32)):
    """56e635743: one output is a view of another."""
    pypto.set_vec_tile_shapes(8, 32)
    y[:] = x + 1.0
    z.assemble(y[8:16, :], [0, 0])


def input_beside_result(x: pypto.Tensor([8, 32], F32), w: pypto.Tensor([8, 32], F32), y: pypto.Tensor([32, 32], F32)):
    """19815e6f8: an input and a result are joined, and go straight to the output."""
    pypto.set_vec_tile_shapes(8, 32)
    y.assemble(pypto.concat([x, pypto.abs(w)], 0), [8, 0])


def stored_through_reshape(
    x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([4, 8, 32], F32), z: pypto.Tensor([16, 32], F32)
):
    """653b73c5c: a result is reshaped into a part of an output, and is read as well."""
    pypto.set_vec_tile_shapes(8, 32)
    result = x + 1.0
    y.assemble(pypto.reshape(result, [2, 8, 32]), [2, 0, 0])
    pypto.set_vec_tile_shapes(16, 16)
    z[:] = result * 2.0


def joined_reshaped_stored(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([3, 16, 32], F32)):
    """4d37b19b8: a joined tensor is reshaped into a part of an output."""
    pypto.set_vec_tile_shapes(8, 32)
    y.assemble(pypto.reshape(pypto.concat([x + 1.0, x * 2.0], 0), [1, 16, 32]), [1, 0, 0])


def unaligned_rows(x: pypto.Tensor([16, 20], F32), y: pypto.Tensor([8, 20], F32)):
    """a60eb2219: a view of a result begins at a row whose address is not aligned."""
    pypto.set_vec_tile_shapes(16, 24)
    y[:] = (x * 2.0)[3:11, :] + 1.0


def unaligned_join(x: pypto.Tensor([8, 5], F32), w: pypto.Tensor([8, 11], F32), y: pypto.Tensor([4, 32], F32)):
    """a2fbe7538: pieces of unaligned widths are joined and reshaped."""
    pypto.set_vec_tile_shapes(8, 32)
    y[:] = pypto.reshape(pypto.concat([x + 1.0, w * 2.0], 1), [4, 32]) + 1.0


def view_joined_in_memory(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32)):
    """a1e49881b: the copy that parts a view from a local tensor is removed as redundant."""
    pypto.set_vec_tile_shapes(16, 32)
    turned = pypto.tensor([16, 32], F32, "turned")
    turned[0:8, :] = x[8:16, :]
    turned[8:16, :] = x[0:8, :]
    y.assemble(turned, [0, 0])


def moved_rows_with_tail(x: pypto.Tensor([DYNAMIC, 32], F32), y: pypto.Tensor([DYNAMIC, 32], F32)):
    """af20e7176: the halves of a partial block change places, with no operation between."""
    pypto.set_vec_tile_shapes(16, 32)
    for i in pypto.loop((x.shape[0] + 15) // 16):
        n = (x.shape[0] - 16 * i).min(16)
        block = pypto.view(x, [16, 32], [16 * i, 0], valid_shape=[n, 32]) * 2.0
        turned = pypto.concat([pypto.view(block, [16, 16], [0, 16]), pypto.view(block, [16, 16], [0, 0])], 1)
        y.assemble(pypto.view(turned, [16, 32], [0, 0], valid_shape=[n, 32]) + 1.0, [16 * i, 0])


def view_of_view_with_tail(x: pypto.Tensor([DYNAMIC, 32], F32), y: pypto.Tensor([DYNAMIC, 16], F32)):
    """1183e8419: two views in a row are merged, and the first has a tail."""
    pypto.set_vec_tile_shapes(8, 16)
    for i in pypto.loop((x.shape[0] + 15) // 16):
        block = pypto.view(x, [16, 32], [16 * i, 0], valid_shape=[(x.shape[0] - 16 * i).min(16), 32])
        y.assemble(pypto.view(block, [8, 16], [8, 16]) + 1.0, [16 * i + 8, 0])


def moving_view(x: pypto.Tensor([24, 32], F32), y: pypto.Tensor([24, 32], F32)):
    """1c52c9474: a view of a computed tile has a symbolic offset."""
    pypto.set_vec_tile_shapes(24, 32)
    for i in pypto.loop(3):
        y.assemble(pypto.view(x * 2.0, [8, 32], [8 * i, 0]) + 1.0, [8 * i, 0])


def moving_write(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([32, 32], F32)):
    """9a9626ccb: a local tensor is written at symbolic offsets."""
    pypto.set_vec_tile_shapes(16, 32)
    for i in pypto.loop(2):
        both = pypto.tensor([16, 32], F32, "both")
        both.assemble(x + 1.0, [8 * i, 0])
        both.assemble(x * 2.0, [8 - 8 * i, 0])
        y.assemble(pypto.abs(both), [16 * i, 0])


def moving_view_reshaped(x: pypto.Tensor([24, 32], F32), y: pypto.Tensor([12, 64], F32)):
    """72c7201aa: a view with a symbolic offset is reshaped."""
    pypto.set_vec_tile_shapes(24, 64)
    for i in pypto.loop(3):
        y.assemble(pypto.reshape(pypto.view(x * 2.0, [8, 32], [8 * i, 0]), [4, 64]) + 1.0, [4 * i, 0])


def piece_reshaped(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([16, 32], F32), z: pypto.Tensor([4, 64], F32)):
    """db4aac09c: a piece of a joined tile is reshaped as well."""
    pypto.set_vec_tile_shapes(16, 64)
    piece = x * 2.0
    y[:] = pypto.concat([x + 1.0, piece], 0) + 1.0
    z[:] = pypto.reshape(piece, [4, 64]) + 1.0


def window_reshaped(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([4, 64], F32)):
    """097be1c4d: a window on a computed tile is reshaped."""
    pypto.set_vec_tile_shapes(16, 64)
    y[:] = pypto.reshape((x * 2.0)[8:16, :], [4, 64]) + 1.0


def window_reshaped_and_viewed(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([2, 64], F32)):
    """e13409e63: a window is reshaped, and then viewed again."""
    pypto.set_vec_tile_shapes(16, 64)
    y[:] = pypto.reshape((x * 2.0)[8:16, :], [4, 64])[2:4, :] + 1.0


def tile_in_two_tensors(x: pypto.Tensor([8, 32], F32), y: pypto.Tensor([16, 32], F32), z: pypto.Tensor([16, 32], F32)):
    """a25b5cf9a: one tile is written into two tensors, at different offsets."""
    pypto.set_vec_tile_shapes(16, 32)
    shared = x + 1.0
    y[:] = pypto.concat([shared, x * 2.0], 0) * 2.0
    z[:] = pypto.concat([pypto.abs(x), shared], 0) * 2.0


def variance(x: pypto.Tensor([4, 8, 32], F32), y: pypto.Tensor([4, 8], F32)):
    """8724e9e1e: a result goes both into a reshape and into a larger tile."""
    pypto.set_vec_tile_shapes(2, 8, 32)
    centred = x - pypto.amax(x, -1, True)
    y[:] = pypto.sum(centred * centred, -1)


def unaligned_reshape_read_twice(
    x: pypto.Tensor([DYNAMIC, 20], F32), y: pypto.Tensor([DYNAMIC, 2, 10], F32), z: pypto.Tensor([DYNAMIC, 2, 10], F32)
):
    """3a7f8568b: an unaligned reshape with a tail has two readers."""
    for i in pypto.loop((x.shape[0] + 15) // 16):
        n = (x.shape[0] - 16 * i).min(16)
        pypto.set_vec_tile_shapes(16, 24)
        block = pypto.view(x, [16, 20], [16 * i, 0], valid_shape=[n, 20]) * 2.0
        pairs = pypto.reshape(block, [16, 2, 10], valid_shape=[n, 2, 10])
        pypto.set_vec_tile_shapes(16, 2, 16)
        y.assemble(pairs + 1.0, [16 * i, 0, 0])
        pypto.set_vec_tile_shapes(8, 2, 16)
        z.assemble(pypto.abs(pairs), [16 * i, 0, 0])


def reshape_of_partial_columns(
    x: pypto.Tensor([8, 16], F32), lengths: pypto.Tensor([DYNAMIC], DT_INT32), y: pypto.Tensor([DYNAMIC, 4, 16], F32)
):
    """6dbeab544: several tiles with a partial last axis go into one reshape."""
    for i in pypto.loop(lengths.shape[0]):
        n = lengths[i].max(1).min(16)
        pypto.set_vec_tile_shapes(3, 16)
        block = pypto.view(x, [8, 16], [0, 0], valid_shape=[8, n]) * 2.0
        pairs = pypto.reshape(block, [2, 4, 16], valid_shape=[2, 4, n])
        pypto.set_vec_tile_shapes(2, 4, 16)
        y.assemble(pairs + 1.0, [2 * i, 0, 0])


def partial_reshape_stored(
    x: pypto.Tensor([8, 16], F32), lengths: pypto.Tensor([DYNAMIC], DT_INT32), y: pypto.Tensor([DYNAMIC, 4, 16], F32)
):
    """cbbc9700c: a reshape with a partial last axis goes straight to the output."""
    for i in pypto.loop(lengths.shape[0]):
        n = lengths[i].max(1).min(16)
        pypto.set_vec_tile_shapes(8, 16)
        block = pypto.view(x, [8, 16], [0, 0], valid_shape=[8, n]) * 2.0
        y.assemble(pypto.reshape(block, [2, 4, 16], valid_shape=[2, 4, n]), [2 * i, 0, 0])


def partial_result_reshaped_and_read(
    x: pypto.Tensor([8, 16], F32),
    lengths: pypto.Tensor([DYNAMIC], DT_INT32),
    y: pypto.Tensor([DYNAMIC, 4, 16], F32),
    z: pypto.Tensor([DYNAMIC, 16], F32),
):
    """d128a3862: a result with a partial last axis is reshaped, and has another reader."""
    for i in pypto.loop(lengths.shape[0]):
        n = lengths[i].max(1).min(16)
        pypto.set_vec_tile_shapes(4, 16)
        block = pypto.view(x, [8, 16], [0, 0], valid_shape=[8, n]) * 2.0
        pairs = pypto.reshape(block, [2, 4, 16], valid_shape=[2, 4, n])
        pypto.set_vec_tile_shapes(8, 16)
        z.assemble(pypto.abs(block), [8 * i, 0])
        pypto.set_vec_tile_shapes(2, 4, 16)
        y.assemble(pairs + 1.0, [2 * i, 0, 0])


def unaligned_reshape(x: pypto.Tensor([6, 10], F32), y: pypto.Tensor([4, 15], F32)):
    """9eb72b9f7: both sides of a reshape have padded rows."""
    pypto.set_vec_tile_shapes(8, 16)
    y[:] = pypto.reshape(x * 2.0, [4, 15]) + 1.0


def batches_with_tail(
    x: pypto.Tensor([DYNAMIC, 16, 32], F16), w: pypto.Tensor([1, 32, 16], F16), y: pypto.Tensor([DYNAMIC, 16, 16], F32)
):
    """895e68d08: a batched product takes two batches at a time, and then the odd one."""
    pypto.set_vec_tile_shapes(1, 16, 32)
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
    for i, n in pypto.loop_unroll(x.shape[0], unroll_list=[2, 1]):
        y.assemble(pypto.matmul(pypto.view(x, [n, 16, 32], [i, 0, 0], valid_shape=[n, 16, 32]), w, F32), [i, 0, 0])


def batches_with_partial_rows(
    x: pypto.Tensor([2, DYNAMIC, 32], F16), w: pypto.Tensor([2, 32, 16], F16), y: pypto.Tensor([2, DYNAMIC, 16], F32)
):
    """ad8fc0087: the rows of a batched product have a tail."""
    pypto.set_vec_tile_shapes(1, 16, 32)
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
    for i in pypto.loop((x.shape[1] + 15) // 16):
        n = (x.shape[1] - 16 * i).min(16)
        product = pypto.matmul(pypto.view(x, [2, 16, 32], [0, 16 * i, 0], valid_shape=[2, n, 32]), w, F32)
        y.assemble(pypto.view(product, [2, 16, 16], [0, 0, 0], valid_shape=[2, n, 16]), [0, 16 * i, 0])


def two_batch_axes_cut(
    x: pypto.Tensor([2, 3, 16, 32], F16), w: pypto.Tensor([2, 2, 32, 16], F16), y: pypto.Tensor([2, 3, 16, 16], F32)
):
    """85b72ec0a: a product of rank 4 takes a part of its second batch axis."""
    pypto.set_vec_tile_shapes(1, 1, 32, 32)
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
    y.assemble(pypto.matmul(x[:, 1:3, :, :], w, F32), [0, 1, 0, 0])


def two_dynamic_axes(
    x: pypto.Tensor([DYNAMIC, DYNAMIC, 32], F16),
    w: pypto.Tensor([1, 32, 16], F16),
    y: pypto.Tensor([DYNAMIC, DYNAMIC, 16], F32),
):
    """f5fa746a7: a batched product reads and writes tensors with two dynamic axes."""
    pypto.set_vec_tile_shapes(1, 16, 32)
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
    for b in pypto.loop(x.shape[0]):
        for i in pypto.loop(x.shape[1] // 16):
            block = pypto.view(x, [1, 16, 32], [b, 16 * i, 0], valid_shape=[1, 16, 32])
            y.assemble(pypto.matmul(block, w, F32), [b, 16 * i, 0])


def split_k_read_twice(
    x: pypto.Tensor([16, 64], F16),
    w: pypto.Tensor([64, 16], F16),
    y: pypto.Tensor([16, 16], F32),
    z: pypto.Tensor([16, 16], F32),
):
    """aac4c900e: a split-K product is stored, and has another reader."""
    pypto.set_vec_tile_shapes(16, 16)
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16], True)
    product = pypto.matmul(x, w, F32)
    y.assemble(product, [0, 0])
    z.assemble(product + 1.0, [0, 0])


def product_for_cube_and_vector(
    x: pypto.Tensor([32, 32], F16),
    w: pypto.Tensor([32, 32], F16),
    y: pypto.Tensor([32, 32], F32),
    z: pypto.Tensor([32, 32], F16),
):
    """957571de1: a product is read by another product and by a vector operation."""
    pypto.set_vec_tile_shapes(32, 32)
    pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32])
    product = pypto.matmul(x, w, F16)
    y[:] = pypto.matmul(product, w, F32)
    z[:] = product + 1.0


def small_products_into_large(
    x: pypto.Tensor([32, 32], F16), w: pypto.Tensor([32, 32], F16), y: pypto.Tensor([32, 32], F32)
):
    """b95d621d6: the small tiles of one product make one large tile of the next."""
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16])
    product = pypto.matmul(x, w, F16)
    pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32])
    y[:] = pypto.matmul(product, w, F32)


def result_for_cube_and_view(
    x: pypto.Tensor([32, 32], F16), y: pypto.Tensor([32, 32], F32), z: pypto.Tensor([16, 32], F16)
):
    """c088c6db9: a result is a factor, and a view of it goes to a vector operation."""
    pypto.set_vec_tile_shapes(32, 32)
    pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32])
    result = x + 1.0
    y[:] = pypto.matmul(result, x, F32)
    z[:] = result[16:32, :] * 2.0


def bits_through_a_view(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([8, 64], F16)):
    """a0d4151f6: a result is viewed as another dtype, and then in part."""
    pypto.set_vec_tile_shapes(16, 64)
    y[:] = pypto.abs(pypto.view(x * 2.0, dtype=F16)[8:16, :])


def comparison_read_twice(x: pypto.Tensor([6, 24], F32), y: pypto.Tensor([6, 24], F32), z: pypto.Tensor([6, 24], F32)):
    """da03442ee: the operand of a comparison has another reader."""
    pypto.set_vec_tile_shapes(6, 24)
    result = x * 2.0
    z[:] = result + 1.0
    y[:] = pypto.where(pypto.gt(result, x), result, x)


def comparison_of_rank_one(x: pypto.Tensor([24], F32), y: pypto.Tensor([24], F32)):
    """1b2765fd7: a comparison has operands of rank 1."""
    pypto.set_vec_tile_shapes(24)
    result = x * 2.0
    y[:] = pypto.where(pypto.gt(result, x), result, x)


def casts_between_tilings(x: pypto.Tensor([16, 32], BF16), y: pypto.Tensor([2, 8, 32], BF16)):
    """5ececc8a2: the compiler's own casts lie between tilings of two ranks."""
    pypto.set_vec_tile_shapes(8, 32)
    pairs = pypto.reshape(x + 1.0, [2, 8, 32])
    pypto.set_vec_tile_shapes(1, 4, 32)
    y[:] = pairs * 2.0


def columns_joined(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 32], F32)):
    """7475a7f61: with combine_axis, two columns are joined on the chip."""
    pypto.experimental.set_operation_options(combine_axis=True)
    pypto.set_vec_tile_shapes(8, 32)
    sums = pypto.sum(x, -1, True)
    pypto.set_vec_tile_shapes(16, 32)
    y[:] = x - sums


def short_columns_joined(x: pypto.Tensor([12, 32], F32), y: pypto.Tensor([12, 32], F32)):
    """fab94d962: with combine_axis, two columns of unaligned height are joined."""
    pypto.experimental.set_operation_options(combine_axis=True)
    pypto.set_vec_tile_shapes(6, 32)
    largest = pypto.amax(x, -1, True)
    pypto.set_vec_tile_shapes(12, 32)
    y[:] = x - largest * 2.0


def column_and_window(x: pypto.Tensor([16, 32], F32), y: pypto.Tensor([16, 1], F32)):
    """f096a9b9b: with combine_axis, a sum meets a column that is cut from a tile."""
    pypto.experimental.set_operation_options(combine_axis=True)
    pypto.set_vec_tile_shapes(16, 32)
    y[:] = pypto.sum(x, -1, True) + (x * 2.0)[:, 0:1]


def column_expanded(x: pypto.Tensor([1, 8, 32], F32), w: pypto.Tensor([4, 8, 1], F32), y: pypto.Tensor([4, 8, 1], F32)):
    """099e10a0a: with combine_axis, a column is broadcast along another axis."""
    pypto.experimental.set_operation_options(combine_axis=True)
    pypto.set_vec_tile_shapes(4, 8, 32)
    y[:] = w + pypto.sum(x, -1, True)


def column_reduced(x: pypto.Tensor([4, 6, 32], F32), y: pypto.Tensor([4, 1, 1], F32)):
    """f19335958: with combine_axis, a column is reduced again."""
    pypto.experimental.set_operation_options(combine_axis=True)
    pypto.set_vec_tile_shapes(4, 6, 32)
    y[:] = pypto.sum(pypto.sum(x, -1, True), 1, True)
