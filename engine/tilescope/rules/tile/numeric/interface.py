"""What a numeric function is given and returns, and how poison passes through it.

Poison marks an element that holds no data: padding, unwritten memory, or a result that depends on either. It is kept
beside the numbers, so it works for integers too. A mask is None when no element is poisoned. Otherwise it has the
data's shape, and holds 0 for a clean element and else a tag that the executor gave out, which names the cause. Where
several tags meet, the largest stays.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct, field

from tilescope.graph.model import LOST, Version
from tilescope.rules.tile.numeric.rounding import Array, NotRunnableError, rounded, storage_type, widened

__all__ = [
    "TAG", "Array", "Block", "Computation", "Input", "NotRunnableError", "OutOfBounds", "Result", "Sizes", "Step",
    "Target", "Update", "compute", "concatenated", "joined",
]  # fmt: skip

Sizes: TypeAlias = tuple[int, ...]
TAG = np.uint32
"""The type of a poison mask."""


class Block(Struct, gc=False):
    """Numbers that start at a tensor's origin, and their poison. Nothing writes into these arrays later."""

    data: Array
    poison: Array | None = None

    def moved(self, move: Callable[[Array], Array]) -> "Block":
        """With the same rearrangement applied to the numbers and to their poison."""
        return Block(move(self.data), None if self.poison is None else move(self.poison))


class Update(Struct, gc=False):
    """A write to some elements of a tensor, `output[index] = data`. All other elements stay as they are."""

    index: tuple[Any, ...]
    """A NumPy index that lies inside the tensor."""
    data: Array
    poison: Array | None = None
    into: int | None = None
    """The input that the output updates in place. None where the output is a tensor of its own."""
    adds: bool = False
    """Whether to add to what is there. An element that is named twice then gets both."""


class Input(Struct, gc=False):
    data: Array
    """From the origin: the valid part, or more. Every element beyond this array is padding."""
    poison: Array | None
    valid: Sizes
    shape: Sizes
    """The static shape before alignment, with dynamic sizes filled in. An axis of size 1 broadcasts."""
    dtype: str
    memory: str = ""


class Target(Struct, gc=False):
    """An output that is still to be computed."""

    valid: Sizes
    shape: Sizes
    dtype: str


class OutOfBounds(Struct, gc=False):
    """An index, read from a tensor, that lies outside the tensor which it indexes."""

    operand: int
    """The position of the indexed input."""
    axis: int
    index: int
    size: int


class Step(Struct, gc=False):
    """One execution of one operation."""

    opcode: str
    attributes: Mapping[str, object]
    """By `attribute_name`, with every expression evaluated. One that is lost and in no listing is LOST."""
    inputs: Sequence[Input]
    outputs: Sequence[Target]
    new_poison: Callable[[int], int]
    """Gives the tag for the padding of the input at this position. It is called only when padding is read."""
    version: Version = Version.RELEASE
    exact: bool = False
    padding: float = float("nan")
    """The number that floating-point padding is taken to hold. Other padding holds 0."""
    out_of_bounds: list[OutOfBounds] = field(default_factory=list)
    """Filled in by the numeric function, for the executor to report."""

    def input(self, position: int = 0) -> Input:
        if position >= len(self.inputs):
            raise NotRunnableError("it needs {needed} input(s), and has {n}", needed=position + 1, n=len(self.inputs))
        return self.inputs[position]

    def read(self, position: int = 0, sizes: Sizes | None = None) -> Block:
        """An input's first `sizes` elements, by default its valid part, in the type that arithmetic is done in."""
        block = self.read_stored(position, sizes)
        block.data = widened(block.data)
        return block

    def read_stored(self, position: int = 0, sizes: Sizes | None = None) -> Block:
        """As `read`, but in the input's own type."""
        source = self.input(position)
        data, poison = source.data, source.poison
        if sizes is None:
            sizes = source.valid
        if data.shape == sizes:
            return Block(data, poison)
        if data.ndim != len(sizes):
            raise NotRunnableError(
                "input {position} has rank {found}, and must have rank {needed}",
                position=position, found=data.ndim, needed=len(sizes),
            )  # fmt: skip
        held = tuple(map(slice, sizes))
        data, poison = data[held], None if poison is None else poison[held]
        if data.shape == sizes or 0 in sizes:
            return Block(data.reshape(sizes), poison if poison is not None and poison.any() else None)
        held = tuple(map(slice, data.shape))
        is_float = widened(data[:0]).dtype.kind == "f"
        padded = np.full(sizes, self.padding if is_float else 0).astype(data.dtype)
        tags = np.full(sizes, self.new_poison(position), TAG)
        padded[held], tags[held] = data, 0 if poison is None else poison
        return Block(padded, tags)

    def read_broadcast(self, position: int, sizes: Sizes) -> Block:
        """An input for a result of these sizes. An axis of static size 1 keeps that size, for NumPy to broadcast."""
        shape = self.input(position).shape
        if 1 in shape or len(shape) < len(sizes):
            sizes = tuple(
                [min(n, 1) if whole == 1 else n for whole, n in zip(shape, sizes[-len(shape) :], strict=False)]
            )
        return self.read(position, sizes)

    def attribute(self, name: str, default: object = None) -> Any:
        value = self.attributes.get(name, default)
        # A dump writes an infinite constant as null.
        if value is LOST or (value is None and name in self.attributes):
            raise NotRunnableError("the dump has lost the attribute {name}, and no listing gives it", name=name)
        if value is None:
            raise NotRunnableError("the attribute {name} is missing", name=name)
        return value

    def number(self, name: str, default: float | None = None) -> int | float:
        if not isinstance(value := self.attribute(name, default), int | float):
            raise NotRunnableError("the attribute {name} must be a number, and is {value}", name=name, value=value)
        return value

    def integer(self, name: str, default: int | None = None) -> int:
        if not isinstance(value := self.attribute(name, default), int):
            raise NotRunnableError("the attribute {name} must be an integer, and is {value}", name=name, value=value)
        return int(value)

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.integer(name, default))

    def integers(self, name: str, default: Sequence[int] | None = None) -> Sizes:
        value = self.attribute(name, default)
        if not isinstance(value, list | tuple) or not all(isinstance(item, int) for item in value):
            raise NotRunnableError(
                "the attribute {name} must be a list of integers, and is {value}", name=name, value=value
            )
        return tuple(value)

    def axis(self, name: str = "axis", default: int | None = None) -> int:
        """An axis of the first input, counted from the front."""
        axis, rank = self.integer(name, default), len(self.input().valid)
        if not -rank <= axis < rank:
            raise NotRunnableError(
                "{name} is {axis}, but must be from {low} to {high} for this input",
                name=name, axis=axis, low=-rank, high=rank - 1,
            )  # fmt: skip
        return axis % rank

    def choice(self, name: str, options: Mapping[Any, Any], default: object = None) -> Any:
        """The option that an attribute selects."""
        value = self.attribute(name, default)
        if not isinstance(value, int | str) or value not in options:
            raise NotRunnableError("Tilescope cannot run it where {name} is {value}", name=name, value=value)
        return options[value]

    def constant(self, value: float, dtype: str) -> Array:
        """A constant as an operation on this dtype holds it, in the type that arithmetic is done in."""
        # The chip has no arithmetic in BF16, so the compiler does it in FP32, constants included.
        return widened(rounded(np.array(value), "FP32" if dtype == "BF16" else dtype, self.exact))

    def output_type(self, position: int = 0) -> np.dtype[Any]:
        return storage_type(self.outputs[position].dtype, self.exact)


Result: TypeAlias = Block | Update
Computation: TypeAlias = Callable[[Step], Result | Sequence[Result]]
"""A numeric function. It gives a result for each of the first outputs, and none for a scratch output."""


def joined(*masks: Array | None) -> Array | None:
    """The poison of a result that depends on each of these elements. The masks broadcast."""
    present = [mask for mask in masks if mask is not None]
    return reduce(np.maximum, present) if present else None


def concatenated(blocks: list[Block], axis: int) -> Block:
    data = np.concatenate([block.data for block in blocks], axis)
    if all(block.poison is None for block in blocks):
        return Block(data)
    masks = [np.broadcast_to(TAG(0) if block.poison is None else block.poison, block.data.shape) for block in blocks]
    return Block(data, np.concatenate(masks, axis))


def compute(function: Computation, step: Step) -> list[Result]:
    """Run a numeric function, and round its results to the outputs' dtypes. Raises NotRunnableError."""
    if not step.outputs:
        raise NotRunnableError("it needs {needed} output(s), and has {n}", needed=1, n=0)
    with np.errstate(all="ignore"):
        try:
            returned = function(step)
        except (ValueError, IndexError, TypeError) as error:
            # Our own format lets a person write any operands, and NumPy says best what does not fit.
            raise NotRunnableError("its operands do not fit together: {cause}", cause=str(error).strip()) from error
        results = [returned] if isinstance(returned, Block | Update) else list(returned[: len(step.outputs)])
        for result, target in zip(results, step.outputs, strict=False):
            result.data = rounded(result.data, target.dtype, step.exact)
            if (poison := result.poison) is not None:
                result.poison = np.broadcast_to(poison, result.data.shape) if poison.any() else None
    return results
