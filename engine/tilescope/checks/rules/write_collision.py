"""Two writes of one iteration overlap."""

from collections.abc import Iterator

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.solving.conditions import less
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.kernel.boxes import overlapping_pairs
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, all_of, maximum, minimum


def _suspicions(site: Site) -> Iterator[Suspicion]:
    bounds = site.result.simplify.bounds
    for moves in site.unordered_writes:
        boxes = []
        for move in moves:
            starts = [bounds(at - origin) for at, origin in zip(move.offset, moves[0].offset, strict=True)]
            boxes.append([(at.low, at.high + bounds(n).high) for at, n in zip(starts, move.size, strict=True)])
        for first, second in overlapping_pairs(boxes):
            yield _collision(site, moves[first], moves[second])


def _collision(site: Site, first: Move, second: Move) -> Suspicion:
    starts = tuple(map(maximum, first.offset, second.offset))
    overlap = all_of(*map(less, starts, map(minimum, first.end, second.end)))
    line = site.line(first.operation)[0]

    def describe(value: Evaluator) -> Message:
        cause = "this write and {other} both write {name}{position} in one iteration, in no fixed order"
        other = Message("that at {line}", line=line) if line else f"{first.operation.opcode} {first.operation.id}"
        return Message(cause, other=other, name=site.name(first.tensor), position=[value(at) for at in starts])

    fix = Message("Move one of the two, or narrow its valid shape, so that they do not overlap.")
    return Suspicion(Code.WRITE_COLLISION, site, second.operation, second.tensor, overlap, describe, fix)


_EXAMPLE = """\
 {"tilescope": 1,
   "tensors": {"v": {"shape": [16]},
-    "y": {"shape": [24]}},
+    "y": {"shape": [32]}},
   "operations": [
     {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["0"]}},
-    {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["8"]}}]}
+    {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["16"]}}]}
"""

CHECK = Check(
    Code.WRITE_COLLISION,
    Severity.WARNING,
    Message(
        "Two writes of one iteration overlap, and nothing orders them. Writes of different iterations are ordered, "
        "and are no fault."
    ),
    _EXAMPLE,
    suspect=in_each_site(_suspicions),
    shows_as=Happening.COLLISION,
)
