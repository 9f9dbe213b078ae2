"""A part of the input could not be checked. The triage adds the questions that got no answer."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Place, Plural, Severity, some_of
from tilescope.kernel.site import Omission, Site

_LISTED = 8
_FIXES = {
    Omission.UNKNOWN_SIZE: Message("Give its tensors' sizes names. For a dump, check the whole run."),
    Omission.NO_DEPENDENCE: Message(
        "Check the tensor graphs, or give this operation only inputs that are valid in full."
    ),
    Omission.CALL: Message("Check the function that it calls."),
}


def _findings(subject: Subject) -> Iterator[Finding]:
    kernel, run = subject.kernel, subject.kernel.run
    if run.unopened:
        cause = Message("these archives inside it were not opened: {names}", names=some_of(run.unopened, _LISTED))
        yield Finding(Code.UNDECIDED, cause, Message("Unpack them, and check each one."), Place(run.name))
    if not any(site.live for site in kernel.sites) and not kernel.writes_nothing:
        cause = Message("there is nothing to check: no operation leads to an output")
        fix = Message("Choose a pass whose graphs hold the kernel's operations, or list the graph's outputs.")
        yield Finding(Code.UNDECIDED, cause, fix, Place(run.name), kernel.sites[0].stage if kernel.sites else "")
    for site in kernel.sites:
        yield from _omitted(site)


def _omitted(site: Site) -> Iterator[Finding]:
    """The other omissions have findings of their own: bad-input and no-rule."""
    for omission, fix in _FIXES.items():
        if operations := site.omitted.get(omission):
            cause = Plural(
                "{n:,} operation ({opcode}) was not checked, because {why}",
                "{n:,} operations, from {opcode} on, were not checked, because {why}",
                len(operations), opcode=operations[0].opcode, why=Message(omission),
            )  # fmt: skip
            yield finding_at(site, operations[0], None, Code.UNDECIDED, cause, fix)


_EXAMPLE = """\
 {"tilescope": 1,
+  "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.UNDECIDED,
    Severity.NOTE,
    Message(
        "A check has no answer, so the kernel has neither passed nor failed it. The message says why: the loops' "
        "ranges are unknown, an operation could not be checked, there was nothing to check, a limit of work was "
        "reached, or a replay did not confirm the solver's sizes."
    ),
    _EXAMPLE,
    find=_findings,
    leaves_undecided=True,
)
