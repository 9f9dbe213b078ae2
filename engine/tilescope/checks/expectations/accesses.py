"""How far each read and each write reaches along each axis of its tensor."""

from collections.abc import Iterator
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.checks.solving.conditions import is_not_empty
from tilescope.graph.model import DYNAMIC
from tilescope.inference.dependence import Flow
from tilescope.kernel.elements import elements_read
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, clamp, integer, name_of, product, runtime, sums, variables


class Access(NamedTuple):
    site: Site
    move: Move
    start: Expr
    end: Expr
    """For a view that clamps itself, where it ends if it is whole."""
    limit: Expr
    happens: Expr
    clamps: bool = False
    is_of_static_parameter: bool = False
    """PyPTO compiles the kernel again for another size of such a tensor."""
    is_element: bool = False


@once_per_object
def accesses(kernel: Kernel) -> list[Access]:
    """Those that may reach past the end, or be cut short by it."""
    return list(_accesses(kernel))


def _accesses(kernel: Kernel) -> Iterator[Access]:
    for site in kernel.sites:
        seen = set()
        for move in (*site.loads, *site.placements):
            if (region := (move.offset, move.size, site.limit(move.tensor))) not in seen:
                seen.add(region)
                yield from _of_move(kernel, site, move)
        for move, element in elements_read(site):
            for axis, index in enumerate(element.args[1:]):
                limit = kernel.size_of(runtime.indexed_tensor(element) or "", axis)
                is_static = limit.constant is not None and site.result.function.is_dump
                end = site.result.simplify(index + 1)
                yield Access(site, move, index, end, limit, integer(1), False, is_static, True)


def _of_move(kernel: Kernel, site: Site, move: Move) -> Iterator[Access]:
    simplify, variable = site.result.simplify, site.variable(move.tensor)
    is_parameter = variable is not None and not kernel.is_local(variable) and site.result.function.is_dump
    is_static = is_parameter and DYNAMIC not in site.static(move.tensor)
    is_window = site.flow(move.operation) is Flow.WINDOW
    order, tiles = site.first_read(move.operation).order, site.static(move.operation.outputs[0])
    for axis, (start, size, limit) in enumerate(zip(move.offset, move.size, site.limit(move.tensor), strict=False)):
        if start.constant is not None and size.constant is not None and limit.constant is not None:
            continue
        tile = tiles[order[axis]] if is_window else DYNAMIC
        if tile != DYNAMIC and size.constant is None and _is_what_is_left(site, move, axis, tile):
            if variable is not None:
                yield Access(site, move, start, simplify(start + tile), limit, integer(1), True, is_static)
        elif not simplify.at_most(start + size, limit):
            happens = simplify(is_not_empty(move))
            yield Access(site, move, start, simplify(start + size), limit, happens, False, is_static)


def _is_what_is_left(site: Site, window: Move, axis: int, tile: int) -> bool:
    if site.clamps_itself(window, axis):
        return True
    left = site.limit(window.tensor)[axis] - window.offset[axis]
    return _look_alike(window.size[axis], site.result.simplify(clamp(left, 0, tile)))


@lru_cache(maxsize=1024)
def _look_alike(a: Expr, b: Expr) -> bool:
    """Only which precondition is tried depends on it, so a few values are enough."""
    terms = variables([a])
    if a is b or set(terms) != set(variables([b])):
        return a is b
    samples = ({name_of(term): 1 + (k * step) % 5 for k, term in enumerate(terms, 1)} for step in range(5))
    return all(value.attempt(a) == value.attempt(b) for value in map(Evaluator, samples))


def reshapes(kernel: Kernel) -> Iterator[Access]:
    """A whole parameter that is reshaped must have as many elements as its other shape."""
    for site in kernel.sites:
        read = [op for op in site.operations if op.opcode == "RESHAPE" and DYNAMIC in site.static(op.inputs[0])]
        pairs = [(op, op.inputs[0], op.outputs[0]) for op in read]
        for op, parameter, other in [
            *pairs,
            *((op, outcast, source) for source, (op, outcast) in site.aliases.items()),
        ]:
            have, want = (site.result.simplify(product(site.limit(tensor))) for tensor in (parameter, other))
            if have is not want:
                have, want = without_common_factor(have, want)
                yield Access(site, Move(op, op.inputs[0], (), ()), integer(0), want, have, integer(1))


def without_common_factor(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    parts = sums.split(a), sums.split(b)
    common = gcd(*(n for terms, shift in parts for n in (*terms.values(), shift))) or 1
    first, second = (sums.join({m: k // common for m, k in terms.items()}, shift // common) for terms, shift in parts)
    return first, second
