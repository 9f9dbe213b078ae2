"""The last graphs decide: a fault of the tensor graphs that they no longer have is only a warning."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from tilescope.checks.findings import Code, Finding
from tilescope.diagnostics import InputError, Message
from tilescope.graph.run import Stage
from tilescope.miscompiles.differences import poison_of, written_by
from tilescope.miscompiles.survey import Survey
from tilescope.miscompiles.trials import Tester, Trial

REPAIRABLE = (Code.PADDING_LEAK, Code.READ_OUTSIDE, Code.WRITE_OUTSIDE)


def as_repaired(survey: Survey, errors: Sequence[Finding]) -> list[Finding] | None:
    """A warning for each error, or None unless all are repaired.

    Each must show in the tensor graphs at its witness. The last graphs must be right there, and at all other sizes.
    """
    tester, witnesses = survey.tester, []
    for error in errors:
        witnesses.append(trial := tester.trial(error.witness))
        if trial.reference.ok or not is_right(tester, survey.last, trial):
            return None
    for trial, met in survey.trials():
        if not is_right(tester, survey.last, trial):
            return None
        survey.count(trial, met)
    if survey.is_limited or not survey.tally.sizes:
        return None
    return [_warning(error, _repairer(tester, trial)) for error, trial in zip(errors, witnesses, strict=True)]


def is_right(tester: Tester, stage: Stage, trial: Trial) -> bool:
    """Where the tensor graphs write padding, no number is right. So the graphs must write nothing there."""
    if trial.reference.ok:
        return tester.difference(stage, trial) is None
    found = tester.execute(stage, trial.inputs)
    if not found.ok or tester.compare(stage, trial, found):
        return False
    return not any((poison_of(trial.reference, name) & written_by(found, name)).any() for name in found.outputs)


def _repairer(tester: Tester, trial: Trial) -> Message:
    chain = tester.chain
    try:
        first = bisect_left(chain, True, 1, len(chain) - 1, key=lambda link: is_right(tester, link.stage, trial))
    except InputError:
        first = 0
    if first and chain[first].follows(chain[first - 1]):
        return Message("the later pass {name}", name=chain[first].pass_name)
    return Message("a later pass")


def _warning(error: Finding, repairer: Message) -> Finding:
    message = Message(
        "{repairer} repairs this {code}, and the last graph is right at every size that was run: {message}",
        repairer=repairer, code=error.code, message=error.message,
    )  # fmt: skip
    fix = Message("This compiler's result is right, but another version's may not be. {fix}", fix=error.fix)
    return replace(error, code=Code.REPAIRED, message=message, fix=fix)
