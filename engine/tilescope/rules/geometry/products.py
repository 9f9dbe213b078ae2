"""Matrix products."""

from tilescope.diagnostics import Message
from tilescope.inference.context import RuleError
from tilescope.rules.families import broadcast
from tilescope.rules.geometry.conditions import require_broadcast
from tilescope.rules.geometry.sizes import ONE, agree
from tilescope.symbolic import Expr, Shape, Simplifier


def rows_and_columns(matrix: Shape, *, transposed: bool) -> tuple[Expr, Expr]:
    return (matrix[-1], matrix[-2]) if transposed else (matrix[-2], matrix[-1])


def matmul(
    simplify: Simplifier,
    a: Shape,
    b: Shape,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    names: tuple[str, str] = ("x1", "x2"),
) -> Shape:
    """NumPy's matmul: batch axes broadcast, and a vector, which is never transposed, adds no axis to the result."""
    for name, shape in zip(names, (a, b), strict=True):
        if not shape:
            raise RuleError("{name} has rank 0, and must have rank 1 or more", name=name)
    m, left_k = rows_and_columns(a, transposed=transpose_a) if len(a) > 1 else (ONE, a[0])
    right_k, n = rows_and_columns(b, transposed=transpose_b) if len(b) > 1 else (b[0], ONE)
    agree(
        simplify,
        Message("the inner size of {name}", name=names[1]),
        right_k,
        Message("that of {name}", name=names[0]),
        left_k,
    )
    batch = (
        broadcast(
            [a[:-2], b[:-2]],
            Message("the batch axes of {first} and {second}", first=names[0], second=names[1]),
            simplify,
        )
        or ()
    )
    require_broadcast([a[:-2], b[:-2]])
    return batch + (m,) * (len(a) > 1) + (n,) * (len(b) > 1)
