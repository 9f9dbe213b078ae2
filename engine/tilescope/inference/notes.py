"""Turns what a model's rules noted into diagnostics, and into the scopes of its bodies."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace

from tilescope.diagnostics import Diagnostic, Message, Place, Severity
from tilescope.graph.model import Function
from tilescope.graph.scope import Entrance, Scope
from tilescope.inference.result import Condition, Notes, Result, Visit
from tilescope.symbolic import Evaluator, Expr, Printer, integer

BROKEN_PRECONDITION = "broken-precondition"
RUNTIMES_DIFFER = "runtimes-differ"
IN_BODY = "in-body"


def with_terms(message: Message, change: Callable[[Expr], Expr]) -> Message:
    """The message with each term among its arguments changed, those in shapes too."""

    def changed(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(changed, value))
        return change(value) if isinstance(value, Expr) else value

    other = copy(message)
    other.arguments = {name: changed(value) for name, value in message.arguments.items()}
    return other


def stated(cause: Message, evaluate: Evaluator) -> Message:
    """A condition's cause as it is shown, with numbers for the sizes that have a value."""
    shown = with_terms(cause, lambda term: term if (number := evaluate.attempt(term)) is None else integer(number))
    shown.arguments = {k: Printer().shape(v) if isinstance(v, tuple) else v for k, v in shown.arguments.items()}
    return shown


def unmet(condition: Condition, place: Place, evaluate: Evaluator) -> Diagnostic:
    code = BROKEN_PRECONDITION if condition.severity is Severity.ERROR else RUNTIMES_DIFFER
    return Diagnostic(code, condition.severity, place, stated(condition.cause, evaluate))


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
