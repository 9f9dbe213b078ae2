"""Views, reshapes and scratch tensors that turn padding into data, where it then reaches something that matters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from tilescope.checks import taint as spread
from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import at_least, equal, inside, less, negated, touches, while_running
from tilescope.checks.solving.decide import Judge, Outcome
from tilescope.checks.solving.quantifiers import Case, Cover, written_somewhere
from tilescope.checks.solving.questions import true_at_guesses
from tilescope.checks.solving.shortcuts import is_contradictory
from tilescope.checks.suspicions import Suspicion, point
from tilescope.checks.taint import Taint
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.graph.model import DYNAMIC, Operation, SourceLine, TensorId
from tilescope.inference.dependence import Flow
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site, VariableId
from tilescope.kernel.whole import Kernel, Use
from tilescope.rules.tile.common import with_axis
from tilescope.rules.tile.reshape import axis_groups
from tilescope.symbolic import (
    Evaluator,
    Expr,
    Shape,
    all_of,
    any_of,
    auxiliary,
    integer,
    is_auxiliary,
    maximum,
    product,
    variables,
)

_WIDENS = Message("Give it a valid_shape that stays inside the data, such as min(size - offset, tile).")
_A_RESULT = Message("a result")
_UNWRITTEN = Message("Read it through a view whose valid_shape is the written part, or fill it first.")


class _Origin(NamedTuple):
    """The operation that is to blame, and how."""

    site: Site
    operation: Operation
    tensor: TensorId
    what: Message
    fix: Message
    cause: Expr | None


class _Source(NamedTuple):
    origin: _Origin
    tensor: TensorId
    taints: list[Taint]
    covers: Mapping[Expr, Cover] = {}
    only_if: Sequence[Expr] = ()
    beside_data: Callable[[], list[Taint]] = list
    """Special cases of `taints`, which are built only if those can happen. They can add to `covers`."""


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel, judge = subject.kernel, subject.judge
    stored: dict[VariableId, list[tuple[Site, _Source, Taint]]] = {}
    arrives: set[SourceLine | None] = set()
    for site in kernel.plainest_first:
        lacks_ranges = False
        for source in chain(_widenings(site), _unwritten(judge, site), list(_arrivals(kernel, site, stored))):
            if judge.budget.is_spent:
                return
            # A taint that lies beside data is a special case of the plain one.
            plain = [taint for taint in source.taints if not taint.axes] or source.taints
            begins = _leak(site, source, any_of(*(taint.condition for taint in plain)), _A_RESULT)
            begins = replace(begins, only_if=source.only_if)
            if subject.is_known(begins):
                continue
            # Where padding from a line may arrive, so may that of its unrolled copies. The quick look would be in vain.
            line = source.origin.site.line(source.origin.operation)[0] if source.covers and site.has_ranges else None
            outcome = Outcome.FAULT if line and line in arrives else judge.screen(begins)
            if outcome is Outcome.FAULT:
                arrives.add(line)
            # That the site cannot be judged is said once.
            if outcome is Outcome.FINE or (outcome is Outcome.NO_RANGES and lacks_ranges):
                continue
            if outcome is Outcome.FAULT and subject.is_consequence(begins):
                continue
            reach = spread.follow(site, source.tensor, [*source.beside_data(), *source.taints], judge.budget)
            if outcome is not Outcome.FAULT:
                # What cannot be decided needs no closer look.
                yield from [begins] * any(reach)
                lacks_ranges |= outcome is Outcome.NO_RANGES and any(reach)
                continue
            for op, condition in reach.mixed:
                yield _leak(site, source, condition, _mixer(site, op))
            for op, condition, why in reach.lost:
                doubt = Message("padding reaches {sink}, and {why}", sink=_mixer(site, op), why=why)
                yield replace(_leak(site, source, condition, _A_RESULT), doubt=doubt)
            for _, tensor, taint in reach.stored:
                if kernel.is_result(site, site.writes[tensor][0]):
                    output = Message("the output {name}", name=site.name(tensor))
                    yield _leak(site, source, taint.condition, output)
                elif variable := site.variable(tensor):
                    known = stored.setdefault(variable, [])
                    if not source.covers or _goes_further(
                        judge, _leak(site, source, taint.condition, _A_RESULT), known
                    ):
                        known.append((site, source, taint))


def _goes_further(judge: Judge, stores: Suspicion, known: list[tuple[Site, _Source, Taint]]) -> bool:
    """The next function is not told where padding came from, so it must first be sure that this one stores some.

    An accumulator hands the same padding on, turn after turn, and once is enough.
    """
    if any(source.origin.operation is stores.operation for _, source, _ in known):
        return False
    return judge.decide(stores).outcome is not Outcome.FINE


def _mixer(site: Site, op: Operation) -> Message | str:
    line = site.line(op)[0]
    name = Message("{opcode} at {line}", opcode=op.opcode, line=line) if line else f"{op.opcode} {op.id}"
    return Message("the K of {matmul}", matmul=name) if site.flow(op) is Flow.MATMUL else name


def _leak(site: Site, source: _Source, condition: Expr, sink: Message | str) -> Suspicion:
    origin = source.origin

    def describe(_: Evaluator) -> Message:
        return Message("{what}, which then reaches {sink}", what=origin.what, sink=sink)

    points = frozenset(term for term in variables([condition]) if is_auxiliary(term))
    return Suspicion(
        Code.PADDING_LEAK, origin.site, origin.operation, origin.tensor, condition, describe, origin.fix,
        points=points - set(source.covers), covers=source.covers, within=site, cause=origin.cause,
    )  # fmt: skip


def _beyond(position: Shape, data: Shape, axis: int) -> Expr:
    """The position is past the data on this axis."""
    return at_least(position[axis], data[axis])


def _widenings(site: Site) -> Iterator[_Source]:
    simplify = site.result.simplify
    for op in site.operations:
        target = op.outputs[0]
        widenings = _WIDENINGS.get(site.flow(op))
        found = widenings(site, op) if widenings else ()
        for axis, cause, taints in found:
            if not is_contradictory(simplify(cause)):
                what = Message(
                    "{opcode} takes padding on axis {axis} of its input for data", opcode=op.opcode, axis=axis
                )
                yield _Source(_Origin(site, op, target, what, _WIDENS, cause), target, taints, only_if=[cause])


_Widening = Iterator[tuple[int, Expr, list[Taint]]]


def _both_ways(position: Shape, condition: Expr, axis: int, has_data: Expr) -> list[Taint]:
    """Padding lies beside data only where there is some."""
    return [Taint(position, all_of(condition, has_data), frozenset({axis})), Taint(position, condition, frozenset())]


def _widened_window(site: Site, op: Operation) -> _Widening:
    move = site.windows[op.outputs[0]]
    target, data, limit = op.outputs[0], site.valid(move.tensor), site.limit(move.tensor)
    if data == limit:
        return
    position, axes = point("from", len(data)), site.first_read(op).order
    for axis, at in enumerate(axes):
        if data[at] is limit[at] or data[at] is site.result.simplify(maximum(limit[at], 0)):
            continue
        cause = all_of(less(data[at], move.offset[at] + move.size[at]), less(0, move.size[at]))
        if not is_contradictory(site.result.simplify(cause)) and not site.result.simplify.same(data[at], limit[at]):
            reached = position[axis] + move.offset[at]
            condition = all_of(
                inside(position, site.valid(target)), at_least(reached, data[at]), less(reached, limit[at])
            )
            yield at, cause, _both_ways(position, condition, axis, less(move.offset[at], data[at]))


def _widened_expand(site: Site, op: Operation) -> _Widening:
    data, result = site.valid(op.inputs[0]), site.valid(op.outputs[0])
    position = point("from", len(result))
    for axis, (tile, have, want) in enumerate(zip(site.static(op.inputs[0]), data, result, strict=False)):
        if tile != 1:
            condition = all_of(inside(position, result), _beyond(position, data, axis))
            yield axis, less(have, want), _both_ways(position, condition, axis, less(0, have))


def _widened_reshape(site: Site, op: Operation) -> _Widening:
    source, target = site.static(op.inputs[0]), site.static(op.outputs[0])
    data, result = site.valid(op.inputs[0]), site.valid(op.outputs[0])
    position = point("from", len(source))
    if DYNAMIC in (*source, *target) or not spread.reshaped(Taint(position, integer(1), frozenset()), source, target):
        return
    for before, after in axis_groups(source, target):
        grows = less(product(data[d] for d in before), product(result[d] for d in after))
        for axis in (d for d in before if data[d].constant != source[d]):
            condition = all_of(grows, inside(position, site.limit(op.inputs[0])), _beyond(position, data, axis))
            moved = [
                spread.reshaped(t, source, target) for t in _both_ways(position, condition, axis, less(0, data[axis]))
            ]
            yield (
                axis,
                grows,
                [t._replace(condition=all_of(t.condition, inside(t.position, result))) for t in moved if t],
            )


_WIDENINGS = {Flow.WINDOW: _widened_window, Flow.EXPAND: _widened_expand, Flow.RESHAPE: _widened_reshape}


def _unwritten(judge: Judge, site: Site) -> Iterator[_Source]:
    """Elements of a scratch tensor that are valid, and that no write reaches."""
    kernel = judge.kernel
    for tensor in dict.fromkeys([*(move.tensor for move in site.placements), *site.result.function.incasts]):
        variable = site.variable(tensor)
        if not site.readers(tensor) or (variable and kernel.use(variable) is not Use.SCRATCH):
            continue
        here = [(site, move) for move in site.writes.get(tensor, ())]
        moves = kernel.writes[variable] if variable else here
        if any(writer.flow(move.operation) is not Flow.PLACE for writer, move in moves):
            continue
        if not variable:
            yield _holes(site, tensor, here, in_any_iteration=False)
        elif not any(_fills(judge, *written) for written in dict.fromkeys((s, m.tensor) for s, m in moves)):
            yield _holes(site, tensor, moves, in_any_iteration=True)


def _fills(judge: Judge, site: Site, tensor: TensorId) -> bool:
    """Whether one iteration writes all of a tensor, as the first does for an accumulator."""
    position = point("filled", len(site.limit(tensor)))
    written = any_of(*(touches(move, position) for _, move in joined([(site, m) for m in site.writes[tensor]])))
    return judge.rules_out(site, inside(position, site.limit(tensor)), negated(written))


def _holes(site: Site, tensor: TensorId, moves: list[tuple[Site, Move]], *, in_any_iteration: bool) -> _Source:
    valid, covers, regions = site.valid(tensor), dict[Expr, Cover](), joined(moves)
    position, beside = point("hole", len(valid)), point("beside", len(valid))

    def is_written(at: Shape) -> Expr:
        if not in_any_iteration:
            return any_of(*(touches(move, at) for _, move in regions))
        name = auxiliary(f"written.{len(covers)}")
        covers[name] = written_somewhere(regions, at)
        return equal(name, 1)

    hole = all_of(inside(position, valid), negated(is_written(position)))

    def beside_data() -> list[Taint]:
        neighbours = (with_axis(position, axis, at) for axis, at in enumerate(beside))
        return [Taint(position, all_of(hole, is_written(at)), frozenset({axis})) for axis, at in enumerate(neighbours)]

    writer, last = moves[-1]
    what = Message("the writes to {name} leave a valid part of it unwritten", name=site.name(tensor))
    origin = _Origin(writer, last.operation, last.tensor, what, _UNWRITTEN, None)
    only_if = () if in_any_iteration else _causes_of_holes(site, [move for _, move in moves], position, valid)
    return _Source(origin, tensor, [Taint(position, hole, frozenset())], covers, only_if, beside_data)


def _causes_of_holes(site: Site, moves: Sequence[Move], position: Shape, valid: Shape) -> Sequence[Expr]:
    """Whole tiles would leave one, or a tile is not whole."""
    tiles = [site.static(move.operation.inputs[0]) for move in moves]
    if any(DYNAMIC in tile or len(tile) != len(move.size) for move, tile in zip(moves, tiles, strict=True)):
        return ()
    whole = [move._replace(size=tuple(map(integer, tile))) for move, tile in zip(moves, tiles, strict=True)]
    is_written = any_of(*(touches(move, position) for move in whole))
    is_short = (less(*sizes) for a, b in zip(moves, whole, strict=True) for sizes in zip(a.size, b.size, strict=True))
    return all_of(inside(position, valid), negated(is_written)), any_of(*is_short)


def _arrivals(
    kernel: Kernel, site: Site, stored: Mapping[VariableId, list[tuple[Site, _Source, Taint]]]
) -> Iterator[_Source]:
    """Padding that an earlier function left, as data, in one of this function's inputs.

    What the unrolled forms of one line leave has one cause, and is followed once.
    """
    arrives = auxiliary("arrives")
    for tensor in dict.fromkeys(site.result.function.incasts):
        variable = site.variable(tensor)
        by_line: dict[tuple[object, Shape, frozenset[int]], tuple[_Origin, list[Case]]] = {}
        for writer, source, taint in stored.get(variable, []) if variable and site.readers(tensor) else ():
            origin, position = source.origin, point(f"{tensor}.arrived", len(taint.position))
            known = [true_at_guesses(kernel, name, c) for name, c in source.covers.items() if name is not arrives]
            case = while_running(writer, all_of(taint.condition, *known, *map(equal, position, taint.position)))
            line = origin.site.line(origin.operation)[0] or (origin.site, origin.operation.id)
            by_line.setdefault(((line, str(origin.what)), position, taint.axes), (origin, []))[1].append(Case(case))
        for (_, position, axes), (origin, cases) in by_line.items():
            condition = all_of(equal(arrives, 1), inside(position, site.valid(tensor)))
            cover = Cover(cases, frozenset(position))
            yield _Source(origin, tensor, [Taint(position, condition, axes)], {arrives: cover})


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}, "r": {"shape": [1, 16]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}},
-    {"op": "RESHAPE", "in": ["v"], "out": ["r"]},
+    {"op": "RESHAPE", "in": ["v"], "out": ["r"], "attrs": {"valid_shape": [1, "min(n - 16*i, 16)"]}},
     {"op": "ROWSUM_SINGLE", "in": ["r"], "out": ["sum"], "attrs": {"axis": 1}}]}
"""

CHECK = Check(
    Code.PADDING_LEAK,
    Severity.ERROR,
    Message(
        "A view, a reshape, an expand or a partly written scratch tensor turns padding into data. That padding is "
        "then reduced or sorted together with real data, enters a matmul's K, or is written to an output. Padding "
        "that a later view or a where drops is no fault."
    ),
    _EXAMPLE,
    suspect=_suspicions,
    shows_as=Happening.LEAK,
)
