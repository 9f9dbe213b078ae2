"""Static and valid amounts of work at given sizes, summed over the iterations of the loops."""

from collections import Counter
from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from tilescope.health.coverage import Coverage
from tilescope.health.work import Account, Measure, Tile
from tilescope.symbolic import Expr, ExpressionError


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
    steps: int = 0
    """What the sum cost: the terms and the tiles that were worked out for it."""
    problem: ExpressionError | None = None
    """Why there is no sum."""

    def of(self, measure: Measure) -> Amount:
        parts = [amount for account, amount in self.amounts.items() if account.measure is measure]
        return Amount(sum(part.static for part in parts), sum(part.valid for part in parts))


def sum_work(coverage: Coverage, values: Mapping[str, int]) -> Totals:
    """An index that has a value is held at it. A valid size counts as no less than 0 and no more than its tile."""
    static: Counter[Account] = Counter()
    valid: Counter[Account] = Counter()
    runs = steps = 0
    for count, work in coverage.counters:
        steps -= count.steps
        try:
            counts = count(values)
        except ExpressionError as error:
            return Totals({}, 0, steps + count.steps, error.with_traceback(None))
        groups = [(dict(zip(work.sizes, numbers, strict=True)), times) for numbers, times in counts.items()]
        all_times = counts.total()
        runs, steps = runs + all_times, steps + count.steps + len(groups) * len(work.tiles)
        for tile, weights in work.tiles.items() if groups else ():
            data = sum(times * _valid_elements(tile, value_of) for value_of, times in groups)
            for account, weight in weights.items():
                static[account] += all_times * weight * prod(tile.static)
                valid[account] += weight * data
    return Totals({account: Amount(static[account], valid[account]) for account in static}, runs, steps)


def _valid_elements(tile: Tile, value_of: Mapping[Expr, int]) -> int:
    return prod([max(0, min(value_of[size], limit)) for size, limit in zip(*tile, strict=True)])
