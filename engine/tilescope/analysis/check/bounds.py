"""Reads and writes outside a tensor."""

from collections.abc import Iterator

from tilescope.analysis.check.conditions import at_least, is_not_empty, less
from tilescope.analysis.check.findings import Code, Suspicion
from tilescope.analysis.kernel.site import Move, Site
from tilescope.diagnostics import Message
from tilescope.symbolic import Evaluator, Expr, all_of, any_of

_FIXES = {
    Code.READ_OUTSIDE: Message(
        "Give the view a valid_shape of min(size - offset, tile) on this axis, or give it none, and it clamps itself."
    ),
    Code.WRITE_OUTSIDE: Message(
        "Give what is written a valid_shape of min(size - offset, tile) on this axis, or correct the offset."
    ),
}


def suspicions(site: Site) -> Iterator[Suspicion]:
    # A view that only feeds narrower views loads nothing, so it overruns only where one of those does.
    loaded: dict[int, dict[int, Expr]] = {}
    for tensor, move in reversed(site.windows.items()):
        inner = [loaded[reader.id] for reader in site.readers(tensor) if reader.id in loaded]
        loaded[move.operation.id] = {
            axis: _outside(site, move, axis) if site.is_loaded(tensor) else any_of(*(found[axis] for found in inner))
            for axis in range(len(move.size))
        }
    for move in site.windows.values():
        for axis, condition in loaded[move.operation.id].items():
            yield from _overruns(site, move, axis, Code.READ_OUTSIDE, condition)
    for move in site.placements:
        for axis in range(len(move.size)):
            yield from _overruns(site, move, axis, Code.WRITE_OUTSIDE, is_not_empty(move))


def _outside(site: Site, move: Move, axis: int) -> Expr:
    beyond = any_of(less(move.offset[axis], 0), less(site.limit(move.tensor)[axis], move.end[axis]))
    return site.result.simplify(all_of(is_not_empty(move), beyond))


def _overruns(site: Site, move: Move, axis: int, code: Code, happens: Expr) -> Iterator[Suspicion]:
    start, end, limit = move.offset[axis], move.end[axis], site.limit(move.tensor)[axis]

    def describe(value: Evaluator) -> Message:
        template = (
            "{opcode} reads positions {first} to {last} on axis {axis} of {name}, which has {size}"
            if code is Code.READ_OUTSIDE
            else "{opcode} writes positions {first} to {last} on axis {axis} of {name}, which has {size}"
        )
        first, last, name = value(start), value(end) - 1, site.name(move.tensor)
        return Message(
            template, opcode=move.operation.opcode, first=first, last=last, axis=axis, name=name, size=value(limit)
        )

    for fault, needs, room in (
        (less(limit, end), at_least(limit, end), (limit, end)),
        (less(start, 0), at_least(start, 0), None),
    ):
        condition = all_of(fault, is_not_empty(move), happens)
        yield Suspicion(code, site, move.operation, move.tensor, condition, describe, _FIXES[code], needs, room=room)
