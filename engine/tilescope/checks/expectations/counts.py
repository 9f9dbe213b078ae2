"""What a loop's count is made from: the extent that it walks over, and how that is cut into blocks."""

from collections.abc import Iterator
from typing import NamedTuple

from tilescope.graph.scope import Loop
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Kind, Simplifier, integer, sums
from tilescope.symbolic.terms import COMPARISONS, subterms


class Cut(NamedTuple):
    """An extent, in blocks."""

    extent: Expr
    block: Expr
    is_rounded_up: bool


class Count(NamedTuple):
    site: Site
    depth: int
    turns: Expr
    """From the loop's start to its end, with all its unrolled forms together."""
    cut: Cut

    @property
    def loop(self) -> Loop:
        return self.site.result.scope.loops[self.depth]

    @property
    def outer(self) -> tuple[Loop, ...]:
        return self.site.result.scope.loops[: self.depth]


def counts(kernel: Kernel) -> Iterator[Count]:
    """Each loop that sizes or elements bound, once, at the first site of its least unrolled form."""
    forms: dict[tuple[tuple[Loop, ...], str], dict[Loop, Site]] = {}
    for site in (site for site in kernel.sites if site.operations):
        loops = site.result.scope.loops
        for depth, loop in enumerate(loops):
            forms.setdefault((loops[:depth], loop.index), {}).setdefault(loop, site)
    simplify = Simplifier()
    for (outer, _), sites in forms.items():
        begin = next(iter(sites)).begin
        least = min(loop.unroll for loop in sites)
        for loop in (loop for loop in sites if loop.unroll == least and not loop.descends):
            turns = simplify(loop.end - (begin if loop.unroll < next(iter(sites)).unroll else loop.begin))
            if turns.constant is None and turns.kind not in COMPARISONS:
                yield Count(sites[loop], len(outer), turns, _cut(turns, simplify(loop.step)))


def _cut(turns: Expr, step: Expr) -> Cut:
    if step.constant != 1:
        return Cut(turns, step, True)
    return cut_of(turns) if turns.kind is Kind.DIV else Cut(turns, integer(1), False)


def cut_of(quotient: Expr) -> Cut:
    """`(n + 15) / 16` rounds n up. The extent may have a small constant of its own, as in `(n - 1 + 15) / 16`."""
    dividend, block = quotient.args
    terms, shift = sums.split(dividend)
    if block.constant is not None and 2 * shift >= block.constant:
        return Cut(sums.join(terms, shift - block.constant + 1), block, True)
    if block.constant is None and shift == -1 and terms.get(block):
        return Cut(sums.combination([(1, dividend), (-1, block)], 1), block, True)
    return Cut(dividend, block, False)


def cuts_in(count: Count) -> list[Cut]:
    """Its own cut, and those inside it, as in `rows / batch / 8`."""
    inner = [cut_of(term) for term in subterms([count.turns]) if term.kind is Kind.DIV]
    return [cut for cut in dict.fromkeys([count.cut, *inner]) if cut.block.constant != 1]
