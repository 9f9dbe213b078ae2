"""One suspicion as a question for the solver: may it hold, and at which least values does it?"""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

from tilescope.checks.solving.conditions import at_least, equal, implies, negated
from tilescope.checks.solving.quantifiers import Case, Cover
from tilescope.checks.solving.solver import Solver
from tilescope.kernel.elements import Pinning, is_element, outside_elements
from tilescope.kernel.preconditions.claims import parts_of
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Kind, all_of, any_of, apply, call, integer, is_auxiliary, name_of, variables
from tilescope.symbolic.solve import UndecidedError

_MAX_GUESSES = 16


class Question:
    def __init__(
        self, kernel: Kernel, solver: Solver, claim: Expr, context: Sequence[Expr] = (),
        covers: Mapping[Expr, Cover] | None = None,
    ) -> None:  # fmt: skip
        """`context` says in which iterations the claim is asked."""
        self._kernel, self._solver, self._claim, self._context = kernel, solver, claim, context
        terms = variables([claim, *context])
        self._covers = {name: cover for name, cover in (covers or {}).items() if name in terms}
        shared = [t for cover in self._covers.values() for case in cover.cases for t in self._shared(cover, case)]
        self.variables = [term for term in dict.fromkeys([*terms, *shared]) if term not in self._covers]
        self.indices = kernel.indices.intersection(self.variables)
        """Of the iteration that it is about."""

    def at(self, values: Mapping[Expr, int]) -> "Question":
        """The question with some variables fixed."""
        named = {name_of(term): n for term, n in values.items()}

        def fixed(case: Case) -> Case:
            guesses = tuple((index, tuple(outside_elements(n, named) for n in at)) for index, at in case.guesses)
            return Case(outside_elements(case.condition, named), guesses)

        covers = {name: Cover(list(map(fixed, cover.cases)), cover.shared) for name, cover in self._covers.items()}
        claim, *context = (outside_elements(condition, named) for condition in (self._claim, *self._context))
        return Question(self._kernel, self._solver, claim, [*context, *map(equal, values, values.values())], covers)

    def may_hold(self, given: Sequence[Expr]) -> bool:
        """False is sure, and true is not."""
        return self._solver.may_hold(*self._layers(given))

    def _layers(self, given: Sequence[Expr]) -> tuple[Sequence[Expr], ...]:
        """What the next query is likely to share comes first. Covers are large, and plain claims are many."""
        return (self._context, self._relaxed, given) if self._covers else (self._context, given, [self._claim])

    def example(self, given: Sequence[Expr], *, least: bool = True) -> dict[Expr, int] | None:
        """Values at which it holds, or None where there are none. Without `least`, they may be left out."""
        if (problem := self._solver.solvable(*self._layers(given))) is None:
            return None
        if not least and not self._covers:
            return {}
        # An element or an index that only a precondition names is no part of the counterexample.
        sizes = (term for term in variables(given) if term in self._kernel.free_sizes or self._kernel.is_chosen(term))
        groups = self._in_order(list(dict.fromkeys([*self.variables, *sizes])))
        values = self._solver.least(problem, [*groups, list(self._covers)])
        if not all(values.pop(name) or self._is_false(cover, values) for name, cover in self._covers.items()):
            # The guesses missed an iteration, so z3 must look at all of them.
            cases = {
                name: [(c.condition, _own(self._kernel, cover, c)) for c in cover.cases]
                for name, cover in self._covers.items()
            }
            if not self._solver.is_linear(condition for each in cases.values() for condition, _ in each):
                raise UndecidedError
            problem = self._solver.solvable_for_all([*self._relaxed, *self._context, *given], cases, self.variables)
            return None if problem is None else self._solver.least(problem, groups)
        return values

    def _in_order(self, terms: Sequence[Expr]) -> list[list[Expr]]:
        """A counterexample has the least sizes, then lengths, iteration, other sizes and position."""
        free, groups = self._kernel.free_sizes, [list[Expr]() for _ in range(5)]
        for term in terms:
            kinds = [term in free, is_element(term), term in self._kernel.indices, not is_auxiliary(term), True]
            groups[kinds.index(True)].append(term)
        return groups

    def _is_false(self, cover: Cover, values: Mapping[Expr, int]) -> bool:
        for case in cover.cases:
            named = {name_of(term): values[term] for term in self._shared(cover, case)}
            if self._solver.may_hold([outside_elements(case.condition, named)]):
                return False
        return True

    def _shared(self, cover: Cover, case: Case) -> list[Expr]:
        own = set(_own(self._kernel, cover, case))
        return [term for term in variables([case.condition]) if term not in own]

    @cached_property
    def _relaxed(self) -> list[Expr]:
        """With no quantifier: a cover is false only if it is at its guesses, and true only at new variables."""
        found, conjuncts = [self._claim], set(parts_of(self._claim))
        for name, cover in self._covers.items():
            if equal(name, 1) not in conjuncts:
                found.append(true_at_guesses(self._kernel, name, cover))
            if apply(Kind.NE, name, 1) in conjuncts:
                found.append(equal(name, 0))
            elif equal(name, 0) not in conjuncts:
                somewhere = any_of(*(self._renamed(name, cover, case) for case in cover.cases))
                found.append(implies(negated(equal(name, 0)), somewhere))
        return found

    def _renamed(self, name: Expr, cover: Cover, case: Case) -> Expr:
        own = _own(self._kernel, cover, case)
        new = Pinning({term: call(f"{name.name}:{name_of(term)}") for term in own})
        counted = [term for term in own if not is_element(term) and term not in self._solver.signed]
        return new(all_of(case.condition, *(at_least(term, 0) for term in counted)))


def true_at_guesses(kernel: Kernel, name: Expr, cover: Cover) -> Expr:
    """What can be said of a cover with no quantifier: it is true if it is at one of its guesses."""
    guessed = any_of(*(each for case in cover.cases for each in _at_guesses(case, tuple(_own(kernel, cover, case)))))
    return implies(guessed, equal(name, 1))


def _own(kernel: Kernel, cover: Cover, case: Case) -> list[Expr]:
    terms = (term for term in variables([case.condition]) if term not in cover.shared)
    return [term for term in terms if term in kernel.indices or is_auxiliary(term) or term in kernel.switches]


@lru_cache(maxsize=256)
def _at_guesses(case: Case, own: tuple[Expr, ...]) -> list[Expr]:
    instances = [case.condition]
    for term, values in [*case.guesses, *((term, (integer(0), integer(1))) for term in own)]:
        if term in own:
            guesses = [_guess(term, value) for value in values]
            varied = dict.fromkeys(guess(old) for old in instances for guess in guesses)
            instances = [each for each in varied if each.constant != 0][:_MAX_GUESSES]
    return instances


@lru_cache(maxsize=256)
def _guess(term: Expr, value: Expr) -> Pinning:
    """The cases of a cover share most of their terms."""
    return Pinning({term: value})
