"""The sizes and lengths that a test can set, and their breakpoints: where a tile fills or a loop turns again."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple

from tilescope.diagnostics import InputError
from tilescope.execute.fitting import AMPLE, fit, for_loops, lengths_of
from tilescope.execute.loops import Indices
from tilescope.execute.scalars import Scalars
from tilescope.kernel.preconditions.claims import replaced
from tilescope.kernel.whole import Kernel, is_size
from tilescope.miscompiles.goals import Aim, Goal
from tilescope.symbolic import Evaluator, Expr, ExpressionError, name_of, runtime, symbol, variables
from tilescope.symbolic.evaluate import element_name

LARGEST = 2**17
_TURNS = 1, 2, 3

Setting = Mapping[str, int]
"""A value for each of some knobs, by name."""


class Knob(NamedTuple):
    """A size, or all the elements of a tensor of lengths. For ascending starts, it is the distance between two."""

    name: str
    terms: Sequence[Expr]
    is_ascending: bool = False
    is_loose: bool = False
    """Whether it is a size that bounds no loop, such as the width of a row. Unless it is set, it fits the accesses."""


class Knobs:
    """`plain` is the kernel under no precondition. A size that one ties to another follows it, and is no knob."""

    def __init__(self, plain: Kernel, facts: Sequence[Expr], goals: Iterable[Goal]) -> None:
        self._kernel, self._goals = plain, list(goals)
        found = [Knob(name_of(term), [term]) for term in sorted(plain.free_sizes, key=name_of)]
        found += [Knob(name, read.terms, read.is_ascending) for name, read in lengths_of(plain).items()]
        driven = plain.indices.union(*(knob.terms for knob in found))
        alone = (terms[0] for goal in self._goals if len(terms := variables([goal.term])) == 1)
        loose = sorted({term for term in alone if term not in driven and is_size(term)}, key=name_of)
        self.by_name = {k.name: k for k in (*found, *(Knob(name_of(term), [term], is_loose=True) for term in loose))}
        named = {term: symbol(k.name) for k in self.by_name.values() if not k.is_ascending for term in k.terms}
        self._facts = [replaced(fact, named) for fact in facts if set(variables([fact])) <= named.keys()]
        self._allowed: dict[tuple[tuple[str, int], ...], Setting] = {}
        self.followers: dict[str, str] = {}
        """For each size that the inputs make equal to a knob, that knob."""
        self.usual = self._usual(found)
        """Each loop runs some whole blocks and a partial one."""
        by_value = {value: name for name, value in self.usual.items()}
        with suppress(InputError, ExpressionError):  # Smaller sizes may still run.
            sizes = fit(plain, self.bound(self.usual), 0).sizes if found else {}
            others = ((name, n) for name, n in sizes.items() if name not in self.by_name)
            self.followers = {name: by_value[n] for name, n in others if n in by_value}

    def _usual(self, knobs: Sequence[Knob]) -> Setting:
        enough = for_loops(self._kernel, {}, {})
        known = {k.name: max(enough.get(name_of(term), 0) for term in k.terms) for k in knobs}
        others = {name: max(value, 1) for name, value in known.items()}
        # What bounds no loop gets the value at which its last tile is partial.
        edges = {name: self.breakpoints(name, others) for name, value in known.items() if not value}
        return self.allowed(known | {name: values[-2:][0] for name, values in edges.items()})

    def varied(self) -> dict[str, int]:
        """The usual setting as `bound` gives it, but with lengths that differ from each other."""
        found = self.bound(self.usual)
        for name, most in self.usual.items():
            knob, lengths = self.by_name[name], [most, max(most * 3 // 7, 1), max(most * 5 // 7, 1)]
            if all(runtime.indexed_tensor(term) and len(term.args) == 2 for term in knob.terms):
                values = accumulate([0, *lengths]) if knob.is_ascending else lengths
                found |= {element_name(name, [at]): value for at, value in enumerate(values)}
        return found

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
        """A size that follows no knob is ample, since the inputs will be made large enough."""

        def look_up(term: Expr, scalars: Scalars) -> int:
            if term.name in indices:
                return indices[term.name]
            if (knob := self.of(term)) and knob.name in setting:
                return setting[knob.name] * (scalars(term.args[-1]) if knob.is_ascending else 1)
            return setting.get(self.followers.get(name_of(term), ""), AMPLE) if is_size(term) else 0

        return Scalars(look_up)

    def breakpoints(self, name: str, others: Setting) -> list[int]:
        """For each tile, a value at which it is partial and the least at which it is full. For each loop, its turns."""
        knob, found = self.by_name[name], {1}
        first_turn = dict.fromkeys((index.name for index in self._kernel.indices), 0)
        least = partial(_least, cache(lambda value: self.scalars({**others, name: value}, first_turn)))
        for term, tile in {(g.term, g.tile) for g in self._goals if g.aim in (Aim.PARTIAL, Aim.FULL)}:
            if self._moves(knob, term) and (first := least(term, 1)) and (full := least(term, tile)):
                found |= {first + (full - first) * 3 // 8, full}
        for turns in self._turns():
            if self._moves(knob, turns):
                found.update(n for count in _TURNS if (first := least(turns, count)) for n in (first - 1, first))
        return sorted(found - {0})

    def _moves(self, knob: Knob, term: Expr) -> bool:
        return any(self.of(variable) is knob for variable in variables([term]))

    def _turns(self) -> Iterator[Expr]:
        for loop in dict.fromkeys(loop for site in self._kernel.sites for loop in site.result.scope.loops):
            yield (loop.end - loop.begin + loop.step - (-1 if loop.descends else 1)) // loop.step


def _least(scalars_at: Callable[[int], Scalars], term: Expr, target: int) -> int | None:
    """The value of a knob at which a term that grows with it reaches the target."""

    def reaches(value: int) -> bool:
        try:
            return scalars_at(value)(term) >= target
        except ExpressionError:
            return False

    most = next((2**power for power in range(LARGEST.bit_length()) if reaches(2**power)), None)
    return most and bisect_left(range(most), True, lo=most // 2 + 1, key=reaches) if most != 1 else 1


def _position(term: Expr) -> int:
    """Of an element on its tensor's last axis, in the first iteration."""
    at = term.args[-1]
    return Evaluator(dict.fromkeys(map(name_of, variables([at])), 0)).attempt(at) or 0
