"""An operator whose output sizes depend on its data, so that only its ranges say anything about them."""

from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Dtypes, Range, Shapes
from tilescope.rules.cann.core.registry import operator
from tilescope.symbolic import Expr, integer, product
from tilescope.symbolic.intervals import Interval

_LAST_AXIS = 8
"""An axis above this means the flattened input."""


def _dtypes(op: Call) -> Dtypes:
    index = op.named_dtype("out_idx")
    op.require(index in ("int32", "int64"), "attribute out_idx", "int32 or int64", index)
    return [op.dtype(), index, index]


def _ranges(op: Call) -> list[Range]:
    def up_to(*sizes: Expr) -> Range:
        return [Interval(0, op.bounds(size).high) for size in sizes]

    if (x := op.input("x").shape) is None:
        return [None] * 3
    if op.integer("axis") > _LAST_AXIS:
        return [up_to(product(x)), up_to(*x), up_to(product(x))]
    length = x[op.axis("axis", len(x))]
    return [up_to(*x), up_to(length), up_to(length)]


@operator(
    "UniqueConsecutive(x; return_idx=false, return_counts=false, axis=1000, out_idx:type=9) -> y, idx, count",
    example="x=int32[4,6] axis=1",
    dtypes=_dtypes,
    ranges=_ranges,
)
def unique_consecutive(op: Call) -> Shapes:
    """along an axis, y has x's rank and idx and count are vectors; flattened (axis > 8), y and count are vectors and
    idx has x's rank; the sizes depend on the data
    """
    x = op.shape("x")
    if op.integer("axis") <= _LAST_AXIS:
        return [op.unknowns(len(x)), op.unknowns(1), op.unknowns(1)]
    if op.bounds(product(x)).high == 0:
        return [(integer(0),), x, (integer(0),)]
    return [op.unknowns(1), op.unknowns(len(x)), op.unknowns(1)]
