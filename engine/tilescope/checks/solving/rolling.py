"""Takes the unrolled forms and the branches of a loop together, where they do the same in whichever turn.

An attention stores its result in eight functions: the last turn of four forms, with or without a turn before it. To the
solver that is eight cases with divisions, and it means only that the loop runs.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from tilescope.checks.solving.conditions import less, negated
from tilescope.checks.solving.quantifiers import last_index
from tilescope.checks.solving.solver import Solver
from tilescope.graph.scope import Loop, Scope
from tilescope.kernel.elements import Pinning, with_indices
from tilescope.kernel.site import Move, Site
from tilescope.kernel.tails import as_written
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Simplifier, all_of, any_of, call, symbol
from tilescope.symbolic.solve import UndecidedError

_LEAST_SITES = 3
"""Fewer cost the solver less than the proof does."""
_COUNT = call("@count")


class Rolling:
    def __init__(self, kernel: Kernel, solver: Solver) -> None:
        self._kernel, self._solver = kernel, solver
        self._rolled = cache(self._roll)

    def moves(self, moves: Sequence[tuple[Site, Move]], kept: Collection[Expr] = ()) -> list[tuple[Site, Move]]:
        """Fewer moves, which touch the same elements in all iterations together. The `kept` indices stay."""
        sites = self.sites([(site, (*move.offset, *move.size, *kept)) for site, move in moves])
        pairs = zip(sites, (move for _, move in moves), strict=True)
        return list({(site, move.offset, move.size): (site, move) for site, move in pairs}.values())

    def sites(self, uses: Sequence[tuple[Site, tuple[Expr, ...]]]) -> list[Site]:
        """For each, its own site, or one without the innermost loop that stands for all with the same terms."""
        groups: dict[Hashable, dict[Site, None]] = {}
        for site, terms in uses:
            groups.setdefault((_nest_of(site), terms), {})[site] = None

        @cache
        def stand_in(nest: Hashable, terms: tuple[Expr, ...]) -> Site | None:
            sites = tuple(groups[nest, terms])
            if not nest or len(sites) < _LEAST_SITES or _index_of(sites[0]) in with_indices(terms):
                return None
            return self._rolled(sites)

        return [stand_in(_nest_of(site), terms) or site for site, terms in uses]

    def _roll(self, sites: tuple[Site, ...]) -> Site | None:
        scopes, index = [site.result.scope for site in sites], _index_of(sites[0])
        first, last = as_written(self._kernel, scopes[0].loops[-1])
        common = [each for each in scopes[0].conditions if index not in with_indices([each])]
        if not all(set(scope.conditions).issuperset(common) for scope in scopes):
            return None
        # What holds for any count holds for this one, and is much easier to show.
        any_count = Pinning({last.end: _COUNT} if last.end.constant is None else {})
        turns = [(scope.loops[-1], [each for each in scope.conditions if each not in common]) for scope in scopes]
        if not self._are_same(any_count(less(first.begin, last.end)), turns, any_count):
            return None
        runs = less(first.plain_limits[0], last.plain_limits[1])
        scope = Scope(scopes[0].loops[:-1], (*common, runs), has_ranges=True)
        result = replace(sites[0].result, scope=scope, simplify=Simplifier(scope.assumptions))
        return replace(sites[0], result=result, indices=sites[0].indices - {index})

    def _are_same(self, runs: Expr, turns: Iterable[tuple[Loop, list[Expr]]], any_count: Pinning) -> bool:
        """Whether one of these turns is taken if the loop runs, and only then."""
        anywhere, at_an_end = list[Expr](), list[Expr]()
        form_of = cache(lambda loop: Loop(loop.index, any_count(loop.begin), any_count(loop.end), loop.step))
        for loop, conditions in turns:
            form = form_of(loop)
            anywhere.append(taken := all_of(*form.conditions(), *map(any_count, conditions)))
            at_an_end += (Pinning({symbol(loop.index): end})(taken) for end in (form.plain_limits[0], last_index(form)))
        with suppress(UndecidedError):
            differences = [negated(runs), any_of(*anywhere)], [runs, negated(any_of(*at_an_end))]
            return not any(map(self._solver.may_hold, differences))
        return False


def _index_of(site: Site) -> Expr:
    return symbol(site.result.scope.loops[-1].index)


def _nest_of(site: Site) -> tuple[tuple[Loop, ...], str] | None:
    """The outer loops, and the index of the innermost."""
    loops = site.result.scope.loops
    return (loops[:-1], loops[-1].index) if len(loops) > 1 and site.has_ranges else None
