"""One inferred graph with everything that its table, picture and inspector ask of it, each worked out once."""

from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property

from tilescope.graph import facts
from tilescope.graph.folding import Structure, fold_by_structure
from tilescope.graph.model import GraphKind, TensorId
from tilescope.inference.result import Result
from tilescope.shapes.bindings import Variable, free_variables
from tilescope.shapes.comparison import Agreement, Comparer
from tilescope.shapes.defaults import default_values
from tilescope.shapes.iterations import Iterations
from tilescope.shapes.preconditions import Precondition, preconditions
from tilescope.shapes.requirements import failures, with_failures
from tilescope.symbolic import Evaluator, all_of


class Inspection:
    def __init__(self, result: Result) -> None:
        self.result = result
        self._general = result
        self.blocked: Collection[TensorId] = ()
        """The tensors that are never computed, at the sizes that `at` was given."""
        self.function = result.function
        self.is_model = result.function.kind is GraphKind.MODEL
        self.compare = self._general_compare = Comparer(result)
        self.iterations = Iterations(result.scope)

    @cached_property
    def variables(self) -> list[Variable]:
        return free_variables(self._general)

    @cached_property
    def defaults(self) -> dict[str, int]:
        return default_values(self._general, self.variables)

    @cached_property
    def structure(self) -> Structure:
        return fold_by_structure(self.function, self.result.order)

    @property
    def preconditions(self) -> list[Precondition]:
        return preconditions(self._general)

    def at(self, values: Mapping[str, int]) -> "Inspection":
        """At sizes that an operation of a model refuses, it has an error and nothing after it has a shape."""
        if not self.is_model or not self.runs_at(values):
            return self
        found = failures(self._general, Evaluator(values))
        if not (found.diagnostics or found.blocked or self.result is not self._general):
            return self
        failed = copy(self)
        failed.result, failed.blocked = with_failures(self._general, found), found.blocked
        failed.compare = Comparer(failed.result)
        failed.compare.derived = with_failures(self._general_compare.derived, found)
        return failed

    def is_marked(self, tensor: TensorId) -> bool:
        """Whether the declared and derived shapes can differ on a tensor that something reads."""
        return not facts.is_unread(self.function, tensor) and self.compare(tensor).agreement is Agreement.DIFFERS

    def runs_at(self, values: Mapping[str, int]) -> bool:
        """False where the values lie outside the loops or the branch. The simplified shapes do not hold there."""
        if self.iterations.runs(values) == []:
            return False
        evaluate = Evaluator(values)
        return all(evaluate.attempt(all_of(fact)) != 0 for fact in self.result.scope.assumptions.conditions)
