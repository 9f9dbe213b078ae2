"""Gives findings their mends. Where there is nothing to mend, or no source, no more of this package is loaded."""

from collections.abc import Callable
from dataclasses import replace

from tilescope.checks.verdict import Findings, LeftOut
from tilescope.diagnostics import Plural, Severity
from tilescope.graph.run import Run

UNTRIED = "untried-mends"


def with_mends(shown: Findings, before: Findings, run: Run, check: Callable[[Run], Findings]) -> Findings:
    """`before` is what `check` gives for the run, and `shown` those of its findings that are reported."""
    faults = [each for each in shown if each.severity is not Severity.NOTE and each.place.operation is not None]
    wanted = [each for each in faults if each.source and run.source_lines(each.source.file)]
    if not wanted or run.program is None:
        return shown
    from tilescope.mends.search import find_mends

    mends, cut_short = find_mends(wanted, before, run, check)
    mended = shown.with_findings(replace(each, mend=mends[id(each)]) if id(each) in mends else each for each in shown)
    if cut_short:
        text = Plural(
            "further patches for {n:,} finding, because the search reached its limit",
            "further patches for {n:,} findings, because the search reached its limit",
            cut_short,
        )
        mended.checked = shown.checked._replace(left_out=(*shown.checked.left_out, LeftOut(UNTRIED, cut_short, text)))
    return mended
