"""Sums of products: the polynomial part of the normal form. Every term here is already simplified."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from tilescope.symbolic.terms import (
    ADD,
    MUL,
    Expr,
    integer,
    node,
    order,
)

# Past these, multiplying out would cost more than it can reveal.
_MAX_EXPANDED_TERMS = 16
_MAX_FACTORS = 8


class Scaled(NamedTuple):
    """`scale * base + shift`, where all multiples and shifts of one sum have the same base."""

    base: Expr
    scale: int
    shift: int


def _factors(monomial: Expr) -> tuple[Expr, ...]:
    return monomial.args if monomial.kind is MUL else (monomial,)


def _monomial(factors: tuple[Expr, ...]) -> Expr:
    return factors[0] if len(factors) == 1 else node(MUL, factors)


def split(term: Expr) -> tuple[dict[Expr, int], int]:
    """Each monomial's coefficient, and the constant. Their sum is the term, even if that is not simplified."""
    terms: dict[Expr, int] = {}
    constant = 0
    for part in term.args if term.kind is ADD else (term,):
        if part.constant is not None:
            constant += part.constant
        elif part.kind is MUL and (coefficient := part.args[0].constant) is not None:
            monomial = _monomial(part.args[1:])
            terms[monomial] = terms.get(monomial, 0) + coefficient
        else:
            terms[part] = terms.get(part, 0) + 1
    return terms, constant


def join(terms: dict[Expr, int], constant: int = 0) -> Expr:
    parts = []
    for monomial in sorted(terms, key=order) if len(terms) > 1 else terms:
        if coefficient := terms[monomial]:
            parts.append(monomial if coefficient == 1 else node(MUL, (integer(coefficient), *_factors(monomial))))
    if constant or not parts:
        parts.append(integer(constant))
    return parts[0] if len(parts) == 1 else node(ADD, parts)


def combination(weighted: Iterable[tuple[int, Expr]], constant: int = 0) -> Expr:
    terms: dict[Expr, int] = {}
    for weight, term in weighted:
        if term.constant is not None:
            constant += weight * term.constant
            continue
        own, shift = split(term)
        constant += weight * shift
        for monomial, coefficient in own.items():
            terms[monomial] = terms.get(monomial, 0) + weight * coefficient
    return join(terms, constant)


def shifted(term: Expr, by: int) -> Expr:
    """Unrolled bodies differ by such shifts, which leave the monomials and their order alone."""
    parts = term.args if term.kind is ADD else (term,)
    if (constant := parts[-1].constant) is not None:
        parts, by = parts[:-1], by + constant
    if by or not parts:
        parts += (integer(by),)
    return parts[0] if len(parts) == 1 else node(ADD, parts)


def total(terms: Sequence[Expr]) -> Expr:
    if len(terms) == 2 and (by := terms[1].constant) is not None:
        return shifted(terms[0], by)
    return combination([(1, term) for term in terms])


@lru_cache(maxsize=8192)
def difference(a: Expr, b: Expr) -> Expr:
    return combination([(1, a), (-1, b)]) if b.constant is None else shifted(a, -b.constant)


def multiply(a: Expr, b: Expr) -> Expr:
    if a.constant is not None:
        return combination([(a.constant, b)])
    if b.constant is not None:
        return combination([(b.constant, a)])
    (left, left_shift), (right, right_shift) = split(a), split(b)
    degree = sum(max(len(_factors(monomial)) for monomial in side) for side in (left, right))
    if len(left) * len(right) > _MAX_EXPANDED_TERMS or degree > _MAX_FACTORS:
        return node(MUL, sorted((a, b), key=order))
    products = [
        (j * k, _monomial(tuple(sorted(_factors(m) + _factors(n), key=order))))
        for m, j in left.items()
        for n, k in right.items()
    ]
    return combination([*products, (left_shift, b), (right_shift, join(left))])


def exact_quotient(dividend: Expr, divisor: Expr) -> Expr | None:
    """The sum of products that, times the divisor, is the dividend. None where long division finds none."""
    scale, under = _leading(divisor)
    parts: list[tuple[int, Expr]] = []
    while dividend.constant is None and len(parts) < _MAX_EXPANDED_TERMS:
        coefficient, above = _leading(dividend)
        if coefficient % scale or not under <= above:
            return None
        rest = tuple(sorted((above - under).elements(), key=order))
        parts.append((coefficient // scale, _monomial(rest) if rest else integer(1)))
        dividend = combination([(1, dividend), (-parts[-1][0], multiply(parts[-1][1], divisor))])
    return combination(parts) if dividend.constant == 0 else None


def _leading(term: Expr) -> tuple[int, Counter[Expr]]:
    """The coefficient and the factors of the monomial of highest degree, in a term that is not a constant."""
    terms = split(term)[0]
    lead = max(terms, key=lambda monomial: (len(_factors(monomial)), list(map(order, _factors(monomial)))))
    return terms[lead], Counter(_factors(lead))


@lru_cache(maxsize=8192)
def factor(term: Expr) -> Scaled:
    """Take the shift and the common factor out of a term that is not a constant."""
    if term.kind is ADD and (shift := term.args[-1].constant):
        return Scaled(*factor(shifted(term, -shift))[:2], shift)
    terms, shift = split(term)
    if len(terms) == 1:
        return Scaled(*terms.popitem(), shift)
    lead = min(terms, key=lambda monomial: (abs(terms[monomial]), order(monomial)))
    scale = gcd(*terms.values()) * (1 if terms[lead] > 0 else -1)
    return Scaled(join({monomial: coefficient // scale for monomial, coefficient in terms.items()}), scale, shift)
