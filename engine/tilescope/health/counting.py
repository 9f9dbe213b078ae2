"""How many iterations have each value of a shape.

A box is one range for each loop. It is halved until the shape is constant over it, each time along the index that moves
the shape the most. The order of the loops does not matter to a sum, so one tail costs a few boxes for each loop.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod
from typing import TypeAlias

from tilescope.language import N_
from tilescope.shapes.iterations import Iterations, TooManyGroupsError
from tilescope.symbolic import Expr, ExpressionError, Kind, Shape, name_of, runtime, variables
from tilescope.symbolic.evaluate import RangeEvaluator
from tilescope.symbolic.intervals import Interval
from tilescope.symbolic.terms import VARIABLES, subterms

_MAX_BOXES = 4000


Counts: TypeAlias = Counter[tuple[int, ...]]


class ShapeCounter:
    """Counts one shape at any values. It remembers the last count, since a sweep changes a size that few graphs use."""

    def __init__(self, iterations: Iterations, shape: Shape) -> None:
        self._iterations, self._shape = iterations, shape
        limits = [limit for loop in iterations.loops for limit in loop.limits]
        used = [term for term in subterms([*shape, *limits, *iterations.conditions]) if term.kind in VARIABLES]
        self._names = {*map(name_of, variables(used)), *(loop.index for loop in iterations.loops)}
        self._elements = tuple(f"{name}[" for name in set(map(runtime.indexed_tensor, used)) if name)
        self._last: tuple[Mapping[str, int], Counts] | None = None
        self.steps = 0
        """How many terms it has worked out so far."""

    def __call__(self, values: Mapping[str, int]) -> Counts:
        """An index that has a value is held at it. Raises ExpressionError where there is no count."""
        used = {name: n for name, n in values.items() if name in self._names or name.startswith(self._elements)}
        if (last := self._last) is None or last[0] != used:
            last = self._last = used, self._count(used)
        return last[1]

    def _count(self, values: Mapping[str, int]) -> Counts:
        counts: Counts = Counter()
        boxes: list[tuple[dict[str, range], RangeEvaluator]] = [({}, RangeEvaluator(values, {}))]
        for _ in range(_MAX_BOXES):
            box, around = boxes.pop()
            evaluate, runs, varying = self._examine(values, box, around)
            if varying is not None:
                boxes += [(half, evaluate) for half in _halves(box, _index_to_halve(varying, evaluate, box))]
            elif runs:
                counts[tuple(int(evaluate(size).low) for size in self._shape)] += prod(map(_length, box.values()))
            self.steps += evaluate.steps
            if not boxes:
                return counts
        raise TooManyGroupsError(N_("it changes too often to list"))

    def _examine(
        self, values: Mapping[str, int], box: dict[str, range], around: RangeEvaluator
    ) -> tuple[RangeEvaluator, bool, Expr | None]:
        """Adds the inner loops to the box. Gives its evaluator, whether it can run, and a term that varies."""
        evaluate, known = _narrowed(around, box), len(box)
        for loop in self._iterations.loops[known:]:
            if known < len(box) and any(limit.constant is None for limit in loop.limits):
                self.steps += evaluate.steps
                evaluate, known = _narrowed(evaluate, box), len(box)
            if (varying := _first_varying(loop.limits, evaluate)) is not None:
                return evaluate, True, varying
            begin, end, step = (int(evaluate(limit).low) for limit in loop.limits)
            span = range(begin, end, step) if step else range(0)
            if (held := values.get(loop.index)) is not None:
                span = range(held, held + 1) if held in span else range(0)
            if not span:
                return evaluate, False, None
            box[loop.index] = span
        if known < len(box):
            self.steps += evaluate.steps
            evaluate = _narrowed(evaluate, box)
        conditions = self._iterations.conditions
        truths = [evaluate(condition).truth for condition in conditions]
        if False in truths:
            return evaluate, False, None
        return (
            evaluate,
            True,
            conditions[truths.index(None)] if None in truths else _first_varying(self._shape, evaluate),
        )


def _narrowed(evaluate: RangeEvaluator, box: Mapping[str, range]) -> RangeEvaluator:
    return evaluate.narrowed({index: Interval(*sorted((span[0], span[-1]))) for index, span in box.items()})


def _first_varying(terms: Sequence[Expr], evaluate: RangeEvaluator) -> Expr | None:
    return next((term for term in terms if evaluate(term).point is None), None)


def _length(span: range) -> int:
    """len() of a range stops at 2**63."""
    return (span[-1] - span[0]) // span.step + 1


def _halves(box: dict[str, range], index: str) -> list[dict[str, range]]:
    half = _length(box[index]) // 2
    return [box | {index: box[index][half:]}, box | {index: box[index][:half]}]


def _index_to_halve(term: Expr, evaluate: RangeEvaluator, box: Mapping[str, range]) -> str:
    """Follows the operand with the widest bounds down to an index. Any index would be right, only slower."""
    while widths := {operand: bounds.high - bounds.low for operand, bounds in _deciding(term, evaluate)}:
        term = max(widths, key=widths.__getitem__)
    named = (part.name for part in subterms([term]) if part.kind is Kind.SYMBOL and part.name in box)
    for index in (*named, *box):
        if _length(box[index]) > 1:
            return index
    raise ExpressionError(N_("division by zero"))


def _deciding(term: Expr, evaluate: RangeEvaluator) -> list[tuple[Expr, Interval]]:
    """The operands that vary, and that can change the result."""
    operands, whole = term.args, evaluate(term)
    if term.kind is Kind.CALL:
        operands = () if (formula := runtime.definition(term)) is None else (formula,)
    elif term.kind is Kind.SELECT:
        truth = evaluate(term.args[0]).truth
        operands = (term.args[0 if truth is None else 1 if truth else 2],)
    varying = [(operand, bounds) for operand in operands if (bounds := evaluate(operand)).point is None]
    if term.kind in (Kind.MIN, Kind.MAX):
        return [(operand, bounds) for operand, bounds in varying if bounds.low < whole.high and bounds.high > whole.low]
    return varying
