"""Decoding attention over a paged cache, with the loops and branches that a production kernel has."""

import pypto
import torch
from pypto import DT_BF16, DT_FP32, DT_INT32, DYNAMIC, Tensor

HEADS, WIDTH = 16, 128
PAGE, PAGES_PER_STEP, PAGES_PER_SEQUENCE = 128, 2, 64
STEP = PAGE * PAGES_PER_STEP


def rows_of_step(cache, table, sequence, step, filled, name):
    """The step's pages, one after another. The table lists a page for every step that a length reaches into."""
    rows = pypto.tensor([STEP, WIDTH], DT_BF16, name)
    for place in range(PAGES_PER_STEP):
        page = table[sequence, step * PAGES_PER_STEP + place]
        pypto.assemble(pypto.view(cache, [PAGE, WIDTH], [page * PAGE, 0]), [place * PAGE, 0], rows)
    return pypto.view(rows, [STEP, WIDTH], [0, 0], valid_shape=[filled, WIDTH])


def weigh(scores, top, values):
    weights = pypto.exp(scores - top)
    return pypto.sum(weights, -1, True), pypto.matmul(pypto.cast(weights, DT_BF16), values, DT_FP32)


@pypto.frontend.jit
def paged_attention(
    queries: Tensor([DYNAMIC, WIDTH], DT_BF16),
    key_cache: Tensor([DYNAMIC, WIDTH], DT_BF16),
    value_cache: Tensor([DYNAMIC, WIDTH], DT_BF16),
    table: Tensor([DYNAMIC, PAGES_PER_SEQUENCE], DT_INT32),
    lengths: Tensor([DYNAMIC], DT_INT32),
    output: Tensor([DYNAMIC, WIDTH], DT_BF16),
):
    pypto.set_vec_tile_shapes(64, WIDTH)
    pypto.set_cube_tile_shapes([HEADS, HEADS], [128, 128], [128, 128])
    for sequence in pypto.loop(lengths.shape[0], name="sequences", idx_name="sequence"):
        length = lengths[sequence]
        top = pypto.tensor([HEADS, 1], DT_FP32, "top")
        total = pypto.tensor([HEADS, 1], DT_FP32, "total")
        mixed = pypto.tensor([HEADS, WIDTH], DT_FP32, "mixed")
        for step in pypto.loop((length + STEP - 1) // STEP, name="steps", idx_name="step", unroll_list=[8, 4, 2, 1]):
            filled = (length - step * STEP).min(STEP)
            keys = rows_of_step(key_cache, table, sequence, step, filled, "keys")
            values = rows_of_step(value_cache, table, sequence, step, filled, "values")
            query = pypto.view(queries, [HEADS, WIDTH], [sequence * HEADS, 0])
            scores = pypto.matmul(query, keys, DT_FP32, b_trans=True) * WIDTH**-0.5
            if pypto.is_loop_begin(step):
                highest = pypto.amax(scores, -1, True)
                part, product = weigh(scores, highest, values)
                total[:] = part
                mixed[:] = product
            else:
                highest = pypto.maximum(top, pypto.amax(scores, -1, True))
                part, product = weigh(scores, highest, values)
                decay = pypto.exp(top - highest)
                total[:] = total * decay + part
                mixed[:] = mixed * decay + product
            top[:] = highest
            if pypto.is_loop_end(step):
                pypto.assemble(pypto.cast(mixed / total, DT_BF16), [sequence * HEADS, 0], output)


def test_paged_attention():
    torch.manual_seed(0)
    lengths = [4000, 1, STEP, 777]
    pages = len(lengths) * PAGES_PER_SEQUENCE
    queries = torch.randn(len(lengths) * HEADS, WIDTH).bfloat16()
    key_cache, value_cache = (torch.randn(pages * PAGE, WIDTH).bfloat16() for _ in range(2))
    table = torch.randperm(pages, dtype=torch.int32).reshape(len(lengths), -1)
    output = torch.zeros_like(queries)
    paged_attention(queries, key_cache, value_cache, table, torch.tensor(lengths, dtype=torch.int32), output)
    for query, own, length, found in zip(queries.split(HEADS), table, lengths, output.split(HEADS), strict=True):
        keys, values = (c.reshape(pages, PAGE, WIDTH)[own].flatten(0, 1)[:length] for c in (key_cache, value_cache))
        expected = torch.softmax(query.float() @ keys.float().T * WIDTH**-0.5, -1) @ values.float()
        torch.testing.assert_close(found.float(), expected, rtol=0.02, atol=0.01)
