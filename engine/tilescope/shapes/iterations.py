"""A shape's value in every iteration of its loops, with equal neighbours grouped.

Ranges of an index are halved until the shape is constant over them, so a million iterations cost no more than ten.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from tilescope.graph.scope import Loop, Scope
from tilescope.language import N_, _
from tilescope.symbolic import Assumptions, Expr, ExpressionError, Shape, Simplifier
from tilescope.symbolic.evaluate import RangeEvaluator
from tilescope.symbolic.intervals import Interval

_MAX_STEPS = 4000
_KEPT_EVALUATORS = 32


@dataclass(frozen=True)
class Span:
    """Iterations of one loop that all have the same `inside`."""

    index: str
    values: range
    inside: "Outcome"

    def __str__(self) -> str:
        first, last, step = self.values[0], self.values[-1], self.values.step
        if first == last:
            return f"{self.index} = {first}"
        span = f"{self.index} = {first}…{last}"
        return span if abs(step) == 1 else _("{span} step {step}").format(span=span, step=step)


class Sizes(NamedTuple):
    values: tuple[int, ...]


Outcome: TypeAlias = Sizes | list[Span]
"""The shape, or the spans of the next loop. No spans means that the graph does not run."""


class TooManyGroupsError(ExpressionError):
    """The shape changes too often to list."""


class _VariesError(Exception):
    """The answer is not the same over all of the current ranges."""


class Iterations:
    """The iterations of one scope. An index that `values` gives is held at that value."""

    def __init__(self, scope: Scope) -> None:
        # Without the scope's own assumptions, which would turn its conditions into `true`.
        plain = Simplifier(Assumptions(signed=scope.assumptions.signed))
        self.loops = [Loop(p.index, plain(p.begin), plain(p.end), plain(p.step), p.unroll) for p in scope.loops]
        self.conditions = plain.shape(scope.conditions)
        # A graph's shapes share most of their terms, and are searched over the same ranges.
        self.evaluator = lru_cache(_KEPT_EVALUATORS)(_evaluator)

    def group(self, shape: Shape, values: Mapping[str, int]) -> Outcome:
        """Raises ExpressionError where a size that matters has no value."""
        return _Search(self, shape, values).level(0, {})

    def runs(self, values: Mapping[str, int]) -> list[Span] | None:
        """The iterations in which the graph runs, or None where that cannot be told."""
        try:
            outcome = self.group((), values)
        except ExpressionError:
            return None
        return outcome if isinstance(outcome, list) else None


def _evaluator(values: frozenset[tuple[str, int]], ranges: tuple[tuple[str, Interval], ...]) -> RangeEvaluator:
    return RangeEvaluator(dict(values), dict(ranges))


class _Search:
    def __init__(self, iterations: Iterations, shape: Shape, values: Mapping[str, int]) -> None:
        self._iterations, self._shape, self._values = iterations, shape, values
        self._bound = frozenset(values.items())
        self._steps = 0

    def level(self, depth: int, ranges: dict[str, Interval]) -> Outcome:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooManyGroupsError(N_("it changes too often to list"))
        evaluate = self._iterations.evaluator(self._bound, tuple(ranges.items()))

        def constant(term: Expr) -> int:
            if (value := evaluate(term).point) is not None:
                return value
            if all(bounds.point is not None for bounds in ranges.values()):
                raise ExpressionError(N_("division by zero"))
            raise _VariesError

        if depth == len(self._iterations.loops):
            truths = [evaluate(condition).truth for condition in self._iterations.conditions]
            if False in truths or (None in truths and not all(map(constant, self._iterations.conditions))):
                return []
            return Sizes(tuple(map(constant, self._shape)))
        loop = self._iterations.loops[depth]
        begin, end, step = map(constant, loop.limits)
        values = range(begin, end, step) if step else range(0)
        if (held := self._values.get(loop.index)) is not None:
            values = range(held, held + 1) if held in values else range(0)
        spans = _joined(self._spans(depth, values, ranges)) if values else []
        return spans[0].inside if loop.runs_once and spans else spans

    def _spans(self, depth: int, values: range, ranges: dict[str, Interval]) -> Iterator[Span]:
        index = self._iterations.loops[depth].index
        try:
            inside = self.level(depth + 1, ranges | {index: Interval(*sorted((values[0], values[-1])))})
        except _VariesError:
            if values[0] == values[-1]:
                raise
            half = ((values[-1] - values[0]) // values.step + 1) // 2
            yield from self._spans(depth, values[:half], ranges)
            yield from self._spans(depth, values[half:], ranges)
        else:
            if inside != []:
                yield Span(index, values, inside)


def _joined(spans: Iterator[Span]) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        last = joined[-1] if joined else None
        if last and last.inside == span.inside and last.values[-1] + span.values.step == span.values[0]:
            joined[-1] = Span(span.index, range(last.values[0], span.values.stop, span.values.step), span.inside)
        else:
            joined.append(span)
    return joined


def flattened(outcome: Outcome, outer: tuple[Span, ...] = ()) -> Iterator[tuple[tuple[Span, ...], tuple[int, ...]]]:
    if isinstance(outcome, Sizes):
        yield outer, outcome.values
    else:
        for span in outcome:
            yield from flattened(span.inside, (*outer, span))
