"""What an ONNX rule sees: inputs at their declared places, and parameters that are an input or an attribute."""

from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from math import inf
from typing import TypeAlias

from tilescope.caching import once_per_object
from tilescope.diagnostics import Message, Severity
from tilescope.formats.io.limits import MAX_RANK
from tilescope.graph.model import Elements
from tilescope.graph.onnx_terms import DOMAIN, DTYPES, MAX_ELEMENTS, NODE, OMITTED_INPUTS, OMITTED_OUTPUTS, OPSET
from tilescope.inference.calling import Outcome
from tilescope.inference.context import NotInferableError, Operand, Output, RuleContext, RuleError
from tilescope.inference.notes import stated
from tilescope.inference.registry import rule
from tilescope.inference.result import Notes, Visit
from tilescope.rules.families import broadcast, checked_axis
from tilescope.rules.geometry import sizes as geometry
from tilescope.rules.geometry.conditions import recording, require, require_broadcast
from tilescope.rules.onnx.elements import NOT_KNOWN, element_count, whole_number
from tilescope.symbolic import (
    Evaluator,
    Expr,
    ExpressionError,
    ExprLike,
    Kind,
    Shape,
    Simplifier,
    any_of,
    apply,
    as_expr,
    integer,
    maximum,
    unknown,
)


class Node:
    __slots__ = ("_omitted", "op", "simplify", "visits")

    def __init__(self, op: RuleContext) -> None:
        self.op, self.simplify = op, op.simplify
        self.visits: list[Visit] = []
        self._omitted = op.integers(OMITTED_INPUTS) if OMITTED_INPUTS in op.attributes else ()

    @property
    def name(self) -> str:
        return self.op.opcode.partition("::")[2]

    def declared_outputs(self) -> int:
        return len(self.op.outputs) + len(self.op.integers(OMITTED_OUTPUTS, []))

    def before(self, opset: int) -> bool:
        """Whether the model's operator set is older than this. A graph that names none has the newest."""
        return self.op.integer(OPSET, opset) < opset

    def has(self, place: int) -> bool:
        return place not in self._omitted and place < len(self.op.inputs) + len(self._omitted)

    def _position(self, place: int) -> int:
        if not self._omitted:
            return place
        if place in self._omitted:
            raise RuleError("input {place} is omitted, and is required", place=place)
        return place - sum(omitted < place for omitted in self._omitted)

    def input(self, place: int = 0) -> Operand:
        return self.op.input(self._position(place))

    def shape(self, place: int = 0, *, rank: int | None = None, least_rank: int = 0) -> Shape:
        return self.op.valid(self._position(place), rank=rank, least_rank=least_rank)

    def shapes(self) -> list[Shape]:
        return [self.op.valid(position) for position in range(max(len(self.op.inputs), 1))]

    def elements(self, place: int) -> Elements | None:
        """A small input's elements, with NOT_KNOWN for those that depend on data. None where it is not small."""
        operand = self.input(place)
        if operand.values is not None:
            return operand.values
        count = element_count(operand.valid)
        return (NOT_KNOWN,) * count if count is not None and count <= MAX_ELEMENTS else None

    def sizes(self, place: int, attribute: str = "") -> list[Expr | None]:
        """A list that is an input or, in older operator sets, an attribute. None is an item that depends on data."""
        if attribute and not self.has(place):
            return [integer(item) for item in self.op.integers(attribute)]
        if (values := self.elements(place)) is None:
            raise NotInferableError("the length of input {id} is not known before the run", id=self.input(place).id)
        return list(map(whole_number, values))

    def scalar(self, place: int) -> Expr:
        """A size that is given as a tensor of one element."""
        values = self.input(place).values
        return (whole_number(values[0]) if values else None) or self.unknown(f"input {place}")

    def integers(self, place: int, attribute: str) -> list[int] | None:
        """As `sizes`, for a list that must be numbers. None where it is omitted."""
        if not self.has(place):
            return self.op.integers(attribute) if self.op.has(attribute) else None
        items = self.sizes(place)
        numbers = [item.constant for item in items if item and item.constant is not None]
        if len(numbers) < len(items):
            raise NotInferableError("its {name} are not known before the run", name=attribute)
        return numbers

    def axis(self, rank: int, default: int | None = None) -> int:
        return checked_axis(self.op.integer("axis", default), rank)

    def axes(self, rank: int) -> list[int]:
        """The axes counted from the front, and all of them where none are given."""
        given = self.op.integers("axes", [])
        return geometry.distinct_axes("axes", given, rank) if given else list(range(rank))

    def positive(self, name: str, default: int | None = None) -> int:
        if (value := self.op.integer(name, default)) < 1:
            raise RuleError("the attribute {name} is {value}, and must be positive", name=name, value=value)
        return value

    def dtype_in(self, name: str, default: str = "") -> str:
        """The type that an attribute names by its number."""
        if not (number := self.op.integer(name, 0 if default else None)) and default:
            return default
        if number not in DTYPES:
            raise RuleError("the attribute {name} is {number}, which is no element type", name=name, number=number)
        return DTYPES[number]

    def unknown(self, tag: int | str) -> Expr:
        """A size that only the run decides."""
        return unknown(f"{self.op.output().id}:{tag}")

    def or_unknown(self, sizes: Sequence[Expr | None]) -> Shape:
        return tuple([size or self.unknown(d) for d, size in enumerate(sizes)])

    def broadcast(self, *shapes: Shape) -> Shape:
        distinct = dict.fromkeys(filter(None, shapes))
        if len(distinct) <= 1:
            return next(iter(distinct), ())
        shape = broadcast(list(distinct), simplify=self.simplify) or ()
        require_broadcast(list(distinct))
        return tuple(map(self._larger, shape))

    def stretch(self, place: int, target: Shape | None) -> None:
        """An optional input, such as a bias, must broadcast to `target` and leave it as it is."""
        if target is None or not self.has(place) or (shape := self.input(place).valid) is None:
            return
        cause = Message("the shape {first} does not broadcast to {second}", first=shape, second=target)
        for size, wanted in zip(reversed(shape), reversed(target), strict=False):
            if size is not wanted and size is not geometry.ONE:
                fits = self.simplify(any_of(apply(Kind.EQ, size, wanted), apply(Kind.EQ, size, 1)))
                if fits.constant == 0:
                    raise RuleError("{cause}", cause=stated(cause, Evaluator({})))
                require(fits, cause)

    def warn_unless(self, holds: Expr, cause: Message) -> None:
        """Where the condition fails, the specification and onnxruntime give different shapes."""
        require(self.simplify(holds), cause, Severity.WARNING)

    def _larger(self, size: Expr) -> Expr:
        """`select(a == 1, b, a)` is the larger of the two where neither is empty, and that often simplifies."""
        if size.kind is Kind.SELECT and size.args[0].kind is Kind.EQ:
            condition, b, a = size.args
            if condition.args != (a, geometry.ONE):
                return size
            if min(self.simplify.bounds(n).low for n in (a, b)) >= 1:
                return maximum(a, b)
            for window, width in ((a, b), (b, a)):
                if self._is_window(window, width):
                    require(apply(Kind.GE, window, 1), Message("a slice of a table starts past the table's end"))
                    return width
        return size

    def _is_window(self, size: Expr, width: Expr) -> bool:
        """Whether the size is that of `width` rows of a table, such as a decoder's positions, cut at its end."""
        is_clamp = size.kind is Kind.MAX and any(arg.kind is Kind.MIN and width in arg.args for arg in size.args)
        bounds = self.simplify.bounds(size)
        return is_clamp and bounds.low == 0 and bounds.high < inf and self.simplify.bounds(width).low >= 1


Result: TypeAlias = Output | tuple[ExprLike, ...]
"""A plain shape has the first input's type, and so has an Output that names none."""
OnnxRule: TypeAlias = Callable[[Node], Result | list[Result]]
"""A list has an item for each declared output, including those that the node omits."""


@once_per_object
def _answers(_simplifier: Simplifier) -> dict[Hashable, tuple[list[Outcome], Notes | None]]:
    """A model's layers ask the same questions again and again. An answer holds under one simplifier's assumptions."""
    return {}


def operator(*names: str, domain: str = DOMAIN) -> Callable[[OnnxRule], OnnxRule]:
    """Register a rule for these operators. One string may hold several names."""

    def register(function: OnnxRule) -> OnnxRule:
        @wraps(function)
        def infer(op: RuleContext) -> list[Outcome]:
            known = _answers(op.simplify)
            if (answer := known.get(question := _question(op))) is None:
                answer = _answer(op, function)
                # Each node's unknown sizes are its own.
                if not any(size.has_unknown for output in answer[0] for size in output.shape or ()):
                    known[question] = answer
            outputs, op.notes = answer
            return outputs

        rule(*(f"{domain}::{name}" for name in " ".join(names).split()), tiled=False)(infer)
        return function

    return register


def _question(op: RuleContext) -> Hashable:
    """All that a rule can see."""
    attributes = {**op.attributes, NODE: None}
    # Most nodes have only the reader's two attributes, and `repr` is slow.
    spelled = opset if len(attributes) == 2 and type(opset := attributes.get(OPSET)) is int else repr(attributes)
    return op.opcode, spelled, len(op.outputs), *[(x.valid, x.dtype, x.values) for x in op.inputs]


def _answer(op: RuleContext, function: OnnxRule) -> tuple[list[Outcome], Notes | None]:
    node = Node(op)
    with recording() as conditions:
        try:
            outputs = _outputs(op, function(node))
        except ExpressionError as error:
            raise RuleError("{cause}", cause=error) from None
    return outputs, Notes(conditions, node.visits) if conditions or node.visits else None


def _outputs(op: RuleContext, result: Result | list[Result]) -> list[Outcome]:
    omitted = op.integers(OMITTED_OUTPUTS, [])
    results = [item for k, item in enumerate(result if isinstance(result, list) else [result]) if k not in omitted]
    if len(op.outputs) > len(results):
        raise RuleError("it has {n} outputs, and can have only {most}", n=len(op.outputs), most=len(results))
    return [_finished(op, item) for item in results[: len(op.outputs)]]


def _finished(op: RuleContext, result: Result) -> Outcome:
    """Simplified at each step, so that a size which comes back to `batch` is `batch` to the next rule."""
    output = result if isinstance(result, Output) else Output(result)
    if (shape := output.shape) is not None:
        if len(shape) > MAX_RANK:
            raise RuleError("its result has rank {rank}, and the limit is {limit}", rank=len(shape), limit=MAX_RANK)
        shape = tuple([size if size.constant is not None else op.simplify(size) for size in map(as_expr, shape)])
        if any((size.constant or 0) < 0 for size in shape):
            raise RuleError("its result would have the shape {shape}", shape=geometry.listed(shape))
    dtype = output.dtype or (op.inputs[0].dtype if op.inputs and not output.kept else "")
    return Outcome(shape, dtype, output.kept, values=output.values)
