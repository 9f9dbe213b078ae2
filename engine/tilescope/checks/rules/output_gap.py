"""All iterations together leave a part of an output unwritten."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import at_least, equal, is_not_empty, less, while_running
from tilescope.checks.solving.quantifiers import Case, Cover, written_somewhere
from tilescope.checks.suspicions import Suspicion, Untouched, point
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.graph.scope import Loop, conditions_of
from tilescope.kernel.elements import elements_in, governing, is_element, with_indices
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, Expr, all_of, auxiliary, symbol, variables

_CLOSE_GAP = Message(
    "Round the loop's count up, as in (n + tile - 1) // tile, and make sure that each write's offset and valid shape "
    "meet the next one's."
)


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for variable, moves in kernel.writes.items() if kernel.is_complete else ():
        if kernel.must_be_filled(variable):
            yield _gap(subject, moves)


def _gap(subject: Subject, moves: Sequence[tuple[Site, Move]]) -> Suspicion:
    kernel, (site, move) = subject.kernel, moves[-1]
    limit, name, moves = site.limit(move.tensor), site.name(move.tensor), joined(moves)
    position, written = point("gap", len(limit)), auxiliary("written")
    moves = [(s, m) for s, m in moves if len(m.size) == len(limit)]
    sequence = _loops_over_sequences(site, move)
    shared = frozenset([*position, *(symbol(loop.index) for loop in sequence)])
    cases = subject.judge.rolling.moves(moves, shared)
    covers = {written: written_somewhere(cases, position)._replace(shared=shared)}
    conditions = [equal(written, 0), *conditions_of(sequence)]

    def in_some_write(name: str, tests: Sequence[Expr]) -> None:
        tested = (while_running(s, all_of(is_not_empty(m), test)) for (s, m), test in zip(cases, tests, strict=True))
        covers[auxiliary(name)] = Cover(list(map(Case, dict.fromkeys(tested))), shared)
        conditions.append(equal(auxiliary(name), 1))

    for axis, (at, size) in enumerate(zip(position, limit, strict=True)):
        reach = {term for s, m in moves for term in governing([m.end[axis]], s.result.scope.loops)}
        sizes = variables([size])
        is_walked = not reach or not reach.union(variables(kernel.facts)).isdisjoint(sizes)
        if is_walked and not any(map(kernel.is_chosen, sizes)) and not any(map(is_element, reach)):
            conditions.append(less(at, size))
            continue
        # The caller chooses how much room there is, so only a hole in what is written counts.
        in_some_write(f"reached.{axis}", [less(at, m.end[axis]) for _, m in cases])
        if sequence:
            in_some_write(f"begun.{axis}", [at_least(at, m.offset[axis]) for _, m in cases])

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


def _loops_over_sequences(site: Site, move: Move) -> tuple[Loop, ...]:
    """Where elements say which part of an axis a sequence fills, each sequence is judged alone."""
    loops = site.result.scope.loops
    depth = 0
    for start, end in zip(move.offset, move.end, strict=True):
        named = set(with_indices(elements_in(governing([end], loops))))
        if elements_in([start]) or site.indices.intersection(named, variables([start])):
            depth = max([depth, 1, *(d for d, loop in enumerate(loops, 1) if symbol(loop.index) in named)])
    return loops[:depth]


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
