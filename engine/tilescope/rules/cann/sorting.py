"""Sorting, and picking the best, the nearest or the distinct elements."""

import math

from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import INDEX_TYPES, common_dtype, common_shape, dtypes_among, one_size, positive
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.geometry.sizes import (
    ZERO,
    at_most,
    exact_quotient,
    replaced,
)
from tilescope.symbolic import integer, minimum, product

_SCORES = "x=float32[4,50]"


@operator(
    "Sort(x; axis=-1, descending=false, stable=false, y2_dtype:type=3) -> y1, y2:y2_dtype",
    dtypes=dtypes_among(y2_dtype=INDEX_TYPES),
)
def sort(op: Call) -> Shapes:
    """y1 = y2 = x"""
    op.axis("axis", max(len(op.shape("x")), 1))
    return op.shape("x")


@operator(
    "SortWithIndex(x, index; axis=-1, descending=false, stable=false) -> y, sorted_index:index",
    example="index=int32[2,3,4]",
)
def sort_with_index(op: Call) -> Shapes:
    """y = x; sorted_index = index; the two have one shape"""
    common_shape(op, "x", "index")
    return [op.input("x").shape, op.input("index").shape]


@operator(
    "TopKV2(x, k!; sorted=true, dim=-1, largest=true, indices_dtype:type=3) -> values, indices:indices_dtype",
    example=f"{_SCORES} k={{5}}",
    dtypes=dtypes_among(indices_dtype=INDEX_TYPES),
)
def top_k(op: Call) -> Shapes:
    """values = indices = x with k on the axis dim"""
    x, k = op.shape("x", least_rank=1), one_size(op, "k")
    axis = op.axis("dim", len(x))
    op.within("input k", k, low=0)
    return replaced(x, axis, at_most(op.simplify, "input k", k, x[axis]))


@operator("KthValue(x; k:int, dim=-1) -> y, indices:int64", example=f"{_SCORES} k=5")
def kth_value(op: Call) -> Shapes:
    """y = indices = x with 1 on the axis dim"""
    x = op.shape("x", least_rank=1)
    return replaced(x, op.axis("dim", len(x)), 1)


@operator(
    'TopKPQDistanceV2(pq_distance, grouped_extreme_distance; order="ASC", k:int, group_size:int)'
    " -> topk_distance, topk_index:int32",
    example="pq_distance=float32[3,32] grouped_extreme_distance=float32[3,8] k=5 group_size=4",
)
def top_k_distances(op: Call) -> Shapes:
    """Both outputs are [pq_distance[0], k]; group_size must divide pq_distance[1]"""
    (rows, count), k = op.shape_or_unknowns("pq_distance", 2), positive(op, "k")
    op.shape_or_unknowns("grouped_extreme_distance", 2)
    op.text("order", ("ASC", "DES"))
    at_most(op.simplify, "attribute k", integer(k), count)
    exact_quotient(op.simplify, "axis 1 of pq_distance", count, positive(op, "group_size"))
    return rows, k


@operator(
    "UniqueDim(x; dim=0, sorted=true, return_inverse=false, return_counts=false) -> y, idx:int64, count:int64",
    example=_SCORES,
)
def unique_rows(op: Call) -> Shapes:
    """idx = [x[0]]; y, of the rank of x, and count are known only when it runs; all are empty if x is"""
    op.equal("attribute dim", op.integer("dim"), 0)
    x = op.shape("x", least_rank=1)
    if ZERO in x:
        return [(ZERO,) * len(x), (ZERO,), (ZERO,)]
    # Not x[0] itself where x may yet turn out to be empty.
    rows = x[0] if op.bounds(product(x[1:])).low > 0 else x[0] * minimum(product(x[1:]), 1)
    return [[minimum(op.unknown(), size) for size in x], (rows,), (minimum(op.unknown(), x[0]),)]


@operator(
    "BallQuery(xyz, center_xyz; min_radius:float, max_radius:float, sample_num:int) -> idx:int32",
    example="xyz=float32[2,3,100] center_xyz=float32[12,2,3] min_radius=0.0 max_radius=0.5 sample_num=8",
)
def ball_query(op: Call) -> Shapes:
    """Points of [b, 3, n] and centres of [m, b, 3] give [m, b, sample_num]"""
    points, centres = op.shape_or_unknowns("xyz", 3), op.shape_or_unknowns("center_xyz", 3)
    op.equal("axis 1 of xyz", points[1], 3)
    op.equal("axis 2 of center_xyz", centres[2], 3)
    op.equal("axis 1 of center_xyz", centres[1], points[0], "the batch size of xyz")
    common_dtype(op, "xyz", "center_xyz")
    op.dtype("xyz", ("float16", "float32"))
    low, high = op.attribute("min_radius"), op.attribute("max_radius")
    op.require(0 <= low < high < math.inf, "attributes min_radius and max_radius", "0 <= min < max", [low, high])
    return replaced(centres, 2, positive(op, "sample_num"))


@operator(
    "StackBallQuery(xyz, center_xyz, xyz_batch_cnt, center_xyz_batch_cnt; max_radius:float, sample_num:int)"
    " -> idx:int32",
    example="xyz=float32[3,100] center_xyz=float32[12,3] xyz_batch_cnt=int32[2] center_xyz_batch_cnt=int32[2]"
    " max_radius=0.5 sample_num=8",
)
def stacked_ball_query(op: Call) -> Shapes:
    """idx = [the number of elements of center_xyz_batch_cnt, sample_num]"""
    counts = op.input("center_xyz_batch_cnt").shape
    return op.unknown() if counts is None else product(counts), positive(op, "sample_num")
