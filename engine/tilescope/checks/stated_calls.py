"""Compares the stated preconditions with the calls that were recorded."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Stated
from tilescope.diagnostics import Message, Place
from tilescope.graph.record import Call
from tilescope.kernel.preconditions.claims import Precondition, is_bound, tensor_of
from tilescope.kernel.preconditions.concrete import compare
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, Kind, name_of, runtime
from tilescope.symbolic.evaluate import element_name
from tilescope.symbolic.terms import subterms

_FIX_COMMENT = Message("Correct the call, or else the comment. The kernel was checked only for calls that meet it.")
_FIX_ASSUMPTION = Message(
    "Correct the call, or else the assumption. To check other sizes than the file's, add --ignore broken-precondition."
)


def compare_calls(kernel: Kernel) -> tuple[list[Stated], list[Finding]]:
    """The list of the stated preconditions, and an error for each that a call breaks, which names the first such."""
    record = kernel.run.record
    recorded = record.calls if record and kernel.stated else ()
    calls = [(call, kernel.run.call_values(number)) for number, call in enumerate(recorded)]
    listed, findings = [], []
    for stated in kernel.stated:
        outcomes = [(call, compare(kernel, stated.claims, values)) for call, values in calls]
        broken = [(call, outcome.broken) for call, outcome in outcomes if outcome.broken]
        met = sum(outcome.is_met for _, outcome in outcomes)
        listed.append(Stated(stated.text, stated.source, met, len(broken), len(calls) - met - len(broken)))
        findings += [_finding(kernel, stated, call, *where) for call, where in broken[:1]]
    return listed, findings


def _finding(kernel: Kernel, stated: Precondition, call: Call, claim: Expr, at: Evaluator) -> Finding:
    witness = dict(_values(claim, at))
    # The variables that the author wrote come first, then the sizes and elements that no variable stands for.
    written = {name: value for name, value in stated.variables if at.attempt(value) is not None}
    rest = {name: n for name, n in witness.items() if name not in map(name_of, written.values())}
    shown = {name: at(value) for name, value in written.items()} | rest
    line = call.at.source if call.at else None
    cause = Message(
        "the call at {line} breaks the precondition {claim}: {effect}",
        line=line or "?", claim=stated.text, effect=", ".join(f"{name} = {n}" for name, n in shown.items()),
    )  # fmt: skip
    fix = _FIX_COMMENT if stated.source else _FIX_ASSUMPTION
    return Finding(
        Code.BROKEN_PRECONDITION, cause, fix, Place(kernel.run.name), source=stated.source or line, witness=witness
    )


def _values(claim: Expr, at: Evaluator) -> Iterator[tuple[str, int]]:
    """Each element is named by its position, as in `lengths[2]`."""
    for term in sorted(subterms([claim]), key=lambda term: term.kind is Kind.SYMBOL):
        is_variable = term.kind is Kind.SYMBOL or runtime.sized_tensor(term) or tensor_of(term)
        if is_variable and not is_bound(term) and (value := at.attempt(term)) is not None:
            yield element_name(tensor_of(term), map(at, term.args[1:])) if tensor_of(term) else name_of(term), value
