"""The share of padding as one size runs over a range."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.facts import INT64_MAX
from tilescope.health.coverage import Coverage
from tilescope.health.sizes import ReportSizes
from tilescope.health.totals import sum_work
from tilescope.health.work import Measure
from tilescope.shapes.bindings import Role, read_values

PLOTTED = (Measure.CUBE, Measure.VECTOR, Measure.MEMORY)
_MOST_POINTS, _FEWEST_POINTS = 256, 12
_BUDGET = 160_000
"""The steps of all sums in one sweep. It thins the points of a large graph, so that the plot stays quick."""
_SHORTEST_RANGE = 32


class SweepRange(NamedTuple):
    name: str
    first: int
    last: int


class Sweep(NamedTuple):
    range: SweepRange
    step: int
    companions: list[str]
    """Sizes that took the same values."""
    points: list[int]
    shares: dict[Measure, list[float | None]]
    """At each point. None where nothing runs or there is no sum. A measure that never has a share is absent."""
    unsummed: int


def default_range(sizes: ReportSizes, name: str) -> SweepRange:
    return SweepRange(name, 1, min(max(2 * sizes.values[name], _SHORTEST_RANGE), INT64_MAX))


def read_range(text: str, coverage: Coverage, names: Mapping[str, str]) -> SweepRange:
    """`x.shape[0]=1..256`"""
    place = Place(within=f"--sweep {text}")
    if not (found := re.fullmatch(r"(.+)=([^=.]+)\.\.([^=.]+)", text)):
        raise InputError(place, Message("this should look like {form}", form="x.shape[0]=1..256"))
    try:
        ends = [read_values([f"{found[1]}={end}"], coverage.variables, names).popitem() for end in found.groups()[1:]]
    except InputError as error:
        raise InputError(place, error.diagnostic.message, error.diagnostic.hint) from None
    (name, first), (_, last) = ends
    if name not in coverage.variables or coverage.variables[name].role is Role.INDEX:
        free = ", ".join(known for known, variable in coverage.variables.items() if variable.role is not Role.INDEX)
        hint = Message("Choose one of: {names}", names=free) if free else None
        raise InputError(place, Message("{name} is not a size of the whole graph", name=name), hint)
    return checked_range(name, first, last, place)


def checked_range(name: str, first: int, last: int, place: Place) -> SweepRange:
    if last < first:
        raise InputError(
            place, Message("the range ends at {last}, before it begins at {first}", first=first, last=last)
        )
    return SweepRange(name, first, last)


def sweep_padding(coverage: Coverage, sizes: ReportSizes, over: SweepRange) -> Sweep:
    companions = [name for name in sizes.companions(over.name) if sizes.values[name] == sizes.values[over.name]]

    def values_at(point: int) -> dict[str, int]:
        return sizes.values | dict.fromkeys((over.name, *companions), point)

    # A size can divide another, so the last point is not always the dearest. The first sum only fills the counters,
    # so that the points do not depend on which sums were made before.
    quarter = over.first + (over.last - over.first) // 4
    _, *probes = (sum_work(coverage, values_at(point)) for point in (over.first, quarter, over.last))
    at_last, cost = probes[-1], max(1, *(probe.steps for probe in probes))
    count = max(_FEWEST_POINTS, min(_BUDGET // cost, _MOST_POINTS))
    # An odd step, since one that shared the tiles' powers of two would meet the same tail every time.
    step = ((over.last - over.first) // count + 1) | 1
    points = list(range(over.first, over.last, step))
    totals = [*(sum_work(coverage, values_at(point)) for point in points), at_last]
    shares = {measure: [total.of(measure).padding for total in totals] for measure in PLOTTED}
    shares = {measure: series for measure, series in shares.items() if any(share is not None for share in series)}
    return Sweep(over, step, companions, [*points, over.last], shares, sum(bool(total.problem) for total in totals))
