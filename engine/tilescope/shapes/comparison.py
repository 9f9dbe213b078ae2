"""Whether a declared valid shape and the derived one can differ in value, not just in spelling."""

import random
from enum import StrEnum
from functools import cached_property, partial
from typing import NamedTuple

from tilescope.graph.model import TensorId
from tilescope.graph.scope import Scope
from tilescope.inference.context import same_size
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy, Result
from tilescope.language import N_
from tilescope.symbolic import (
    Evaluator,
    Expr,
    Kind,
    Shape,
    Simplifier,
    all_of,
    any_of,
    apply,
    maximum,
    name_of,
    runtime,
    variables,
)
from tilescope.symbolic.terms import subterms

_TRIES = 24
_SOLVER_CALLS = 50
_SOLVER_MS = 300
_HUGE_SIZE = 100_000
_HUGE_SEARCHES = 20


class Agreement(StrEnum):
    SAME = N_("same")
    DIFFERS = N_("differs")
    UNDECIDED = N_("undecided")
    NOT_DECLARED = N_("not declared")


class Comparison(NamedTuple):
    agreement: Agreement
    derived: Shape | None
    witness: dict[str, int]
    """Values at which the two differ."""


class Comparer:
    def __init__(self, result: Result) -> None:
        self._result = result
        self._memo: dict[tuple[Shape | None, Shape | None], Comparison] = {}
        self._values = ValueComparer(result.simplify, result.scope)

    @cached_property
    def derived(self) -> Result:
        result = self._result
        if result.policy is Policy.DERIVE:
            return result
        return infer_function(result.function, result.scope, Policy.DERIVE, result.version, result.simplify)

    def __call__(self, tensor: TensorId) -> Comparison:
        pair = self._result.shapes[tensor].declared, self.derived.shapes[tensor].valid
        if pair not in self._memo:
            agreement, witness = self._compare(*pair)
            self._memo[pair] = Comparison(agreement, pair[1], witness)
        return self._memo[pair]

    def _compare(self, declared: Shape | None, derived: Shape | None) -> tuple[Agreement, dict[str, int]]:
        if declared is None:
            return Agreement.NOT_DECLARED, {}
        return (Agreement.UNDECIDED, {}) if derived is None else self._values.compare(declared, derived)


class ValueComparer:
    """Compares expressions wherever a scope runs. Its calls to the solver share one budget, and huge terms another."""

    def __init__(self, simplify: Simplifier, scope: Scope) -> None:
        self._simplify, self._scope = simplify, scope
        self._solver_calls = self._huge_searches = 0

    def compare(self, first: Shape, second: Shape, *, are_sizes: bool = True) -> tuple[Agreement, dict[str, int]]:
        """Sizes below zero and of zero are both empty. Offsets and limits are not."""
        if len(first) != len(second):
            return Agreement.DIFFERS, {}
        same = partial(same_size, self._simplify) if are_sizes else self._simplify.same
        pairs = [(a, b) for a, b in zip(first, second, strict=True) if not same(a, b)]
        if not pairs:
            return Agreement.SAME, {}
        # In a chain whose terms double, each holds all before it, and searching every one would cost the square.
        if any(a.size + b.size > _HUGE_SIZE for a, b in pairs):
            self._huge_searches += 1
            if self._huge_searches > _HUGE_SEARCHES:
                return Agreement.UNDECIDED, {}
        # Nothing relates two unknown sizes, or two parameters of a leaf whose calls are not at hand.
        comparable = [
            (a, b) for a, b in pairs
            if not (a.has_unknown or b.has_unknown or any(map(runtime.is_call_parameter, variables((a, b)))))
        ]  # fmt: skip
        values = [(maximum(a, 0), maximum(b, 0)) for a, b in comparable] if are_sizes else comparable
        agreement, witness = self.search(any_of(*(apply(Kind.NE, a, b) for a, b in values)))
        return Agreement.UNDECIDED if agreement is Agreement.SAME and comparable != pairs else agreement, witness

    def search(self, differ: Expr) -> tuple[Agreement, dict[str, int]]:
        """Most differences show at a few small values. The solver takes the rest, up to a budget."""
        assumptions = self._scope.assumptions
        claim = self._simplify(differ)
        if claim.constant == 0:
            return Agreement.SAME, {}
        whole_claim = all_of(claim, *assumptions.conditions)
        names = [name_of(variable) for variable in variables([whole_claim])]
        edges = sorted({abs(term.constant) + step for term in subterms([claim]) if term.constant for step in (0, 1)})
        indices, rng = {loop.index for loop in self._scope.loops}, random.Random(0)
        for attempt in range(_TRIES):
            values = {name: rng.choice([0, 1, *edges]) if attempt else int(name not in indices) for name in names}
            if Evaluator(values).attempt(whole_claim):
                return Agreement.DIFFERS, values
        self._solver_calls += 1
        if self._solver_calls > _SOLVER_CALLS:
            return Agreement.UNDECIDED, {}
        from tilescope.symbolic.solve import Verdict, find

        verdict, values = find(claim, assumptions, _SOLVER_MS)
        outcomes = {Verdict.POSSIBLE: Agreement.DIFFERS, Verdict.IMPOSSIBLE: Agreement.SAME}
        return outcomes.get(verdict, Agreement.UNDECIDED), values
