"""Operators that rearrange, repeat or relabel axes."""

from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import (
    MAX_AXES,
    dtypes_among,
    element_count,
    has_unknown,
    index_sizes,
    index_values,
    positive,
    spelled_shape,
    unknown_shape,
    vector_length,
)
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import ONE, broadcast, same_shape, shape_text
from tilescope.rules.geometry.arrangement import reshape, squeeze, tile, transpose, unsqueeze
from tilescope.rules.geometry.sizes import exact_quotient, replaced, with_rank
from tilescope.symbolic import ceil_div


@operator(
    "Transpose(x, perm!) -> y", "ConjugateTranspose(x, perm!) -> y", example="x=float16[2,10,4,16] perm={0,2,1,3}"
)
def permute(op: Call) -> Shapes:
    """y[d] = x[perm[d]]"""
    perm, x = index_values(op, "perm"), op.input("x").shape
    if x is None:
        return unknown_shape(op, element_count(op, "perm"))
    if perm is None:
        op.equal("the length of perm", vector_length(op, "perm"), len(x), "the rank of x")
        return op.unknowns(len(x))
    if op.name == "ConjugateTranspose":
        op.require(min(perm, default=0) >= 0, "input perm", "no negative axis", perm)
    return transpose(x, perm)


@operator("Reshape(x, shape!; axis=0, num_axes=-1, allowzero=0) -> y", example="x=float16[2,10,64] shape={0,0,4,-1}")
def reshaped(op: Call) -> Shapes:
    """shape replaces num_axes axes of x from axis on (all by default); a -1 takes the elements left over, and a 0
    copies a size unless allowzero
    """
    x, target = op.input("x").shape, index_sizes(op, "shape")
    axis, count, allow_zero = op.integer("axis"), op.integer("num_axes"), op.flag("allowzero")
    if target is None and (target := unknown_shape(op, element_count(op, "shape"))) is None:
        return None
    if x is None:
        if (axis, count) != (0, -1):
            return None
        x = op.unknowns(len(target) + 1)
    first = op.axis("axis", len(x) + 1)
    op.within("attribute num_axes", count, -1, len(x) - first)
    last = len(x) if count == -1 else first + count
    return *x[:first], *reshape(op.simplify, x[first:last], target, allow_zero=allow_zero), *x[last:]


@operator("Tile(x, multiples!) -> y", example="x=float32[2,3] multiples={4,1,2}")
def tiled(op: Call) -> Shapes:
    """y[d] = x[d] * multiples[d], aligned at the last axis; a size of -1 is refused"""
    multiples, x = index_sizes(op, "multiples"), op.shape("x")
    op.require(not has_unknown(op, "x"), "input x", "known sizes", shape_text(x))
    if (count := element_count(op, "multiples")) is None and multiples is None:
        return None
    op.within("the length of multiples", count or 0, high=MAX_AXES)
    return tile(op.simplify, x, op.unknowns(count or 0) if multiples is None else multiples)


@operator("TileWithAxis(x; axis=1, tiles:int) -> y", example="tiles=5")
def tiled_on_axis(op: Call) -> Shapes:
    """y = x with x[axis] * tiles on that axis; a scalar gives [tiles]"""
    x, times = op.shape("x"), op.integer("tiles")
    op.within("attribute tiles", times, low=0)
    if not x:
        return (times,)
    axis = op.axis("axis", len(x))
    return replaced(x, axis, x[axis] * times)


@operator("BroadcastTo(x, shape!) -> y", "Expand(x, shape!) -> y", example="x=float32[3,1] shape={2,-1,5}")
def expanded(op: Call) -> Shapes:
    """y = shape, where -1 keeps the size of x, aligned at the last axis; only a size of 1 stretches, and for Expand
    that may be a 1 in shape
    """
    x, target = op.input("x").shape, index_sizes(op, "shape")
    if x is None or target is None:
        return spelled_shape(op, "shape") if x is not None or op.name == "BroadcastTo" else None
    op.within("the length of shape", len(target), low=len(x))
    x = with_rank(x, len(target))
    wanted = tuple(size if new.constant == -1 else new for size, new in zip(x, target, strict=True))
    for size in wanted:
        op.within("an element of shape", size, low=0)
    result = broadcast([x, wanted], "input x and the elements of shape")
    if op.name == "Expand":
        return result
    same_shape([result, wanted], "input x, once broadcast, and the elements of shape")
    return wanted


_SQUEEZED = "x=float32[1,5,1,3]"


@operator("Squeeze(x; axis=[]) -> y", example=f"{_SQUEEZED} axis=[2]")
def squeezed(op: Call) -> Shapes:
    """y = x without the axes in axis, which must have size 1; with none, without every size that is known to be 1"""
    x, axes = op.shape("x"), op.integers("axis")
    return squeeze(op.simplify, x, axes) if axes or not has_unknown(op, "x") else [n for n in x if n is not ONE]


@operator("SqueezeV2(x; axis=[]) -> y", example=f"{_SQUEEZED} axis=[2]")
def leniently_squeezed(op: Call) -> Shapes:
    """y = x without the axes in axis, or without every 1; x is kept if it has rank 3 or an axis is out of range"""
    x, axes = op.shape("x"), op.integers("axis")
    return x if len(x) == 3 or not all(-len(x) <= axis < len(x) for axis in axes) else squeeze(op.simplify, x, axes)


@operator("SqueezeV3(x, axes!?) -> y", example=f"{_SQUEEZED} axes={{2}}")
def squeezed_by_input(op: Call) -> Shapes:
    """y = x without the axes in axes, which must have size 1; with none, without every 1"""
    axes = index_values(op, "axes") if op.has("axes") else []
    return None if axes is None else squeeze(op.simplify, op.shape("x"), axes)


@operator("Unsqueeze(x; axes=[]) -> y | axes=[0,-1]", "UnsqueezeV2(x; axis=[]) -> y | axis=[0,-1]")
def unsqueezed(op: Call) -> Shapes:
    """y = x with a new axis of size 1 at each of the given places of y"""
    (name,) = op.definition.attributes
    return unsqueeze(op.shape("x"), op.integers(name))


@operator("SignBitsPack(x; size:int) -> y:uint8", example="x=float32[45] size=2")
def pack_signs(op: Call) -> Shapes:
    """y = [size, ceil(x[0] / 8) / size], which must divide evenly"""
    rows, (count,) = positive(op, "size"), op.shape("x", rank=1) if op.input("x").shape else op.unknowns(1)
    return rows, exact_quotient(op.simplify, "the number of bytes that x packs into", ceil_div(count, 8), rows)


@operator(
    "SignBitsUnpack(x; size:int, dtype:type) -> y:dtype",
    example="x=uint8[6] size=2 dtype=0",
    dtypes=dtypes_among(dtype=("float16", "float32")),
)
def unpack_signs(op: Call) -> Shapes:
    """y = [size, 8 * x[0] / size]"""
    return op.integer("size"), op.shape_or_unknowns("x", 1)[0] * 8 // positive(op, "size")
