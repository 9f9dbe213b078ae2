"""All iterations together leave a part of an output unwritten."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import equal, is_not_empty, less, while_running
from tilescope.checks.solving.decide import Judge
from tilescope.checks.solving.quantifiers import Case, Cover, written_somewhere
from tilescope.checks.suspicions import Suspicion, Untouched, point
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, all_of, auxiliary, symbol, variables

_CLOSE_GAP = Message(
    "Round the loop's count up, as in (n + tile - 1) // tile, and make sure that each write's offset and valid shape "
    "meet the next one's."
)


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for variable, moves in kernel.writes.items() if kernel.is_complete else ():
        if kernel.must_be_filled(variable):
            yield _gap(subject.judge, moves)


def _gap(judge: Judge, moves: Sequence[tuple[Site, Move]]) -> Suspicion:
    site, move = moves[-1]
    limit, name, moves = site.limit(move.tensor), site.name(move.tensor), joined(moves)
    position, written = point("gap", len(limit)), auxiliary("written")
    covers, conditions = {written: written_somewhere(moves, position)}, [equal(written, 0)]
    for axis, size in enumerate(limit):
        if not any(map(judge.is_promised, variables([size]))):
            conditions.append(less(position[axis], size))
            continue
        # The caller chooses this size, but it must hold everything that is written.
        reached = auxiliary(f"reached.{axis}")
        cases = [
            while_running(s, all_of(is_not_empty(m), less(position[axis], m.end[axis])))
            for s, m in moves
            if len(m.size) == len(limit)
        ]
        covers[reached] = Cover(
            [Case(c) for c in cases if not any(map(judge.is_promised, variables([c])))], frozenset(position)
        )
        conditions.append(equal(reached, 1))

    def describe(value: Evaluator) -> Message:
        at = ", ".join("…" if n is None else str(n) for n in value.shape(position) or ())
        return Message("no iteration writes {name}[{position}]", name=name, position=at)

    used = set(variables(move.offset))
    idle = [loop.index for loop in site.result.scope.loops if not loop.runs_once and symbol(loop.index) not in used]
    fix = _CLOSE_GAP
    if idle and not site.result.scope.conditions:
        fix = Message("Its offset does not depend on {index}, so those iterations overwrite each other.", index=idle[0])
    return Suspicion(
        Code.OUTPUT_GAP, site, move.operation, move.tensor, all_of(*conditions), describe, fix,
        points=frozenset(position), covers=covers, is_global=True,
        untouched=Untouched(moves, dict(enumerate(position))),
    )  # fmt: skip


_EXAMPLE = """\
 {"tilescope": 1,
-  "loops": [{"index": "i", "end": "n / 16"}],
+  "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"y": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
     {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["min(n - 16*i, 16)"]}},
     {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.OUTPUT_GAP,
    Severity.ERROR,
    Message(
        "No iteration writes some element of an output. Where the caller chooses the output's size, only a hole "
        "before the end of the written part counts. Iterations that overwrite each other are reported through the "
        "gap that they leave."
    ),
    _EXAMPLE,
    suspect=_suspicions,
    shows_as=Happening.GAP,
)
