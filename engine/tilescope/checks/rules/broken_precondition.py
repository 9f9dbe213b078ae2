"""A recorded call does not meet one of the kernel's preconditions."""

from collections.abc import Iterator
from dataclasses import replace

from tilescope.checks.expectations.calls import Breach, first_breach
from tilescope.checks.expectations.listing import lines_of
from tilescope.checks.expectations.model import Expectation, Expects
from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.decide import Judge
from tilescope.checks.suspicions import Suspicion, finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.kernel.elements import with_indices
from tilescope.kernel.preconditions.stated import writer_of
from tilescope.symbolic import Evaluator, name_of, variables

_MOST_SUSPICIONS = 100
_FIX = Message("Correct the kernel's offset or count, or else the call.")


def _findings(subject: Subject) -> Iterator[Finding]:
    judge = subject.judge
    for expectation in judge.expectations.relied_on:
        breach = first_breach(judge.kernel, expectation)
        if breach and (effect := _effect(judge, expectation, breach)):
            call, (premise, site, operation, tensor, _), values = breach
            value, claim = Evaluator(values), lines_of(judge, expectation)[0].claim
            cause = Message(
                "the call at {line} breaks the precondition {claim}: {effect}",
                line=call.at.source if call.at else "?", claim=writer_of(judge.kernel)(claim), effect=effect,
            )  # fmt: skip
            known = {name_of(term): value.attempt(term) for term in with_indices([claim, premise.claim])}
            witness = {name: n for name, n in known.items() if n is not None}
            yield replace(finding_at(site, operation, tensor, Code.BROKEN_PRECONDITION, cause, _FIX), witness=witness)


def _effect(judge: Judge, expectation: Expectation, breach: Breach) -> Message | None:
    """An inferred precondition can ask for more than the kernel needs, so a call is blamed only for a real fault."""
    demand, value = breach.demand, Evaluator(breach.values)
    if demand.room and expectation.kind is Expects.ROOM:
        size, end = value(demand.room.limit), value(demand.room.end)
        return Message("the kernel reaches position {last} of {size}", last=end - 1, size=size)

    def distance(each: Suspicion) -> tuple[bool, bool]:
        return each.site is not demand.site, demand.premise.variables.isdisjoint(variables([each.condition]))

    suspicions = sorted(judge.expectations.relied_on[expectation], key=distance)
    for suspicion in suspicions[:_MOST_SUSPICIONS]:
        if (found := judge.at_call(suspicion, value)) is not None:
            return suspicion.describe(Evaluator({**breach.values, **{name_of(t): n for t, n in found.items()}}))
    return None


_EXAMPLE = """\
 x = torch.randn(70, 64)
-y = torch.zeros(64, 64)
+y = torch.zeros(70, 64)
 double(x, y)
"""

CHECK = Check(
    Code.BROKEN_PRECONDITION,
    Severity.ERROR,
    Message(
        "A call that was recorded from the kernel's own file does not meet a precondition. Either the call is wrong, "
        "or the kernel reaches further than you meant it to."
    ),
    _EXAMPLE,
    find=_findings,
)
