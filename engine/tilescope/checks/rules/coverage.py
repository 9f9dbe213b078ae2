"""What all iterations together leave unwritten or unread, and writes of one iteration that collide."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code, Suspicion, point
from tilescope.checks.solving.conditions import equal, is_not_empty, less, negated, while_running
from tilescope.checks.solving.decide import Judge
from tilescope.checks.solving.quantifiers import Case, Cover, reaching, written_somewhere
from tilescope.diagnostics import Message
from tilescope.kernel.boxes import overlapping_pairs
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Use
from tilescope.symbolic import Evaluator, Expr, all_of, auxiliary, maximum, minimum, symbol, variables

Moves = Sequence[tuple[Site, Move]]

_CLOSE_GAP = Message(
    "Round the loop's count up, as in (n + tile - 1) // tile, and make sure that each write's offset and valid shape "
    "meet the next one's."
)
_READ_TAIL = Message("Round the loop's count up, as in (n + tile - 1) // tile, and give the last block a valid shape.")


def suspicions(judge: Judge) -> Iterator[Suspicion]:
    kernel = judge.kernel
    for variable, moves in kernel.writes.items():
        if kernel.must_be_filled(variable):
            yield _gap(judge, moves)
    for variable, moves in kernel.reads.items():
        site, move = moves[-1]
        for axis, size in enumerate(() if 0 in site.static(move.tensor) else site.limit(move.tensor)):
            if kernel.use(variable) is Use.INPUT and size in kernel.free_sizes:
                yield _unread_tail(moves, axis, size, has_other_loops=len(kernel.free_sizes) > 1)


def _gap(judge: Judge, moves: Moves) -> Suspicion:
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
    )  # fmt: skip


def _unread_tail(moves: Moves, axis: int, size: Expr, *, has_other_loops: bool) -> Suspicion:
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

    return Suspicion(
        Code.UNREAD_TAIL, site, move.operation, move.tensor, condition, describe, _READ_TAIL,
        covers=covers, is_global=True,
    )  # fmt: skip


def collisions(site: Site) -> Iterator[Suspicion]:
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
    return Suspicion(
        Code.WRITE_COLLISION, site, second.operation, second.tensor, overlap, describe, fix, negated(overlap)
    )
