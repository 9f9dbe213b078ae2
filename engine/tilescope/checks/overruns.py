"""What the checks of reads and of writes share: an access that leaves its tensor."""

from collections.abc import Iterator

from tilescope.checks.findings import Code
from tilescope.checks.solving.conditions import at_least, is_not_empty, less
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, Expr, all_of, integer

_FIXES = {
    Code.READ_OUTSIDE: Message(
        "Give the view a valid_shape of min(size - offset, tile) on this axis, or give it none, and it clamps itself."
    ),
    Code.WRITE_OUTSIDE: Message(
        "Give what is written a valid_shape of min(size - offset, tile) on this axis, or correct the offset."
    ),
}


def overruns(site: Site, move: Move, axis: int, code: Code, happens: Expr) -> Iterator[Suspicion]:
    """Past either end of one axis, provided that the access happens."""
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

    for larger, smaller, room in ((limit, end, (limit, end)), (start, integer(0), None)):
        fault, needs = less(larger, smaller), at_least(larger, smaller)
        if site.result.simplify(fault).constant != 0:
            condition = all_of(fault, is_not_empty(move), happens)
            yield Suspicion(
                code,
                site,
                move.operation,
                move.tensor,
                condition,
                describe,
                _FIXES[code],
                needs,
                room=room,
                aspect=axis,
            )
