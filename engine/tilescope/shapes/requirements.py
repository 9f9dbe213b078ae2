"""What each operation of a model needs of the sizes, and what is left of a result at sizes that it refuses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from tilescope.caching import Cache, once_per_object
from tilescope.diagnostics import Diagnostic, Message, Place, Severity
from tilescope.graph.model import Operation, TensorId
from tilescope.inference.notes import inside, never_runs, unmet, with_terms
from tilescope.inference.result import Condition, Origin, Result, Visit
from tilescope.symbolic import Evaluator, Expr, Kind, Substitution, all_of, any_of, apply, integer

ALWAYS = integer(1)


class Requirement(NamedTuple):
    operation: Operation
    condition: Condition
    guard: Expr = ALWAYS
    """For one from a body, when that body runs."""
    inner: Place | None = None
    """For one from a body, its place there."""

    @property
    def holds(self) -> Expr:
        holds = self.condition.holds
        return holds if self.guard is ALWAYS else any_of(apply(Kind.NOT, self.guard), holds)

    def place(self, result: Result) -> Place:
        own = result.function.place(self.operation)
        return inside(own, self.inner) if self.inner else own


@once_per_object
def requirements(result: Result) -> list[Requirement]:
    """In the order of the operations. An operation needs what its bodies need, wherever they surely run."""
    found: list[Requirement] = []
    for number, (conditions, visits) in result.notes.items():
        operation = result.function.operation_by_id[number]
        # One that never holds is among the result's diagnostics already.
        own = [Requirement(operation, condition) for condition in conditions if condition.holds.constant is None]
        own += [lifted for visit in visits for lifted in _of_body(operation, visit)]
        if len(visits) > 1 and all(visit.guard is None for visit in visits):
            own += _of_either_branch(operation, visits)
        first = {(needed.holds, needed.condition.severity): needed for needed in reversed(own)}
        found += reversed(first.values())
    return found


def _of_body(operation: Operation, visit: Visit) -> Iterator[Requirement]:
    if visit.guard is None or never_runs(visit):
        return
    for substitute in [Substitution({visit.body.index: index}) for index in visit.indices] or [Substitution({})]:
        for inner in requirements(visit.result):
            guards = [substitute(guard) for guard in (visit.guard, inner.guard) if guard.constant is None]
            holds, cause, severity = inner.condition
            condition = Condition(substitute(holds), with_terms(cause, substitute), severity)
            yield Requirement(operation, condition, all_of(*guards), inner.place(visit.result))


def _of_either_branch(operation: Operation, visits: Sequence[Visit]) -> Iterator[Requirement]:
    """Where data chooses the branch, sizes are refused only if both branches refuse them."""
    simplify, sides = visits[0].result.simplify, []
    for visit in visits:
        errors = [needed for needed in requirements(visit.result) if needed.condition.severity is Severity.ERROR]
        sides.append({simplify(needed.holds): needed for needed in reversed(errors)})
    common = {holds: needed for holds, needed in sides[0].items() if all(holds in side for side in sides)}
    for needed in common.values():
        yield Requirement(operation, needed.condition, needed.guard, needed.place(visits[0].result))
    either = any_of(*(all_of(*(holds for holds in side if holds not in common)) for side in sides))
    if simplify(either).constant is None:
        yield Requirement(operation, Condition(either, Message("neither branch runs at these sizes")))


class Failures(NamedTuple):
    diagnostics: list[Diagnostic]
    blocked: dict[TensorId, Message]
    """The tensors that are never computed, and why."""


def failures(result: Result, evaluate: Evaluator) -> Failures:
    """A requirement on a size that has no value counts as met."""
    return _last_failures(result).get(tuple(evaluate.values.items()), lambda: _failures(result, evaluate))


@once_per_object
def _last_failures(_result: Result) -> Cache:
    """Each of a graph's bodies asks for the graph's failures."""
    return Cache(1)


def _failures(result: Result, evaluate: Evaluator) -> Failures:
    unmet_by: dict[int, list[Requirement]] = {}
    for needed in requirements(result):
        if evaluate.attempt(needed.holds) == 0:
            unmet_by.setdefault(needed.operation.id, []).append(needed)
    if reason := _why_not_entered(result, evaluate):
        return Failures([], dict.fromkeys([*result.function.incasts, *result.function.writers], reason))
    diagnostics: list[Diagnostic] = []
    blocked: dict[TensorId, Message] = {}
    for operation in result.order if unmet_by else ():
        reason = next((blocked[tensor] for tensor in operation.inputs if tensor in blocked), None)
        found = [unmet(x.condition, x.place(result), evaluate) for x in unmet_by.get(operation.id, ()) if not reason]
        errors = [diagnostic for diagnostic in found if diagnostic.severity is Severity.ERROR]
        diagnostics += errors[:1] or found
        if errors:
            name = result.function.name
            reason = Message("operation {id} of {function} does not run at these sizes", id=operation.id, function=name)
        if reason:
            blocked.update(dict.fromkeys(operation.outputs, reason))
    return Failures(diagnostics, blocked)


def _why_not_entered(result: Result, evaluate: Evaluator) -> Message | None:
    if result.caller is None or result.scope.entrance is None:
        return None
    blocked = failures(result.caller, evaluate).blocked
    return next((blocked[tensor] for tensor in result.scope.entrance.operation.inputs if tensor in blocked), None)


def with_failures(result: Result, found: Failures) -> Result:
    """The result with the errors, and with no shape for a tensor that is never computed."""
    shapes = dict(result.shapes)
    for tensor, reason in found.blocked.items():
        shapes[tensor] = structs.replace(
            shapes[tensor], valid=None, declared=None, raw=None, static=None, origin=Origin.FALLBACK, reason=reason
        )
    return replace(result, shapes=shapes, diagnostics=(*found.diagnostics, *result.diagnostics))
