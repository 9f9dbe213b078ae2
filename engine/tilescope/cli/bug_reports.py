"""`tilescope check --bug-report`"""

from collections.abc import Sequence
from pathlib import Path

from tilescope.checks.verdict import Findings
from tilescope.cli.output import say
from tilescope.cli.saving import save
from tilescope.graph.run import Run
from tilescope.miscompiles.finding import Miscompiled


def save_bug_report(path: Path, findings: Findings, checked: Sequence[tuple[Run, Findings]]) -> None:
    """Of the first miscompile among the findings. `checked` has each run with its own findings."""
    reported = [finding for finding in findings if isinstance(finding, Miscompiled)]
    if not reported:
        say(f"note: no miscompile was found, so {path} was not written.")
        return
    from tilescope.render.bug_report import bug_report

    run = next(run for run, own in checked if any(finding is reported[0] for finding in own))
    save(path, bug_report(run, reported[0]))
    others = " Choose another kernel with --run." if len(reported) > 1 else ""
    say(f"note: {path} holds the bug report on {run.name}.{others}")
