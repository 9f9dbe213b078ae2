"""Makes a formula linear: each product or quotient of two variables becomes a new variable, bound by lemmas.

z3 seldom ends on `b * (rows / batch)`. The lemmas are true of real products, so what they rule out cannot happen. They
are exact where one factor is small, so a solution with small factors is a real one.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import combinations

from tilescope.checks.solving.conditions import at_least, equal, implies, less
from tilescope.symbolic import Expr, Kind, Simplifier, all_of, any_of, apply, call, integer, product, runtime, sums
from tilescope.symbolic import variables as variables_of
from tilescope.symbolic.terms import COMPARISONS, fold, node, order

_SMALL = range(4)
_TRUTHS = COMPARISONS | {Kind.AND, Kind.OR, Kind.NOT}


class Products:
    def __init__(self, simplify: Simplifier) -> None:
        self._simplify = simplify
        self._linear: dict[Expr, Expr] = {}
        self._names: dict[tuple[Kind, Expr, Expr], Expr] = {}
        self._meanings: dict[Expr, tuple[Kind, Expr, Expr]] = {}
        self._lemmas: dict[Expr, Expr] = {}
        self._inside: dict[Expr, list[Expr]] = {}
        self._ordered = cache(lambda first, second: list(self._ordering(first, second)))

    def linear(self, term: Expr) -> Expr:
        """The term itself, if it is linear."""
        return fold(term, self._visit, self._linear, _operands)

    def with_lemmas(self, conditions: Iterable[Expr], known: Sequence[Expr] = ()) -> tuple[list[Expr], list[Expr]]:
        """Linear conditions that follow from these, and all new variables. The `known` ones get no lemmas."""
        found = list(map(self.linear, conditions))
        names, new = dict.fromkeys(known), found
        while fresh := [name for term in new for name in self._names_in(term) if name not in names]:
            names |= dict.fromkeys(fresh)
            found += (new := [self._lemma(name) for name in dict.fromkeys(fresh)])
        products = [name for name in names if self._meanings[name][0] is Kind.MUL]
        found += (lemma for a, b in combinations(products, 2) if b not in known for lemma in self._ordered(a, b))
        return found, list(names)

    def factors(self, names: Iterable[Expr]) -> list[Expr]:
        return [factor for name in names for factor in self._meanings[name][1:]]

    def exact(self, names: Iterable[Expr], values: Mapping[Expr, int] | None = None) -> Expr:
        """A linear condition under which each variable is what it stands for.

        One factor of each product is small or, with `values`, may be the lesser of the two that those give.
        """
        found = []
        for name in names:
            kind, a, b = self._meanings[name]
            cases = [self._is_exact(name)]
            if values and kind is Kind.MUL:
                fixed, other = sorted((a, b), key=lambda factor: abs(values[factor]))
                cases.append(all_of(equal(fixed, values[fixed]), equal(name, other * values[fixed])))
            found.append(any_of(*cases))
        return all_of(*found)

    def _names_in(self, term: Expr) -> list[Expr]:
        if term not in self._inside:
            self._inside[term] = [name for name in variables_of([term]) if name in self._meanings]
        return self._inside[term]

    def _visit(self, term: Expr, args: list[Expr]) -> Expr:
        if tuple(args) == _operands(term):
            rebuilt = term
        else:
            rebuilt = args[0] if term.kind is Kind.CALL else node(term.kind, args)
        if term.kind is Kind.MUL:
            varying = [arg for arg in args if arg.constant is None and arg.kind not in _TRUTHS]
            if len(varying) > 1:
                return product([*(arg for arg in args if arg not in varying), reduce(self._times, varying)])
        elif term.kind in (Kind.DIV, Kind.MOD) and args[1].constant is None:
            quotient = self._quotient(*self._simplify.shape(args))
            return quotient if term.kind is Kind.DIV else args[0] - self._times(quotient, args[1])
        return rebuilt

    def _times(self, a: Expr, b: Expr) -> Expr:
        """Multiplied out, so that one product has one name."""
        (left, left_shift), (right, right_shift) = (sums.split(self._simplify(side)) for side in (a, b))
        parts = [(j * k, self._name(Kind.MUL, m, n)) for m, j in left.items() for n, k in right.items()]
        return sums.combination([*parts, (left_shift, sums.join(right, right_shift)), (right_shift, sums.join(left))])

    def _quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        if divisor.constant is not None:
            return dividend // divisor
        base, scale, shift = sums.factor(divisor)
        if shift or scale < 0:
            base, scale = divisor, 1
        return self._name(Kind.DIV, dividend, base) // scale

    def _name(self, kind: Kind, a: Expr, b: Expr) -> Expr:
        if kind is Kind.MUL:
            a, b = sorted((a, b), key=order)
        if (kind, a, b) not in self._names:
            self._names[kind, a, b] = name = call("@nonlinear", len(self._names))
            self._meanings[name] = kind, a, b
        return self._names[kind, a, b]

    def _lemma(self, name: Expr) -> Expr:
        if name not in self._lemmas:
            kind, a, b = self._meanings[name]
            if kind is Kind.DIV:
                whole = self._times(name, b)
                bounds = all_of(at_least(name, 0), at_least(a, whole), less(a, whole + b))
                self._lemmas[name] = implies(self._is_exact(name), bounds)
            else:
                self._lemmas[name] = all_of(*self._of_factor(name, a, b), *self._of_factor(name, b, a))
        return self._lemmas[name]

    def _of_factor(self, name: Expr, factor: Expr, other: Expr) -> Iterator[Expr]:
        yield from (implies(equal(factor, n), equal(name, other * n)) for n in _SMALL)
        yield implies(all_of(at_least(factor, len(_SMALL)), at_least(other, 0)), at_least(name, other * len(_SMALL)))
        yield implies(all_of(less(factor, 0), at_least(other, 0)), at_least(integer(0) - other, name))
        if factor.kind is Kind.DIV and (divisor := factor.args[1].constant or 0) > 0:
            # `(a / 8) * b` is less than `a * b / 8` by the remainder's share.
            dividend = factor.args[0]
            rest, remainder = self._times(dividend, other) - name * divisor, apply(Kind.MOD, dividend, divisor)
            share = all_of(at_least(other * (divisor - 1), rest), any_of(equal(remainder, 0), at_least(rest, other)))
            yield implies(all_of(at_least(dividend, 0), at_least(other, 0)), share)
            yield implies(equal(remainder, 0), equal(rest, 0))

    def _ordering(self, first: Expr, second: Expr) -> Iterator[Expr]:
        """Of two products with a common factor, the one with the larger other factor is larger."""
        (_, a, b), (_, c, d) = self._meanings[first], self._meanings[second]
        for common, x in ((a, b), (b, a)):
            for y in [other for factor, other in ((c, d), (d, c)) if factor is common][:1]:
                yield implies(equal(x, y), equal(first, second))
                for low, high, small, large in ((x, y, first, second), (y, x, second, first)):
                    yield implies(all_of(less(low, high), at_least(common, 0)), at_least(large, small + common))
                    yield implies(equal(low + 1, high), equal(large, small + common))

    def _is_exact(self, name: Expr) -> Expr:
        kind, a, b = self._meanings[name]
        if kind is Kind.DIV:
            return all_of(at_least(a, 0), less(0, b))
        return any_of(*(all_of(at_least(factor, 0), less(factor, len(_SMALL))) for factor in (a, b)))


def _operands(term: Expr) -> tuple[Expr, ...]:
    """An element is one variable, whatever its index is."""
    if term.kind is not Kind.CALL:
        return term.args
    return (formula,) if (formula := runtime.definition(term)) else ()
