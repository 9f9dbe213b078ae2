"""The sizes and lengths that a test can set, and their breakpoints: where a tile fills or a loop turns again."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tilescope.execute.fitting import AMPLE, fit
from tilescope.execute.loops import Indices
from tilescope.execute.scalars import Scalars
from tilescope.kernel.preconditions.claims import replaced
from tilescope.kernel.whole import Kernel, is_size
from tilescope.miscompiles.goals import Aim, Goal
from tilescope.symbolic import Evaluator, Expr, ExpressionError, name_of, runtime, symbol, variables

LARGEST = 2**17
_TURNS = 1, 2, 3

Setting = Mapping[str, int]
"""A value for each of some knobs, by name."""


class Knob(NamedTuple):
    """A size, or all the elements of a tensor of lengths. For ascending starts, it is the distance between two."""

    name: str
    terms: Sequence[Expr]
    usual: int | None
    """The value that seeded inputs get. None for a size that follows the accesses unless it is set."""
    is_ascending: bool = False


class Knobs:
    def __init__(self, kernel: Kernel, goals: Iterable[Goal]) -> None:
        self._kernel, self._goals = kernel, list(goals)
        # A size that a fact ties to another one follows it, as the other sizes of the arrays do.
        plain = replace(kernel, facts=(), stated=())
        usual, free = fit(plain, {}, 0), sorted(plain.free_sizes, key=name_of)
        found = [Knob(name_of(term), [term], usual.sizes.get(name_of(term), 1)) for term in free if is_size(term)]
        for name, elements in usual.elements.items():
            if elements.least > 0:
                terms = [term for term in kernel.variables if runtime.indexed_tensor(term) == name]
                found.append(Knob(name, terms, elements.most, elements.is_ascending))
        # Such as the width of a row that is read whole.
        driven = kernel.indices.union(*(knob.terms for knob in found))
        others = (variables([goal.term]) for goal in self._goals)
        loose = {terms[0] for terms in others if len(terms) == 1 and terms[0] not in driven and is_size(terms[0])}
        found += [Knob(name_of(term), [term], None) for term in sorted(loose, key=name_of)]
        self.by_name = {knob.name: knob for knob in found}
        self.usual = {knob.name: knob.usual for knob in found if knob.usual is not None}
        plain_terms = {term: symbol(knob.name) for knob in found if not knob.is_ascending for term in knob.terms}
        self._facts = [
            replaced(fact, plain_terms) for fact in kernel.facts if set(variables([fact])) <= plain_terms.keys()
        ]
        self._allowed: dict[tuple[tuple[str, int], ...], Setting] = {}

    def allowed(self, setting: Setting) -> Setting:
        """The nearest setting that meets the preconditions on the knobs. Earlier knobs move last."""
        if (key := tuple(setting.items())) not in self._allowed:
            self._allowed[key] = setting
            if 0 in map(Evaluator(setting).attempt, self._facts):
                from tilescope.symbolic.nearest import nearest

                self._allowed[key] = {**setting, **nearest(self._facts, setting)}
        return {name: self._allowed[key][name] for name in self.by_name if name in setting}

    def of(self, term: Expr) -> Knob | None:
        return self.by_name.get(runtime.indexed_tensor(term) or name_of(term))

    def bound(self, setting: Setting) -> dict[str, int]:
        """As `--bind` takes it."""
        found = {}
        for name, value in setting.items():
            knob = self.by_name[name]
            for term in knob.terms:
                found[name_of(term)] = value * _position(term) if knob.is_ascending else value
        return found

    def setting(self, bound: Mapping[str, int]) -> dict[str, int]:
        """The nearest to some values of the kernel's variables, such as a solver gives."""
        found = {}
        for knob in self.by_name.values():
            if values := [bound[name] for name in map(name_of, knob.terms) if name in bound]:
                found[knob.name] = max(max(values) - min(values) * knob.is_ascending, 1)
        return found

    def scalars(self, setting: Setting, indices: Indices) -> Scalars:
        """A size that is not set is ample, since the inputs will be made large enough."""

        def look_up(term: Expr, scalars: Scalars) -> int:
            if term.name in indices:
                return indices[term.name]
            if (knob := self.of(term)) and knob.name in setting:
                return setting[knob.name] * (scalars(term.args[-1]) if knob.is_ascending else 1)
            return AMPLE if is_size(term) else 0

        return Scalars(look_up)

    def breakpoints(self, name: str, others: Setting) -> list[int]:
        """For each tile, a value at which it is partial and the least at which it is full. For each loop, its turns."""
        knob, found = self.by_name[name], {1}
        least = partial(self._least, name, others)
        for term, tile in {(g.term, g.tile) for g in self._goals if g.aim in (Aim.PARTIAL, Aim.FULL)}:
            if self._moves(knob, term) and (first := least(term, 1)) and (full := least(term, tile)):
                found |= {first + (full - first) * 3 // 8, full}
        for turns in self._turns():
            if self._moves(knob, turns):
                found.update(n for count in _TURNS if (first := least(turns, count)) for n in (first - 1, first))
        return sorted((found | {self.usual.get(name, 1)}) - {0})

    def _moves(self, knob: Knob, term: Expr) -> bool:
        return any(self.of(variable) is knob for variable in variables([term]))

    def _turns(self) -> Iterator[Expr]:
        for loop in dict.fromkeys(loop for site in self._kernel.sites for loop in site.result.scope.loops):
            yield (loop.end - loop.begin + loop.step - (-1 if loop.descends else 1)) // loop.step

    def _least(self, name: str, others: Setting, term: Expr, target: int) -> int | None:
        """In the first iteration, for a term that grows with the knob."""
        first = dict.fromkeys((index.name for index in self._kernel.indices), 0)

        def reaches(value: int) -> bool:
            try:
                return self.scalars({**others, name: value}, first)(term) >= target
            except ExpressionError:
                return False

        most = next((2**power for power in range(LARGEST.bit_length()) if reaches(2**power)), None)
        return most and bisect_left(range(most), True, lo=most // 2 + 1, key=reaches) if most != 1 else 1


def _position(term: Expr) -> int:
    """Of an element on its tensor's last axis, in the first iteration."""
    at = term.args[-1]
    return Evaluator(dict.fromkeys(map(name_of, variables([at])), 0)).attempt(at) or 0
