"""The sizes at which a model runs, as a short list, and sizes that meet it."""

from collections.abc import Mapping
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.diagnostics import Severity
from tilescope.graph.model import Operation
from tilescope.inference.result import Result
from tilescope.shapes.plain_conditions import SOLVER_MS, implies, plain_parts
from tilescope.shapes.requirements import ALWAYS, requirements
from tilescope.symbolic import (
    Evaluator,
    Expr,
    Kind,
    all_of,
    any_of,
    apply,
    name_of,
    simplify,
    variables,
)

_MAX_COMPARED = 40
"""Past this many, a precondition is listed even if the others imply it."""


class Precondition(NamedTuple):
    holds: Expr
    guard: Expr
    """It is needed only where this holds."""
    operation: Operation
    """The first that needs it."""

    @property
    def claim(self) -> Expr:
        return self.holds if self.guard is ALWAYS else simplify(any_of(apply(Kind.NOT, self.guard), self.holds))


@once_per_object
def preconditions(result: Result) -> list[Precondition]:
    """In the order of the operations, without those that the others imply."""
    assuming = result.simplify
    found: dict[tuple[Expr, Expr], Precondition] = {}
    seen = {ALWAYS}
    for needed in requirements(result):
        if needed.condition.severity is Severity.ERROR and assuming(needed.holds) not in seen:
            seen.add(assuming(needed.holds))
            guard = assuming(needed.guard)
            for holds in plain_parts(assuming, needed.condition.holds) if guard.constant != 0 else ():
                found.setdefault((holds, guard), Precondition(holds, guard, needed.operation))
    kept = list(found.values())
    # A later one is often an earlier one in longer words, so those go first.
    for candidate in reversed(kept[: _MAX_COMPARED * 2]):
        others = [other.claim for other in kept if other is not candidate][:_MAX_COMPARED]
        if others and implies(tuple(others), candidate.claim, assuming.assumptions):
            kept.remove(candidate)
    return kept


def meeting(result: Result, wanted: Mapping[str, int]) -> dict[str, int]:
    """Values at which the model runs. Each keeps its wanted value if it can, the earlier ones first."""
    assumptions = result.scope.assumptions
    claims = [*dict.fromkeys(needed.holds for needed in requirements(result)), *assumptions.conditions]
    if Evaluator(wanted).attempt(all_of(*claims)) != 0:
        return dict(wanted)
    from tilescope.symbolic.solve import Verdict, find

    chosen, values = [found.claim for found in preconditions(result)], dict(wanted)
    terms = {name_of(term): term for term in variables([*chosen, *assumptions.conditions])}
    for name, value in list(wanted.items())[:_MAX_COMPARED]:
        for low, high in ((value, value), (value, 4 * value), (0, value)) if name in terms else ():
            near = all_of(apply(Kind.GE, terms[name], low), apply(Kind.LE, terms[name], high))
            verdict, found = find(all_of(near, *chosen), assumptions, SOLVER_MS)
            if verdict is Verdict.POSSIBLE:
                chosen.append(near)
                values |= {other: number for other, number in found.items() if other in wanted}
                break
    return values
