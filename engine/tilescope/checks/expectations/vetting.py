"""Keeps out a precondition that would pass a kernel by leaving it nothing to do."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from tilescope.checks.expectations.model import Expectation, Expects
from tilescope.checks.solving.conditions import less
from tilescope.checks.solving.premises import Premise
from tilescope.checks.solving.solver import Solver
from tilescope.graph.scope import Loop, conditions_of
from tilescope.kernel.whole import Kernel, is_size
from tilescope.symbolic import Evaluator, Expr, integer, name_of, variables
from tilescope.symbolic.solve import UndecidedError

_MOST_DEMANDS = 8
_MANY_INSTANCES, _ROUNDS, _TOLD_AT_ONCE = 24, 3, 4
_AMPLE = 2**30


class Vetting:
    def __init__(self, kernel: Kernel, solver: Solver, stated: Iterable[Premise]) -> None:
        self._kernel, self._solver = kernel, solver
        self._admitted = list(stated)
        self._spoken_of = frozenset(variables(kernel.facts))

    def admits(self, expectation: Expectation, *, must_repeat: bool = True, where: Sequence[Expr] = ()) -> bool:
        """Whether the loops can still run, and repeat, under it and all that were admitted before.

        With `where`, they need only run, but under those conditions too.
        """
        demands = sorted(expectation.demands, key=lambda demand: demand.site.result.scope.unroll)
        premises = list(dict.fromkeys(demand.premise for demand in demands))[:_MOST_DEMANDS]
        loops = demands[0].site.result.scope.loops
        is_equation = expectation.kind in (Expects.EQUAL, Expects.FITS)
        tested = [premise for premise in premises if is_equation or self._limits_the_loops(premise)]
        named = frozenset().union(*(premise.variables for premise in tested)) - self._kernel.indices
        known = [
            each for each in self._admitted if self._limits_the_loops(each) or (is_equation and each.variables & named)
        ]
        questions = [conditions_of(loops), *(self._repeats(loops) if must_repeat else ())]
        if where and not self._can_hold([*conditions_of(loops[: len(premises[0].loops)]), *where], premises):
            return False
        # Recorded calls are compared with it later, and either meet it or are reported.
        is_shown = (
            not must_repeat and bool(self._kernel.run.record and self._kernel.run.record.calls) and not is_equation
        )
        for needed in questions if tested and not is_shown and not where else ():
            if not self._can_hold(needed, [*known, *tested]) and self._can_hold(needed, known) is not False:
                return False
        self._admitted += premises
        return True

    def _limits_the_loops(self, premise: Premise) -> bool:
        """A large enough tensor, or a small enough index, meets any other, unless the author has limited that."""
        kernel, terms = self._kernel, premise.variables - self._spoken_of
        return not any(kernel.is_chosen(term) or term in kernel.positions for term in terms)

    def _can_hold(self, needed: list[Expr], premises: list[Premise]) -> bool | None:
        visible = self._kernel.indices.intersection(variables(needed))
        given = [instance for premise in premises for instance in premise.instances(visible)]
        try:
            return self._has_example(given, needed) or self._solver.may_hold(given, needed)
        except UndecidedError:
            return None

    def _has_example(self, given: list[Expr], needed: list[Expr]) -> bool:
        """Small sizes meet most premises anyway, so z3 is told only those that its last example broke."""
        told: list[Expr] = []
        with suppress(UndecidedError):
            for _ in range(_ROUNDS if len(given) >= _MANY_INSTANCES else 0):
                if (found := self._solver.example(needed, told)) is None:
                    break
                others = {term: _AMPLE if is_size(term) else 0 for term in variables(given)}
                value = Evaluator({name_of(term): n for term, n in (others | found).items()})
                if not (broken := [each for each in (*needed, *given) if not value.attempt(each)]):
                    return True
                told += broken[:_TOLD_AT_ONCE]
        return False

    def _repeats(self, loops: tuple[Loop, ...]) -> Iterable[list[Expr]]:
        for loop in (loop for loop in loops if loop.end.constant is None and not loop.descends):
            # What is left after an unrolled form starts where that one stopped.
            begin = loop.begin if loop.begin.constant is not None else integer(0)
            yield [*conditions_of(loops), less(begin + loop.step, loop.end)]
