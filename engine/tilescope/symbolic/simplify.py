"""Rewrites a term to its normal form: sums of products over min, max, division, comparisons and variables."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from math import gcd

from tilescope.symbolic import intervals, piecewise, runtime, sums, tiles
from tilescope.symbolic.assumptions import Assumptions, implied_ranges
from tilescope.symbolic.intervals import ANYTHING, Interval
from tilescope.symbolic.profiles import Profiles
from tilescope.symbolic.terms import (
    ADD,
    CALL,
    COMPARISONS,
    DIV,
    INTEGER,
    MAX,
    MIN,
    MOD,
    SUB,
    VARIABLES,
    Expr,
    Kind,
    Shape,
    apply,
    fold,
    integer,
    node,
    order,
    subterms,
    with_args,
)

_MAX_PAIRWISE = 8
_OPPOSITE = {Kind.EQ: Kind.NE, Kind.NE: Kind.EQ, Kind.GE: Kind.LT, Kind.LE: Kind.GT}
_AS_NOT_NEGATIVE = {Kind.GE: (1, 0), Kind.GT: (1, 1), Kind.LE: (-1, 0), Kind.LT: (-1, 1)}
"""`gap <kind> 0` is `sign*gap - margin >= 0`."""
_TRUTHS = COMPARISONS | {Kind.AND, Kind.OR}
ZERO = integer(0)


class Simplifier:
    """Simplifies under one set of assumptions. It remembers every term, so cost follows the distinct terms."""

    def __init__(self, assumptions: Assumptions | None = None, ranges: Mapping[Expr, Interval] = {}) -> None:
        """`ranges` are those of simplified sums, and hold besides the assumptions."""
        self.assumptions = assumptions or Assumptions()
        self._ranges = dict(ranges)
        self._forget()
        for condition in self.assumptions.conditions:
            if implied := list(implied_ranges(self(condition), self._profiles_for(condition.symbols))):
                for base, bounds in implied:
                    self._ranges[base] = bounds.meet(self._ranges.get(base, ANYTHING))
                self._forget()

    def __call__(self, term: Expr) -> Expr:
        return self._memo.get(term) or fold(term, self._rewrite, self._memo, self._operands)

    def shape(self, shape: Iterable[Expr]) -> Shape:
        return tuple(map(self, shape))

    def bounds(self, term: Expr) -> Interval:
        return self._profiles_for(term.symbols).bounds(self(term))

    def same(self, a: Expr, b: Expr) -> bool:
        """Whether the two are surely equal. False means only that it could not be shown."""
        a, b = self(a), self(b)
        return a is b or self._profiles_for(a.symbols | b.symbols).same(a, b)

    def at_most(self, a: Expr, b: Expr) -> bool:
        """Whether a <= b is sure."""
        return self._profiles_for(a.symbols | b.symbols).at_most(self(a), self(b))

    def _profiles_for(self, _symbols: int) -> Profiles:
        return self._profiles

    def _forget(self) -> None:
        self._memo: dict[Expr, Expr] = {}
        self._shortest: dict[Expr, Expr] = {}
        self._profiles = Profiles(self._ranges, self.assumptions.signed)

    def _operands(self, term: Expr) -> Sequence[Expr]:
        if term.kind is CALL and not runtime.is_view_dimension(term) and (formula := runtime.definition(term)):
            return (formula,)
        return [tiles.as_end(part).size for part in self._max_parts(term)] if term.kind is MAX else term.args

    def _max_parts(self, term: Expr) -> Sequence[Expr]:
        """Each writer of a tensor adds a max. Taken one at a time, n writers would cost n squared."""
        if not any(arg.kind is MAX for arg in term.args):
            return term.args

        def nested(part: Expr) -> Sequence[Expr]:
            return part.args if part.kind is MAX and part not in self._memo else ()

        return [part for part in subterms(term.args, nested) if not nested(part)]

    def _rewrite(self, term: Expr, args: list[Expr]) -> Expr:
        kind = term.kind
        if kind is INTEGER:
            return term
        if kind is CALL and runtime.is_view_dimension(term):
            return _as_term(tiles.window(self._profiles, *args)) or self(runtime.definition(term) or term)
        if kind is MAX:
            return self._greatest(term)
        if kind in VARIABLES:
            return args[0] if runtime.is_defined(term) else with_args(term, args)
        if args[0].constant is not None and all(arg.constant is not None for arg in args):
            return apply(kind, *args)
        if kind is MIN:
            return self._extreme(kind, args)
        if kind is SUB:
            return self._reshaped(sums.difference(*args))
        if kind is ADD:
            return self._reshaped(sums.total(args))
        if kind in COMPARISONS:
            return self._comparison(kind, sums.difference(*args))
        match kind:
            case Kind.NEG:
                return sums.combination([(-1, args[0])])
            case Kind.MUL:
                return self._reshaped(reduce(sums.multiply, args))
            case Kind.DIV:
                return self._reshaped(self._quotient(*args))
            case Kind.MOD:
                return self._reshaped(self._remainder(*args))
            case Kind.NOT:
                return self._negation(args[0])
            case Kind.AND | Kind.OR:
                return self._junction(kind, args)
        return self._select(*args)

    def _reshaped(self, term: Expr) -> Expr:
        """The term as a constant or a clamp, where it is one and that is no longer."""
        if term.constant is not None:
            return term
        return self._shortest.get(term) or self._shortest.setdefault(term, self._as_clamp(term))

    def _as_clamp(self, term: Expr) -> Expr:
        profile = self._profiles.of(term)
        if (point := profile.bounds.point) is not None:
            return integer(point)
        if profile.base is sums.factor(term).base or profile.base is term:
            return term
        if (found := piecewise.as_clamp(profile.curve, profile.bounds)) is None:
            return term
        result = _spelled(found, profile.base)
        return result if result.size <= term.size + 2 else term

    def _greatest(self, term: Expr) -> Expr:
        parts = self._max_parts(term)
        ends = list(map(tiles.as_end, parts))
        if any(end.test for end in ends):
            simplified = [tiles.End(self(size), offset, test) for size, offset, test in ends]
            if found := _as_term(tiles.furthest(self._profiles, simplified)):
                return found
        return self._extreme(MAX, list(map(self, parts)))

    def _extreme(self, kind: Kind, args: list[Expr]) -> Expr:
        whole = self._reshaped(_flat(kind, args))
        if whole.kind is not kind:
            return whole
        by_base: dict[Expr, list[Expr]] = {}
        for arg in whole.args:
            by_base.setdefault(self._profiles.of(arg).base, []).append(arg)
        merged = _flat(kind, [self._reshaped(_flat(kind, group)) for group in by_base.values()])
        if merged.kind is not kind or len(merged.args) > _MAX_PAIRWISE:
            return merged
        kept = list(merged.args)
        for arg in reversed(merged.args):
            pairs = [(other, arg) if kind is MIN else (arg, other) for other in kept if other is not arg]
            if any(self._profiles.at_most(*pair) for pair in pairs):
                kept.remove(arg)
        return _flat(kind, kept)

    def _whole_multiples(self, dividend: Expr, divisor: int) -> tuple[Expr, Expr] | None:
        """`q` and `r` of `divisor*q + r`, where taking q out leaves truncation alone."""
        terms, constant = sums.split(dividend)
        whole = {monomial: k // divisor for monomial, k in terms.items() if k % divisor == 0}
        if len(whole) == len(terms) and constant % divisor == 0:
            return sums.join(whole, constant // divisor), ZERO
        rest = sums.join({monomial: k for monomial, k in terms.items() if monomial not in whole}, constant)
        # The signs must agree: (-16 + 3) / 16 is 0, not -1.
        if whole and self._profiles.bounds(dividend).low >= 0 and self._profiles.bounds(rest).low >= 0:
            return sums.join(whole), rest
        return None

    def _quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        number = divisor.constant
        if number is None and self._profiles.bounds(divisor).truth:
            return sums.exact_quotient(dividend, divisor) or apply(DIV, dividend, divisor)
        if not number or dividend.constant is not None:
            return apply(DIV, dividend, divisor)
        if number < 0:
            return sums.combination([(-1, self._quotient(dividend, integer(-number)))])
        if parts := self._whole_multiples(dividend, number):
            return sums.combination([(1, parts[0]), (1, self._reshaped(self._quotient(parts[1], divisor)))])
        terms, constant = sums.split(dividend)
        for whole, k in terms.items():
            # What is left after an unrolled loop: (n - 8*(n / 8)) / 4 is n / 4 - 2*(n / 8).
            if k < 0 and k % number == 0 and whole.kind is DIV:
                rest = sums.combination([(1, dividend), (-k, whole)])
                if rest.constant is None and self._quotient(rest, integer(-k)) is whole:
                    return sums.combination([(1, self._quotient(rest, divisor)), (k // number, whole)])
        if (common := gcd(number, constant, *terms.values())) > 1:
            dividend = sums.join({monomial: k // common for monomial, k in terms.items()}, constant // common)
            number //= common
        dividend = self._as_one_quotient(dividend)
        if dividend.kind is DIV and (inner := dividend.args[1].constant or 0) > 0:
            dividend, number = dividend.args[0], inner * number
        return apply(DIV, dividend, number)

    def _as_one_quotient(self, term: Expr) -> Expr:
        """x/a + c -> (x + a*c)/a, when x and c are not negative, so that a chain of strides is one division."""
        terms, shift = sums.split(term)
        if shift > 0 and list(terms.values()) == [1] and (quotient := next(iter(terms))).kind is DIV:
            dividend, divisor = quotient.args
            if (number := divisor.constant or 0) > 0 and self._profiles.bounds(dividend).low >= 0:
                return node(DIV, (sums.combination([(1, dividend)], shift * number), divisor))
        return term

    def _remainder(self, dividend: Expr, divisor: Expr) -> Expr:
        if number := abs(divisor.constant or 0):
            if parts := self._whole_multiples(dividend, number):
                dividend = parts[1]
            quotient = intervals.apply(DIV, [self._profiles.bounds(dividend), Interval(number, number)]).point
            if quotient is not None:
                return sums.combination([(1, dividend)], -quotient * number)
        return apply(MOD, dividend, divisor)

    def _comparison(self, kind: Kind, gap: Expr) -> Expr:
        """`gap <kind> 0`, as `==`, `!=`, `>=` or `<=` between two sums with no minus in them."""
        if (truth := intervals.compare_with_zero(kind, self._profiles.bounds(gap)).point) is not None:
            return integer(truth)
        profile = self._profiles.of(gap)
        if kind in _AS_NOT_NEGATIVE and len(profile.curve) == 1:
            (sign, margin), (line,) = _AS_NOT_NEGATIVE[kind], profile.curve
            slope, shift = sign * line.slope, sign * line.shift - margin
            if slope > 0:
                return _relation(Kind.GE, profile.base, -(shift // slope))
            return _relation(Kind.LE, profile.base, shift // -slope)
        steps = piecewise.compare_with_zero(kind, profile.curve)
        if len(steps) == 1:
            return integer(steps[0].shift)
        if len(steps) == 2 and (len(profile.curve) > 1 or kind not in (Kind.EQ, Kind.NE)):
            if steps[1].shift:
                return _relation(Kind.GE, profile.base, int(steps[1].first))
            return _relation(Kind.LE, profile.base, int(steps[0].last))
        if kind in (Kind.LT, Kind.GT):
            return _relation(Kind.LE, gap, -1) if kind is Kind.LT else _relation(Kind.GE, gap, 1)
        if kind in (Kind.EQ, Kind.NE) and sums.factor(gap).scale < 0:
            gap = sums.combination([(-1, gap)])
        return _relation(kind, gap, 0)

    def _truth(self, term: Expr) -> Expr:
        return term if term.kind in _TRUTHS else self._comparison(Kind.NE, term)

    def _negation(self, term: Expr) -> Expr:
        if term.kind in _OPPOSITE:
            return self._comparison(_OPPOSITE[term.kind], sums.difference(*term.args))
        return self._comparison(Kind.EQ, term)

    def _junction(self, kind: Kind, args: list[Expr]) -> Expr:
        decisive = int(kind is Kind.OR)
        truths = [self._truth(arg) for arg in args]
        if any(truth.constant == decisive for truth in truths):
            return integer(decisive)
        open_parts = [truth for truth in truths if truth.constant is None]
        return _flat(kind, open_parts) if open_parts else integer(1 - decisive)

    def _select(self, condition: Expr, yes: Expr, no: Expr) -> Expr:
        truth = self._truth(condition)
        if truth.constant is not None or yes is no:
            return yes if truth.constant else no
        return node(Kind.SELECT, (truth, yes, no))


def _as_term(found: tiles.Found) -> Expr | None:
    return None if found is None else integer(found) if isinstance(found, int) else _spelled(*found)


def _spelled(clamp: piecewise.Clamp, base: Expr) -> Expr:
    term = sums.combination([(clamp.slope, base)], clamp.shift)
    if clamp.high is not None:
        term = _flat(MIN, (term, integer(clamp.high)))
    return term if clamp.low is None else _flat(MAX, (term, integer(clamp.low)))


def _flat(kind: Kind, args: Sequence[Expr]) -> Expr:
    """An idempotent, commutative operator, with its operands flattened, distinct and sorted."""
    if args[0].kind is not kind:
        if len(args) == 1:
            return args[0]
        if len(args) == 2 and args[0].constant is None and args[1].constant is not None:
            return node(kind, args)
    parts = {part for arg in args for part in (arg.args if arg.kind is kind else (arg,))}
    if constants := [part for part in parts if part.constant is not None]:
        parts = parts.difference(constants) | {apply(kind, *constants)}
    return parts.pop() if len(parts) == 1 else node(kind, sorted(parts, key=order))


@lru_cache(maxsize=4096)
def _relation(kind: Kind, term: Expr, limit: int) -> Expr:
    terms, constant = sums.split(term)
    left = sums.join({monomial: k for monomial, k in terms.items() if k > 0})
    right = sums.join({monomial: -k for monomial, k in terms.items() if k < 0}, limit - constant)
    return node(kind, (left, right))


def simplify(term: Expr, assumptions: Assumptions | None = None) -> Expr:
    """An equal term, as a person would write it. Sizes and symbols are taken not to be negative."""
    return Simplifier(assumptions)(term)
