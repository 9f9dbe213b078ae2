"""Questions for z3: can this condition hold, and at which values? Imported only when one is asked."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import reduce
from itertools import takewhile
from typing import Any, Literal, NamedTuple

import z3

from tilescope.symbolic import runtime
from tilescope.symbolic.assumptions import Assumptions
from tilescope.symbolic.evaluate import name_of, variables
from tilescope.symbolic.simplify import Simplifier
from tilescope.symbolic.terms import VARIABLES, Expr, Kind, all_of, apply, fold, subterms

TIMEOUT_MS = 2000
STEPS_PER_MS = 3000
"""About how many of z3's resource units a core does in a millisecond. Unlike time, they are the same on every run."""
_BACKSTOP = 10
"""How many times as long as its steps should take a query may run. z3 counts little of its work on products."""
_STEP_COUNT = re.compile(r":rlimit-count\s+(\d+)")

# Formulas are built with z3's C functions. Its Python operators check and coerce, and take ten times as long.
_RELATIONS = {
    Kind.EQ: z3.Z3_mk_eq, Kind.LT: z3.Z3_mk_lt, Kind.LE: z3.Z3_mk_le, Kind.GT: z3.Z3_mk_gt, Kind.GE: z3.Z3_mk_ge,
}  # fmt: skip


class Verdict(StrEnum):
    POSSIBLE = "possible"
    IMPOSSIBLE = "impossible"
    UNDECIDED = "undecided"


class Answer(NamedTuple):
    verdict: Verdict
    values: dict[str, int]


class UndecidedError(Exception):
    """The solver reached a limit, or has no method for the formula."""


class Translation:
    """Terms as z3 formulas, in a context of their own, since threads cannot share one."""

    def __init__(
        self,
        signed: frozenset[Expr] = frozenset(),
        *,
        least_size: Literal[0, 1],
        counts_from_zero: Callable[[Expr], bool] = lambda _term: False,
    ) -> None:
        """Every size and symbol is at least `least_size`. Those that count from zero, such as indices, are at least 0.

        The `signed` symbols, values read from tensors and results of unknown calls can be anything.
        """
        self._least_size, self._counts_from_zero = least_size, counts_from_zero
        self.context = z3.Context()
        self._signed = signed
        self._simplify = Simplifier(Assumptions(signed=signed))
        self._memo: dict[Expr, Any] = {}
        self._variables_of: dict[Expr, list[Expr]] = {}
        self._zero, self._one = z3.IntVal(0, self.context), z3.IntVal(1, self.context)
        self._solver = z3.SimpleSolver(ctx=self.context)
        self._asserted: list[Any] = []
        """The formulas that the solver holds, each in a scope of its own."""
        self._step_limit = 0
        self.steps = 0
        """What all queries so far have taken."""

    def number(self, term: Expr) -> Any:
        return self._as_number(fold(term, self._visit, self._memo, self._operands))

    def truth(self, term: Expr) -> Any:
        return self._as_truth(fold(term, self._visit, self._memo, self._operands))

    def formula(self, conditions: Sequence[Expr], bounded: Iterable[Expr] | None = None) -> Any:
        """The conditions, with the lower bounds of their variables, or of those in `bounded` if it is given."""
        terms = dict.fromkeys(t for each in conditions for t in self._variables(each)) if bounded is None else bounded
        bounds = [apply(Kind.GE, term, least) for term in terms if (least := self._lower_bound(term)) is not None]
        return self.truth(all_of(*conditions, *bounds))

    def values(self, model: Any, terms: Iterable[Expr]) -> dict[Expr, int]:
        return {term: model.eval(self.number(term), True).as_long() for term in terms}

    def solve(self, formula: Any, steps: int) -> Any:
        """A model, or None where there is none."""
        solver = self.satisfy([formula], steps)
        return None if solver is None else solver.model()

    def satisfy(self, formulas: Sequence[Any], steps: int, seed: int = 0, *, has_quantifiers: bool = False) -> Any:
        """A solver that has a model of all the formulas until the next query, or None where there is none.

        To start a solver takes longer than most queries. So one solver keeps the formulas with which the last query
        began. A seed gives a new one.
        """
        if seed or has_quantifiers:
            # The general solver is slow to start, and on plain formulas it divides its effort by the clock.
            solver = (z3.Solver if has_quantifiers else z3.SimpleSolver)(ctx=self.context)
            solver.set(random_seed=seed, relevancy=2 * (seed % 2 == 0))
            _limit(solver, steps)
            solver.add(*formulas)
        else:
            solver = self._holding(formulas)
            if steps != self._step_limit:
                self._step_limit = steps
                _limit(solver, steps)
        outcome = solver.check()
        # To ask for it by name takes a call into z3 for each of the other statistics.
        if counted := _STEP_COUNT.search(repr(solver.statistics())):
            self.steps = int(counted[1])
        if outcome == z3.unknown:
            raise UndecidedError
        return None if outcome == z3.unsat else solver

    def _holding(self, formulas: Sequence[Any]) -> Any:
        same = takewhile(lambda pair: pair[0] is pair[1], zip(self._asserted, formulas, strict=False))
        kept = sum(1 for _ in same)
        self._solver.pop(len(self._asserted) - kept)
        del self._asserted[kept:]
        for formula in formulas[kept:]:
            self._solver.push()
            self._asserted.append(formula)
            z3.Z3_solver_assert(self.context.ref(), self._solver.solver, formula.ast)
        return self._solver

    def _variables(self, condition: Expr) -> list[Expr]:
        """One question after another holds the same conditions."""
        if condition not in self._variables_of:
            unknowns = (t for t in subterms([condition]) if t.kind is Kind.UNKNOWN) if condition.has_unknown else ()
            self._variables_of[condition] = [*variables([condition]), *unknowns]
        return self._variables_of[condition]

    def _lower_bound(self, term: Expr) -> int | None:
        if term in self._signed or (term.kind is Kind.CALL and runtime.sized_tensor(term) is None):
            return None
        return 0 if term.kind is Kind.UNKNOWN or self._counts_from_zero(term) else self._least_size

    @staticmethod
    def _operands(term: Expr) -> Sequence[Expr]:
        if term.kind is Kind.CALL:
            return [formula] if (formula := runtime.definition(term)) else []
        return term.args

    def _integer(self, make: Callable[..., Any], *args: Any) -> Any:
        return z3.ArithRef(make(self.context.ref(), *(arg.ast for arg in args)), self.context)

    def _boolean(self, make: Callable[..., Any], *args: Any) -> Any:
        return z3.BoolRef(make(self.context.ref(), *(arg.ast for arg in args)), self.context)

    def _as_number(self, value: Any) -> Any:
        return self._integer(z3.Z3_mk_ite, value, self._one, self._zero) if isinstance(value, z3.BoolRef) else value

    def _as_truth(self, value: Any) -> Any:
        if isinstance(value, z3.BoolRef):
            return value
        return self._boolean(_of_list(z3.Z3_mk_distinct), value, self._zero)

    def _visit(self, term: Expr, args: list[Any]) -> Any:
        if term.constant is not None:
            return z3.IntVal(term.constant, self.context)
        if term.kind in VARIABLES:
            if args:
                return args[0]
            return z3.Int(term.name if term.has_unknown else name_of(term), self.context)
        match term.kind:
            case Kind.NOT:
                return self._boolean(z3.Z3_mk_not, self._as_truth(args[0]))
            case Kind.AND | Kind.OR:
                make = z3.Z3_mk_and if term.kind is Kind.AND else z3.Z3_mk_or
                return self._boolean(_of_list(make), *map(self._as_truth, args))
            case Kind.SELECT:
                return self._integer(z3.Z3_mk_ite, self._as_truth(args[0]), *map(self._as_number, args[1:]))
            case Kind.MUL:
                return reduce(self._times, args)
        return self._arithmetic(term, [self._as_number(arg) for arg in args])

    def _times(self, a: Any, b: Any) -> Any:
        # A factor that is a comparison becomes a choice, which keeps the formula linear.
        if isinstance(b, z3.BoolRef):
            a, b = b, a
        if isinstance(a, z3.BoolRef):
            return self._integer(z3.Z3_mk_ite, a, self._as_number(b), self._zero)
        return self._integer(_of_list(z3.Z3_mk_mul), a, b)

    def _arithmetic(self, term: Expr, args: list[Any]) -> Any:
        match term.kind:
            case Kind.NEG:
                return -args[0]
            case Kind.ADD | Kind.SUB:
                return self._integer(_of_list(z3.Z3_mk_add if term.kind is Kind.ADD else z3.Z3_mk_sub), *args)
            case Kind.DIV | Kind.MOD if self._simplify.bounds(term.args[0]).low >= 0:
                return self._integer(z3.Z3_mk_div if term.kind is Kind.DIV else z3.Z3_mk_mod, *args)
            case Kind.DIV | Kind.MOD:
                quotient = self._truncated(args[0], args[1], term.args[1].constant)
                if term.kind is Kind.DIV:
                    return quotient
                return self._integer(_of_list(z3.Z3_mk_sub), args[0], self._times(args[1], quotient))
            case Kind.MIN | Kind.MAX:
                wins = z3.Z3_mk_le if term.kind is Kind.MIN else z3.Z3_mk_ge
                return reduce(lambda a, b: self._integer(z3.Z3_mk_ite, self._boolean(wins, a, b), a, b), args)
            case Kind.NE:
                return self._boolean(_of_list(z3.Z3_mk_distinct), *args)
        return self._boolean(_RELATIONS[term.kind], *args)

    def _truncated(self, a: Any, b: Any, divisor: int | None) -> Any:
        """z3 divides so that the remainder is never negative, which is C's way only for a >= 0."""
        if divisor is None or divisor <= 0:
            return z3.If(a >= 0, a / b, -((-a) / b))
        # One division is much less work for z3 than a choice between two.
        is_negative, most = self._boolean(z3.Z3_mk_lt, a, self._zero), z3.IntVal(divisor - 1, self.context)
        rounding = self._integer(z3.Z3_mk_ite, is_negative, most, self._zero)
        return self._integer(z3.Z3_mk_div, self._integer(_of_list(z3.Z3_mk_add), a, rounding), b)


def _limit(solver: Any, steps: int) -> None:
    # Left to z3, Ctrl-C would end a query as undecided, and the program would go on.
    solver.set(rlimit=max(steps, 1), timeout=max(_BACKSTOP * steps // STEPS_PER_MS, TIMEOUT_MS), ctrl_c=False)


def _of_list(make: Callable[..., Any]) -> Callable[..., Any]:
    """For a C function that takes a count and an array."""
    return lambda context, *args: make(context, len(args), (z3.Ast * len(args))(*args))


def find(condition: Expr, assumptions: Assumptions, timeout_ms: int = TIMEOUT_MS) -> Answer:
    """Values at which the condition and the assumptions hold. Sizes can be 0, as they can for the simplifier.

    The limit is in steps, at their usual pace.
    """
    translation, conditions = Translation(assumptions.signed, least_size=0), [condition, *assumptions.conditions]
    try:
        model = translation.solve(translation.formula(conditions), timeout_ms * STEPS_PER_MS)
    except UndecidedError:
        return Answer(Verdict.UNDECIDED, {})
    if model is None:
        return Answer(Verdict.IMPOSSIBLE, {})
    values = translation.values(model, variables(conditions))
    return Answer(Verdict.POSSIBLE, {name_of(term): value for term, value in values.items()})
