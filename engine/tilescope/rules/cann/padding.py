"""Padding, and moving blocks between the batch and the spatial axes."""

from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import MAX_AXES, element_count, index_sizes
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import same_shape
from tilescope.rules.geometry.arrangement import pad
from tilescope.rules.geometry.sizes import check_count
from tilescope.symbolic import Shape, integer, product

_PADDED = "x=float32[3,5] paddings={1,1,0,4}"


def _padded(op: Call, sign: int) -> Shape:
    x = op.shape("x")
    if op.input("paddings").values is None and element_count(op, "paddings") != 0:
        return op.unknowns(len(x))
    op.shape("x", least_rank=1)
    amounts = [amount * sign for amount in index_sizes(op, "paddings") or ()]
    check_count("input paddings", amounts, 2 * len(x))
    if "paddings_contiguous" in op.definition.attributes and not op.flag("paddings_contiguous"):
        return pad(op.simplify, x, amounts[: len(x)], amounts[len(x) :])
    return pad(op.simplify, x, amounts[::2], amounts[1::2])


@operator(
    "Pad(x, paddings!) -> y",
    f"PadV2(x, paddings!, constant_values) -> y | {_PADDED} constant_values=float32[]",
    'PadV3(x, paddings!, constant_values?; mode="constant", paddings_contiguous=true) -> y',
    f"MirrorPad(x, paddings!; mode:str) -> y | {_PADDED} mode=REFLECT",
    example=_PADDED,
)
def padded(op: Call) -> Shapes:
    """y[d] = before[d] + x[d] + after[d]; paddings holds a pair for each axis, or, if not contiguous, every before
    and then every after
    """
    return _padded(op, 1)


@operator(
    'PadV3Grad(x, paddings!; mode="reflect", paddings_contiguous=true) -> y',
    example="x=float32[5,9] paddings={1,1,0,4}",
)
def unpadded(op: Call) -> Shapes:
    """y[d] = x[d] - before[d] - after[d]"""
    return _padded(op, -1)


def _block(op: Call, rank: int) -> Shape | None:
    if (block := index_sizes(op, "block_shape")) is not None:
        op.within("the length of block_shape", len(block), high=rank - 1)
        for size in block:
            op.within("an element of block_shape", size, low=1)
    return block


@operator(
    "SpaceToBatchND(x, block_shape!, paddings!) -> y",
    example="x=float32[2,6,7,3] block_shape={2,4} paddings=int64[2,2]{0,0,0,1}",
)
def space_to_batch(op: Call) -> Shapes:
    """The batch grows by the product of block_shape; each next axis is padded, then divided by its block size"""
    x = op.shape("x", rank=range(1, MAX_AXES + 1))
    block, amounts = _block(op, len(x)), index_sizes(op, "paddings")
    if block is None or amounts is None:
        op.refuse("input block_shape" if block is None else "input paddings", "constant elements", "unknown ones")
    same_shape([op.input("paddings").shape, (integer(len(block)), integer(2))], "input paddings and a pair per block")
    check_count("input paddings", amounts, 2 * len(block))
    spatial = pad(op.simplify, x[1 : len(block) + 1], amounts[::2], amounts[1::2])
    return x[0] * product(block), *(size // n for size, n in zip(spatial, block, strict=True)), *x[len(block) + 1 :]


@operator(
    "BatchToSpaceND(x, block_shape!, crops!) -> y",
    example="x=float32[16,3,2,3] block_shape={2,4} crops=int64[2,2]{0,0,0,1}",
)
def batch_to_space(op: Call) -> Shapes:
    """The batch shrinks by the product of block_shape; each next axis is multiplied by its block size, then cropped"""
    x = op.shape("x", least_rank=1)
    if (block := _block(op, len(x))) is None:
        return None
    spatial = op.unknowns(len(block))
    if (crops := index_sizes(op, "crops")) is not None:
        check_count("input crops", crops, 2 * len(block))
        grown, amounts = tuple(size * n for size, n in zip(x[1:], block, strict=False)), [-crop for crop in crops]
        spatial = pad(op.simplify, grown, amounts[::2], amounts[1::2])
    return x[0] // product(block), *spatial, *x[len(block) + 1 :]
