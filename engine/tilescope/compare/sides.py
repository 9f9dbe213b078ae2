"""The two graphs of a diff, each as its file has it or as inference leaves it, and how their expressions compare."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tilescope.compare.values import Detail, Text, Values
from tilescope.formats.pypto.fields import DumpedFunction
from tilescope.graph.model import NO_SUBGRAPH, Function, TensorId
from tilescope.graph.order import topological_order
from tilescope.graph.run import Entry
from tilescope.graph.scope import Scope
from tilescope.inference.result import Result
from tilescope.symbolic import Shape


class Side(NamedTuple):
    function: Function
    scopes: Sequence[Scope]
    """One for each call. They give the values of the function's call parameters."""
    valid: Mapping[TensorId, Shape | None]
    """Of every tensor, in the order of computation."""
    dump: DumpedFunction | None = None

    def valid_shape(self, tensor: TensorId) -> "Written":
        return self.about(tensor, self.valid[tensor])

    def about(self, tensor: TensorId, shape: Shape | None) -> "Written":
        writers = self.function.writers.get(tensor)
        return Written(shape, writers[0].subgraph if writers else self.function.tensors[tensor].subgraph)


class Written(NamedTuple):
    """Expressions, and the subgraph whose call gives their parameters."""

    shape: Shape | None
    subgraph: int = NO_SUBGRAPH


def as_inferred(result: Result) -> Side:
    scope = replace(result.scope, arguments={}, leaf_sizes={})  # They are substituted already.
    return Side(result.specialised, [scope], {tensor: shapes.raw for tensor, shapes in result.shapes.items()})


def as_dumped(entry: Entry, scopes: Sequence[Scope]) -> Side:
    """With nothing inferred, and nothing that the reader put back."""
    function = entry.load()
    if function.unrepaired:
        function = replace(function, operations=[function.unrepaired.get(op.id, op) for op in function.operations])
    used = [tensor for op in topological_order(function).operations for tensor in (*op.inputs, *op.outputs)]
    tensors = function.tensors
    valid = {t: tensors[t].declared for t in (*function.incasts, *used, *tensors) if t in tensors}
    return Side(function, scopes, valid, DumpedFunction(entry.read(), function.magic))


class Expressions:
    """Compares in the kernel's terms: at every call where the sides are one function of one run, else at the first."""

    def __init__(self, first: Side, second: Side, *, share_ids: bool) -> None:
        self.respelled = 0
        """How many pairs of one function differed only in spelling."""
        self._share_ids = share_ids
        has_same_calls = share_ids and len(first.scopes) == len(second.scopes)
        self._calls = list(zip(first.scopes, second.scopes, strict=False))[: None if has_same_calls else 1]
        self.has_parameters = any(scope.arguments or scope.leaf_sizes for scope in self._calls[0])
        self._values: dict[object, Values] = {}
        self._resolvers: dict[Scope, Callable[[Shape, int], Shape]] = {}
        self._memo: dict[tuple[Text, Written, Written], Detail | None] = {}

    def detail(self, name: Text, before: Written, after: Written) -> Detail | None:
        if before.shape == after.shape and (self._share_ids or not self.has_parameters):
            return None
        if (name, before, after) not in self._memo:
            self._memo[name, before, after] = self._first_difference(name, before, after)
        found = self._memo[name, before, after]
        self.respelled += self._share_ids and found is None
        return found

    def _first_difference(self, name: Text, before: Written, after: Written) -> Detail | None:
        for call, (a, b) in enumerate(self._calls):
            if (nests := (a.loops, a.conditions, b.loops, b.conditions)) not in self._values:
                self._values[nests] = Values(a, b)
            if found := self._values[nests].detail(name, self._resolved(before, a), self._resolved(after, b)):
                return found._replace(call=call)
        return None

    def _resolved(self, written: Written, scope: Scope) -> Shape | None:
        if written.shape is None or not (scope.arguments or scope.leaf_sizes):
            return written.shape
        if scope not in self._resolvers:
            self._resolvers[scope] = scope.resolver()
        return self._resolvers[scope](written.shape, written.subgraph)
