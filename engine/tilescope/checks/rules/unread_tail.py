"""No iteration reads the end of an input."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import at_least, equal, is_not_empty, less, while_running
from tilescope.checks.solving.quantifiers import Case, Cover, last_index, reaching
from tilescope.checks.suspicions import Suspicion, Untouched
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.graph.scope import Loop, conditions_of
from tilescope.kernel.elements import elements_read
from tilescope.kernel.extents import walked_axes
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, all_of, auxiliary, runtime, symbol, variables

_READ_TAIL = Message("Round the loop's count up, as in (n + tile - 1) // tile, and give the last block a valid shape.")


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for variable, moves in kernel.reads.items() if kernel.is_complete else ():
        for axis, size in walked_axes(kernel, variable):
            yield _unread_tail(subject, moves, axis, size)
    yield from _unread_elements(kernel) if kernel.is_complete else ()


def _unread_elements(kernel: Kernel) -> Iterator[Suspicion]:
    """The last of a list of lengths, where the list's size bounds a loop."""
    by_size: dict[Expr, list[tuple[Site, Move, Expr]]] = {}
    for site in kernel.sites:
        for move, element in elements_read(site):
            size = kernel.size_of(runtime.indexed_tensor(element) or "", 0)
            by_size.setdefault(size, []).append((site, move, element))
    for size, reads in by_size.items():
        counted = [loop.index for loop in reads[-1][0].result.scope.loops if size in variables(loop.limits)]
        if size not in kernel.free_sizes or not counted:
            continue
        cases = []
        for loops, index in dict.fromkeys((_loops_of(s, each.args[1]), each.args[1]) for s, _, each in reads):
            runs = conditions_of(loops)
            guesses = tuple((symbol(loop.index), (last_index(loop), loop.begin)) for loop in reversed(loops))
            cases.append(Case(all_of(*runs, at_least(index, size - 1)), guesses))
        (site, move, element), read = reads[-1], auxiliary("read")

        def describe(value: Evaluator, size: Expr = size, element: Expr = element) -> Message:
            return _unread(value.attempt(size - 1), 0, runtime.indexed_tensor(element))

        yield Suspicion(
            Code.UNREAD_TAIL, site, move.operation, move.tensor, all_of(equal(read, 0), less(1, size)), describe,
            _READ_TAIL, covers={read: Cover(cases, frozenset())}, is_global=True, loop=counted[0], aspect=size,
            can_be_replayed=False,
        )  # fmt: skip


def _unread(last: int | None, axis: int, name: object) -> Message:
    cause = "no iteration reads position {last} on axis {axis} of {name}, although that size bounds a loop"
    return Message(cause, last=last, axis=axis, name=name)


def _loops_of(site: Site, index: Expr) -> tuple[Loop, ...]:
    loops, named = site.result.scope.loops, variables([index])
    return loops[: max([0, *(depth for depth, loop in enumerate(loops, 1) if symbol(loop.index) in named)])]


def _unread_tail(subject: Subject, moves: Sequence[tuple[Site, Move]], axis: int, size: Expr) -> Suspicion:
    (site, move), moves = moves[-1], joined(moves)
    rolled, has_other_loops = subject.judge.rolling.moves(moves), len(subject.kernel.free_sizes) > 1
    cases = [
        reaching(
            s, m, {axis: size - 1}, all_of(is_not_empty(m), less(m.offset[axis], size), less(size - 1, m.end[axis]))
        )
        for s, m in rolled
    ]
    read, runs = auxiliary("read"), auxiliary("runs")
    covers = {read: Cover(list(dict.fromkeys(cases)), frozenset())}
    # While another loop is empty nothing at all is read, and this axis is not to blame.
    covers[runs] = Cover([Case(while_running(s, is_not_empty(m))) for s, m in rolled], frozenset())
    condition = all_of(equal(read, 0), less(0, size), equal(runs, 1) if has_other_loops else 1)

    def describe(value: Evaluator) -> Message:
        return _unread(value.attempt(size - 1), axis, site.name(move.tensor))

    counted = [
        loop.index for loop in site.result.scope.loops if set(variables([size])) & set(variables(loop.plain_limits))
    ]
    return Suspicion(
        Code.UNREAD_TAIL, site, move.operation, move.tensor, condition, describe, _READ_TAIL,
        covers=covers, aspect=axis, is_global=True, untouched=Untouched(moves, {axis: size - 1}),
        loop=next(iter(counted), None),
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
