"""Moves values as little as it can, so that conditions hold."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tilescope.symbolic.evaluate import Evaluator, name_of, variables
from tilescope.symbolic.solve import Translation, UndecidedError
from tilescope.symbolic.terms import Expr, Kind, all_of, apply, order

_STEPS = 200_000
_FURTHEST = 2**24
_ROUNDS = 12
_ADDED = 12
_SOLVED_ALONE = 64
"""Of a large tensor's elements only so many are solved for. The others take those values where they can."""


def nearest(conditions: Sequence[Expr], wanted: Mapping[str, int], from_zero: Collection[Expr] = ()) -> dict[str, int]:
    """New values for those of `wanted` that must move. Earlier ones move last, and a value moves up if it can.

    Any other variable can have any value. A group of conditions that cannot be met, or is undecided, moves nothing.
    """
    at, moved = Evaluator(wanted), dict[str, int]()
    rank = {name: position for position, name in enumerate(wanted)}
    answers: list[int] = []
    translation = None
    for group in _groups([condition for condition in conditions if condition.constant is None]):
        if all(map(at.attempt, group)):
            continue
        terms = sorted((t for t in variables(group) if name_of(t) in wanted), key=lambda term: rank[name_of(term)])
        if len(terms) == 1 and len(answers) >= _SOLVED_ALONE:
            name, start = name_of(terms[0]), len(moved) % len(answers)
            reused = (n for n in answers[start:] + answers[:start] if all(map(Evaluator({name: n}).attempt, group)))
            if (value := next(reused, None)) is not None:
                moved[name] = value
                continue
        translation = translation or Translation(least_size=1, counts_from_zero=from_zero.__contains__)
        found = _solved(translation, group, {term: wanted[name_of(term)] for term in terms})
        answers += found.values() if len(terms) == 1 else ()
        moved |= {name_of(term): n for term, n in found.items() if n != wanted[name_of(term)]}
    return moved


def _solved(translation: Translation, conditions: Sequence[Expr], wanted: Mapping[Expr, int]) -> dict[Expr, int]:
    """Unrolled bodies repeat a condition a thousand times, so only those that prove to be needed are solved."""
    found, active = dict(wanted), list[Expr]()
    for _ in range(_ROUNDS):
        at = Evaluator({name_of(term): n for term, n in found.items()})
        unmet = sorted((each for each in conditions if each not in active and not at.attempt(each)), key=order)
        if not unmet:
            break
        # One that has no value has other variables, and can be judged only by the solver.
        broken = [each for each in unmet if at.attempt(each) == 0]
        active += [*broken[: _ADDED + len(active)], *(each for each in unmet if at.attempt(each) is None)]
        named = set(variables(active))
        solution = _Search(translation, active).values({term: n for term, n in wanted.items() if term in named})
        if solution is None:
            return {}
        found = {**wanted, **solution}
    return found


def _groups(conditions: Sequence[Expr]) -> Iterator[list[Expr]]:
    """Conditions of different groups share no variable."""
    terms = {condition: variables([condition]) for condition in conditions}
    users: dict[Expr, list[Expr]] = {}
    for condition, own in terms.items():
        for term in own:
            users.setdefault(term, []).append(condition)
    seen: set[Expr] = set()
    for first in (condition for condition in terms if condition not in seen):
        group = [first]
        seen.add(first)
        for condition in group:
            for other in (other for term in terms[condition] for other in users.pop(term, ()) if other not in seen):
                seen.add(other)
                group.append(other)
        yield group


class _Search:
    def __init__(self, translation: Translation, conditions: Sequence[Expr]) -> None:
        self._z3, self._conditions = translation, list(conditions)
        self._bounded = variables(conditions)
        self._model: Any = None

    def values(self, wanted: Mapping[Expr, int]) -> dict[Expr, int] | None:
        if self._allows(*(apply(Kind.EQ, term, n) for term, n in wanted.items())):
            return dict(wanted)
        if self._allows() is False:
            return None
        for term, value in wanted.items():
            # A product of sizes is often undecided until one factor is fixed.
            if self._value(term) != value and self._allows(apply(Kind.EQ, term, value)) is not True:
                self._move(term, value)
            self._conditions.append(apply(Kind.EQ, term, value if self._model is None else self._value(term) or 0))
        return None if self._model is None else self._z3.values(self._model, wanted)

    def _value(self, term: Expr) -> int | None:
        return None if self._model is None else self._z3.values(self._model, [term])[term]

    def _move(self, term: Expr, value: int) -> None:
        for sign in (1, -1):
            distance = (term - value) * sign
            near, far = 0, _FURTHEST
            if not self._allows(apply(Kind.GE, distance, 1), apply(Kind.LE, distance, far)):
                continue
            while (far := ((self._value(term) or 0) - value) * sign) > near + 1:
                limit = min(4 * near + 16, (near + far) // 2)
                if not self._allows(apply(Kind.GT, distance, near), apply(Kind.LE, distance, limit)):
                    near = limit
            return

    def _allows(self, *more: Expr) -> bool | None:
        """None where it is undecided. A model is kept."""
        with suppress(UndecidedError):
            formula = self._z3.formula([all_of(*self._conditions), *more], self._bounded)
            model = self._z3.solve(formula, _STEPS)
            self._model = self._model if model is None else model
            return model is not None
        return None
