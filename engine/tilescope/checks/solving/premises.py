"""What is taken to hold in every iteration, and the few iterations in which the solver is told so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from tilescope.checks.solving.conditions import implies
from tilescope.checks.solving.quantifiers import last_index
from tilescope.graph.scope import Loop, conditions_of
from tilescope.kernel.elements import Pinning, is_element, outside_elements, with_indices
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, all_of, simplify, symbol, variables


@dataclass(frozen=True, eq=False)
class Premise:
    """The claim holds in each iteration of the loops in which the guard holds."""

    claim: Expr
    loops: tuple[Loop, ...] = ()
    guard: tuple[Expr, ...] = ()
    _instances: dict[frozenset[Expr], list[Expr]] = field(default_factory=dict, init=False)

    @cached_property
    def variables(self) -> frozenset[Expr]:
        return frozenset(variables([self.claim]))

    @cached_property
    def elements(self) -> frozenset[Expr]:
        return frozenset(filter(is_element, self.variables))

    @cached_property
    def _guarded(self) -> Expr:
        guard = [*conditions_of(self.loops), *self.guard]
        return implies(all_of(*guard), self.claim) if guard else self.claim

    def instances(self, visible: frozenset[Expr]) -> list[Expr]:
        """In the iteration that a question is about, whose indices are `visible`, and in the first and the last."""
        if visible not in self._instances:
            indices = frozenset(symbol(loop.index) for loop in self.loops)
            found = [self._guarded] * (indices <= visible)
            # Another iteration reads other elements, of which the question says nothing.
            closed = indices - visible.intersection(with_indices(self.elements))
            if not found or closed & self.variables:
                at_ends = (at(self._guarded) for at in _at_ends(self.loops, closed))
                found += (instance for instance in at_ends if instance.constant != 1)
            self._instances[visible] = found
        return self._instances[visible]


@lru_cache(maxsize=256)
def _at_ends(loops: tuple[Loop, ...], indices: frozenset[Expr]) -> tuple[Pinning, Pinning]:
    """These indices in their first iteration, and in their last. All the premises of a nest share the work."""
    first, last = dict[Expr, Expr](), dict[Expr, Expr]()
    for loop in (loop for loop in loops if symbol(loop.index) in indices):
        first[symbol(loop.index)] = Pinning(first)(loop.plain_limits[0])
        last[symbol(loop.index)] = Pinning(last)(loop.begin if loop.runs_once else last_index(loop))
    return Pinning(first), Pinning(last)


def _picks_iterations(fact: Expr, loops: Sequence[Loop]) -> bool:
    """`i > 0` cannot hold in all of a loop that runs. It limits the check to some iterations."""
    return simplify(outside_elements(fact, {loop.index: loop.begin for loop in loops})).constant == 0


def stated(kernel: Kernel) -> Iterator[Premise]:
    """A fact that names a loop's index holds in all of that loop."""
    for fact in kernel.facts:
        named, nests = kernel.indices.intersection(variables([fact])), dict[tuple[Loop, ...], None]()
        for loops in (site.result.scope.loops for site in kernel.sites if named):
            depths = [depth for depth, loop in enumerate(loops, 1) if symbol(loop.index) in named]
            if len(depths) == len(named) and not _picks_iterations(fact, loops):
                nests[loops[: max(depths)]] = None
        yield from (Premise(fact, loops) for loops in nests or [()])
