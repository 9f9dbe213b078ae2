"""Adds to a check of the tensor graphs the comparison of the last graphs with them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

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


def check_with_passes(
    run: Run, assume: Sequence[str], chip: str, version: Version | None, progress: Progress | None = None,
    *, tensor_only: bool = False, effort: int = 1,
) -> Findings:  # fmt: skip
    """With a pass or a function chosen, only that one's shapes and regions are checked."""
    further = _without_passes if tensor_only else partial(_with_passes, progress=progress, effort=effort)
    return check_run(run, assume, chip, version, progress, further)


def _without_passes(findings: Findings, _kernel: Kernel) -> Findings:
    is_compiled = any(each.kind == LATER_PASSES for each in findings.checked.left_out)
    return _amended(findings, findings, [LeftOut(LATER_PASSES, 1, _TENSOR_ONLY)] * is_compiled)


def _with_passes(findings: Findings, kernel: Kernel, progress: Progress | None, effort: int) -> Findings:
    run = kernel.run
    if run.chosen_pass or run.chosen_function:
        return findings
    errors = [f for f in apply_ignores(findings, run) if f.severity is Severity.ERROR or f.code in _RACES]
    try:
        if not (chain := chain_of(run)) or not is_tiled(chain[-1].stage):
            return findings
        # An error that only the tile graph has can be the compiler's.
        own = [error for error in errors if error.pass_name in ("", chain[0].stage.name)]
        if any(error.code not in _OMISSIONS for error in own):
            return _with_repairs(findings, kernel, own, effort)
        return _with_comparison(findings, _survey(kernel, effort), progress, is_kernel_right=not own)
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
        return _with_account(findings, [*mild, *(found for found in findings if found not in errors)], survey)
    return _amended(findings, findings, [LeftOut(LATER_PASSES, 1, _HAS_ERRORS)])


def _with_comparison(
    findings: Findings, survey: "Survey", progress: Progress | None, *, is_kernel_right: bool
) -> Findings:
    goals = len(survey.coverage.open)
    trial = survey.first_difference(lambda: progress and progress(survey.coverage.reached, goals))
    if trial:
        from tilescope.miscompiles.reporting import miscompiled

        found = miscompiled(survey.tester, trial, is_kernel_right=is_kernel_right)
        return _with_account(findings, [found, *findings], survey, is_cut_short=True)
    if survey.tally.sizes:
        return _with_account(findings, findings, survey)
    why = (
        Message("the tensor graph itself goes wrong, or a precondition does not hold, at every size that was tried")
        if survey.tally.rejected
        else Message("even the smallest sizes are beyond the limit of work, which --effort raises")
    )
    raise InputError(Place(survey.tester.run.name), why)


def _with_account(
    findings: Findings, found: Iterable[Finding], survey: "Survey", *, is_cut_short: bool = False
) -> Findings:
    from tilescope.miscompiles.account import left_out_by

    stopped = LeftOut("further-sizes", 1, Message("further sizes, because a difference was found"))
    left_out = [stopped] * bool(survey.coverage.open) if is_cut_short else list(left_out_by(survey))
    result = _amended(findings, found, left_out)
    result.checked = result.checked._replace(
        compared=Compared(survey.last.name, tuple(survey.tally.compared), survey.tester.facts)
    )
    return result


def _amended(findings: Findings, found: Iterable[Finding], left_out: Iterable[LeftOut]) -> Findings:
    result = findings.with_findings(sorted(found, key=lambda finding: list(Severity).index(finding.severity)))
    others = (each for each in findings.checked.left_out if each.kind != LATER_PASSES)
    result.checked = findings.checked._replace(left_out=(*others, *left_out))
    return result
