"""What is known where a function runs: its loops, its branch, and the arguments of the call that reached it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

from msgspec import structs

from tilescope.graph.model import Body, Function, Operation, SourceLine, Tensor, TensorId
from tilescope.symbolic import Assumptions, Expr, Kind, Shape, Simplifier, Substitution, apply, symbol, variables
from tilescope.symbolic.terms import node, subterms


@dataclass(frozen=True)
class Loop:
    """`for index in range(begin, end, step)`"""

    index: str
    begin: Expr
    end: Expr
    step: Expr
    unroll: int = 1
    """How many of the kernel's iterations one of these holds."""
    source: SourceLine | None = field(default=None, compare=False)

    def __hash__(self) -> int:
        """Nests are the keys of many tables, and these two tell their loops apart."""
        return hash((self.index, self.end.digest))

    @property
    def limits(self) -> Shape:
        return self.begin, self.end, self.step

    @property
    def runs_once(self) -> bool:
        """The compiler wraps every kernel in such a loop."""
        return (self.begin.constant, self.end.constant) == (0, 1)

    @property
    def descends(self) -> bool:
        return (self.step.constant or 0) < 0

    @cached_property
    def plain_limits(self) -> Shape:
        """Simplified. The end of an unrolled form repeats the ends of all forms before it."""
        return Simplifier(Assumptions(signed=frozenset(variables(self.limits)))).shape(self.limits)

    def conditions(self) -> list[Expr]:
        return list(self._conditions)

    @cached_property
    def _conditions(self) -> list[Expr]:
        index, (begin, end, _) = symbol(self.index), self.plain_limits
        starts, stops = (Kind.LE, Kind.GT) if self.descends else (Kind.GE, Kind.LT)
        found = [apply(starts, index, begin), apply(stops, index, end)]
        if self.step.constant not in (1, -1):
            found.append(apply(Kind.EQ, (index - begin) % self.step, 0))
        return found


def conditions_of(loops: Iterable[Loop]) -> list[Expr]:
    """What holds in every iteration of a nest."""
    return [condition for loop in loops for condition in loop.conditions()]


class CallSite(NamedTuple):
    caller: str
    operation: int
    subgraph: int


class Entrance(NamedTuple):
    """The operation of a model that runs a body, and where that operation runs."""

    caller: Function
    scope: "Scope"
    operation: Operation
    body: Body


@dataclass(frozen=True, eq=False)
class Scope:
    loops: tuple[Loop, ...] = ()
    """Outermost first."""
    conditions: tuple[Expr, ...] = ()
    has_ranges: bool = False
    """Whether `loops` is complete. A single dump does not hold its loops."""
    call: CallSite | None = None
    arguments: Mapping[int | None, Mapping[str, Expr]] = field(default_factory=dict)
    """The value of each `args[n]`, by subgraph. The key None serves a whole leaf."""
    leaf_sizes: Mapping[str, Expr] = field(default_factory=dict)
    """What each `sym_…` stands for."""
    operands: Mapping[TensorId, Shape] = field(default_factory=dict)
    """The valid shapes of the tensors that this call passes for a leaf's incasts and outcasts."""
    entrance: Entrance | None = None
    passed: Mapping[TensorId, Tensor] | None = None
    """What a body's operation passes for its incasts. None until the caller is inferred."""

    @property
    def unroll(self) -> int:
        """How many of the kernel's iterations one run of the function holds."""
        return prod(loop.unroll for loop in self.loops)

    @property
    def stride(self) -> int:
        """It grows with unrolling, also where the kernel repeats the work itself, as with `loop_unroll`."""
        return prod(abs(loop.step.constant or 1) for loop in self.loops)

    @cached_property
    def assumptions(self) -> Assumptions:
        known = _inside(self.loops)
        return known._replace(conditions=(*known.conditions, *self.conditions))

    def conditions_outside(self, depth: int) -> tuple[Expr, ...]:
        """Those that name no index but of the outermost `depth` loops."""
        return _without(self.conditions, frozenset(symbol(loop.index) for loop in self.loops[depth:]))

    def resolver(self) -> Callable[[Shape, int], Shape]:
        """Gives a shape of one of the function's subgraphs in the kernel's terms."""
        sizes = Substitution(self.leaf_sizes)
        calls = {subgraph: Substitution(values) for subgraph, values in self.arguments.items()}

        def resolve(shape: Shape, subgraph: int) -> Shape:
            bind = calls.get(None) or calls.get(subgraph) or sizes
            return tuple(_still_symbolic(size, bind(sizes(size))) for size in shape)

        return resolve

    def specialise(self, function: Function) -> Function:
        """The function with its call parameters replaced by what they stand for in the kernel."""
        if self.passed:
            return replace(function, tensors={**function.tensors, **self.passed})
        if not (self.arguments or self.leaf_sizes or self.operands):
            return function
        resolve = self.resolver()

        def resolve_tensor(tensor: Tensor) -> Tensor:
            if tensor.id in self.operands or tensor.declared is None:
                return structs.replace(tensor, declared=self.operands.get(tensor.id))
            writers = function.writers.get(tensor.id)
            subgraph = writers[0].subgraph if writers else tensor.subgraph
            return structs.replace(tensor, declared=resolve(tensor.declared, subgraph))

        def resolve_operation(op: Operation) -> Operation:
            shapes = {name: resolve(shape, op.subgraph) for name in op.attributes if (shape := op.expressions(name))}
            return structs.replace(op, attributes={**op.attributes, **shapes})

        return replace(
            function,
            tensors={tensor.id: resolve_tensor(tensor) for tensor in function.tensors.values()},
            operations=[resolve_operation(operation) for operation in function.operations],
        )


@lru_cache(maxsize=256)
def _inside(loops: tuple[Loop, ...]) -> Assumptions:
    """Branches share a nest, and nests share their outer loops."""
    if not loops:
        return Assumptions()
    known, loop = _inside(loops[:-1]), loops[-1]
    lowest = loop.end + 1 if loop.descends else loop.begin
    low = Simplifier(known).bounds(lowest).low if lowest.constant is None else lowest.constant
    signed = () if low >= 0 else (symbol(loop.index),)
    return Assumptions((*known.conditions, *loop.conditions()), known.signed.union(signed))


@lru_cache(maxsize=256)
def _without(conditions: tuple[Expr, ...], indices: frozenset[Expr]) -> tuple[Expr, ...]:
    return tuple(each for each in conditions if indices.isdisjoint(subterms([each])))


def _still_symbolic(written: Expr, value: Expr) -> Expr:
    """A parameter is no constant to the elementwise rule, even in a call that passes a constant for it."""
    return node(Kind.ADD, [value]) if written.constant is None and value.constant is not None else value
