"""The last graphs decide: a fault of the tensor graphs that they no longer have is only a warning."""

from collections.abc import Sequence
from dataclasses import replace

from tilescope.checks.findings import Code, Finding
from tilescope.diagnostics import Message
from tilescope.miscompiles.differences import poison_of, written_by
from tilescope.miscompiles.survey import Survey
from tilescope.miscompiles.trials import Trial

REPAIRABLE = (Code.PADDING_LEAK, Code.READ_OUTSIDE, Code.WRITE_OUTSIDE)


def are_repaired(survey: Survey, errors: Sequence[Finding]) -> bool:
    """Each must show in the tensor graphs at its witness. The last graphs must be right there and elsewhere."""
    for error in errors:
        trial = survey.tester.trial(error.witness)
        if trial.reference.ok or not _is_right(survey, trial):
            return False
    for _setting, trial, met in survey.trials():
        if not _is_right(survey, trial):
            return False
        survey.count(met)
    return survey.tally.sizes > 0 and not survey.tally.too_large


def _is_right(survey: Survey, trial: Trial) -> bool:
    """Where the tensor graphs write padding, no number is right. So the last graphs must write nothing there."""
    last = survey.tester.execute(survey.last, trial.inputs)
    if not last.ok or survey.tester.compare(survey.last, trial, last):
        return False
    return not any((poison_of(trial.reference, name) & written_by(last, name)).any() for name in last.outputs)


def as_repaired(finding: Finding) -> Finding:
    message = Message(
        "a later pass repairs this {code}, and the last graph is right at every size that was run: {message}",
        code=finding.code, message=finding.message,
    )  # fmt: skip
    fix = Message("This compiler's result is right, but another version's may not be. {fix}", fix=finding.fix)
    return replace(finding, code=Code.REPAIRED, message=message, fix=fix)
