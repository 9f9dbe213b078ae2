"""A lesson's graph: its shapes as it states them and as they really are, at any setting of the sliders."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple, TypeAlias

from msgspec import structs

from tilescope import rules as _builtin_rules  # noqa: F401  (importing registers them)
from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import DYNAMIC, Operation, TensorId
from tilescope.graph.run import Run
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy, Result
from tilescope.lessons.schema import GraphSource, Slider
from tilescope.shapes.comparison import Agreement, ValueComparer
from tilescope.shapes.defaults import settle_indices
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator, Expr, Printer, Shape, name_of, parse, simplify, substitute, symbol, variables

Values: TypeAlias = Mapping[str, int]
"""By slider."""
Sizes: TypeAlias = tuple[int, ...]

_MAX_SETTINGS = 2000


class Tile(NamedTuple):
    """One tensor, in numbers."""

    room: Sizes
    stated: Sizes
    """The valid shape that the graph claims."""
    real: Sizes
    """The part that holds data."""
    is_whole: bool
    """Whether its size follows its data, so that it has no padding."""


class Example:
    def __init__(self, run: Run, source: GraphSource, sliders: Mapping[str, Slider]) -> None:
        self.run, self._source = run, source
        self.function = run.function
        self._scope = scopes_of(run, self.function)[0]
        self.real = infer_function(self.function, self._scope, Policy.DERIVE)
        self.stated = self.real if source.mended else infer_function(self.function, self._scope, Policy.KEEP)
        self._inspection = Inspection(self.real)
        self.loops = [loop for loop in self._inspection.iterations.loops if not loop.runs_once]
        self.is_known_late = bool(source.when_run)
        self._terms = {name: simplify(parse(slider.stands_for or name)) for name, slider in sliders.items()}
        self._short = {name_of(term): name for name, term in self._terms.items()}
        self.printer = Printer(self._short)
        late = [parse(str(size)) for given in source.when_run.values() for size in (*given.shape, given.rank or 0)]
        used = {variable.name for variable in self._inspection.variables} | set(map(name_of, variables(late)))
        self.pass_slider = source.pass_slider
        if self.pass_slider and self.pass_slider not in sliders:
            raise InputError(Place(within="pass_slider"), Message("the lesson has no such slider"))
        used.add(self.pass_slider)
        self.sliders = {name: slider for name, slider in sliders.items() if name_of(self._terms[name]) in used}
        self.symbols = list(dict.fromkeys([*self.sliders, *(loop.index for loop in self.loops)]))
        self.spellings = list(dict.fromkeys([*self.symbols, *self.long_names(dict.fromkeys(self.symbols, 0))]))
        """What an answer can call them: `n`, and the `x.shape[0]` that it stands for."""

    def tensor(self, name: str) -> TensorId:
        tensor = self._source.names.get(name, name)
        if tensor not in self.real.shapes:
            known = ", ".join(map(str, islice(self._source.names or self.real.shapes, 12)))
            cause = Message("the graph has no tensor {name}", name=name)
            raise InputError(Place(), cause, Message("It has: {names}", names=known))
        return tensor

    def label(self, operation: Operation) -> str:
        return operation.label or self._source.words.get(operation.opcode, "")

    def term(self, text: str) -> Expr:
        """An expression over the sliders, in the graph's own terms."""
        return substitute(parse(text), self._terms)

    def long_names(self, values: Values) -> dict[str, int]:
        return {name_of(self._terms[name]) if name in self._terms else name: n for name, n in values.items()}

    def short_names(self, values: Mapping[str, int]) -> dict[str, int]:
        found = {self._short.get(name, name): n for name, n in values.items()}
        return {name: found[name] for name in self.symbols if name in found}

    def evaluator(self, values: Values) -> Evaluator:
        """A slider that is not given is at its start."""
        starts = {name: slider.start for name, slider in self.sliders.items()}
        return Evaluator({loop.index: 0 for loop in self._scope.loops} | self.long_names({**starts, **values}))

    def settled(self, wanted: Values) -> dict[str, int]:
        """Every slider's value, with each loop index held in its loop. One that is not given is at the tail."""
        values = self.long_names({name: slider.start for name, slider in self.sliders.items()} | dict(wanted))
        return self.short_names(values | settle_indices(self._inspection.iterations, values, values)[0])

    def runs_at(self, values: Values) -> bool:
        return self._inspection.runs_at(self.evaluator(values).values)

    def iterations(self, values: Values) -> range:
        """Of the outermost loop."""
        begin, end, step = map(self.evaluator(values), self.loops[0].limits)
        return range(begin, end, step or 1)

    def settings(self, fixed: Values) -> Iterator[dict[str, int]]:
        """The sliders' settings at which the graph runs, smallest first."""
        ranges = [[fixed[name]] if name in fixed else range(s.min, s.max + 1) for name, s in self.sliders.items()]
        for numbers in islice(product(*ranges), _MAX_SETTINGS):
            values = dict(zip(self.sliders, numbers, strict=True))
            if self.runs_at(settled := self.settled(values)) and values.items() <= settled.items():
                yield settled

    def difference(self, first: Shape, second: Shape, fixed: Values) -> tuple[Agreement, dict[str, int]]:
        """Whether the two can differ at any size, and where. A size that the sliders can show is preferred."""
        limits = [term for loop in self.loops for term in (symbol(loop.index), *loop.limits)]
        matter = {*fixed, *self.short_names(dict.fromkeys(map(name_of, variables([*first, *second, *limits])), 0))}
        resting = {name: slider.start for name, slider in self.sliders.items() if name not in matter}
        for values in self.settings({**resting, **fixed}):
            evaluate = self.evaluator(values)
            if evaluate.shape(first) != evaluate.shape(second):
                return Agreement.DIFFERS, {name: n for name, n in values.items() if name in matter} or values
        bound = self.long_names(fixed)
        held = [parse(f"{name} == {value}") for name, value in bound.items()]
        scope = replace(self._scope, conditions=(*self._scope.conditions, *held))
        agreement, witness = ValueComparer(self.real.simplify, scope).compare(first, second, are_sizes=False)
        return agreement, self.settled(self.short_names(witness | bound))

    def tile(self, tensor: TensorId, values: Values) -> Tile:
        """Raises ExpressionError where a size has no value."""
        evaluate = self.evaluator(values)
        if self.is_known_late:
            sizes = self._when_run(tensor, evaluate)
            return Tile(sizes, sizes, sizes, is_whole=True)
        stated, real = (_sizes(tensor, result, evaluate) for result in (self.stated, self.real))
        static = self.real.shapes[tensor].static or (DYNAMIC,) * len(stated)
        if not len(static) == len(stated) == len(real):
            raise InputError(Place(tensor=tensor), Message("its shapes differ in rank"))
        room = tuple(size if n == DYNAMIC else n for n, size in zip(static, stated, strict=True))
        return Tile(room, stated, real, DYNAMIC in static)

    def _when_run(self, tensor: TensorId, evaluate: Evaluator) -> Sizes:
        tensors = dict(self.function.tensors)
        for name, given in self._source.when_run.items():
            sizes = tuple(evaluate(self.term(str(size))) for size in given.shape)
            sizes = sizes[: evaluate(self.term(given.rank))] if given.rank else sizes
            tensors[self.tensor(name)] = structs.replace(tensors[self.tensor(name)], shape=sizes, declared=None)
        result = infer_function(replace(self.function, tensors=tensors), self._scope, Policy.DERIVE)
        if result.errors:
            raise InputError(result.errors[0].place._replace(file=""), result.errors[0].message)
        return _sizes(tensor, result, evaluate)


def _sizes(tensor: TensorId, result: Result, evaluate: Evaluator) -> Sizes:
    shape = result.shapes[tensor].valid
    if shape is None or any(size.has_unknown for size in shape):
        hint = Message("Say under when_run what the inputs turn out to be.")
        raise InputError(Place(tensor=tensor), Message("a size is unknown, so it cannot be drawn"), hint)
    return tuple(max(evaluate(size), 0) for size in shape)
