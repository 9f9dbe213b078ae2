"""Giving terms values: finding their variables, substituting for them, and computing."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import chain
from typing import Generic, TypeVar

from tilescope.language import N_
from tilescope.symbolic import intervals, runtime
from tilescope.symbolic.intervals import ANYTHING, Interval
from tilescope.symbolic.printing import readable
from tilescope.symbolic.terms import (
    ARITHMETIC,
    CALL,
    SYMBOL,
    UNKNOWN,
    VARIABLES,
    Expr,
    ExpressionError,
    ExprLike,
    as_expr,
    fold,
    subterms,
    with_args,
)

T = TypeVar("T")

_MOST_REMEMBERED_ROOTS = 32
"""More terms are walked together, so that what they share is walked once."""


class UnboundError(ExpressionError):
    """A variable has no value."""


@lru_cache(maxsize=4096)
def name_of(variable: Expr) -> str:
    """The name under which a variable is bound, such as `i`, `x.shape[0]` or `lengths[i]`."""
    return readable(variable)


def formula_operands(term: Expr) -> Sequence[Expr]:
    """Operands, where a known call is its formula and any other call is a variable with none."""
    if term.kind is not CALL:
        return term.args
    formula = runtime.definition(term)
    return (formula,) if formula else ()


def _searched_operands(term: Expr) -> Sequence[Expr]:
    """The commonest call has the variables of its arguments, so its formula need not be built."""
    return term.args if term.kind is not CALL or runtime.is_view_dimension(term) else formula_operands(term)


def variables(terms: Iterable[Expr]) -> list[Expr]:
    """The symbols, sizes, elements and unknown calls that the terms need values for, in order of appearance."""
    roots = [term for term in terms if term.constant is None]
    if len(roots) == 1:
        return _variables_of(roots[0]).copy()
    if len(roots) > _MOST_REMEMBERED_ROOTS:
        return _variables_in(roots)
    return list(dict.fromkeys(chain.from_iterable(map(_variables_of, roots))))


@lru_cache(maxsize=4096)
def _variables_of(term: Expr) -> list[Expr]:
    return _variables_in([term])


def _variables_in(terms: Iterable[Expr]) -> list[Expr]:
    return [
        term
        for term in subterms(terms, _searched_operands)
        if term.kind in (SYMBOL, CALL) and not runtime.is_defined(term)
    ]


class Substitution:
    """Replaces variables, found by name, with terms. It remembers each term, so one can serve a whole graph."""

    def __init__(self, values: Mapping[str, ExprLike]) -> None:
        self._values = values
        self._memo: dict[Expr, Expr] = {}

    def __call__(self, term: Expr) -> Expr:
        return fold(term, self._visit, self._memo) if self._values else term

    def _visit(self, term: Expr, args: list[Expr]) -> Expr:
        rebuilt = with_args(term, args)
        if term.kind in (SYMBOL, CALL) and not runtime.is_defined(term):
            for spelling in (rebuilt, term):
                if (value := self._values.get(name_of(spelling))) is not None:
                    return as_expr(value)
        return rebuilt


def substitute(term: Expr, values: Mapping[str, ExprLike]) -> Expr:
    return Substitution(values)(term)


def element_name(tensor: str, indices: Iterable[int]) -> str:
    return f"{tensor}[{', '.join(map(str, indices))}]"


class _Computation(ABC, Generic[T]):
    """Remembers failures too, or each size of a long chain that has no value would walk all those before it."""

    def __init__(self) -> None:
        self._memo: dict[Expr, T | ExpressionError] = {}

    def __call__(self, term: Expr) -> T:
        if isinstance(found := self._outcome(term), ExpressionError):
            raise copy(found)
        return found

    def attempt(self, term: Expr) -> T | None:
        return None if isinstance(found := self._outcome(term), ExpressionError) else found

    def _outcome(self, term: Expr) -> T | ExpressionError:
        return fold(term, self._guarded, self._memo, formula_operands)

    def _guarded(self, term: Expr, args: list[T | ExpressionError]) -> T | ExpressionError:
        values = []
        for arg in args:
            if isinstance(arg, ExpressionError):
                return arg
            values.append(arg)
        try:
            return self._visit(term, values)
        except ExpressionError as error:
            return error.with_traceback(None)

    @abstractmethod
    def _visit(self, term: Expr, args: list[T]) -> T: ...


class Evaluator(_Computation[int]):
    """Values of terms at one binding. An element may be bound as `lengths[2]`, or as `lengths[i]` for every i."""

    def __init__(self, values: Mapping[str, int]) -> None:
        self.values = values
        super().__init__()

    def shape(self, shape: Sequence[Expr] | None) -> tuple[int | None, ...] | None:
        """Each dimension's value, or None where it has none."""
        return None if shape is None else tuple(map(self.attempt, shape))

    def _visit(self, term: Expr, args: list[int]) -> int:
        if term.constant is not None:
            return term.constant
        if term.kind not in VARIABLES:
            return ARITHMETIC[term.kind](*args)
        return args[0] if args else self.look_up(term)

    def look_up(self, variable: Expr) -> int:
        if (tensor := runtime.indexed_tensor(variable)) is not None:
            indices = [self.attempt(index) for index in variable.args[1:]]
            known = [index for index in indices if index is not None]
            if len(known) == len(indices) and (name := element_name(tensor, known)) in self.values:
                return self.values[name]
        if variable.kind is UNKNOWN or name_of(variable) not in self.values:
            raise UnboundError(N_("{name} has no value"), name=name_of(variable))
        return self.values[name_of(variable)]


def evaluate(term: Expr, values: Mapping[str, int]) -> int:
    return Evaluator(values)(term)


class RangeEvaluator(_Computation[Interval]):
    """Bounds on terms while some symbols run over ranges and the other variables have values."""

    def __init__(self, values: Mapping[str, int], ranges: Mapping[str, Interval]) -> None:
        self._values, self._ranges = values, ranges
        points = {name: bounds.point for name, bounds in ranges.items() if bounds.point is not None}
        self._at = Evaluator({name: value for name, value in values.items() if name not in ranges} | points)
        super().__init__()
        self._inherited = 0

    @property
    def steps(self) -> int:
        """How many terms it has worked out."""
        return len(self._memo) - self._inherited

    def narrowed(self, ranges: Mapping[str, Interval]) -> "RangeEvaluator":
        """For ranges inside its own, and for further symbols. A term with one value keeps it, at no cost."""
        inner = RangeEvaluator(self._values, ranges)
        inner._memo = {term: b for term, b in self._memo.items() if isinstance(b, Interval) and b.low == b.high}
        inner._inherited = len(inner._memo)
        return inner

    def _visit(self, term: Expr, args: list[Interval]) -> Interval:
        if term.constant is not None:
            return Interval(term.constant, term.constant)
        if term.kind not in VARIABLES:
            return intervals.apply(term.kind, args)
        if args:
            return args[0]
        if term.kind is SYMBOL and term.name in self._ranges:
            return self._ranges[term.name]
        if self._depends_on_position(term):
            return ANYTHING
        value = self._at.look_up(term)
        return Interval(value, value)

    def _depends_on_position(self, term: Expr) -> bool:
        """Whether the term is an element whose index is not fixed, of a tensor that is bound element by element."""
        tensor = runtime.indexed_tensor(term)
        if tensor is None or all(self._at.attempt(index) is not None for index in term.args[1:]):
            return False
        prefix = f"{tensor}["
        return any(name.startswith(prefix) and name[len(prefix)].isdigit() for name in self._at.values)
