"""The sizes at which a report is made: which bound a loop, and which go together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from tilescope.checks.default_sizes import DefaultSizes
from tilescope.health.coverage import Coverage
from tilescope.shapes.bindings import Role
from tilescope.shapes.defaults import settle_indices
from tilescope.shapes.recorded import first_values
from tilescope.symbolic import Expr, name_of, variables

_ELEMENTS_NAMED = 2


def _names(terms: Iterable[Expr]) -> list[str]:
    return [name_of(variable) for variable in variables(terms)]


def values_as_shown(
    coverage: Coverage, first: Mapping[str, int], typed: Mapping[str, int], *, hold_indices: bool
) -> dict[str, int]:
    """The values that the shown graph's own table has, `first`, and those typed for the other functions."""
    shown = coverage.shown
    values = dict(first) | {name: value for name, value in typed.items() if name in coverage.variables}
    held = settle_indices(shown.iterations, values, typed)[0] if hold_indices else {}
    return {name: value for name, value in values.items() if name not in coverage.ranged} | held


class ReportSizes:
    def __init__(self, coverage: Coverage, given: Mapping[str, int]) -> None:
        """A loop whose index is not given is summed over. Any other value that is not given takes its default."""
        self._coverage = coverage
        self.given = given
        values: dict[str, int] = {}
        record, inspections = coverage.run.record, [coverage.shown, *coverage.inspections]
        for inspection in inspections:
            if any(v.name not in values and v.name not in coverage.ranged for v in inspection.variables):
                values = first_values(inspection, record, {}) | values
        self.values = {name: values[name] for name in coverage.variables if name not in coverage.ranged} | dict(given)
        recorded = coverage.run.call_values()
        for leader in (name for name in self.leaders if self.values[name] != recorded.get(name)):
            self.values |= {name: self.values[leader] for name in self.companions(leader) if name not in given}
        defaults = coverage.run.memo.get(DefaultSizes, lambda: DefaultSizes(coverage.run))
        self.values |= defaults.moved(self.values, given, inspections)

    @property
    def held(self) -> dict[str, int]:
        """The loop indices that have one value."""
        known = self._coverage.variables
        return {name: value for name, value in self.values.items() if name in known and known[name].role is Role.INDEX}

    @property
    def that_matter(self) -> dict[str, int]:
        """Without the indices, and with only the first few of a page table's numbers."""
        seen: Counter[str] = Counter()
        found = {}
        for name in (name for name in self.values if name not in self.held):
            seen[tensor := name.partition("[")[0]] += 1
            if seen[tensor] <= _ELEMENTS_NAMED or ".shape" in tensor or name in self._bounded:
                found[name] = self.values[name]
        return found

    @cached_property
    def one_iteration(self) -> dict[str, int]:
        """The values, with indices at which the shown graph runs: those given, else the last."""
        return self.values | settle_indices(self._coverage.shown.iterations, self.values, self.given)[0]

    @cached_property
    def free(self) -> list[str]:
        """What a plot can run over, the best first: what bounds a loop and shapes a tile."""
        shaping = {name for names in self._dimensions for name in names}
        names = [name for name, variable in self._coverage.variables.items() if variable.role is not Role.INDEX]
        return sorted(names, key=lambda name: (name not in self._bounded, name not in shaping))

    @property
    def leaders(self) -> list[str]:
        return [name for name in self.free if name in self._bounded] if self._coverage.has_ranges else self.free[:1]

    def companions(self, leader: str) -> list[str]:
        """Sizes that the leader's loop also walks through, such as the height of a second operand.

        A dump does not relate them, but if one stayed behind, its tiles would be empty and count as padding.
        """
        known = self._coverage.variables
        if known[leader].role is not Role.SIZE:
            return []
        indices = self._bounded.get(leader, set())
        if not self._coverage.has_ranges:
            beside = {name for names in self._dimensions if leader in names for name in names}
            indices = {name for name in beside if known[name].role is Role.INDEX}
        walked = {name for names in self._dimensions if names & indices for name in names} - {leader, *self._bounded}
        return [name for name in self.free if name in walked and known[name].role is Role.SIZE]

    @cached_property
    def _bounded(self) -> dict[str, set[str]]:
        """For each variable, the indices of the loops that it bounds."""
        found: dict[str, set[str]] = {}
        for loop in {loop for inspection in self._coverage.inspections for loop in inspection.iterations.loops}:
            for name in _names(loop.limits):
                found.setdefault(name, set()).add(loop.index)
        return found

    @cached_property
    def _dimensions(self) -> set[frozenset[str]]:
        """The sets of variables that meet in one axis of a tile."""
        return {frozenset(_names([size])) for _, work in self._coverage.work for size in work.sizes}
