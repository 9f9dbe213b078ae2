"""Finds the goals that each body meets, in a trial or in its forecast."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from tilescope.graph.document import Header
from tilescope.miscompiles.goals import Evaluate, Goal
from tilescope.symbolic import Expr, ExpressionError, variables


class Group:
    """A function's goals that depend on the same variables. Most settings and iterations leave those as they were."""

    def __init__(self, terms: Iterable[Expr], goals: Iterable[Goal]) -> None:
        self._terms, self.goals = tuple(terms), frozenset(goals)
        self._met: dict[tuple[int, ...], frozenset[Goal]] = {}

    def met(self, evaluate: Evaluate) -> frozenset[Goal]:
        try:
            values = tuple(map(evaluate, self._terms))
        except ExpressionError:
            return frozenset()
        if values not in self._met:
            self._met[values] = frozenset(goal for goal in self.goals if goal.is_met(evaluate))
        return self._met[values]


def groups_of(goals: Iterable[Goal]) -> dict[str, list[Group]]:
    """By function."""
    found: dict[str, dict[frozenset[Expr], list[Goal]]] = {}
    for goal in goals:
        found.setdefault(goal.function, {}).setdefault(frozenset(variables([goal.term])), []).append(goal)
    return {function: [Group(*each) for each in groups.items()] for function, groups in found.items()}


class Watcher:
    """Adds to `met` each of the `wanted` goals that a body meets."""

    def __init__(self, groups: Mapping[str, Sequence[Group]], wanted: Collection[Goal], met: set[Goal]) -> None:
        self._groups, self._waiting, self._met = groups, set(wanted), met

    def __call__(self, header: Header, evaluate: Evaluate) -> None:
        for group in self._groups.get(header.name, ()):
            if not self._waiting.isdisjoint(group.goals):
                reached = self._waiting.intersection(group.met(evaluate))
                self._met |= reached
                self._waiting -= reached
