"""Sizes to try one by one where the solver cannot decide for all of them."""

from collections.abc import Iterator, Sequence
from math import gcd

from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, Kind, name_of
from tilescope.symbolic.terms import subterms

_MOST = 12


def boundary_sizes(kernel: Kernel, terms: Sequence[Expr], given: Sequence[Expr]) -> list[dict[Expr, int]]:
    """Values around the recorded call and around the ends of the loops' blocks, at which `given` is not false."""
    found = {tuple(values.values()): values for values in _candidates(kernel, terms)}.values()
    allowed = []
    for values in found if terms else ():
        value = Evaluator({name_of(term): n for term, n in values.items()})
        if min(values.values()) >= 1 and all(value.attempt(condition) != 0 for condition in given):
            allowed.append(values)
    return allowed[:_MOST]


def _candidates(kernel: Kernel, terms: Sequence[Expr]) -> Iterator[dict[Expr, int]]:
    recorded = kernel.run.call_values()
    limits = [limit for site in kernel.sites for loop in site.result.scope.loops for limit in loop.limits]
    divisors = {term.args[1].constant for term in subterms(limits) if term.kind in (Kind.DIV, Kind.MOD)}
    block = max((n for n in (*divisors, *(limit.constant for limit in limits)) if n), default=1)
    base = {term: recorded.get(name_of(term), 2 * block) for term in terms}
    common = gcd(*base.values()) or 1
    for times in (1, 2, 3):
        yield {term: n // common * times for term, n in base.items()}
    yield base
    for term, n in base.items():
        yield from (base | {term: other} for other in (n + 1, n - 1))
    for term in base:
        yield from (base | {term: other} for other in (1, 2, block + 1))
