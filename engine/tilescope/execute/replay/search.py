"""Finds the iterations that matter without running the others, for a loop that is too long to replay whole."""

from collections.abc import Iterator, Mapping

from tilescope.execute.replay.limits import Allowance
from tilescope.graph.scope import Scope
from tilescope.symbolic import Evaluator, Expr, Kind, Simplifier, all_of, apply, substitute, symbol

_STEPS_PER_RANGE = 200
_SHORT = 16


def iterations_where(
    scope: Scope, condition: Expr, values: Mapping[str, int], allowance: Allowance, depth: int = 0
) -> Iterator[Mapping[str, int]]:
    """The values, with the indices of each iteration in which the condition holds.

    A range of iterations is skipped if bounds rule the condition out in all of it, and is halved if they do not.
    """
    value = Evaluator(values)
    if depth == len(scope.loops):
        allowance.spend(1)
        if value(all_of(condition, *scope.conditions)):
            yield values
        return
    loop = scope.loops[depth]
    claim = substitute(all_of(condition, *scope.conditions), values)
    inner = [substitute(term, values) for later in scope.loops[depth + 1 :] for term in later.conditions()]
    pending = [range(value(loop.begin), value(loop.end), value(loop.step) or 1)]
    while pending:
        indices = pending.pop()
        if (not indices[_SHORT:] and depth + 1 == len(scope.loops)) or len(indices[:2]) == 1:
            for index in indices:
                yield from iterations_where(scope, condition, {**values, loop.index: index}, allowance, depth + 1)
        elif indices:
            allowance.spend(_STEPS_PER_RANGE)
            low, high = sorted((indices[0], indices[-1]))
            within = apply(Kind.GE, symbol(loop.index), low), apply(Kind.LE, symbol(loop.index), high)
            if Simplifier(scope.assumptions._replace(conditions=(*within, *inner)))(claim).constant != 0:
                middle = (high - low) // abs(indices.step) // 2 + 1
                pending += [indices[middle:], indices[:middle]]
