"""Where a valid shape is stated, and the tail that a loop's last block should have."""

from collections.abc import Iterator
from typing import NamedTuple

from tilescope.graph.model import DYNAMIC, Operation, TensorId
from tilescope.graph.scope import Loop
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import flow_of
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Kind, clamp, minimum, runtime, simplify, symbol, variables
from tilescope.symbolic.sums import split
from tilescope.symbolic.terms import subterms


class Tail(NamedTuple):
    """`min(length - progress, tile)`"""

    length: Expr
    progress: Expr
    tile: int

    @property
    def size(self) -> Expr:
        return minimum(self.length - self.progress, self.tile)


def as_written(kernel: Kernel, loop: Loop) -> tuple[Loop, Loop]:
    """The first and the last of the loops that unrolling made of one. The last has the kernel's own end and step."""
    nests = [site.result.scope.loops for site in kernel.sites]
    outer = next((nest[:depth] for nest in nests for depth, each in enumerate(nest) if each is loop), None)
    if outer is None or loop.source is None:
        return loop, loop
    depth = len(outer)
    beside = (nest[depth] for nest in nests if len(nest) > depth and (not depth or nest[depth - 1] is outer[-1]))
    runs: list[list[Loop]] = []
    for each in {id(each): each for each in beside if each.source == loop.source}.values():
        if runs and runs[-1][-1].plain_limits[1] is each.plain_limits[0] and each.step is not runs[-1][-1].step:
            runs[-1].append(each)
        else:
            runs.append([each])
    return next((run[0], run[-1]) for run in runs if any(each is loop for each in run))


def tails_of(kernel: Kernel, site: Site, tile: int) -> Iterator[Tail]:
    """For each loop around the site that cuts a length into blocks of this size, from the inside out."""
    for loop in reversed(site.result.scope.loops) if tile > 1 else ():
        last, index = as_written(kernel, loop)[1], symbol(loop.index)
        for copy in range(loop.unroll):
            if last.step.constant == tile:
                yield Tail(without_remainder(last.end), index + copy * tile, tile)
            for count in _quotients(without_remainder(last.end)) if last.step.constant == 1 else ():
                if count.args[1].constant == tile:
                    yield Tail(_length(count.args[0], tile), (index + copy) * tile, tile)


def _quotients(count: Expr) -> list[Expr]:
    """A count can be capped, or off by one. A division inside its length is of another kind."""
    parts = subterms([count], lambda term: term.args if term.kind in (Kind.ADD, Kind.SUB, Kind.MIN, Kind.MAX) else ())
    return [part for part in parts if part.kind is Kind.DIV]


def _length(dividend: Expr, tile: int) -> Expr:
    """The n of `(n + tile - 1) / tile` and of `n / tile`. The normal form would move the constant into a min."""
    rest, added = dividend, 0
    while rest.kind in (Kind.ADD, Kind.SUB) and len(rest.args) == 2 and (number := rest.args[1].constant) is not None:
        rest, added = rest.args[0], added + (number if rest.kind is Kind.ADD else -number)
        if added == tile - 1:
            return rest
    return simplify(dividend - (tile - 1)) if 2 * max(added, split(simplify(dividend))[1]) >= tile else dividend


def without_remainder(end: Expr) -> Expr:
    """`loop_unroll` ends its loops at `end - (end - begin) % step`."""
    return end.args[0] if end.kind is Kind.SUB and end.args[1].kind is Kind.MOD else end


def is_tail(kernel: Kernel, site: Site, size: Expr, tile: int) -> bool:
    same = site.result.simplify.same
    return any(same(clamp(size, 0, tile), clamp(tail.size, 0, tile)) for tail in tails_of(kernel, site, tile))


def has_wrong_tail(kernel: Kernel, site: Site, operation: Operation) -> bool:
    """Whether it states a size of its own that follows a loop's length, and is not that loop's tail."""
    tensor = operation.outputs[0]
    inherited = {size for source in operation.inputs for size in site.valid(source)}
    for stated, size, tile in zip(
        site.result.shapes[tensor].raw or (), site.valid(tensor), site.static(tensor), strict=False
    ):
        lengths = set(variables(tail.length for tail in tails_of(kernel, site, tile)))
        is_own = size not in inherited and not runtime.is_view_dimension(stated)
        if is_own and not lengths.isdisjoint(variables([size])) and not is_tail(kernel, site, size, tile):
            return True
    return False


def can_state_valid_shape(site: Site, operation: Operation) -> bool:
    """Whether it is a view, a reshape or a fill that the kernel wrote."""
    is_own = operation.source is not None and not operation.source.is_in_compiler
    has_tile = bool(operation.outputs) and DYNAMIC not in site.static(operation.outputs[0])
    return is_own and has_tile and flow_of(operation) in (Flow.WINDOW, Flow.RESHAPE, Flow.CREATE)


def stating_upstream(site: Site, tensor: TensorId) -> list[Operation]:
    """The operations that state the valid shapes from which this tensor's follows, the nearest first."""
    found, tensors, seen = [], [tensor], {tensor}
    for each in tensors:
        for op in site.result.function.writers.get(each, ()):
            if op.id in site.position and can_state_valid_shape(site, op):
                found.append(op)
            tensors += [t for t in dict.fromkeys(op.inputs) if t not in seen]
            seen.update(op.inputs)
    return found
