"""Two sets of figures, their ratio, and whether it meets a target."""

from collections.abc import Sequence
from math import inf
from statistics import median
from typing import NamedTuple


class Faster(NamedTuple):
    """Theirs over ours is at least `times`. A tie never counts."""

    times: float = 1

    def __str__(self) -> str:
        return "faster" if self.times == 1 else f"{self.times:g}× faster"

    def ratio(self, ours: float, theirs: float) -> str:
        return f"{_over(theirs, ours):.2f}× faster" if ours <= theirs else f"{_over(ours, theirs):.2f}× slower"

    def holds(self, ours: float, theirs: float) -> bool:
        return ours < theirs and ours * self.times <= theirs


class AtMost(NamedTuple):
    """Ours over theirs is no more than `times`."""

    times: float

    def __str__(self) -> str:
        return f"at most {self.times:g}×" if self.times else "none"

    def ratio(self, ours: float, theirs: float) -> str:
        return f"{_over(ours, theirs):.2f}×" if self.times else ""

    def holds(self, ours: float, theirs: float) -> bool:
        return ours <= theirs * self.times


class Comparison(NamedTuple):
    work: str
    ours: Sequence[float]
    against: str
    theirs: Sequence[float]
    """Empty where the peers were left out."""
    target: Faster | AtMost
    unit: str = "s"

    @property
    def ratio(self) -> str:
        return self.target.ratio(median(self.ours), median(self.theirs)) if self.theirs else ""

    @property
    def is_met(self) -> bool | None:
        return self.target.holds(median(self.ours), median(self.theirs)) if self.theirs else None


def _over(first: float, second: float) -> float:
    return first / second if second else inf if first else 1
