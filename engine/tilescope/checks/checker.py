"""Runs every check, and makes one finding of each cause."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

from tilescope.checks.account import account_of, source_lines_of
from tilescope.checks.findings import Code, Finding
from tilescope.checks.presenting import presented
from tilescope.checks.record import Subject
from tilescope.checks.solving.budget import Budget
from tilescope.checks.solving.decide import Judge
from tilescope.checks.stated_calls import compare_calls
from tilescope.checks.stating import stated_kernel
from tilescope.checks.triage import Triage
from tilescope.checks.verdict import Findings
from tilescope.diagnostics import InputError, Message, Place, Severity
from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.graph.model import Version
from tilescope.graph.run import Run
from tilescope.kernel.whole import Kernel, read_kernel

Progress: TypeAlias = Callable[[int, int], object]
"""Is told how many steps are done, and of how many."""
Further: TypeAlias = Callable[[Kernel], AbstractContextManager[Callable[[Findings], Findings]]]
"""Is entered once the kernel is read, and gives what completes its findings."""
_STRUCTURAL = (
    Code.BAD_INPUT, Code.UNKNOWN_ATTRIBUTE, Code.SHAPE_MISMATCH, Code.NO_PRODUCER, Code.NO_OUTPUT, Code.UNUSED_RESULT,
)  # fmt: skip
_CHOOSE_A_BODY = Message("Choose a tensor graph or a tile graph, or leave out --function.")


def check_run(
    run: Run, assume: Sequence[str], chip: str, version: Version | None, progress: Progress | None = None,
    further: Further = lambda _kernel: nullcontext(lambda findings: findings),
) -> Findings:  # fmt: skip
    """With a function chosen, the whole kernel is still read, and the findings in other functions are left out."""
    if chip not in CAPACITY:
        raise InputError(
            Place(run.name),
            Message("chip {chip} is unknown; choose from {known}", chip=chip, known=", ".join(CAPACITY)),
        )
    kernel, mistakes = stated_kernel(run, assume, version)
    with further(kernel) as complete:
        return complete(_check_stated(kernel, mistakes, chip, progress))


def _check_stated(kernel: Kernel, mistakes: list[Finding], chip: str, progress: Progress | None) -> Findings:
    run = kernel.run
    chosen = run.function.name if run.chosen_function else None
    stated, breaches = compare_calls(kernel)
    found = (
        mistakes
        + breaches
        + [each for each in check_kernel(kernel, chip, progress=progress) if _concerns(each, chosen)]
    )
    if chosen and not any(site.live for site in kernel.sites if site.result.function.name == chosen):
        cause = Message("there is nothing to check: no operation of {function} was read", function=chosen)
        found.append(Finding(Code.UNDECIDED, cause, _CHOOSE_A_BODY, Place(run.name)))
    found = presented(kernel, found)
    return Findings(found, account_of(kernel, found, chosen), source_lines_of(kernel), stated)


def structural_findings(run: Run) -> list[Finding]:
    """The mistakes in how a typed graph is put together. They need no solving, so an editor can show them at once."""
    kernel = read_kernel(run)
    subject = Subject(kernel, DEFAULT_CHIP, Judge(kernel), ())
    return [finding for code in _STRUCTURAL if code.check.find for finding in code.check.find(subject)]


def _concerns(finding: Finding, function: str | None) -> bool:
    return function is None or finding.place.function in (function, "")


def check_kernel(
    kernel: Kernel, chip: str = DEFAULT_CHIP, budget: Budget | None = None, progress: Progress | None = None
) -> list[Finding]:
    triage = Triage(judge := Judge(kernel, budget))
    subject = Subject(kernel, chip, judge, triage.faults, triage.is_known, triage.is_consequence)
    found: list[Finding] = []
    for done, check in enumerate(code.check for code in Code):
        if progress:
            progress(done, len(Code))
        if check.find:
            found += check.find(subject)
        if check.suspect:
            triage.pursue(check.code, check.suspect(subject))
    distinct: dict[object, Finding] = {}
    for finding in (*triage.findings(), *found):
        place = finding.code.check.is_same_on_any_line or finding.source or finding.place
        distinct.setdefault((finding.code, str(finding.message), place), finding)
    return sorted(distinct.values(), key=lambda f: (list(Severity).index(f.severity), f.source or ("", 0)))
