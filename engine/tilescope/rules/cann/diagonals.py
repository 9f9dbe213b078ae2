"""Taking diagonals out of matrices, and making matrices from them."""

from collections.abc import Sequence

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import common_dtype, vector_length
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import same_shape, shape_text, the_input
from tilescope.rules.geometry.sizes import (
    at_least,
    below,
    check_count,
)
from tilescope.symbolic import Expr, Shape, integer, maximum, minimum, product

_WIDENED = ("bool", "int8", "int16", "int32", "uint8", "uint16", "uint32")


def _diagonal_length(rows: Expr, columns: Expr, lowest: int = 0, highest: int = 0) -> Expr:
    """The longest of the diagonals in a band. Those above the main one are positive."""
    return minimum(rows + min(highest, 0), columns - max(lowest, 0))


@operator("DiagPart(x) -> y", example="x=float32[3,5,3,5]")
def diagonal_of_halves(op: Call) -> Shapes:
    """y = the first half of the axes of x"""
    x = op.shape("x")
    op.require(len(x) % 2 == 0, "input x", "an even rank", shape_text(x))
    return x[: len(x) // 2]


@operator("DiagV2(x; diagonal=0) -> y", example="x=float32[4,6] diagonal=3")
def diag(op: Call) -> Shapes:
    """As NumPy's diag: a vector gives a square of side n + |diagonal|, and a matrix gives that diagonal"""
    x, k = op.shape("x", rank=(0, 1, 2)), op.integer("diagonal")
    return (product(x) + abs(k),) * 2 if len(x) < 2 else (maximum(_diagonal_length(x[0], x[1], k, k), 0),)


@operator("MatrixDiag(x) -> y")
def matrices_from_diagonals(op: Call) -> Shapes:
    """[..., n] gives [..., n, n]"""
    x = op.shape("x", least_rank=1)
    return *x, x[-1]


@operator("MatrixDiagPart(x) -> y")
def main_diagonals(op: Call) -> Shapes:
    """[..., m, n] gives [..., min(m, n)]"""
    *batch, rows, columns = op.shape("x", least_rank=2)
    return *batch, minimum(rows, columns)


@operator(
    "MatrixSetDiag(x, diagonal) -> y",
    example="diagonal=float32[2,3]",
    dtypes=lambda op: common_dtype(op, "x", "diagonal"),
)
def set_main_diagonals(op: Call) -> Shapes:
    """y = x = [..., m, n]; diagonal must be [..., min(m, n)]"""
    diagonal, (*batch, rows, columns) = op.shape("diagonal"), op.shape("x", least_rank=2)
    merged = same_shape([(*batch, minimum(rows, columns)), diagonal], "the diagonals of x and input diagonal")
    return *(merged or diagonal)[:-1], rows, columns


def _band(op: Call, least_rank: int, *scalars: str) -> tuple[int, int] | None:
    """The lowest and the highest diagonal. None where CANN gives up, and answers [-1]."""
    for name in scalars:
        op.shape_or_unknowns(name, 0)
    length = vector_length(op, "k")
    if op.input("x").shape is None:
        return None
    op.shape("x", least_rank=least_rank)
    if (k := op.values("k")) is None or length.constant is None:
        return None
    return _limits(op, k)


def _limits(op: Call, k: Sequence[int]) -> tuple[int, int]:
    check_count("input k", k, 1, 2)
    op.require(k[0] <= k[-1], "input k", "the lower diagonal first", k)
    return k[0], k[-1]


@operator(
    'MatrixDiagPartV3(x, k!, padding_value; align="RIGHT_LEFT") -> y',
    example="x=float32[2,4,6] k={-1,1} padding_value=float32[]",
)
def band_diagonals(op: Call) -> Shapes:
    """[..., m, n] gives [..., the number of diagonals in the band k, the longest one's length]; one diagonal adds no
    axis
    """
    band = _band(op, 2, "padding_value")
    return op.unknowns(1) if band is None else _band_shape(op, op.shape("x"), *band)


def _band_shape(op: Call, matrices: Shape, lowest: int, highest: int) -> Shape:
    *batch, rows, columns = matrices
    for k in filter(None, (lowest, highest)):
        is_outside = below(op.simplify, rows, 1 - k) or below(op.simplify, columns, k + 1)
        op.require(
            not is_outside, "input k", Message("diagonals of a {shape} matrix", shape=shape_text((rows, columns))), k
        )
    count = [integer(highest - lowest + 1)] if lowest < highest else []
    return *batch, *count, _diagonal_length(rows, columns, lowest, highest)


def _requested_side(op: Call, name: str, least: Expr) -> Expr | None:
    sizes = op.sizes(name)
    return at_least(op.simplify, the_input(name), sizes[0], least) if sizes and sizes[0].constant != -1 else None


@operator(
    'MatrixDiagV3(x, k!, num_rows!, num_cols!, padding_value; align="RIGHT_LEFT") -> y',
    example="x=float32[2,4] k={1} num_rows=int32[]{-1} num_cols=int32[]{-1} padding_value=float32[]",
)
def matrices_from_band(op: Call) -> Shapes:
    """y = [..., num_rows, num_cols]; a side that is not given is the least that holds the band k, and two give a
    square
    """
    if (band := _band(op, 1, "num_rows", "num_cols", "padding_value")) is None:
        return op.unknowns(1)
    lowest, highest = band
    *batch, length = op.shape("x", least_rank=1 + (lowest < highest))
    if lowest < highest:
        op.equal("the number of diagonals in x", batch.pop(), highest - lowest + 1, "the width of the band k")
    least = length - min(highest, 0), length + max(lowest, 0)
    rows, columns = _requested_side(op, "num_rows", least[0]), _requested_side(op, "num_cols", least[1])
    if rows is None and columns is None:
        return *batch, maximum(*least), maximum(*least)
    sides = rows or least[0], columns or least[1]
    has_room = all(below(op.simplify, a, b) for a, b in zip(least, sides, strict=True))
    op.require(
        not has_room,
        "inputs num_rows and num_cols",
        Message("one as in {shape}", shape=shape_text(least)),
        shape_text(sides),
    )
    return *batch, *sides


@operator("Trace(x) -> y", example="x=int32[4,6]", dtypes=lambda op: "int64" if op.dtype() in _WIDENED else op.dtype())
def trace(op: Call) -> Shapes:
    """A matrix gives a scalar"""
    op.shape_or_unknowns("x", 2)
    return ()


@operator(
    "MatrixSetDiagV2(input, diagonal, k!) -> output",
    example="input=float32[2,4,6] diagonal=float32[2,3,4] k={-1,1}",
    dtypes=lambda op: common_dtype(op, "input", "diagonal"),
)
def set_band(op: Call) -> Shapes:
    """output = input; diagonal must have the shape that taking the band k out of input would give"""
    op.shape("diagonal")
    x = op.shape("input", least_rank=2)
    diagonal, is_sized = op.shape("diagonal", rank=(len(x) - 1, len(x))), vector_length(op, "k").constant is not None
    if is_sized and (k := op.values("k")) is not None:
        same_shape([_band_shape(op, x, *_limits(op, k)), diagonal], "the band of input and input diagonal")
    return *(same_shape([x[:-2], diagonal[: len(x) - 2]], "the batch axes of input and diagonal") or ()), *x[-2:]
