"""Reads and writes outside a tensor."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Suspicion
from tilescope.checks.solving.conditions import at_least, is_not_empty, less
from tilescope.diagnostics import Message
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, Expr, Shape, all_of, any_of

_FIXES = {
    Code.READ_OUTSIDE: Message(
        "Give the view a valid_shape of min(size - offset, tile) on this axis, or give it none, and it clamps itself."
    ),
    Code.WRITE_OUTSIDE: Message(
        "Give what is written a valid_shape of min(size - offset, tile) on this axis, or correct the offset."
    ),
}


def reads(site: Site) -> Iterator[Suspicion]:
    # A view that only feeds narrower views loads nothing, so it overruns only where one of those does.
    loaded: dict[int, list[Expr]] = {}
    outside: dict[tuple[Shape, ...], list[Expr]] = {}
    for tensor, move in reversed(site.windows.items()):
        axes = range(len(move.size))
        if site.is_loaded(tensor):
            if (region := _region(site, move)) not in outside:
                outside[region] = [_outside(site, move, axis) for axis in axes]
            loaded[move.operation.id] = outside[region]
        else:
            inner = [loaded[reader.id] for reader in site.readers(tensor) if reader.id in loaded]
            loaded[move.operation.id] = [site.result.simplify(any_of(*(each[axis] for each in inner))) for axis in axes]
    for move in site.windows.values():
        for axis, condition in enumerate(loaded[move.operation.id]):
            yield from _overruns(site, move, axis, Code.READ_OUTSIDE, condition)


def writes(site: Site) -> Iterator[Suspicion]:
    for move in site.placements:
        for axis in range(len(move.size)):
            yield from _overruns(site, move, axis, Code.WRITE_OUTSIDE, is_not_empty(move))


def _region(site: Site, move: Move) -> tuple[Shape, ...]:
    return move.offset, move.size, site.limit(move.tensor)


def _outside(site: Site, move: Move, axis: int) -> Expr:
    beyond = any_of(less(move.offset[axis], 0), less(site.limit(move.tensor)[axis], move.end[axis]))
    return site.result.simplify(all_of(is_not_empty(move), beyond))


def _overruns(site: Site, move: Move, axis: int, code: Code, happens: Expr) -> Iterator[Suspicion]:
    if happens.constant == 0:
        return
    start, end, limit = move.offset[axis], move.offset[axis] + move.size[axis], site.limit(move.tensor)[axis]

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
        if site.result.simplify(fault).constant != 0:
            condition = all_of(fault, is_not_empty(move), happens)
            yield Suspicion(
                code, site, move.operation, move.tensor, condition, describe, _FIXES[code], needs, room=room
            )
