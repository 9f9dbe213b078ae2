"""Static and valid amounts of work at given sizes, summed over the iterations of the loops."""

from collections import Counter
from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from tilescope.health.counting import count_shapes
from tilescope.health.coverage import Coverage
from tilescope.health.work import Account, Measure
from tilescope.symbolic import ExpressionError


class Amount(NamedTuple):
    static: int
    valid: int

    @property
    def padding(self) -> float | None:
        return (self.static - self.valid) / self.static if self.static else None


class Totals(NamedTuple):
    amounts: Mapping[Account, Amount]
    runs: int
    """How many times a graph runs."""
    groups: int = 0
    """How many sets of like iterations there were to tell apart."""
    problem: ExpressionError | None = None
    """Why there is no sum."""

    def of(self, measure: Measure) -> Amount:
        parts = [amount for account, amount in self.amounts.items() if account.measure is measure]
        return Amount(sum(part.static for part in parts), sum(part.valid for part in parts))


def sum_work(coverage: Coverage, values: Mapping[str, int]) -> Totals:
    """An index that has a value is held at it. A valid size counts as no less than 0 and no more than its tile."""
    static: Counter[Account] = Counter()
    valid: Counter[Account] = Counter()
    runs = groups = 0
    for inspection, work in coverage.work:
        try:
            counts = count_shapes(inspection.iterations, work.sizes, values)
        except ExpressionError as error:
            return Totals({}, 0, problem=error.with_traceback(None))
        for numbers, times in counts.items():
            runs, groups = runs + times, groups + 1
            value_of = dict(zip(work.sizes, numbers, strict=True))
            for tile, weights in work.tiles.items():
                data = prod([max(0, min(value_of[size], limit)) for size, limit in zip(*tile, strict=True)])
                for account, weight in weights.items():
                    static[account] += times * weight * prod(tile.static)
                    valid[account] += times * weight * data
    return Totals({account: Amount(static[account], valid[account]) for account in static}, runs, groups)
