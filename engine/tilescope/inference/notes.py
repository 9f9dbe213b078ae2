"""Turns what a model's rules noted into diagnostics, and into the scopes of its bodies."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tilescope.diagnostics import Diagnostic, Message, Place, Severity
from tilescope.graph.model import Function
from tilescope.graph.scope import Entrance, Scope
from tilescope.inference.result import Condition, Notes, Result, Visit
from tilescope.symbolic import Evaluator, Expr, Printer

BROKEN_PRECONDITION = "broken-precondition"
RUNTIMES_DIFFER = "runtimes-differ"
IN_BODY = "in-body"


def unmet(condition: Condition, place: Place, evaluate: Evaluator) -> Diagnostic:
    """The condition's cause, with numbers for the sizes that have a value."""
    printer = Printer()

    def shown(value: object) -> object:
        if isinstance(value, tuple):
            return f"[{', '.join(str(shown(size)) for size in value)}]"
        if isinstance(value, Expr):
            return printer(value) if (number := evaluate.attempt(value)) is None else number
        return value

    cause = Message(condition.cause.template, **{k: shown(value) for k, value in condition.cause.arguments.items()})
    code = BROKEN_PRECONDITION if condition.severity is Severity.ERROR else RUNTIMES_DIFFER
    return Diagnostic(code, condition.severity, place, cause)


def inside(outer: Place, inner: Place) -> Place:
    """A place in a body, as seen from the operation that runs the body."""
    return outer._replace(within=Message("in {place}", place=inner._replace(file="")))


def sure_diagnostics(function: Function, notes: Mapping[int, Notes]) -> Iterator[Diagnostic]:
    """Those that hold at all sizes. A body's are repeated on the first operation that runs it."""
    repeated: set[Result] = set()
    for operation, (conditions, visits) in notes.items():
        for condition in conditions:
            if condition.holds.constant == 0:
                yield unmet(condition, function.place(function.operation_by_id[operation]), Evaluator({}))
        for visit in visits:
            if visit.result not in repeated and not never_runs(visit):
                repeated.add(visit.result)
                place = function.place(function.operation_by_id[operation])
                for found in visit.result.diagnostics:
                    # The operation itself has a rule, whatever its body lacks.
                    code = IN_BODY if found.code == "no-rule" else found.code
                    yield replace(found, code=code, place=inside(place, found.place))


def never_runs(visit: Visit) -> bool:
    return visit.guard is not None and visit.guard.constant == 0


def visit_of(caller: Result, entrance: Entrance) -> Visit | None:
    """None where the operation has no rule, or its rule failed first."""
    notes = caller.notes.get(entrance.operation.id)
    return next((visit for visit in notes.visits if visit.body == entrance.body), None) if notes else None


def scope_inside(caller: Result, entrance: Entrance) -> Scope:
    """The caller's own scope, with what the rule passed to the body, and with the body's loop or condition."""
    outer = replace(caller.scope, has_ranges=True, entrance=entrance, passed={})
    if (visit := visit_of(caller, entrance)) is None:
        return outer
    inner = visit.result.scope
    guards = () if visit.guard is None or visit.guard.constant else (visit.guard,)
    return replace(outer, loops=outer.loops + inner.loops, conditions=outer.conditions + guards, passed=inner.passed)
