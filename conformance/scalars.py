"""Compare two of the dump's symbolic scalars by value. This shares no code with the engine that it judges."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

Scalar = tuple[int | str, ...]
"""The dump's flat prefix encoding."""
Column = NDArray[np.int64]
"""One value for each sample."""

SAMPLES = 4096
TURNS = np.arange(4)
INTEGER, SYMBOL, EXPRESSION = range(3)
FIRST_BINARY, CALL = 3, 16


def _quotient(a: Column, b: Column) -> Column:
    """C's division, which truncates. Where C has no answer, 0."""
    magnitude: Column = np.abs(a) // np.maximum(np.abs(b), 1)
    return magnitude * np.sign(a) * np.sign(b)


OPERATORS: dict[int, Callable[..., Column]] = {
    0: np.positive,
    1: np.negative,
    2: np.logical_not,
    3: np.add,
    4: np.subtract,
    5: np.multiply,
    6: _quotient,
    7: lambda a, b: a - _quotient(a, b) * b,
    8: np.equal,
    9: np.not_equal,
    10: np.less,
    11: np.less_equal,
    12: np.greater,
    13: np.greater_equal,
    14: np.minimum,
    15: np.maximum,
    17: lambda *columns: reduce(np.minimum, columns),
    18: lambda *columns: reduce(np.maximum, columns),
}
RUNTIME_CALLS: dict[str, Callable[..., Column]] = {
    "RUNTIME_GetViewValidShapeDim": lambda valid, offset, size: np.maximum(np.minimum(valid - offset, size), 0),
    "RUNTIME_IsLoopBegin": np.equal,
    "RUNTIME_IsLoopEnd": np.greater_equal,
    "RUNTIME_TernaryOP": np.where,
    "RUNTIME_Min": np.minimum,
    "RUNTIME_Max": np.maximum,
}


@dataclass(frozen=True)
class Node:
    """An operator, or a call by name, with its operands."""

    operator: int | str
    operands: tuple["Term", ...]


Term = int | str | Node


def parse(scalar: Scalar) -> Term:
    tokens = iter(scalar)
    try:
        term = _parse_term(tokens)
    except StopIteration:
        raise ValueError("the scalar ends too early") from None
    if next(tokens, None) is not None:
        raise ValueError("the scalar goes on after its end")
    return term


def _parse_term(tokens: Iterator[int | str]) -> Term:
    kind, payload = next(tokens), next(tokens)
    if kind == INTEGER and isinstance(payload, int):
        return payload - 2**64 if payload >= 2**63 else payload
    if kind == SYMBOL and isinstance(payload, str):
        return payload
    if kind != EXPRESSION or not isinstance(payload, int) or not (payload == CALL or payload in OPERATORS):
        raise ValueError(f"no such node: {kind}, {payload!r}")
    count = int(next(tokens)) if payload >= CALL else 1 if payload < FIRST_BINARY else 2
    operands = tuple([_parse_term(tokens) for _ in range(count)])
    return Node(str(operands[0]), operands[1:]) if payload == CALL else Node(payload, operands)


def _constants(term: Term) -> Iterator[int]:
    if isinstance(term, int):
        yield abs(term)
    elif isinstance(term, Node):
        for operand in term.operands:
            yield from _constants(operand)


class Samples:
    """Seeded values for the unknowns of some terms. None is negative, but an index may lie past its loop's end.

    The terms' constants are their block sizes, tile sizes and offsets. So a size is drawn from some whole blocks, plus
    an offset, give or take one; an index from the first few turns of a loop, counted in blocks or in elements.
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        constants = np.unique([0, 1, *(constant for term in terms for constant in _constants(term))])
        self.starts = np.unique(np.multiply.outer(TURNS, constants))
        edges = np.add.outer(np.add.outer(self.starts, constants), [-1, 0, 1])
        self.edges = np.unique(edges[edges >= 0])
        self.unknowns: dict[str, Column] = {}

    def evaluate(self, term: Term) -> Column:
        if isinstance(term, int):
            return np.full(SAMPLES, term, np.int64)
        if isinstance(term, str):
            return self._symbol(term)
        function = OPERATORS[term.operator] if isinstance(term.operator, int) else RUNTIME_CALLS.get(term.operator)
        if function is None:
            return self._opaque_call(term)
        return function(*map(self.evaluate, term.operands)).astype(np.int64, copy=False)

    def _symbol(self, name: str) -> Column:
        if name not in self.unknowns:
            rng = _generator(name)
            pools = [rng.choice(pool, SAMPLES) for pool in (TURNS, self.starts, self.edges)]
            self.unknowns[name] = np.choose(rng.choice(3, SAMPLES, p=(0.7, 0.15, 0.15)), pools)
        return self.unknowns[name]

    def _opaque_call(self, call: Node) -> Column:
        """A tensor's size or element: anything, but the same for the same arguments."""
        label = _label(call)
        mixed = _generator(str(call.operator)).integers(2**31, size=SAMPLES)
        for operand in call.operands:
            is_tensor = isinstance(operand, str) and operand.startswith("ARG_")
            argument = zlib.crc32(str(operand).encode()) if is_tensor else self.evaluate(operand)
            mixed = (mixed + argument) % 2_147_483_647 * 48_271 % 2_147_483_647
        self.unknowns[label] = self.edges[mixed % len(self.edges)]
        return self.unknowns[label]


def _generator(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def _label(term: Term) -> str:
    return f"{term.operator}({', '.join(map(_label, term.operands))})" if isinstance(term, Node) else str(term)


@lru_cache(maxsize=65536)
def counterexample(expected: Scalar, actual: Scalar) -> str | None:
    """Sizes at which the two scalars differ, or None if no sample tells them apart."""
    if expected == actual:
        return None
    terms = parse(expected), parse(actual)
    samples = Samples(terms)
    wanted, given = map(samples.evaluate, terms)
    differing = np.flatnonzero(wanted != given)
    if not differing.size:
        return None
    smallest = min(differing, key=lambda sample: sum(column[sample] for column in samples.unknowns.values()))
    place = ", ".join(f"{name} = {column[smallest]}" for name, column in sorted(samples.unknowns.items()))
    return f"the compiler has {wanted[smallest]}, we have {given[smallest]}" + (f" at {place}" if place else "")
