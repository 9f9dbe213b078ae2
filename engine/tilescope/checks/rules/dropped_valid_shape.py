"""A reshape in place ignores the valid shape that it is given."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.diagnostics import Message, Place, Severity

_CAUSE = Message("a reshape with inplace=True ignores its valid_shape, so the whole result counts as valid")
_FIX = Message("Remove inplace=True, or give the valid shape to a view of the result.")


def _findings(subject: Subject) -> Iterator[Finding]:
    run = subject.kernel.run
    for dropped in run.record.dropped_valid_shapes if run.record else ():
        yield Finding(Code.DROPPED_VALID_SHAPE, _CAUSE, _FIX, Place(run.name), source=dropped.at.source)


_EXAMPLE = """\
-flat = pypto.reshape(x, [64, 32], valid_shape=[used, 32], inplace=True)
+flat = pypto.reshape(x, [64, 32], valid_shape=[used, 32])
"""

CHECK = Check(
    Code.DROPPED_VALID_SHAPE,
    Severity.WARNING,
    Message(
        "pypto.reshape ignores valid_shape when inplace is True, and says nothing. No dump holds the ignored shape, "
        "so only a run that Tilescope compiled from a Python file can show it."
    ),
    _EXAMPLE,
    find=_findings,
)
