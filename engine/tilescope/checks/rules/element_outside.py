"""An offset, a size or a loop bound is read from an element that its tensor does not have."""

from collections.abc import Iterator

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import at_least, less
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.kernel.elements import elements_read
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, Expr, runtime

_FIX = Message("Correct the index or the loop's count. A list of n + 1 starts describes only n sequences.")


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    for site in subject.kernel.plainest_first:
        for move, element in elements_read(site):
            yield from _outside(subject, site, move, element)


def _outside(subject: Subject, site: Site, move: Move, element: Expr) -> Iterator[Suspicion]:
    name = runtime.indexed_tensor(element) or ""
    for axis, index in enumerate(element.args[1:]):
        size = subject.kernel.size_of(name, axis)

        def describe(value: Evaluator, index: Expr = index, axis: int = axis) -> Message:
            cause = "{element} reads position {position} on axis {axis} of {name}, which does not exist"
            return Message(cause, element=element, position=value(index), axis=axis, name=name)

        for fault, room in ((at_least(index, size), (size, index + 1)), (less(index, 0), None)):
            yield Suspicion(
                Code.ELEMENT_OUTSIDE,
                site,
                move.operation,
                move.tensor,
                fault,
                describe,
                _FIX,
                room=room,
                aspect=(name, axis),
            )


_EXAMPLE = """\
 {"tilescope": 1,
-  "loops": [{"index": "s", "end": "starts.shape[0]"}],
+  "loops": [{"index": "s", "end": "starts.shape[0] - 1"}],
   "tensors": {"v": {"shape": [16]}, "y": {"shape": ["m"]}},
   "operations": [
     {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["clamp(starts[s + 1] - starts[s], 0, 16)"]}},
     {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["starts[s]"]}}]}
"""

CHECK = Check(
    Code.ELEMENT_OUTSIDE,
    Severity.ERROR,
    Message("The kernel reads an offset, a size or a loop bound from an element that its tensor does not have."),
    _EXAMPLE,
    suspect=_suspicions,
)
