"""Rewrites a condition on sizes as a person would state it."""

from collections.abc import Sequence
from functools import lru_cache
from math import gcd

from tilescope.caching import Cache, once_per_object
from tilescope.symbolic import Assumptions, Expr, Kind, Simplifier, all_of, any_of, apply, sums, variables

SOLVER_MS = 50
_MAX_REWRITTEN = 200
"""Conditions in one model. Each can take a few calls to the solver."""
_MAX_EXPANDED_SIZE = 24
"""Of a min or max that is split into its cases."""


def plain_parts(simplify: Simplifier, holds: Expr) -> list[Expr]:
    """Conditions that together equal this one. None is left where it always holds."""
    known = _rewritten(simplify)
    plain = known.get(holds, lambda: _plain(simplify, holds) if len(known) <= _MAX_REWRITTEN else simplify(holds))
    return [part for part in _parts(Kind.AND, plain) if not part.constant]


@once_per_object
def _rewritten(_simplify: Simplifier) -> Cache:
    """The calls of a local function share their simplifier, and most of their conditions."""
    return Cache()


def _parts(kind: Kind, term: Expr) -> Sequence[Expr]:
    return term.args if term.kind is kind else (term,)


def _plain(simplify: Simplifier, holds: Expr) -> Expr:
    if holds.kind is Kind.AND:
        return simplify(all_of(*(_plain(simplify, part) for part in holds.args)))
    if holds.kind is Kind.OR:
        return _weakest(simplify, simplify(any_of(*(_plain(simplify, option) for option in holds.args))))
    if holds.kind not in (Kind.EQ, Kind.GE):
        return simplify(holds)
    left, right = simplify.shape(holds.args)
    for extreme, other in ((left, right), (right, left))[: 1 + (holds.kind is Kind.EQ)]:
        if extreme.kind in (Kind.MIN, Kind.MAX) and left.size + right.size <= _MAX_EXPANDED_SIZE:
            return _plain(simplify, _by_cases(holds.kind, extreme, other))
    return simplify(_equation(simplify, left, right) if holds.kind is Kind.EQ else holds)


def _by_cases(relation: Kind, extreme: Expr, other: Expr) -> Expr:
    """`min(a, b) == c` is `a >= c && b >= c && (a == c || b == c)`, and likewise for max and for `>=`."""
    is_least = extreme.kind is Kind.MIN
    if relation is Kind.GE:
        return (all_of if is_least else any_of)(*(apply(Kind.GE, arg, other) for arg in extreme.args))
    bounds = {arg: apply(Kind.GE, *((arg, other) if is_least else (other, arg))) for arg in extreme.args}
    return any_of(
        *(all_of(apply(Kind.EQ, arg, other), *(bounds[x] for x in bounds if x is not arg)) for arg in extreme.args)
    )


def _weakest(simplify: Simplifier, holds: Expr) -> Expr:
    """Without the options that imply another: `n <= 512 || n == 1` is `n <= 512`."""
    options, known = list(_parts(Kind.OR, holds)), simplify.assumptions
    for option in options[::-1]:
        others = [other for other in options if other is not option]
        if others and implies((option,), any_of(*others), known):
            options.remove(option)
    return simplify(any_of(*options))


@lru_cache(maxsize=256)
def implies(given: tuple[Expr, ...], claim: Expr, known: Assumptions) -> bool:
    """False where the solver cannot show it quickly."""
    from tilescope.symbolic.solve import Verdict, find

    return find(all_of(apply(Kind.NOT, claim), *given), known, SOLVER_MS).verdict is Verdict.IMPOSSIBLE


def _equation(simplify: Simplifier, left: Expr, right: Expr) -> Expr:
    """Without the factors that both sides have: `32*batch*n == 64*n` is `batch == 2`."""
    if left.kind is Kind.MOD and right.constant == 0 and (divisor := left.args[1].constant):
        terms, constant = sums.split(left.args[0])
        factor = gcd(constant, *terms.values()) or 1
        return apply(Kind.EQ, left.args[0] // factor % (divisor // gcd(divisor, factor)), 0)
    gap = sums.difference(left, right)
    for size in variables([gap]):
        while simplify.bounds(size).low >= 1 and gap.constant is None and (rest := sums.exact_quotient(gap, size)):
            gap = rest
    terms, constant = sums.split(gap)
    return apply(Kind.EQ, gap // (gcd(constant, *terms.values()) or 1), 0)
