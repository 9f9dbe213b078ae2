"""What two checks share: a valid size that leaves its tile, at either end."""

from collections.abc import Iterator
from functools import cache

from tilescope.checks.findings import Code
from tilescope.checks.solving.conditions import at_least, less
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message
from tilescope.graph.model import DYNAMIC, Operation, StaticShape
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Site
from tilescope.symbolic import Evaluator, Expr, Shape, all_of, any_of

_CAP = Message("Cap the valid size at the tile's: min(size - offset, tile).")


_FLOOR = Message("Keep the valid size from falling below zero: max(size - offset, 0).")


def out_of_range(code: Code, site: Site) -> Iterator[Suspicion]:
    """Tiling clamps each tile that it cuts, so a size in a tensor graph is wrong only if a tile's still is."""
    if not (faults := list(_faulty_sizes(site, code))):
        return
    tiles = site.tiled or site
    remains = dict.fromkeys(fault for op, _, fault in _faulty_sizes(tiles, code) if _reaches_hardware(tiles, op))
    in_some_tile = any_of(*remains)
    inherited = {(op.outputs[0], fault) for op, _, fault in faults}
    for operation, axis, fault in faults:
        if not any((tensor, fault) in inherited for tensor in operation.inputs):
            condition = fault if fault in remains else all_of(fault, in_some_tile)
            yield _range_suspicion(site, code, operation, axis, condition)


def _faulty_sizes(site: Site, code: Code) -> Iterator[tuple[Operation, int, Expr]]:
    @cache
    def faults(valid: Shape, static: StaticShape) -> list[tuple[int, Expr]]:
        found = [
            (axis, site.result.simplify(less(tile, size) if code is Code.EXCEEDS_TILE else less(size, 0)))
            for axis, (size, tile) in enumerate(zip(valid, static, strict=True))
            if tile != DYNAMIC
        ]
        return [(axis, condition) for axis, condition in found if condition.constant != 0]

    for operation in site.operations:
        tensor = operation.outputs[0]
        for axis, condition in faults(site.result.occupied(tensor) or (), site.result.shapes[tensor].static or ()):
            yield operation, axis, condition


def _reaches_hardware(site: Site, operation: Operation) -> bool:
    """A view that only feeds other views does not, since they clamp what they take from it."""
    tensor = operation.outputs[0]
    if site.flow(operation) is Flow.PLACE:
        return False
    return tensor not in site.windows or site.is_loaded(tensor)


def _range_suspicion(site: Site, code: Code, operation: Operation, axis: int, condition: Expr) -> Suspicion:
    tensor = operation.outputs[0]
    found = site.result.shapes[tensor]
    size, tile = (found.valid or ())[axis], (found.static or ())[axis]

    def describe(value: Evaluator) -> Message:
        cause = "the valid size {size} on axis {axis} is {value}, in a tile of {tile}"
        return Message(cause, size=size, axis=axis, value=value(size), tile=tile)

    fix, needs = (_CAP, at_least(tile, size)) if code is Code.EXCEEDS_TILE else (_FLOOR, at_least(size, 0))
    return Suspicion(code, site, operation, tensor, condition, describe, fix, needs, aspect=axis)
