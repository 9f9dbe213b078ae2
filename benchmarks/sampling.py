"""How often a measurement is repeated, and which clock is read."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from benchmarks.processes import Cost

T = TypeVar("T")


@dataclass(frozen=True)
class Sampler:
    repeats: int
    patience: float
    """Seconds after which a measurement starts no further repeat."""
    with_peers: bool = True
    by_processor: bool = False

    def repeat(self, measure: Callable[[], T]) -> list[T]:
        deadline = time.monotonic() + self.patience
        found = [measure()]
        while len(found) < self.repeats and time.monotonic() < deadline:
            found.append(measure())
        return found

    def repeat_peer(self, measure: Callable[[], T]) -> list[T]:
        return self.repeat(measure) if self.with_peers else []

    def seconds(self, costs: Iterable[Cost]) -> list[float]:
        return [cost.processor if self.by_processor else cost.elapsed for cost in costs]


def megabytes(costs: Iterable[Cost]) -> list[float]:
    return [cost.megabytes for cost in costs]
