"""Follows one element of padding, at a symbolic position, forward to where it does harm."""

import heapq
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from tilescope.checks.solving.budget import Budget, Cost
from tilescope.checks.solving.conditions import inside
from tilescope.graph.model import DYNAMIC, Operation, StaticShape, TensorId
from tilescope.kernel import flow
from tilescope.kernel.flow import Flow
from tilescope.kernel.site import Site
from tilescope.rules.tile.reshape import axis_groups
from tilescope.symbolic import Expr, Shape, all_of, any_of, integer, symbol

_MAX_TAINTS = 32


class Taint(NamedTuple):
    """Under `condition`, the element at `position` is taken for data and is none."""

    position: Shape
    condition: Expr
    axes: frozenset[int]
    """The axes along which real data lies beside it. Reducing one of these mixes the two."""


class Reach(NamedTuple):
    mixed: list[tuple[Operation, Expr]]
    """Reductions and matmuls that mix it with data, and when."""
    stored: list[tuple[Operation, Taint]]
    """Writes of it to one of the function's outputs."""


def follow(site: Site, tensor: TensorId, taints: list[Taint], budget: Budget) -> Reach:
    """As far as the budget goes."""
    reach, tainted = Reach([], []), {tensor: taints}
    if tensor in site.result.function.outcasts:
        reach.stored.extend((move.operation, taint) for move in site.writes.get(tensor, [])[-1:] for taint in taints)
    queue = sorted({site.position[reader.id] for reader in site.readers(tensor)})
    queued = set(queue)
    while queue and not budget.is_spent:
        op = site.operations[heapq.heappop(queue)]
        target = op.outputs[0]
        moved = list(_through(site, op, tainted, reach))
        passed = _merged(moved, site)
        parts = sum(len(term.args) for taint in passed for term in (taint.condition, *taint.position))
        budget.spend(Cost.TAINT * len(moved) + Cost.TERM * parts)
        if site.result.function.boundary.get(target) == "outcast":
            reach.stored.extend((op, taint) for taint in passed)
        if passed:
            tainted[target] = (tainted.get(target, []) + passed)[:_MAX_TAINTS]
            for position in {site.position[reader.id] for reader in site.readers(target)} - queued:
                queued.add(position)
                heapq.heappush(queue, position)
    return reach


def _merged(taints: list[Taint], site: Site) -> list[Taint]:
    by_place: dict[tuple[Shape, frozenset[int]], list[Expr]] = {}
    for taint in taints:
        by_place.setdefault((site.result.simplify.shape(taint.position), taint.axes), []).append(taint.condition)
    merged = [Taint(at, site.result.simplify(any_of(*conditions)), axes) for (at, axes), conditions in by_place.items()]
    return [taint for taint in merged if taint.condition.constant != 0]


def _through(site: Site, op: Operation, tainted: dict[TensorId, list[Taint]], reach: Reach) -> Iterator[Taint]:
    kind, target = site.flow(op), op.outputs[0]
    for slot, tensor in enumerate(op.inputs):
        # A mask can hide either value, and that is how kernels are meant to drop padding.
        is_hidden = (
            kind is Flow.CHOICE
            and slot > 0
            and not (op.opcode == "WHERE_TT" and all(t in tainted for t in op.inputs[1:]))
        )
        for taint in () if is_hidden else tainted.get(tensor, ()):
            if (mixing := _mixing_axis(site, op, slot)) is not None and mixing in taint.axes:
                depth = site.valid(op.inputs[0])[_mixing_axis(site, op, 0) or 0]
                reach.mixed.append((op, all_of(taint.condition, inside((taint.position[mixing],), (depth,)))))
            elif moved := _moved(site, op, slot, taint):
                # A write outside its target is another check's business, and no way to be rid of padding.
                within = 1 if kind is Flow.PLACE else inside(moved.position, site.valid(target))
                yield moved._replace(condition=all_of(moved.condition, within))


def _mixing_axis(site: Site, op: Operation, slot: int) -> int | None:
    if site.flow(op) is Flow.REDUCE and slot == 0:
        return flow.reduced_axis(op, len(site.static(op.inputs[0])))
    return site.factors(op).inner[slot] if site.flow(op) is Flow.MATMUL and slot < 2 else None


def _moved(site: Site, op: Operation, slot: int, taint: Taint) -> Taint | None:
    kind, at = site.flow(op), taint.position
    source, target = site.static(op.inputs[slot]), site.static(op.outputs[0])

    def anywhere(axis: int) -> Expr:
        return symbol(f"@{op.id}.{axis}")

    def rearranged(origins: list[int | None], position: Shape = at) -> Taint:
        moved = tuple(anywhere(d) if k is None else position[k] for d, k in enumerate(origins))
        return Taint(moved, taint.condition, frozenset(d for d, k in enumerate(origins) if k in taint.axes))

    if kind in (Flow.WINDOW, Flow.PLACE, Flow.TRANSPOSE) and slot == 0:
        offset, axes = flow.offset_of(op, len(at)), list[int | None](flow.permutation(op, len(at)))
        if kind is Flow.WINDOW:
            return rearranged(axes, tuple(a - b for a, b in zip(at, offset, strict=True)))
        moved = rearranged(axes)
        shifted = tuple(a + b for a, b in zip(moved.position, offset, strict=True))
        return moved._replace(position=shifted) if kind is Flow.PLACE else moved
    if kind is Flow.RESHAPE:
        return reshaped(taint, source, target)
    if kind is Flow.REDUCE and slot == 0:
        axis = flow.reduced_axis(op, len(at))
        return rearranged([None if d == axis else d for d in range(len(at))])
    if kind is Flow.MATMUL and slot < 2 and len(source) == len(target):
        outer = site.factors(op).outer[slot]
        batch = [d if source[d] == target[d] else None for d in range(len(at) - 2)]
        return rearranged([*batch, *((outer, None) if slot == 0 else (None, outer))])
    is_aligned = kind in (Flow.ELEMENTWISE, Flow.CHOICE, Flow.ALIGNED, Flow.MATMUL) and len(source) == len(target)
    if is_aligned or source == target:
        return rearranged(
            [
                None if a == 1 and b != 1 and op.opcode != "PAD" else d
                for d, (a, b) in enumerate(zip(source, target, strict=True))
            ]
        )
    return None


def reshaped(taint: Taint, source: StaticShape, target: StaticShape) -> Taint | None:
    if DYNAMIC in (*source, *target) or prod(source) != prod(target) or not prod(source):
        return None
    position: list[Expr] = []
    axes: set[int] = set()
    for before, after in axis_groups(source, target):
        flat = sum((taint.position[d] * prod(source[d + 1 : before.stop]) for d in before), integer(0))
        for d in after:
            along = flat // prod(target[d + 1 : after.stop])
            position.append(along if d == after.start else along % target[d])
        if taint.axes.intersection(before):
            axes.update(d for d in after if target[d] > 1)
    return Taint(tuple(position), taint.condition, frozenset(axes))
