"""A reshape in place ignores the valid shape that it is given."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.diagnostics import Message, Place, Severity
from tilescope.graph.model import Operation, SourceLine
from tilescope.graph.reach import producers
from tilescope.kernel.site import Site

_OF_PADDING = (Code.PADDING_LEAK, Code.OPERANDS_DISAGREE, Code.WRITE_OUTSIDE)
_CAUSE = Message("a reshape with inplace=True ignores its valid_shape, so the whole result counts as valid")
_FIX = Message("Remove inplace=True, or give the valid shape to a view of the result.")


def _findings(subject: Subject) -> Iterator[Finding]:
    run = subject.kernel.run
    for dropped in run.record.dropped_valid_shapes if run.record else ():
        if not _is_harmless(subject, dropped.at.source):
            yield Finding(Code.DROPPED_VALID_SHAPE, _CAUSE, _FIX, Place(run.name), source=dropped.at.source)


def _is_harmless(subject: Subject, line: SourceLine) -> bool:
    """Padding in the input has been followed by the check for leaks. With none, the shape was to cut data off."""
    sites = subject.kernel.sites
    reshapes = [(site, op) for site in sites for op in site.live if op.opcode == "RESHAPE" and op.source == line]
    leaking = {fault.within or fault.site for fault in subject.faults if fault.code in _OF_PADDING}
    return any(_has_padding(site, op) for site, op in reshapes) and leaking.isdisjoint(site for site, _ in reshapes)


def _has_padding(site: Site, reshape: Operation) -> bool:
    function = site.result.function
    earlier = (function.operation_by_id[each] for each in producers(function, reshape))
    before = (tensor for operation in earlier if operation.id in site.position for tensor in operation.inputs)
    return any(site.valid(tensor) != site.result.simplify.shape(site.limit(tensor)) for tensor in before)


_EXAMPLE = """\
-flat = pypto.reshape(x, [64, 32], valid_shape=[used, 32], inplace=True)
+flat = pypto.reshape(x, [64, 32], valid_shape=[used, 32])
"""

CHECK = Check(
    Code.DROPPED_VALID_SHAPE,
    Severity.WARNING,
    Message(
        "pypto.reshape ignores valid_shape when inplace is True, and says nothing. It is not reported where the "
        "padding is followed and does no harm. No dump holds the ignored shape, "
        "so only a run that Tilescope compiled from a Python file can show it."
    ),
    _EXAMPLE,
    find=_findings,
)
