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
from weakref import ref

from tilescope.language import N_, _

T = TypeVar("T")

MAX_BITS = 512
_SIZE_CAP = 10**12
_SYMBOL_BITS = 120
_MAX_RECURSION = 16
_AUXILIARY = "@"


class ExpressionError(ValueError):
    """An expression cannot be read, written or given a value. It is translated when it becomes a string."""

    def __init__(self, template: object, /, **arguments: object) -> None:
        super().__init__(template)
        self.template, self.arguments = template, arguments

    def __str__(self) -> str:
        text = _(str(self.template))
        return text.format_map(self.arguments) if self.arguments else text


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


# Python 3.11 is ten times slower to find a member on its enum than a global, and this package does little else.
INTEGER, SYMBOL, UNKNOWN, CALL = Kind.INTEGER, Kind.SYMBOL, Kind.UNKNOWN, Kind.CALL
ADD, SUB, MUL, DIV, MOD, MIN, MAX = Kind.ADD, Kind.SUB, Kind.MUL, Kind.DIV, Kind.MOD, Kind.MIN, Kind.MAX
COMPARISONS = frozenset({Kind.EQ, Kind.NE, Kind.LT, Kind.LE, Kind.GT, Kind.GE})
VARIABLES = frozenset({SYMBOL, UNKNOWN, CALL})


class Expr:
    """One term. `+ - * // %` build larger ones; `//` and `%` truncate toward zero, as in C."""

    __slots__ = ("__weakref__", "args", "constant", "digest", "has_unknown", "kind", "name", "size", "symbols")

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
    symbols: int
    """A bit for each symbol in it, also inside an element. Two symbols can have the same bit."""

    def __add__(self, other: ExprLike) -> Expr:
        return self if _is(other, 0) else apply(ADD, self, other)

    def __radd__(self, other: int) -> Expr:
        return self + other

    def __sub__(self, other: ExprLike) -> Expr:
        return self if _is(other, 0) else apply(SUB, self, other)

    def __rsub__(self, other: int) -> Expr:
        return apply(SUB, other, self)

    def __mul__(self, other: ExprLike) -> Expr:
        return self if _is(other, 1) else apply(MUL, self, other)

    def __rmul__(self, other: int) -> Expr:
        return self * other

    def __floordiv__(self, other: ExprLike) -> Expr:
        return self if _is(other, 1) else apply(DIV, self, other)

    def __mod__(self, other: ExprLike) -> Expr:
        return apply(MOD, self, other)

    def __neg__(self) -> Expr:
        return apply(Kind.NEG, self)

    def __str__(self) -> str:
        from tilescope.symbolic.printing import readable

        return readable(self)

    def __repr__(self) -> str:
        return f"Expr({str(self)!r})"

    def __reduce__(self) -> tuple[Callable[[list[_Step]], Expr], tuple[list[_Step]]]:
        """A term is unpickled as the interned one. It travels as a flat list, since pickle itself would recurse."""
        steps: list[_Step] = []

        def record(term: Expr, operands: list[int]) -> int:
            steps.append((term.kind, term.name if term.constant is None else term.constant, operands))
            return len(steps) - 1

        fold(self, record, {})
        return _from_steps, (steps,)


ExprLike: TypeAlias = Expr | int
Shape: TypeAlias = tuple[Expr, ...]

_Key: TypeAlias = tuple[Kind, int | str, tuple[Expr, ...]]
_Step: TypeAlias = tuple[Kind, int | str, list[int]]
"""A term whose operands are earlier steps, by position."""


class _Entry(ref[Expr]):
    """A WeakValueDictionary does the same in Python, at several times the cost of the rest of `_intern`."""

    __slots__ = ("key",)
    key: _Key


_interned: dict[_Key, _Entry] = {}
_intern_lock = threading.RLock()  # A term can die, and be forgotten, while its thread holds the lock.


def _forget(entry: _Entry, interned: dict[_Key, _Entry] = _interned, lock: threading.RLock = _intern_lock) -> None:
    """The defaults outlive the module's names when Python exits."""
    with lock:
        if interned.get(entry.key) is entry:
            del interned[entry.key]


@lru_cache(maxsize=1024)
def _seed(kind: Kind, payload: int | str) -> int:
    return zlib.crc32(f"{kind}{payload}".encode(errors="replace"))


def _intern(kind: Kind, payload: int | str, args: tuple[Expr, ...]) -> Expr:
    key = (kind, payload, args)
    if (entry := _interned.get(key)) is not None and (known := entry()) is not None:
        return known
    size, digests, has_unknown = 1, [_seed(kind, payload)], kind is UNKNOWN
    symbols = 1 << digests[0] % _SYMBOL_BITS if kind is SYMBOL else 0
    for arg in args:
        size += arg.size
        digests.append(arg.digest)
        has_unknown |= arg.has_unknown
        symbols |= arg.symbols
    term = Expr()
    term.kind, term.args, term.digest, term.has_unknown = kind, args, hash(tuple(digests)), has_unknown
    term.constant, term.name = (payload, "") if isinstance(payload, int) else (None, payload)
    term.size, term.symbols = size if size < _SIZE_CAP else _SIZE_CAP, symbols
    entry = _Entry(term, _forget)
    entry.key = key
    with _intern_lock:
        if (known := _interned.setdefault(key, entry)()) is None:
            _interned[key] = entry
    return known or term


def _from_steps(steps: list[_Step]) -> Expr:
    terms: list[Expr] = []
    for kind, payload, operands in steps:
        terms.append(_intern(kind, payload, tuple(terms[position] for position in operands)))
    return terms[-1]


def _is(value: ExprLike, number: int) -> bool:
    return (value.constant if isinstance(value, Expr) else value) == number


def checked(value: int) -> int:
    """Refuse a number that repeated products have made absurd, before it takes all memory."""
    if value.bit_length() > MAX_BITS:
        raise ExpressionError(N_("a number has more than {limit} bits"), limit=MAX_BITS)
    return value


@lru_cache(maxsize=8192)
def integer(value: int) -> Expr:
    return _intern(INTEGER, checked(int(value)), ())


@lru_cache(maxsize=1024)
def symbol(name: str) -> Expr:
    return _intern(SYMBOL, name, ())


def auxiliary(name: str) -> Expr:
    """A symbol for our own working, such as an element's position. No graph or typed expression can name it."""
    return symbol(_AUXILIARY + name)


def is_auxiliary(term: Expr) -> bool:
    return term.kind is SYMBOL and term.name[:1] == _AUXILIARY


def unknown(identity: str) -> Expr:
    """A dimension of which nothing is known, printed as -1. It equals only the unknown of the same identity."""
    return _intern(UNKNOWN, identity, ())


def call(name: str, *args: ExprLike) -> Expr:
    return _intern(CALL, name, tuple(map(as_expr, args)))


def as_expr(value: ExprLike) -> Expr:
    return value if isinstance(value, Expr) else integer(value)


def node(kind: Kind, args: Iterable[Expr]) -> Expr:
    """An operator on its operands, exactly as given."""
    return _intern(kind, "", tuple(args))


def with_args(term: Expr, args: Sequence[Expr]) -> Expr:
    return _intern(term.kind, term.name, tuple(args)) if args else term


def divide(a: int, b: int) -> int:
    if b == 0:
        raise ExpressionError(N_("division by zero"))
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ARITHMETIC: dict[Kind, Callable[..., int]] = {
    Kind.NEG: operator.neg,
    Kind.NOT: lambda a: int(not a),
    ADD: lambda *values: sum(values),
    SUB: operator.sub,
    MUL: lambda *values: checked(prod(values)),
    DIV: divide,
    MOD: lambda a, b: a - b * divide(a, b),
    Kind.EQ: lambda a, b: int(a == b),
    Kind.NE: lambda a, b: int(a != b),
    Kind.LT: lambda a, b: int(a < b),
    Kind.LE: lambda a, b: int(a <= b),
    Kind.GT: lambda a, b: int(a > b),
    Kind.GE: lambda a, b: int(a >= b),
    Kind.AND: lambda *values: int(all(values)),
    Kind.OR: lambda *values: int(any(values)),
    MIN: lambda *values: min(values),
    MAX: lambda *values: max(values),
    Kind.SELECT: lambda condition, yes, no: yes if condition else no,
}


@lru_cache(maxsize=8192)
def apply(kind: Kind, *operands: ExprLike) -> Expr:
    """An operator on its operands, folded only where all are integers.

    The compiler folds no more than this, and its elementwise rule tells a constant from an expression.
    """
    args, values = [], []
    for operand in operands:
        args.append(arg := operand if isinstance(operand, Expr) else integer(operand))
        values.append(arg.constant)
    if None in values or (kind in (DIV, MOD) and values[1] == 0):
        return _intern(kind, "", tuple(args))
    return integer(ARITHMETIC[kind](*values))


def minimum(first: ExprLike, *rest: ExprLike) -> Expr:
    return apply(MIN, first, *rest) if rest else as_expr(first)


def maximum(first: ExprLike, *rest: ExprLike) -> Expr:
    return apply(MAX, first, *rest) if rest else as_expr(first)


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


_args: Callable[[Expr], Sequence[Expr]] = operator.attrgetter("args")


def fold(
    root: Expr,
    visit: Callable[[Expr, list[T]], T],
    memo: dict[Expr, T],
    operands: Callable[[Expr], Sequence[Expr]] = _args,
    depth: int = 0,
) -> T:
    """Visit each distinct subterm once, operands first. Recursion is quicker, and a deep term goes on without it."""
    if root in memo:
        return memo[root]
    if depth < _MAX_RECURSION:
        results = []
        for part in operands(root):
            results.append(memo[part] if part in memo else fold(part, visit, memo, operands, depth + 1))
        found = memo[root] = visit(root, results)
        return found
    stack = [(root, operands(root))]
    while stack:
        term, parts = stack[-1]
        if term in memo:
            stack.pop()
            continue
        results = []
        for part in parts:
            if part in memo:
                results.append(memo[part])
            else:
                stack.append((part, operands(part)))
        if len(results) == len(parts):
            memo[term] = visit(term, results)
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
