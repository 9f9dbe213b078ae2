"""Follows one element of padding, at a symbolic position, forward to where it does harm."""

import heapq
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from tilescope.checks.solving.budget import Budget, Cost
from tilescope.checks.solving.conditions import at_least, equal, inside, less
from tilescope.diagnostics import Message
from tilescope.graph.model import DYNAMIC, Operation, StaticShape, TensorId
from tilescope.inference.dependence import Axis, Flow, Link, Read
from tilescope.inference.flow import mixed_axes
from tilescope.kernel.site import Site
from tilescope.rules.tile.reshape import axis_groups
from tilescope.symbolic import Expr, Shape, all_of, any_of, auxiliary, integer

_MAX_TAINTS = 32
_PICKED = Message("only the values of its indices say whether it picks that padding")
_NO_DEPENDENCE = Message("it is not known where it puts each element")
_TOO_MANY = Message("the padding takes too many ways to follow")


class Taint(NamedTuple):
    """Under `condition`, the element at `position` is taken for data and is none."""

    position: Shape
    condition: Expr
    axes: frozenset[int]
    """The axes along which real data lies beside it. Reducing one of these mixes the two."""


class Reach(NamedTuple):
    mixed: list[tuple[Operation, Expr]]
    """Reductions, sorts and matmuls that mix it with data, and when."""
    stored: list[tuple[Operation, TensorId, Taint]]
    """Writes of it to one of the function's outputs."""
    lost: list[tuple[Operation, Expr, Message]]
    """Operations past which it cannot be followed, when, and why."""


def follow(site: Site, tensor: TensorId, taints: list[Taint], budget: Budget) -> Reach:
    """As far as the budget goes."""
    reach, tainted = Reach([], [], []), {tensor: taints}
    if tensor in site.outputs:
        reach.stored.extend((m.operation, tensor, taint) for m in site.writes.get(tensor, [])[-1:] for taint in taints)
    queue = sorted({site.position[reader.id] for reader in site.readers(tensor)})
    queued = set(queue)
    while queue and not budget.is_spent:
        op = site.operations[heapq.heappop(queue)]
        moved = list(_through(site, op, tainted, reach))
        passed = _merged(moved, site)
        parts = sum(len(term.args) for taint in passed for term in (taint.condition, *taint.position))
        budget.spend(Cost.TAINT * len(moved) + Cost.TERM * parts)
        for target in site.results(op) if passed else ():
            if target in site.outputs:
                reach.stored.extend((op, target, taint) for taint in passed)
            known = tainted.get(target, []) + passed
            tainted[target] = known[:_MAX_TAINTS]
            readers = site.readers(target)
            reach.lost.extend((op, taint.condition, _TOO_MANY) for taint in known[_MAX_TAINTS:] if readers)
            for position in {site.position[reader.id] for reader in readers} - queued:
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
    if (reads := site.dependence(op)) is None:
        reach.lost.extend((op, taint.condition, _NO_DEPENDENCE) for t in op.inputs for taint in tainted.get(t, ()))
        return
    # A mask can hide either value, and that is how kernels are meant to drop padding.
    alternatives = [tensor in tainted for tensor, read in zip(op.inputs, reads, strict=True) if read.is_alternative]
    for slot, (tensor, read) in enumerate(zip(op.inputs, reads, strict=True)):
        for taint in () if read.is_alternative and alternatives != [True, True] else tainted.get(tensor, ()):
            if mixing := [k for k in mixed_axes(read) if k in taint.axes]:
                is_read = inside((taint.position[mixing[0]],), (site.depth(op, slot, mixing[0]),))
                reach.mixed.append((op, all_of(taint.condition, is_read)))
            elif any((read.axes or ())[k].link is Link.PICKED for k in taint.axes if read.axes):
                reach.lost.append((op, taint.condition, _PICKED))
            elif moved := _moved(site, op, slot, read, taint):
                # A write outside its target is another check's business, and no way to be rid of padding.
                within = 1 if site.flow(op) is Flow.PLACE else inside(moved.position, site.valid(op.outputs[0]))
                yield moved._replace(condition=all_of(moved.condition, within))
            else:
                reach.lost.append((op, taint.condition, _NO_DEPENDENCE))


def _moved(site: Site, op: Operation, slot: int, read: Read, taint: Taint) -> Taint | None:
    target = site.static(op.outputs[0])
    if read.axes is None:
        return reshaped(taint, site.static(op.inputs[slot]), target)
    position, conditions = [auxiliary(f"{op.id}.{d}") for d in range(len(target))], [taint.condition]
    for k, axis in enumerate(read.axes):
        at = taint.position[k] - read.source_offset[k] if read.source_offset else taint.position[k]
        if axis.link is Link.PICKED:
            # Padding is the end of an axis. Where the first position is padding, any index picks padding.
            conditions.append(equal(at, 0))
        elif axis.to is not None and axis.is_one_to_one:
            position[axis.to] = at + read.target_offset[axis.to] if read.target_offset else at
        elif axis.to is not None:
            conditions.append(_is_read_by(axis, at, position[axis.to]))
    beside = (axis.to for k, axis in enumerate(read.axes) if k in taint.axes and axis.to is not None)
    return Taint(tuple(position), all_of(*conditions), frozenset(beside))


def _is_read_by(axis: Axis, source: Expr, target: Expr) -> Expr:
    if axis.link is Link.FOLLOWS:
        first = target * axis.step // axis.per + axis.start
        return all_of(at_least(source, first), less(source, first + axis.width))
    return at_least(target, source) if axis.link is Link.RUNNING else integer(1)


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
