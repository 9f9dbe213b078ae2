"""Interned, immutable integer expressions: equal terms are one object, so work can be memoised by term."""

from __future__ import annotations

import operator
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache, reduce
from math import prod
from typing import TypeAlias, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

MAX_BITS = 512
_SIZE_CAP = 10**12


class ExpressionError(ValueError):
    """An expression cannot be read, written or given a value."""


class Kind(StrEnum):
    """What a term is. An operator's value is its spelling."""

    INTEGER = "integer"
    SYMBOL = "symbol"
    UNKNOWN = "unknown"
    CALL = "call"
    NEG = "neg"
    NOT = "!"
    ADD = "+"
    SUB = "-"
    MUL = "*"
    DIV = "/"
    MOD = "%"
    EQ = "=="
    NE = "!="
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    AND = "&&"
    OR = "||"
    MIN = "min"
    MAX = "max"
    SELECT = "select"


COMPARISONS = frozenset({Kind.EQ, Kind.NE, Kind.LT, Kind.LE, Kind.GT, Kind.GE})
VARIABLES = frozenset({Kind.SYMBOL, Kind.UNKNOWN, Kind.CALL})


class Expr:
    """One term. `+ - * // %` build larger ones; `//` and `%` truncate toward zero, as in C."""

    __slots__ = ("__weakref__", "args", "constant", "digest", "has_unknown", "kind", "name", "size")

    kind: Kind
    name: str
    args: tuple[Expr, ...]
    constant: int | None
    """The value of an integer term, and None for any other."""
    size: int
    """How many nodes the term has when it is written out."""
    digest: int
    """A hash that is the same in every process, so that sorted operands always print alike."""
    has_unknown: bool

    def __add__(self, other: ExprLike) -> Expr:
        return self if _is(other, 0) else apply(Kind.ADD, self, other)

    def __radd__(self, other: int) -> Expr:
        return self + other

    def __sub__(self, other: ExprLike) -> Expr:
        return self if _is(other, 0) else apply(Kind.SUB, self, other)

    def __rsub__(self, other: int) -> Expr:
        return apply(Kind.SUB, other, self)

    def __mul__(self, other: ExprLike) -> Expr:
        return self if _is(other, 1) else apply(Kind.MUL, self, other)

    def __rmul__(self, other: int) -> Expr:
        return self * other

    def __floordiv__(self, other: ExprLike) -> Expr:
        return self if _is(other, 1) else apply(Kind.DIV, self, other)

    def __mod__(self, other: ExprLike) -> Expr:
        return apply(Kind.MOD, self, other)

    def __neg__(self) -> Expr:
        return apply(Kind.NEG, self)

    def __str__(self) -> str:
        from tilescope.symbolic.printing import readable

        return readable(self)

    def __repr__(self) -> str:
        return f"Expr({str(self)!r})"


ExprLike: TypeAlias = Expr | int
Shape: TypeAlias = tuple[Expr, ...]

_interned: WeakValueDictionary[tuple[Kind, int | str, tuple[Expr, ...]], Expr] = WeakValueDictionary()
_intern_lock = threading.Lock()


def _intern(kind: Kind, payload: int | str, args: tuple[Expr, ...]) -> Expr:
    key = (kind, payload, args)
    if (known := _interned.get(key)) is not None:
        return known
    term = Expr()
    term.kind, term.args = kind, args
    term.constant, term.name = (payload, "") if isinstance(payload, int) else (None, payload)
    term.size = min(_SIZE_CAP, 1 + sum([arg.size for arg in args]))
    term.digest = hash((zlib.crc32(f"{kind}{payload}".encode(errors="replace")), *[arg.digest for arg in args]))
    term.has_unknown = kind is Kind.UNKNOWN or any(arg.has_unknown for arg in args)
    with _intern_lock:
        return _interned.setdefault(key, term)


def _is(value: ExprLike, number: int) -> bool:
    return (value.constant if isinstance(value, Expr) else value) == number


def checked(value: int) -> int:
    """Refuse a number that repeated products have made absurd, before it takes all memory."""
    if value.bit_length() > MAX_BITS:
        raise ExpressionError(f"a number has more than {MAX_BITS} bits")
    return value


@lru_cache(maxsize=8192)
def integer(value: int) -> Expr:
    return _intern(Kind.INTEGER, checked(int(value)), ())


def symbol(name: str) -> Expr:
    return _intern(Kind.SYMBOL, name, ())


def unknown(identity: str) -> Expr:
    """A dimension of which nothing is known, printed as -1. It equals only the unknown of the same identity."""
    return _intern(Kind.UNKNOWN, identity, ())


def call(name: str, *args: ExprLike) -> Expr:
    return _intern(Kind.CALL, name, tuple(map(as_expr, args)))


def as_expr(value: ExprLike) -> Expr:
    return value if isinstance(value, Expr) else integer(value)


def node(kind: Kind, args: Iterable[Expr]) -> Expr:
    """An operator on its operands, exactly as given."""
    return _intern(kind, "", tuple(args))


def with_args(term: Expr, args: Sequence[Expr]) -> Expr:
    return _intern(term.kind, term.name, tuple(args)) if args else term


def divide(a: int, b: int) -> int:
    if b == 0:
        raise ExpressionError("division by zero")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ARITHMETIC: dict[Kind, Callable[..., int]] = {
    Kind.NEG: operator.neg,
    Kind.NOT: lambda a: int(not a),
    Kind.ADD: lambda *values: sum(values),
    Kind.SUB: operator.sub,
    Kind.MUL: lambda *values: checked(prod(values)),
    Kind.DIV: divide,
    Kind.MOD: lambda a, b: a - b * divide(a, b),
    Kind.EQ: lambda a, b: int(a == b),
    Kind.NE: lambda a, b: int(a != b),
    Kind.LT: lambda a, b: int(a < b),
    Kind.LE: lambda a, b: int(a <= b),
    Kind.GT: lambda a, b: int(a > b),
    Kind.GE: lambda a, b: int(a >= b),
    Kind.AND: lambda *values: int(all(values)),
    Kind.OR: lambda *values: int(any(values)),
    Kind.MIN: lambda *values: min(values),
    Kind.MAX: lambda *values: max(values),
    Kind.SELECT: lambda condition, yes, no: yes if condition else no,
}


def apply(kind: Kind, *operands: ExprLike) -> Expr:
    """An operator on its operands, folded only where all are integers.

    The compiler folds no more than this, and its elementwise rule tells a constant from an expression.
    """
    args = tuple(map(as_expr, operands))
    values = [arg.constant for arg in args]
    if None in values or (kind in (Kind.DIV, Kind.MOD) and values[1] == 0):
        return node(kind, args)
    return integer(ARITHMETIC[kind](*values))


def minimum(first: ExprLike, *rest: ExprLike) -> Expr:
    return apply(Kind.MIN, first, *rest) if rest else as_expr(first)


def maximum(first: ExprLike, *rest: ExprLike) -> Expr:
    return apply(Kind.MAX, first, *rest) if rest else as_expr(first)


def clamp(value: ExprLike, low: ExprLike, high: ExprLike) -> Expr:
    return maximum(minimum(value, high), low)


def ceil_div(value: Expr, divisor: int) -> Expr:
    return (value + (divisor - 1)) // divisor


def product(factors: Iterable[ExprLike]) -> Expr:
    return reduce(operator.mul, factors, integer(1))


def all_of(*conditions: ExprLike) -> Expr:
    return apply(Kind.AND, *conditions) if conditions else integer(1)


def any_of(*conditions: ExprLike) -> Expr:
    return apply(Kind.OR, *conditions) if conditions else integer(0)


def order(term: Expr) -> tuple[bool, int, str, int]:
    """The order of commutative operands: small terms first, and the constant last."""
    return (term.constant is not None, term.size, term.name, term.digest)


def _args(term: Expr) -> Sequence[Expr]:
    return term.args


def fold(
    root: Expr,
    visit: Callable[[Expr, list[T]], T],
    memo: dict[Expr, T],
    operands: Callable[[Expr], Sequence[Expr]] = _args,
) -> T:
    """Visit each distinct subterm once, operands first, with no recursion for a deep term to overflow."""
    if root in memo:
        return memo[root]
    stack = [(root, operands(root))]
    while stack:
        term, parts = stack[-1]
        if term in memo:
            stack.pop()
        elif waiting := [part for part in parts if part not in memo]:
            stack.extend([(part, operands(part)) for part in waiting])
        else:
            memo[term] = visit(term, [memo[part] for part in parts])
            stack.pop()
    return memo[root]


def subterms(roots: Iterable[Expr], operands: Callable[[Expr], Sequence[Expr]] = _args) -> Iterator[Expr]:
    """Each distinct subterm once, from left to right."""
    seen: set[Expr] = set()
    stack = list(roots)[::-1]
    while stack:
        term = stack.pop()
        if term not in seen:
            seen.add(term)
            yield term
            stack.extend(reversed(operands(term)))
