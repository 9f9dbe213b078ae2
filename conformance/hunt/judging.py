"""What Tilescope's own comparison says of a run, to be held against NumPy's answer."""

from collections.abc import Sequence

from msgspec import Struct

import tilescope
from conformance.hunt.program import Call
from conformance.hunt.trial import guilty_pass, wrong
from tilescope.kernel.whole import read_kernel
from tilescope.miscompiles.reporting import miscompiled
from tilescope.miscompiles.survey import Survey
from tilescope.miscompiles.trials import Tester, Trial


class Cause(Struct):
    effect: str
    guilty: str
    """The pass that the walk back from the last graph finds."""
    named: str | None
    """The pass that Tilescope names."""
    bug: str | None


def difference(run: tilescope.Run) -> tuple[Tester, Trial | None]:
    """Leaves out the check of the tensor graph, for which an output that is written in part is an error."""
    tester = Tester(run)
    return tester, Survey(tester, read_kernel(tester.run)).first_difference()


def cause(run: tilescope.Run, calls: Sequence[Call]) -> Cause:
    """For a run that has all passes and a wrong last graph."""
    tester, trial = difference(run)
    finding = trial and miscompiled(tester, trial)
    bug = finding.known.name if finding and finding.known else None
    return Cause(wrong(run, "last", calls), guilty_pass(run, calls), finding.pass_name if finding else None, bug)
