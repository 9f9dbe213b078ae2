"""What a CANN rule sees: one use of an operator, with its inputs by name and its attributes typed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import inf
from typing import Any, NamedTuple, NoReturn

from tilescope.diagnostics import Message, Words, translatable, with_and, with_or
from tilescope.formats.io.limits import MAX_RANK
from tilescope.graph.dtypes import CANN_NUMBERS
from tilescope.graph.model import Elements
from tilescope.rules.cann.core.definition import Definition, Instances
from tilescope.rules.families import Refusal, best_known, checked_axis, shape_text, the_attribute, the_input
from tilescope.symbolic import Expr, ExprLike, Shape, Simplifier, as_expr, unknown
from tilescope.symbolic.intervals import Interval

PLAIN_FORMAT = "ND"


class UnknownRankError(Exception):
    """A rule asked for a shape whose rank is unknown, so the ranks of its outputs are unknown too."""


class TensorInfo(NamedTuple):
    shape: Shape | None = None
    """None is an unknown rank."""
    dtype: str = ""
    """CANN's name, such as float16. Empty where it is not given."""
    format: str = PLAIN_FORMAT
    values: Elements | None = None

    @property
    def graph_format(self) -> str:
        """The format as a graph spells it, where the plain one is empty."""
        return "" if self.format == PLAIN_FORMAT else self.format


@dataclass
class Call:
    """Wherever a method takes `which`, that is an input's name or its declared index."""

    definition: Definition
    inputs: Sequence[TensorInfo]
    """Flat."""
    input_instances: Instances
    output_instances: Instances
    attributes: Mapping[str, Any]
    """Those that were given, without the defaults."""
    declared_outputs: Sequence[TensorInfo] = ()
    platform: str = ""
    simplify: Simplifier = field(default_factory=Simplifier)
    identity: str = "out"
    """Keeps this operation's unknown sizes apart from those of others in a graph."""
    limits: list[tuple[Expr, Expr | Interval]] = field(default_factory=list, init=False)
    """What the rule has required sizes to equal or lie within. It narrows the ranges of the outputs."""
    _fresh: "count[int]" = field(default_factory=count, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.definition.name

    def input_name(self, which: str | int) -> str:
        return which if isinstance(which, str) else self.definition.inputs[which].name

    def subject(self, *inputs: str | int) -> Message:
        """How a refusal names these inputs."""
        names = [self.input_name(which) for which in inputs] or [""]
        return Message("inputs {names}", names=with_and(names)) if names[1:] else the_input(names[0])

    def tensors(self, which: str | int) -> Sequence[TensorInfo]:
        """Every tensor of a declared input: none for an absent one, and any number for a dynamic one."""
        declared = [port.name for port in self.definition.inputs].index(self.input_name(which))
        start = self.input_instances.position(declared) or 0
        return self.inputs[start : start + self.input_instances.counts[declared]]

    def has(self, which: str | int) -> bool:
        return bool(self.tensors(which))

    def input(self, which: str | int = 0) -> TensorInfo:
        if not (tensors := self.tensors(which)):
            self.refuse(self.subject(which), "a tensor", Message("none"))
        return tensors[0]

    def shape(self, which: str | int = 0, rank: int | Collection[int] | None = None, least_rank: int = 0) -> Shape:
        """An input's shape. If its rank is unknown the rule ends here, and no output has a known rank."""
        if (shape := self.input(which).shape) is None:
            raise UnknownRankError
        ranks = [rank] if isinstance(rank, int) else rank
        if len(shape) < least_rank or (ranks is not None and len(shape) not in ranks):
            expected = Message("{n} or more", n=least_rank) if ranks is None else _alternatives(ranks)
            self.refuse(self.subject(which), Message("rank {n}", n=expected), shape_text(shape))
        return shape

    def shape_or_unknowns(self, which: str | int, rank: int) -> Shape:
        """The shape of an input that must have this rank, with every size unknown if its rank is."""
        return self.unknowns(rank) if self.input(which).shape is None else self.shape(which, rank)

    def dtype(self, which: str | int = 0, among: Collection[str] | None = None) -> str:
        """An input's dtype. One that is not given is empty, and is not refused."""
        dtype = self.input(which).dtype
        if dtype and among is not None and dtype not in among:
            self.refuse(self.subject(which), Message("dtype {choices}", choices=_alternatives(among)), dtype)
        return dtype

    def sizes(self, which: str | int) -> Shape | None:
        """The elements of a constant integer input, which may be named. None if it is absent or not such a constant."""
        tensors = self.tensors(which)
        if not tensors or (values := tensors[0].values) is None or "float" in tensors[0].dtype:
            return None
        sizes = tuple(value for value in values if isinstance(value, Expr))
        return sizes if len(sizes) == len(values) else None

    def values(self, which: str | int) -> list[int] | None:
        """The same as plain integers, or None unless every one is a number."""
        sizes = self.sizes(which)
        numbers = [size.constant for size in sizes or () if size.constant is not None]
        return None if sizes is None or len(numbers) < len(sizes) else numbers

    def numbers(self, which: str | int) -> list[float] | None:
        """The elements of a constant input of any dtype."""
        values = self.input(which).values if self.has(which) else None
        numbers = [value.constant if isinstance(value, Expr) else value for value in values or ()]
        return None if values is None or None in numbers else [number for number in numbers if number is not None]

    def declared_output(self, position: int = 0) -> TensorInfo:
        """The dtype and format that an output has before inference."""
        return self.declared_outputs[position] if position < len(self.declared_outputs) else TensorInfo()

    def output_count(self, name: str) -> int:
        return self.output_instances.counts[[port.name for port in self.definition.outputs].index(name)]

    def attribute(self, name: str) -> Any:
        """Its value or default. A required attribute that is missing is refused only now, when a rule needs it."""
        if (value := self.attributes.get(name, self.definition.attributes[name].default)) is None:
            self.refuse(the_attribute(name), "a value", Message("none"))
        return value

    def integer(self, name: str) -> int:
        return int(self.attribute(name))

    def flag(self, name: str) -> bool:
        return bool(self.attribute(name))

    def integers(self, name: str, length: int | Collection[int] | None = None) -> list[int]:
        values, lengths = list(self.attribute(name)), [length] if isinstance(length, int) else length
        if lengths is not None and len(values) not in lengths:
            self.refuse(the_attribute(name), Message("{choices} integers", choices=_alternatives(lengths)), values)
        return values

    def text(self, name: str, among: Collection[str] | None = None) -> str:
        if (value := str(self.attribute(name))) not in (among or [value]):
            self.refuse(the_attribute(name), _alternatives(among or ()), repr(value))
        return value

    def axis(self, name: str, rank: int) -> int:
        """An attribute that is an axis, counted from the front."""
        return checked_axis(self.integer(name), rank, the_attribute(name))

    def named_dtype(self, name: str) -> str:
        """The dtype that an attribute holds CANN's number for."""
        if (number := self.integer(name)) not in CANN_NUMBERS:
            self.refuse(the_attribute(name), "CANN's number for a dtype", number)
        return CANN_NUMBERS[number]

    def unknown(self) -> Expr:
        """A size that is known only when the operator runs."""
        return unknown(f"{self.identity}:{next(self._fresh)}")

    def unknowns(self, rank: int) -> Shape:
        self.require(rank <= MAX_RANK, "the output", Message("rank {n} or less", n=MAX_RANK), rank)
        return tuple(self.unknown() for _ in range(rank))

    def bounds(self, size: ExprLike) -> Interval:
        size = as_expr(size)
        return self.simplify.bounds(size) if size.constant is None else Interval(size.constant, size.constant)

    def refuse(self, subject: Words, expected: object, found: object) -> NoReturn:
        raise Refusal(subject, expected, found)

    def require(self, holds: object, subject: Words, expected: object, found: object) -> None:
        if not holds:
            self.refuse(subject, expected, found)

    def equal(self, subject: Words, found: ExprLike, expected: ExprLike, because: Words = "") -> Expr:
        """Refuse two sizes that surely differ, and give the better known one. `because` names the expected one."""
        found, expected = as_expr(found), as_expr(expected)
        if not (found.has_unknown or expected.has_unknown) and self.bounds(found - expected).truth:
            self.refuse(
                subject,
                Message("{size} ({why})", size=expected, why=translatable(because)) if because else expected,
                found,
            )
        self.limits += [(found, expected), (expected, found)]
        return best_known(found, expected)

    def within(self, subject: Words, size: ExprLike, low: int | None = None, high: int | None = None) -> None:
        """Refuse a size that is surely outside these limits, both included."""
        bounds = self.bounds(size)
        if low is not None and bounds.high < low:
            self.refuse(subject, Message("at least {n}", n=low), size)
        if high is not None and bounds.low > high:
            self.refuse(subject, Message("at most {n}", n=high), size)
        self.limits.append((as_expr(size), Interval(-inf if low is None else low, inf if high is None else high)))


def _alternatives(choices: Collection[object]) -> object:
    if isinstance(choices, range) and len(choices) > 2:
        return Message("{first} to {last}", first=choices[0], last=choices[-1])
    return with_or(sorted(map(str, choices)) if isinstance(choices, set | frozenset) else choices)
