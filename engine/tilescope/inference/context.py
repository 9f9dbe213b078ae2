"""What a rule sees and returns. The context checks operands and attributes, so a rule holds only its formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

from msgspec import Struct

from tilescope.diagnostics import Message, PicklableError
from tilescope.graph.dtypes import BYTES
from tilescope.graph.model import DYNAMIC, LOST, Elements, Operation, StaticShape, TensorId, Version, attribute_name
from tilescope.inference.result import Notes
from tilescope.symbolic import Expr, ExprLike, Shape, Simplifier, integer, maximum, unknown


class RuleError(PicklableError):
    """The operation's operands or attributes are wrong."""

    def __init__(self, template: str, /, **arguments: object) -> None:
        self.message = Message(template, **arguments)
        super().__init__(self.message)


class NotInferableError(RuleError):
    """Nothing is wrong, but the file lacks what the rule needs. The outputs keep the shapes that they have."""


class LostAttribute(Message):
    """A reason to keep a shape that is always worth showing: the dump has lost an attribute that the rule reads."""


class LostAttributeError(NotInferableError):
    def __init__(self, name: str) -> None:
        self.message = LostAttribute("the dump has lost the attribute {name}, which the rule reads", name=name)
        self.args = (self.message,)


class Output(Struct, frozen=True, gc=False):
    """One output, for a rule with more to say than a shape."""

    shape: Sequence[ExprLike] | None
    """None is an unknown rank."""
    dtype: str = ""
    kept: Message | None = None
    """Why the shape is the file's own, and not worked out."""
    format: str = ""
    values: Elements | None = None


RuleResult: TypeAlias = Output | Sequence[ExprLike | Sequence[ExprLike] | Output]
"""One shape for every output, or a list with one for each."""


class Operand(Struct, frozen=True, gc=False):
    id: TensorId
    valid: Shape | None
    """An input's valid shape, or what an output has so far."""
    declared: Shape | None
    static: StaticShape | None
    unpadded: StaticShape | None
    dtype: str
    memory: str
    writers: Sequence[Operation]
    format: str = ""
    values: Elements | None = None
    first_writer: str = ""
    """The opcode that gave an output the shape that it has so far."""

    def static_shape(self, *, unpadded: bool = False) -> StaticShape:
        if (shape := self.unpadded if unpadded else self.static) is None:
            raise RuleError("the rule needs the static shape of tensor {id}", id=self.id)
        return shape

    def full(self, *, unpadded: bool = False) -> Shape:
        """The valid shape of this tensor if all of it holds data."""
        return whole(self.id, self.static_shape(unpadded=unpadded))

    @property
    def element_bytes(self) -> int:
        if self.dtype not in BYTES:
            raise RuleError("the rule needs the dtype of tensor {id}", id=self.id)
        return BYTES[self.dtype]


def is_shape(value: object) -> TypeGuard[Shape]:
    if type(value) is not tuple:
        return False
    for size in value:  # noqa: SIM110  (twice as fast as `all`, and every rule's result comes through here)
        if type(size) is not Expr:
            return False
    return True


def whole(tensor: TensorId, static: StaticShape) -> Shape:
    if DYNAMIC not in static:
        return tuple(map(integer, static))
    return tuple([unknown(f"{tensor}:{axis}") if n == DYNAMIC else integer(n) for axis, n in enumerate(static)])


def same_size(simplify: Simplifier, a: Expr, b: Expr) -> bool:
    """Whether two valid sizes surely hold the same data. Below zero and zero are both empty."""
    if a is b or simplify.same(a, b):
        return True
    return min(simplify.bounds(a).low, simplify.bounds(b).low) < 0 and simplify.same(maximum(a, 0), maximum(b, 0))


@dataclass(slots=True)
class RuleContext:
    opcode: str
    attributes: Mapping[str, object]
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    version: Version
    deriving: bool
    """Whether to work the shape out even where the compiler would hand back the declared one."""
    simplify: Simplifier
    notes: Notes | None = None
    """The rule may set it."""

    def input(self, position: int = 0) -> Operand:
        if position >= len(self.inputs):
            raise RuleError("it needs {needed} input(s), and has {n}", needed=position + 1, n=len(self.inputs))
        return self.inputs[position]

    def output(self, position: int = 0) -> Operand:
        if position >= len(self.outputs):
            raise RuleError("it needs {needed} output(s), and has {n}", needed=position + 1, n=len(self.outputs))
        return self.outputs[position]

    def valid(self, position: int = 0, *, rank: int | None = None, least_rank: int = 0) -> Shape:
        """The valid shape of an input."""
        operand = self.inputs[position] if position < len(self.inputs) else self.input(position)
        if (shape := operand.valid) is None:
            raise NotInferableError("the rank of input {id} is unknown", id=operand.id)
        if rank is not None and rank != len(shape):
            raise RuleError(
                "rank mismatch: input {id} has rank {found}, and must have rank {needed}",
                id=operand.id, found=len(shape), needed=rank,
            )  # fmt: skip
        if len(shape) < least_rank:
            raise RuleError(
                "rank mismatch: input {id} has rank {found}, and must have rank at least {needed}",
                id=operand.id, found=len(shape), needed=least_rank,
            )  # fmt: skip
        return shape

    def has(self, name: str) -> bool:
        return attribute_name(name) in self.attributes

    def attribute(self, name: str, default: object = None) -> object:
        value = self.attributes.get(attribute_name(name), default)
        if value is LOST:
            raise LostAttributeError(name)
        if value is None:
            raise RuleError("the attribute {name} is missing", name=name)
        return value

    def integer(self, name: str, default: int | None = None) -> int:
        if not isinstance(value := self.attribute(name, default), int):
            raise RuleError("the attribute {name} must be an integer, and is {value}", name=name, value=value)
        return int(value)

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.integer(name, default))

    def integers(self, name: str, default: Sequence[int] | None = None) -> list[int]:
        value = self.attribute(name, default)
        if not isinstance(value, list | tuple) or not all(isinstance(item, int) for item in value):
            raise RuleError("the attribute {name} must be a list of integers, and is {value}", name=name, value=value)
        return list(value)

    def sizes(self, name: str, *, rank: int | None = None) -> Shape | None:
        """An attribute that is an offset or a shape, or None where the operation has none."""
        value = self.attribute(name, ())
        if is_shape(value) and (rank is None or rank == len(value)):
            return value or None
        if not isinstance(value, list | tuple) or not all(isinstance(item, int | Expr) for item in value):
            raise RuleError("the attribute {name} must be a list of sizes, and is {value}", name=name, value=value)
        if value and rank not in (None, len(value)):
            raise RuleError(
                "rank mismatch: the attribute {name} has {found} item(s), and the tensor has rank {rank}",
                name=name, found=len(value), rank=rank,
            )  # fmt: skip
        return tuple([integer(item) if isinstance(item, int) else item for item in value]) or None

    def axis(self, name: str, rank: int) -> int:
        return self.checked_axis(name, self.integer(name), rank)

    def checked_axis(self, name: str, axis: int, rank: int) -> int:
        """The axis counted from the front."""
        if not -rank <= axis < rank:
            raise RuleError(
                "{name} is {axis}, but must be from {low} to {high} for this input",
                name=name, axis=axis, low=-rank, high=rank - 1,
            )  # fmt: skip
        return axis % rank

    def same(self, a: Expr, b: Expr) -> bool:
        return same_size(self.simplify, a, b)

    def keep(self, reason: Message, position: int = 0) -> Output:
        """An output as the file declares it, or else valid in full."""
        target = self.output(position)
        return Output(target.declared or target.full(), kept=reason)
