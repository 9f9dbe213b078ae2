"""Records what the geometry takes for granted of symbolic sizes, for a caller that asks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import combinations, zip_longest

from tilescope.diagnostics import Message, Severity
from tilescope.inference.result import Condition
from tilescope.symbolic import Expr, Kind, Shape, any_of, apply

_recorded: ContextVar[list[Condition] | None] = ContextVar("conditions", default=None)


@contextmanager
def recording() -> Iterator[list[Condition]]:
    conditions: list[Condition] = []
    token = _recorded.set(conditions)
    try:
        yield conditions
    finally:
        _recorded.reset(token)


def require(holds: Expr, cause: Message, severity: Severity = Severity.ERROR) -> None:
    """A condition on a size that only the run decides is dropped, since no choice of sizes can test it."""
    if not holds.constant and not holds.has_unknown and (conditions := _recorded.get()) is not None:
        conditions.append(Condition(holds, cause, severity))


def require_broadcast(shapes: Sequence[Shape]) -> None:
    for first, second in combinations(shapes, 2):
        for a, b in zip_longest(reversed(first), reversed(second)):
            if a and b and a is not b and a.constant != 1 and b.constant != 1:
                fit = any_of(apply(Kind.EQ, a, b), apply(Kind.EQ, a, 1), apply(Kind.EQ, b, 1))
                require(fit, Message("the shapes {first} and {second} do not broadcast", first=first, second=second))
