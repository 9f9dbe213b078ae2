"""How many iterations have each value of a shape.

A box is one range for each loop. It is halved until the shape is constant over it, each time along the index that moves
the shape the most. The order of the loops does not matter to a sum, so one tail costs a few boxes for each loop.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod

from tilescope.language import N_
from tilescope.shapes.iterations import Iterations, TooManyGroupsError
from tilescope.symbolic import Expr, ExpressionError, Kind, Shape, runtime
from tilescope.symbolic.evaluate import RangeEvaluator
from tilescope.symbolic.intervals import Interval
from tilescope.symbolic.terms import subterms

_MAX_BOXES = 4000


def count_shapes(iterations: Iterations, shape: Shape, values: Mapping[str, int]) -> Counter[tuple[int, ...]]:
    """An index that has a value is held at it. Raises ExpressionError where there is no count."""
    counts: Counter[tuple[int, ...]] = Counter()
    boxes: list[dict[str, range]] = [{}]
    for _ in range(_MAX_BOXES):
        box = boxes.pop()
        evaluate, varying = _examine(iterations, shape, values, box)
        if evaluate and varying is not None:
            boxes += _halves(box, _index_to_halve(varying, evaluate, box))
        elif evaluate:
            counts[tuple(int(evaluate(size).low) for size in shape)] += prod(map(_length, box.values()))
        if not boxes:
            return counts
    raise TooManyGroupsError(N_("it changes too often to list"))


def _examine(
    iterations: Iterations, shape: Shape, values: Mapping[str, int], box: dict[str, range]
) -> tuple[RangeEvaluator | None, Expr | None]:
    """Adds the inner loops to the box. Gives its evaluator, or None if nothing runs in it, and a term that varies."""
    evaluate = _evaluator(values, box)
    for loop in iterations.loops[len(box) :]:
        if any(limit.constant is None for limit in loop.limits):
            evaluate = _evaluator(values, box)
        if (varying := _first_varying(loop.limits, evaluate)) is not None:
            return evaluate, varying
        begin, end, step = (int(evaluate(limit).low) for limit in loop.limits)
        span = range(begin, end, step) if step else range(0)
        if (held := values.get(loop.index)) is not None:
            span = range(held, held + 1) if held in span else range(0)
        if not span:
            return None, None
        box[loop.index] = span
    evaluate = _evaluator(values, box)
    truths = [evaluate(condition).truth for condition in iterations.conditions]
    if False in truths:
        return None, None
    return evaluate, iterations.conditions[truths.index(None)] if None in truths else _first_varying(shape, evaluate)


def _evaluator(values: Mapping[str, int], box: Mapping[str, range]) -> RangeEvaluator:
    return RangeEvaluator(values, {index: Interval(*sorted((span[0], span[-1]))) for index, span in box.items()})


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
