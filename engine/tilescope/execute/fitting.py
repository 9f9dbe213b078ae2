"""Chooses sizes, lengths and page numbers at which a kernel's accesses stay inside its tensors.

It goes through the loops without any arithmetic on tiles. A size that bounds a loop is free, and gets a value that
leaves a partial tile. Any other size is made just large enough for the accesses.
"""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from tilescope.caching import once_per_object
from tilescope.diagnostics import InputError, Message, Place
from tilescope.execute import loops
from tilescope.execute.scalars import Scalars
from tilescope.graph.scope import Loop
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel, is_size
from tilescope.shapes.bindings import free_variables
from tilescope.shapes.defaults import default_values
from tilescope.symbolic import Evaluator, Expr, Kind, name_of, product, runtime, variables
from tilescope.symbolic.evaluate import element_name
from tilescope.symbolic.terms import subterms

AMPLE = 2**30
UNCONSTRAINED_SIZE = 37
MAX_TURNS = 1_000_000
_SITES_SAMPLED = 8
_LARGEST_OFFSET = 7
_INNER_SIZE = 2
_LARGEST_DEFAULT = 2**17
_ATTEMPTS = 10


@dataclass
class Elements:
    """The elements of an integer tensor from which the kernel reads scalars. Each is drawn when it is first read."""

    name: str
    least: int
    most: int
    is_ascending: bool
    """Whether the kernel subtracts one element from another, as it does with the starts of packed sequences."""
    fixed: int | None = None
    """The value that the user gave for all elements."""
    drawn: dict[tuple[int, ...], int] = field(default_factory=dict)

    def at(self, index: tuple[int, ...], bound: Mapping[str, int], random: np.random.Generator) -> int:
        if index not in self.drawn:
            value = bound.get(element_name(self.name, index), self.fixed)
            if value is None and self.is_ascending:
                before = [(at, n) for at, n in self.drawn.items() if at[:-1] == index[:-1] and at < index]
                at, start = max(before, default=((0,), 0))
                value = start + (index[-1] - at[-1]) * int(random.integers(self.least, self.most + 1))
            elif value is None:
                # The first is the largest, so that even one element reaches a partial tile after whole ones.
                value = int(random.integers(self.least, self.most + 1)) if self.drawn else self.most
            self.drawn[index] = value
        return self.drawn[index]


@dataclass
class Fit:
    sizes: dict[str, int]
    elements: dict[str, Elements]


@dataclass
class _Reach:
    """What one pass through the loops touched."""

    last: dict[Expr, tuple[int, int]] = field(default_factory=dict)
    """By a tensor's size: the start and the end of the access that reaches furthest."""
    too_large: set[str] = field(default_factory=set)
    """The integer tensors whose elements led outside a tensor that cannot grow."""


def fit(kernel: Kernel, bound: Mapping[str, int], seed: int) -> Fit:
    """`bound` holds sizes and elements that are given, as `x.shape[0]`, `lengths[2]` or `lengths[i]` for all."""
    bound = {name: value for name, value in bound.items() if not _is_index(kernel, name)}
    defaults = _defaults(kernel, bound)
    free = {name_of(term): defaults.get(name_of(term), UNCONSTRAINED_SIZE) for term in kernel.free_sizes}
    fixed = free | bound
    first = elements = _elements(kernel, defaults, bound)
    for _ in range(_ATTEMPTS):
        reach = _Walk(kernel, fixed, {}, elements, seed).reach()
        if not reach.too_large:
            break
        elements = {
            name: _halved(found) if name in reach.too_large else _fresh(found) for name, found in elements.items()
        }
    else:
        # No values avoid it, so it is a fault of the kernel, and the run will show it.
        elements = {name: _fresh(found) for name, found in first.items()}
        reach = _Walk(kernel, fixed, {}, elements, seed).reach()
    # Where a fixed size ends inside a tensor's last tile, the kernel most likely expects the two to be equal.
    # A size that a loop counts one by one has no tiles.
    counts = {name_of(loop.end) for site in kernel.sites for loop in site.result.scope.loops if loop.step.constant == 1}
    sizes = [value for name, value in fixed.items() if (name in free or ".shape[" in name) and name not in counts]
    guesses = {limit: next((n for n in sizes if start < n <= end), end) for limit, (start, end) in reach.last.items()}
    reach = _Walk(kernel, fixed, _least_sizes(guesses, fixed), elements, seed).reach()
    least = _least_sizes({limit: end for limit, (_start, end) in reach.last.items()}, fixed)
    return Fit(_with_equal_counts(kernel, least, fixed), elements)


def _value(term: Expr, values: Mapping[str, int]) -> int:
    return (
        Evaluator({name_of(size): UNCONSTRAINED_SIZE for size in variables([term])} | dict(values)).attempt(term) or 0
    )


def _growable(term: Expr, fixed: Mapping[str, int]) -> list[str]:
    terms = variables([term])
    return [name for name in map(name_of, terms) if name not in fixed] if all(map(is_size, terms)) else []


def _least(term: Expr, name: str, values: Mapping[str, int], target: int) -> int:
    """The least value of one size at which the term reaches the target. It is AMPLE if there is none."""
    return bisect_left(range(AMPLE), target, lo=1, key=lambda n: _value(term, {**values, name: n}))


def _least_sizes(ends: Mapping[Expr, int], fixed: Mapping[str, int]) -> dict[str, int]:
    """After a reshape in place, a tensor's size is a product of the kernel's sizes. Only its first factor grows."""
    values = dict(fixed)
    for limit, end in sorted(ends.items(), key=lambda item: item[0].size):
        name, *others = _growable(limit, fixed)
        values = dict.fromkeys(others, _INNER_SIZE) | values
        if (least := _least(limit, name, values, end)) < AMPLE:
            values[name] = max(values.get(name, 1), least)
    return values


def _with_equal_counts(kernel: Kernel, least: Mapping[str, int], fixed: Mapping[str, int]) -> dict[str, int]:
    """A reshape between dynamic shapes needs as many elements on both sides, so one side grows to match the other."""
    values = dict(least)
    reshapes = [(site, op) for site in kernel.sites for op in site.operations if op.opcode == "RESHAPE"]
    for site, op in reshapes * 2:
        counts = [product(site.limit(tensor)) for tensor in (op.inputs[0], op.outputs[0])]
        # A side that no access has sized follows the other one. Otherwise the smaller side does.
        counts.sort(key=lambda count: (set(_growable(count, fixed)) <= values.keys(), _value(count, values)))
        target = _value(counts[1], values)
        for name in _growable(counts[0], fixed) if _value(counts[0], values) != target else ():
            if _value(counts[0], {**values, name: (size := _least(counts[0], name, values, target))}) == target:
                values[name] = size
                break
    return values


def _is_index(kernel: Kernel, name: str) -> bool:
    return any(loop.index == name for site in kernel.sites for loop in site.result.scope.loops)


def _fresh(elements: Elements) -> Elements:
    return Elements(elements.name, elements.least, elements.most, elements.is_ascending, elements.fixed)


def _halved(elements: Elements) -> Elements:
    smaller = _fresh(elements)
    smaller.most = max(elements.most // 2, elements.least)
    return smaller


def _defaults(kernel: Kernel, bound: Mapping[str, int]) -> dict[str, int]:
    """Finding the app's values takes long, so it is left out where every size and length that matters is given."""
    wanted = [*kernel.free_sizes, *(term for length in lengths_of(kernel).values() for term in length.terms)]
    return for_loops(kernel, bound, {} if all(name_of(term) in bound for term in wanted) else _shown_first(kernel))


@once_per_object
def _shown_first(kernel: Kernel) -> dict[str, int]:
    """The values that the app shows first. Inner loops know the tiles best, so their sites come first."""
    found: dict[str, int] = {}
    for site in sorted(kernel.sites, key=lambda site: -len(site.result.scope.loops))[:_SITES_SAMPLED]:
        free = free_variables(site.result)
        if any(variable.name not in found for variable in free):
            found = default_values(site.result, free) | found
    return found


def for_loops(kernel: Kernel, bound: Mapping[str, int], found: Mapping[str, int]) -> dict[str, int]:
    """A value for what bounds each loop, near that in `found` if it can be.

    Nested loops multiply, so no value is larger than its own loop needs. Nor does a loop run only once.
    """
    known = {loop.index: 0 for site in kernel.sites for loop in site.result.scope.loops} | dict(bound)
    for depth in range(max((len(site.result.scope.loops) for site in kernel.sites), default=0)):
        needed: dict[str, int] = {}
        for loop in dict.fromkeys(loop for site in kernel.sites for loop in site.result.scope.loops[depth : depth + 1]):
            if loop.begin.constant is None and any(term.kind is Kind.MOD for term in subterms([loop.begin])):
                continue  # It runs what an unrolled loop left over, which does not grow with the size.
            names = [name for name in map(name_of, variables(loop.limits)) if name not in known]
            known |= dict.fromkeys(names[1:], _INNER_SIZE)
            if names and (enough := _enough_for(loop, names[0], known, _is_divided(kernel, names[0]))):
                needed[names[0]] = max(needed.get(names[0], 0), enough)
        for name, most in needed.items():
            is_near = most // 2 < found.get(name, 0) <= most and not _is_divided(kernel, name)
            known[name] = found[name] if is_near else most
    return {**found, **known}


def _is_divided(kernel: Kernel, name: str) -> bool:
    """Whether a loop's limit divides this size by another one, as `tokens / batch` does."""
    limits = {limit for site in kernel.sites for loop in site.result.scope.loops for limit in loop.limits}
    quotients = (term for term in subterms(limits) if term.kind is Kind.DIV and term.args[1].constant is None)
    return any(name_of(term.args[0]) == name for term in quotients)


def _enough_for(loop: Loop, name: str, known: Mapping[str, int], is_divided: bool) -> int | None:
    """A value at which the loop ends in a partial third block. If it is unrolled, every shorter body runs after it."""
    turns = (loop.end - loop.begin + loop.step - 1) // loop.step
    wanted = 1 if loop.unroll > 1 else 2 if is_divided else 3
    first, later = _least(turns, name, known, wanted), _least(turns, name, known, wanted + 1)
    if first == later or first > _LARGEST_DEFAULT:
        return None
    if later > 2 * _LARGEST_DEFAULT or is_divided:
        return first
    block = (later - first) // loop.unroll
    return later - block + block * 3 // 8


class Read(NamedTuple):
    """How the kernel reads numbers from one of its integer tensors."""

    terms: list[Expr]
    is_length: bool
    is_ascending: bool


def lengths_of(kernel: Kernel) -> dict[str, Read]:
    return {name: read for name, read in _reads(kernel).items() if read.is_length}


@once_per_object
def _reads(kernel: Kernel) -> dict[str, Read]:
    limits = [n for site in kernel.sites for loop in site.result.scope.loops for n in loop.limits]
    valid = {n for site in kernel.sites for tensor in site.windows for n in site.valid(tensor)}
    # A view with no valid shape of its own is cut at the end of its source, which does not make its offset a length.
    own = [n for n in valid if not any(map(runtime.sized_tensor, variables([n])))]
    lengths = {runtime.indexed_tensor(term) for term in variables([*limits, *own])}
    by_tensor: dict[str, list[Expr]] = {}
    for term in subterms([*kernel.variables, *limits]):
        if name := runtime.indexed_tensor(term):
            by_tensor.setdefault(name, []).append(term)
    return {
        name: Read(terms, name in lengths, any(_subtracts(term, name) for term in (*limits, *own)))
        for name, terms in by_tensor.items()
    }


def _elements(kernel: Kernel, defaults: Mapping[str, int], bound: Mapping[str, int]) -> dict[str, Elements]:
    found = {}
    for name, (terms, is_length, is_ascending) in _reads(kernel).items():
        most = max(defaults.get(name_of(term), 1) for term in terms) if is_length else _LARGEST_OFFSET
        whole = [bound[key] for term in terms if (key := name_of(term)) in bound and variables(term.args[1:])]
        found[name] = Elements(name, int(is_length), max(most, 1), is_ascending, max(whole, default=None))
        if is_ascending and len(whole) > 1:
            step = max(whole) - min(whole)
            found[name] = Elements(name, step, step, is_ascending)
    return found


def _subtracts(term: Expr, name: str) -> bool:
    return sum(runtime.indexed_tensor(variable) == name for variable in variables([term])) > 1


class _Walk:
    def __init__(
        self, kernel: Kernel, fixed: Mapping[str, int], guesses: Mapping[str, int], elements: Mapping[str, Elements],
        seed: int,
    ) -> None:  # fmt: skip
        self._kernel, self._fixed, self._guesses, self._elements = kernel, fixed, guesses, elements
        self._random, self._reach, self._turns = np.random.default_rng(seed), _Reach(), count(1)
        self._can_grow: dict[Expr, bool] = {}

    def reach(self) -> _Reach:
        nodes = loops.nodes_of_scopes((site, site.result.scope) for site in self._kernel.sites)
        for site, indices in loops.iterations(nodes, self._evaluator, self._count_turn):
            self._visit(site, self._evaluator(indices))
        return self._reach

    def _evaluator(self, indices: loops.Indices) -> Scalars:
        return Scalars(partial(self._look_up, indices=indices))

    def _count_turn(self, _loop: object, values: range, _index: int) -> None:
        if max(next(self._turns), (values.stop - values.start) // values.step) > MAX_TURNS:
            cause = Message("the loops run more than {n:,} times", n=MAX_TURNS)
            raise InputError(Place(self._kernel.run.name), cause, Message("Run it at smaller sizes."))

    def _look_up(self, term: Expr, scalars: Scalars, indices: loops.Indices) -> int:
        if term.name in indices:
            return indices[term.name]
        if (tensor := runtime.indexed_tensor(term)) in self._elements and tensor:
            index = scalars.shape(term.args[1:])
            for axis, at in enumerate(index):
                self._touch(runtime.size_of(tensor, axis), at, at + 1)
            return self._elements[tensor].at(index, self._fixed, self._random)
        name = name_of(term)
        return self._fixed.get(name, self._guesses.get(name, AMPLE) if is_size(term) else 1)

    def _visit(self, site: Site, value: Scalars) -> None:
        for move in (*site.loads, *site.placements):
            starts, sizes = value.shape(move.offset), value.shape(move.size)
            for axis, limit in enumerate(site.limit(move.tensor) if min(sizes, default=0) > 0 else ()):
                start, end = starts[axis], starts[axis] + sizes[axis]
                if not self._touch(limit, start, end) and end > value(limit):
                    moved = [move.offset[axis], move.size[axis], *(loop.end for loop in site.result.scope.loops)]
                    self._reach.too_large.update(filter(None, map(runtime.indexed_tensor, variables(moved))))

    def _touch(self, limit: Expr, start: int, end: int) -> bool:
        """Whether the limit is a size that can grow to hold the access."""
        if limit not in self._can_grow:
            self._can_grow[limit] = bool(_growable(limit, self._fixed))
        if self._can_grow[limit] and self._reach.last.get(limit, (0, 0))[1] < end < AMPLE:
            self._reach.last[limit] = start, end
        return self._can_grow[limit]
