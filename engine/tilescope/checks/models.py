"""Findings from an ONNX model's preconditions."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message
from tilescope.inference.notes import visit_of
from tilescope.inference.result import Result
from tilescope.shapes.plain_conditions import implies
from tilescope.shapes.preconditions import preconditions
from tilescope.symbolic import Expr, integer

_KEEP_TO_IT = Message("Make sure that callers keep to it, or export the model again with this size left free.")
_CHANGE = Message("Export the model again with this size left free, or assume other sizes.")


def needed(subject: Subject) -> Iterator[Finding]:
    """Those that the assumptions do not settle."""
    for site in subject.kernel.sites:
        result, facts = site.result, subject.kernel.facts
        for found in preconditions(result) if result.caller is None or _is_entered_by_data(result) else ():
            if not (facts and (_follows(result, facts, found.claim) or _follows(result, [*facts, found.claim], None))):
                message = Message("needs {needs}", needs=found.claim)
                yield finding_at(site, found.operation, None, Code.NEEDS, message, _KEEP_TO_IT)


def never_met(subject: Subject) -> Iterator[Finding]:
    """The first precondition of the main graph that no sizes meet, given the assumptions and those before it."""
    for site in (site for site in subject.kernel.sites if site.result.caller is None):
        known = list(subject.kernel.facts)
        for found in preconditions(site.result):
            if known and _follows(site.result, [*known, found.claim], None):
                cause = Message(
                    "it needs {needs}, which cannot hold together with {others}",
                    needs=found.claim, others="; ".join(map(str, known)),
                )  # fmt: skip
                yield finding_at(site, found.operation, None, Code.SHAPE_MISMATCH, cause, _CHANGE)
                break
            known.append(found.claim)


def _follows(result: Result, given: Sequence[Expr], claim: Expr | None) -> bool:
    """With no claim, whether the given conditions contradict each other."""
    return implies(tuple(given), claim or integer(0), result.scope.assumptions)


def _is_entered_by_data(body: Result) -> bool:
    """The main graph lists the preconditions of every other body."""
    visit = visit_of(body.caller, body.scope.entrance) if body.caller and body.scope.entrance else None
    return visit is not None and visit.guard is None
