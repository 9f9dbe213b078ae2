"""An iteration writes over a part of what the iteration before it wrote to an output."""

from collections.abc import Iterator

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import less
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.graph.scope import Loop
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import overwrites
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, Substitution, all_of, maximum, minimum, simplify, symbol

_FIX = Message("Let the offset advance by the size of the block, so that the blocks lie side by side.")


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for variable, writes in kernel.writes.items() if kernel.is_complete else ():
        if kernel.must_be_filled(variable):
            placed = [(s, m) for s, m in writes if s.flow(m.operation) is Flow.PLACE and overwrites(m.operation)]
            for site, move in joined(placed):
                for loop in site.result.scope.loops:
                    yield from _overlap(site, move, loop)


def _overlap(site: Site, move: Move, loop: Loop) -> Iterator[Suspicion]:
    """Only a fixed stride counts. A write to one place is an update, and a last block may be moved back on purpose."""
    following = Substitution({loop.index: symbol(loop.index) + loop.step})
    strides = [simplify(following(at) - at).constant for at in move.offset]
    if loop.runs_once or None in strides or not any(strides):
        return
    starts = [maximum(at, following(at)) for at in move.offset]
    ends = [minimum(end, following(end)) for end in move.end]
    runs_again = map(following, site.result.scope.assumptions.conditions)

    def describe(value: Evaluator) -> Message:
        cause = "the next iteration of {index} overwrites {name}{position} before anything has read it"
        return Message(cause, index=loop.index, name=site.name(move.tensor), position=[value(at) for at in starts])

    condition = all_of(*map(less, starts, ends), *runs_again)
    yield Suspicion(Code.OVERWRITTEN_RESULT, site, move.operation, move.tensor, condition, describe, _FIX)


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}, "y": {"shape": ["m"]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}},
-    {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["8*i"]}}]}
+    {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.OVERWRITTEN_RESULT,
    Severity.WARNING,
    Message(
        "A write to an output advances by less than its own size, so each iteration overwrites a part of the one "
        "before it. Nothing has read that part. Writes to one fixed place are updates, and are no fault."
    ),
    _EXAMPLE,
    suspect=_suspicions,
)
