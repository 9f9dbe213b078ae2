"""Adds to a check of the tensor graphs the comparison of the last graphs with them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from tilescope.checks.checker import Progress, check_run
from tilescope.checks.findings import Code, Finding
from tilescope.checks.ignores import apply_ignores
from tilescope.checks.verdict import Compared, Findings, LeftOut
from tilescope.diagnostics import InputError, Message, Place, Severity
from tilescope.graph.model import Version
from tilescope.graph.run import Run
from tilescope.kernel.whole import Kernel
from tilescope.language import N_
from tilescope.miscompiles.chain import chain_of, is_tiled

if TYPE_CHECKING:
    from tilescope.miscompiles.survey import Survey

LATER_PASSES = "later-passes"
_TENSOR_ONLY = Message("what the compiler's passes do to the kernel, because only the tensor graphs were asked for")
_HAS_ERRORS = Message("what the compiler's passes do to the kernel, because the kernel itself has a fault")
_RACES = (Code.WRITE_COLLISION,)
"""With these, the kernel has no one right result."""
_OMISSIONS = (Code.OUTPUT_GAP, Code.UNREAD_TAIL)
"""With these, what the kernel does write is well defined."""
_NOT_COMPARED = N_("the last graph was not compared with the tensor graph: {cause}")
_CHECK_LESS = Message("To check only the kernel as it is written, give --tensor-only.")


class Comparison(NamedTuple):
    found: Sequence[Finding]
    left_out: Sequence[LeftOut]
    compared: Compared


Start: TypeAlias = Callable[
    [Callable[[Progress], Comparison], Progress], AbstractContextManager[Callable[[], Comparison]]
]
"""Is given the comparison before the checks begin, and gives a function for its result."""


def when_asked(
    work: Callable[[Progress], Comparison], progress: Progress
) -> AbstractContextManager[Callable[[], Comparison]]:
    return nullcontext(partial(work, progress))


def check_with_passes(
    run: Run, assume: Sequence[str], chip: str, version: Version | None, progress: Progress | None = None,
    *, tensor_only: bool = False, effort: int = 1, start: Start = when_asked,
) -> Findings:  # fmt: skip
    """With a pass or a function chosen, only that one's shapes and regions are checked."""
    report = progress or (lambda _done, _total: None)

    @contextmanager
    def further(kernel: Kernel) -> Iterator[Callable[[Findings], Findings]]:
        if tensor_only:
            yield _without_passes
        elif run.chosen_pass or run.chosen_function or not _may_have_passes(run):
            yield lambda findings: findings
        else:
            with start(partial(_comparison, kernel, effort), report) as result:
                yield partial(_with_passes, kernel=kernel, effort=effort, progress=report, comparison=result)

    return check_run(run, assume, chip, version, progress, further)


def _may_have_passes(run: Run) -> bool:
    """Graphs that cannot be read count, so that the comparison says why."""
    with suppress(InputError):
        return bool(chain := chain_of(run)) and is_tiled(chain[-1].stage)
    return True


def _without_passes(findings: Findings) -> Findings:
    is_compiled = any(each.kind == LATER_PASSES for each in findings.checked.left_out)
    return _amended(findings, findings, [LeftOut(LATER_PASSES, 1, _TENSOR_ONLY)] * is_compiled)


def _with_passes(
    findings: Findings, kernel: Kernel, effort: int, progress: Progress, comparison: Callable[[], Comparison]
) -> Findings:
    run = kernel.run
    errors = [f for f in apply_ignores(findings, run) if f.severity is Severity.ERROR or f.code in _RACES]
    try:
        # An error that only the tile graph has can be the compiler's.
        first = chain_of(run)[0].stage.name
        own = [error for error in errors if error.pass_name in ("", first)]
        if any(error.code not in _OMISSIONS for error in own):
            return _with_repairs(findings, kernel, own, effort)
        result = _comparison(kernel, effort, progress, is_kernel_right=False) if own else comparison()
        return _with_account(findings, [*result.found, *findings], result)
    except InputError as error:
        if errors:
            return _amended(findings, findings, [LeftOut(LATER_PASSES, 1, _HAS_ERRORS)])
        cause = Message(_NOT_COMPARED, cause=error.diagnostic.message)
        note = Finding(Code.UNDECIDED, cause, _CHECK_LESS, error.diagnostic.place)
        return findings.with_findings([*findings, note])


def why_not_compared(findings: Findings) -> Message:
    notes = (found.message for found in findings if found.message.template == _NOT_COMPARED)
    if any(each.text is _HAS_ERRORS for each in findings.checked.left_out):
        return Message(_NOT_COMPARED, cause=Message("the kernel itself has a fault"))
    return next(notes, Message(_NOT_COMPARED, cause=Message("the run lacks one of them, or the kernel's loops")))


def _survey(kernel: Kernel, effort: int) -> "Survey":
    """The executor and NumPy are imported only for a run that holds later passes."""
    from tilescope.miscompiles.survey import Survey
    from tilescope.miscompiles.trials import Tester

    return Survey(Tester(kernel.run, kernel.facts), kernel, effort)


def _with_repairs(findings: Findings, kernel: Kernel, errors: Sequence[Finding], effort: int) -> Findings:
    from tilescope.miscompiles.repairs import REPAIRABLE, as_repaired

    if all(error.code in REPAIRABLE for error in errors) and (
        mild := as_repaired(survey := _survey(kernel, effort), errors)
    ):
        others = (found for found in findings if found not in errors)
        return _with_account(findings, [*mild, *others], _outcome(survey))
    return _amended(findings, findings, [LeftOut(LATER_PASSES, 1, _HAS_ERRORS)])


def _comparison(kernel: Kernel, effort: int, progress: Progress, *, is_kernel_right: bool = True) -> Comparison:
    survey = _survey(kernel, effort)
    goals = len(survey.coverage.open)
    if trial := survey.first_difference(lambda: progress(survey.coverage.reached, goals)):
        from tilescope.miscompiles.reporting import miscompiled

        return _outcome(survey, miscompiled(survey.tester, trial, is_kernel_right=is_kernel_right))
    if survey.tally.sizes:
        return _outcome(survey)
    why = (
        Message("the tensor graph itself goes wrong, or a precondition does not hold, at every size that was tried")
        if survey.tally.rejected
        else Message("even the smallest sizes are beyond the limit of work, which --effort raises")
    )
    raise InputError(Place(survey.tester.run.name), why)


def _outcome(survey: "Survey", *found: Finding) -> Comparison:
    from tilescope.miscompiles.account import left_out_by

    stopped = LeftOut("further-sizes", 1, Message("further sizes, because a difference was found"))
    left_out = [stopped] * bool(survey.coverage.open) if found else list(left_out_by(survey))
    return Comparison(found, left_out, Compared(survey.last.name, tuple(survey.tally.compared), survey.tester.facts))


def _with_account(findings: Findings, found: Iterable[Finding], comparison: Comparison) -> Findings:
    result = _amended(findings, found, comparison.left_out)
    result.checked = result.checked._replace(compared=comparison.compared)
    return result


def _amended(findings: Findings, found: Iterable[Finding], left_out: Iterable[LeftOut]) -> Findings:
    result = findings.with_findings(sorted(found, key=lambda finding: list(Severity).index(finding.severity)))
    others = (each for each in findings.checked.left_out if each.kind != LATER_PASSES)
    result.checked = findings.checked._replace(left_out=(*others, *left_out))
    return result
