"""No iteration reads the end of an input."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import equal, is_not_empty, less, while_running
from tilescope.checks.solving.quantifiers import Case, Cover, reaching
from tilescope.checks.suspicions import Suspicion, Untouched
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.kernel.elements import elements_in
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Use
from tilescope.symbolic import Evaluator, Expr, all_of, auxiliary, simplify, variables

_READ_TAIL = Message("Round the loop's count up, as in (n + tile - 1) // tile, and give the last block a valid shape.")


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for variable, moves in kernel.reads.items() if kernel.is_complete else ():
        site, move = moves[-1]
        for axis, size in enumerate(() if 0 in site.static(move.tensor) else site.limit(move.tensor)):
            # Where elements say what is read, the rest may be unused on purpose.
            is_fixed = not elements_in(m.end[axis] for _, m in moves if axis < len(m.size))
            if kernel.use(variable) is Use.INPUT and size in kernel.free_sizes and is_fixed:
                yield _unread_tail(moves, axis, size, has_other_loops=len(kernel.free_sizes) > 1)


def _unread_tail(moves: Sequence[tuple[Site, Move]], axis: int, size: Expr, *, has_other_loops: bool) -> Suspicion:
    (site, move), moves = moves[-1], joined(moves)
    cases = [
        reaching(
            s, m, {axis: size - 1}, all_of(is_not_empty(m), less(m.offset[axis], size), less(size - 1, m.end[axis]))
        )
        for s, m in moves
    ]
    read, runs = auxiliary("read"), auxiliary("runs")
    covers = {read: Cover(list(dict.fromkeys(cases)), frozenset())}
    # While another loop is empty nothing at all is read, and this axis is not to blame.
    covers[runs] = Cover([Case(while_running(s, is_not_empty(m))) for s, m in moves], frozenset())
    condition = all_of(equal(read, 0), less(0, size), equal(runs, 1) if has_other_loops else 1)

    def describe(value: Evaluator) -> Message:
        cause = "no iteration reads position {last} on axis {axis} of {name}, although that size bounds a loop"
        return Message(cause, last=value.attempt(size - 1), axis=axis, name=site.name(move.tensor))

    counted = [loop.index for loop in site.result.scope.loops if size in variables(map(simplify, loop.limits))]
    return Suspicion(
        Code.UNREAD_TAIL, site, move.operation, move.tensor, condition, describe, _READ_TAIL,
        covers=covers, is_global=True, untouched=Untouched(moves, {axis: size - 1}), loop=next(iter(counted), None),
    )  # fmt: skip


_EXAMPLE = """\
 {"tilescope": 1,
-  "loops": [{"index": "i", "end": "n / 16"}],
+  "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.UNREAD_TAIL,
    Severity.ERROR,
    Message(
        "No iteration reads the end of an input whose size bounds a loop. The usual cause is a loop count that is "
        "rounded down."
    ),
    _EXAMPLE,
    suspect=_suspicions,
    shows_as=Happening.UNREAD,
)
