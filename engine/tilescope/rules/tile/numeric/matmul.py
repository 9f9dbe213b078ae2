"""Matrix products, and the conversion that a result passes through on its way out of the matrix unit."""

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.cube import ACCUMULATING, PRODUCTS
from tilescope.rules.tile.numeric.interface import Array, Block, NotRunnableError, Step, joined
from tilescope.rules.tile.numeric.reduce import along

_SCALE_TYPES = ("UINT64", "INT64")
_TF32_DROPPED_BITS = 13
_TF32_MASK = np.uint32(0xFFFFFFFF >> _TF32_DROPPED_BITS << _TF32_DROPPED_BITS)
_MX_GROUP = 32
_EXACT_BYTE_PRODUCTS = 2**24 // 128**2
"""So many products of two INT8 add up to a number that float32 holds."""
TRANSPOSING_COPY = 3


def _transposed(block: Block) -> Block:
    return block.moved(lambda array: array.swapaxes(-1, -2))


def product(a: Block, b: Block) -> Block:
    """Each element depends on a whole row of `a` and a whole column of `b`."""
    if a.data.dtype.kind == "f":
        data = a.data @ b.data
    else:
        # NumPy multiplies integer matrices slowly, and these types hold the sums exactly.
        is_short = a.data.dtype == b.data.dtype == np.int8 and a.data.shape[-1] <= _EXACT_BYTE_PRODUCTS
        kind = np.float32 if is_short else np.float64
        data = (a.data.astype(kind) @ b.data.astype(kind)).astype(np.int32 if is_short else np.int64)
    return Block(data, joined(along(a.poison, -1), along(b.poison, -2)))


def _as_tf32(data: Array, ties_to_even: bool) -> Array:
    bits = np.ascontiguousarray(data).view(np.uint32)
    half = np.uint32(1 << _TF32_DROPPED_BITS - 1)
    nudge = half - np.uint32(1) + (bits >> _TF32_DROPPED_BITS & 1) if ties_to_even else half
    return np.where(np.isfinite(data), ((bits + nudge) & _TF32_MASK).view(np.float32), data)


def _factors(step: Step) -> tuple[Block, Block, list[int]]:
    """M × K, K × N, and the positions of the other inputs. The left factor alone says how long K is."""
    memories = [source.memory for source in step.inputs]
    if "L0A" in memories and "L0B" in memories:
        left, right, turns_left, turns_right = memories.index("L0A"), memories.index("L0B"), False, False
    else:
        left, right = 0, 1
        turns_left = step.flag("trans_a", step.opcode.startswith("At"))
        turns_right = step.flag("trans_b", step.opcode.endswith("Bt"))
    a = _transposed(step.read(left)) if turns_left else step.read(left)
    k, (*batch, rows, columns) = a.data.shape[-1], step.input(right).valid
    b = _transposed(step.read(right, (*batch, rows, k))) if turns_right else step.read(right, (*batch, k, columns))
    mode = step.choice("trans_mode", {0: None, 1: True, 2: False}, 0)
    if mode is not None and step.input(left).dtype == "FP32" and not step.exact:
        a.data, b.data = _as_tf32(a.data, mode), _as_tf32(b.data, mode)
    return a, b, [position for position in range(len(memories)) if position not in (left, right)]


def _with_group_scales(step: Step, factor: Block, position: int, k_is_first: bool) -> Block:
    """A factor of rows × K, times one scale for each 32 elements along K. The scales lie in pairs."""
    rows, k = factor.data.shape
    pairs = -(-k // (2 * _MX_GROUP))
    scales = step.read(position, (pairs, rows, 2) if k_is_first else (rows, pairs, 2))
    if k_is_first:
        scales = scales.moved(lambda array: array.swapaxes(0, 1))
    scales = scales.moved(lambda array: array.reshape(rows, 2 * pairs).repeat(_MX_GROUP, 1)[:, :k])
    return Block(factor.data * scales.data, joined(factor.poison, scales.poison))


def _scaled_factors(step: Step, a: Block, b: Block, positions: list[int]) -> tuple[Block, Block]:
    left, right = positions
    turns_left, turns_right = (step.integer(f"scale_{side}_copy_in_mode", 0) == TRANSPOSING_COPY for side in "ab")
    return (
        _with_group_scales(step, a, left, k_is_first=turns_left),
        _transposed(_with_group_scales(step, _transposed(b), right, k_is_first=not turns_right)),
    )


def leave_accumulator(step: Step, result: Block, scales: Block | None = None) -> Block:
    """What a copy out of L0C writes, before rounding. `scales` is its second input, cut to the result's columns.

    It can apply ReLU, and it scales an INT32 result that becomes FP16. A scale is a float32 in the low half of a
    64-bit word, of which the chip keeps the highest 19 bits.
    """
    data, poison = result.data, result.poison
    if step.choice("relu_type", {0: False, 1: True}, 0):
        data = np.maximum(data, 0)
    if data.dtype.kind != "i" or step.outputs[0].dtype != "FP16":
        return Block(data, poison)
    if word := step.integer("scale_value", 0):
        scales = Block(np.array([word], np.uint64))
    if scales is None:
        raise NotRunnableError("it converts INT32 to FP16, and has no scale")
    factors = (scales.data.astype(np.uint32) & _TF32_MASK).view(np.float32)
    return Block(data * factors.astype(np.float64), joined(poison, scales.poison))


@computes(*PRODUCTS, *ACCUMULATING)
def matmul(step: Step) -> Block:
    """The other inputs are added to the product: an accumulator, or a row of bias. Scales are known by their dtype."""
    a, b, others = _factors(step)
    if step.flag("gm_acc"):
        # The pieces of K are summed in global memory. That tensor is an input only so that it is cleared first.
        others = others[: step.opcode in ACCUMULATING]
    if groups := [position for position in others if step.inputs[position].dtype == "FP8E8M0"]:
        a, b = _scaled_factors(step, a, b, groups)
    result, scales = product(a, b), None
    for position in others:
        if step.inputs[position].dtype in _SCALE_TYPES:
            scales = step.read_broadcast(position, result.data.shape)
        elif position not in groups:
            added = step.read_broadcast(position, result.data.shape)
            result = Block(result.data + added.data, joined(result.poison, added.poison))
    # Once the product is tiled, the copy out of L0C does this.
    return result if step.input().memory in ("L0A", "L0B") else leave_accumulator(step, result, scales)
