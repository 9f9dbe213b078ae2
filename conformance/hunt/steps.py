"""The statements of a hunted kernel. Each gives its result's type, its text in PyPTO and its numbers in NumPy.

A step names its operands by their place in the kernel, so that the shrinker can rewire it. In NumPy, a value is an
array of its valid part alone.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from conformance.generator.builder import require
from conformance.reference import Array

F32, F16 = "DT_FP32", "DT_FP16"
BLOCK = 16
"""The length `n` of an iteration is from 1 to this."""


class Axis(NamedTuple):
    """Whole if `scale` is 0. Otherwise `scale * n + shift` elements are valid, but no more than fit."""

    size: int
    scale: int = 0
    shift: int = 0

    def valid(self, n: int) -> int:
        return min(max(self.scale * n + self.shift, 0), self.size) if self.scale else self.size

    @property
    def can_be_empty(self) -> bool:
        return self.valid(1) == 0

    def window(self, start: int, size: int) -> "Axis":
        require(start + size <= self.size)
        return Axis(size, self.scale, self.shift - start if self.scale else 0)

    def __str__(self) -> str:
        if not self.scale:
            return str(self.size)
        text = "n" if self.scale == 1 else f"n * {self.scale}"
        text += f" {'-+'[self.shift > 0]} {abs(self.shift)}" if self.shift else ""
        limits = ".max(0)" * (self.scale + self.shift < 0)
        limits += f".min({self.size})" * (self.scale * BLOCK + self.shift > self.size)
        return f"({text}){limits}" if limits and text != "n" else text + limits


class Type(NamedTuple):
    axes: tuple[Axis, ...]
    dtype: str = F32

    @property
    def sizes(self) -> list[int]:
        return [axis.size for axis in self.axes]

    @property
    def is_partial(self) -> bool:
        return any(axis.scale for axis in self.axes)

    @property
    def valid_shape(self) -> str:
        """The keyword argument, or nothing for a whole value."""
        return f", valid_shape=[{', '.join(map(str, self.axes))}]" if self.is_partial else ""

    def valid(self, n: int) -> list[int]:
        return [axis.valid(n) for axis in self.axes]

    def with_axis(self, place: int, *axes: Axis) -> "Type":
        return Type((*self.axes[:place], *axes, *self.axes[place + 1 :]), self.dtype)

    def whole(self) -> "Type":
        return Type(tuple(Axis(axis.size) for axis in self.axes), self.dtype)


class Operands(NamedTuple):
    """What a step's text can use."""

    name: str
    result: Type
    names: Sequence[str]
    types: Sequence[Type]


@dataclass(frozen=True)
class Step:
    inputs: tuple[int, ...] = field(default=(), kw_only=True)
    tile: tuple[int, ...] = field(default=(), kw_only=True)
    """Empty for a vector tile that splits nothing."""

    def type(self, *operands: Type) -> Type:
        """Raises InapplicableError if the operands do not fit."""
        raise NotImplementedError

    def text(self, it: Operands) -> list[str]:
        raise NotImplementedError

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class Load(Step):
    """A part of a parameter of its own. The kernel writes its text, and has its numbers."""

    of: Type
    start: tuple[int, ...] = ()
    """Where the part begins in a larger parameter. Empty if the parameter has just the part's size."""
    margin: int = 0
    """The parameter's rows after the part."""
    moves: bool = False
    """Whether each iteration reads its own rows."""

    def type(self, *operands: Type) -> Type:
        return self.of


@dataclass(frozen=True)
class Fill(Step):
    of: Type
    number: float = 3.0

    def type(self, *operands: Type) -> Type:
        return self.of

    def text(self, it: Operands) -> list[str]:
        return [f"{it.name} = pypto.full({self.of.sizes}, {self.number}, {self.of.dtype}{self.of.valid_shape})"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        return np.full(valid, self.number)


FORMULAS: dict[str, Callable[..., Array]] = {
    "{} + 1.0": lambda a: a + 1,
    "{} * 2.0": lambda a: a * 2,
    "pypto.abs({})": np.abs,
    "{} + {}": np.add,
    "{} - {}": np.subtract,
    "pypto.maximum({}, {})": np.maximum,
}


@dataclass(frozen=True)
class Elementwise(Step):
    formula: str = "{} + 1.0"

    def type(self, *operands: Type) -> Type:
        first, last = operands[0], operands[-1]
        require(first.dtype == last.dtype and len(first.axes) == len(last.axes))
        differing = [other for own, other in zip(first.axes, last.axes, strict=True) if own != other]
        require(differing in ([], [Axis(1)]))
        return first

    def text(self, it: Operands) -> list[str]:
        return [f"{it.name} = {self.formula.format(*it.names)}"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        return FORMULAS[self.formula](*operands)


@dataclass(frozen=True)
class Cast(Step):
    def type(self, *operands: Type) -> Type:
        return Type(operands[0].axes, F16 if operands[0].dtype == F32 else F32)

    def text(self, it: Operands) -> list[str]:
        return [f"{it.name} = pypto.cast({it.names[0]}, {it.result.dtype})"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        return operands[0]


@dataclass(frozen=True)
class Window(Step):
    """A view of a part of one axis."""

    place: int
    start: int
    size: int
    states_shape: bool = False
    """Without `valid_shape`, a view clamps itself to its source."""
    alternates: bool = False
    """Whether even iterations begin at 0, which makes the offset symbolic."""

    def type(self, *operands: Type) -> Type:
        (source,) = operands
        require(self.place < len(source.axes) and not (self.alternates and source.axes[self.place].scale))
        return source.with_axis(self.place, source.axes[self.place].window(self.start, self.size))

    def text(self, it: Operands) -> list[str]:
        start = f"i % 2 * {self.start}" if self.alternates else str(self.start)
        offsets = ", ".join(start if place == self.place else "0" for place in range(len(it.result.axes)))
        valid = it.result.valid_shape * self.states_shape
        return [f"{it.name} = pypto.view({it.names[0]}, {it.result.sizes}, [{offsets}]{valid})"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        start = self.start * (iteration % 2 if self.alternates else 1)
        return operands[0].take(np.arange(start, start + valid[self.place]), self.place)


@dataclass(frozen=True)
class Narrow(Step):
    """A view that gives a whole axis the iteration's length."""

    place: int

    def type(self, *operands: Type) -> Type:
        (source,) = operands
        require(self.place < len(source.axes) and not source.axes[self.place].scale)
        require(source.sizes[self.place] > 1)
        return source.with_axis(self.place, Axis(source.sizes[self.place], 1))

    def text(self, it: Operands) -> list[str]:
        return [f"{it.name} = {_narrowed(it.names[0], it.result)}"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        return operands[0].take(np.arange(valid[self.place]), self.place)


def _narrowed(name: str, to: Type) -> str:
    return f"pypto.view({name}, {to.sizes}, {[0] * len(to.axes)}{to.valid_shape})"


def _restored(it: Operands) -> list[str]:
    """Follows a statement whose result the front end marks valid in full."""
    return [f"{it.name} = {_narrowed(it.name, it.result)}"] * it.result.is_partial


@dataclass(frozen=True)
class Reshape(Step):
    """Splits `parts` off the front of an axis or, with none, merges the axis with the next."""

    place: int
    parts: int = 0

    def type(self, *operands: Type) -> Type:
        (source,) = operands
        require(self.place + (not self.parts) < len(source.axes))
        axis = source.axes[self.place]
        if self.parts:
            require(len(source.axes) < 4 and axis.size % self.parts == 0 and (self.parts == 1 or not axis.scale))
            return source.with_axis(self.place, Axis(self.parts), axis._replace(size=axis.size // self.parts))
        inner = source.axes[self.place + 1]
        # Only then do the valid elements stay at the start of the merged axis.
        require(not inner.scale or axis == Axis(1))
        merged = inner if axis == Axis(1) else Axis(*(part * inner.size for part in axis))
        return source.with_axis(self.place + 1).with_axis(self.place, merged)

    def text(self, it: Operands) -> list[str]:
        return [f"{it.name} = pypto.reshape({it.names[0]}, {it.result.sizes}{it.result.valid_shape})"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        return operands[0].reshape(valid)


@dataclass(frozen=True)
class Transpose(Step):
    """Swaps an axis with the next."""

    place: int

    def type(self, *operands: Type) -> Type:
        (source,) = operands
        require(self.place + 1 < len(source.axes) <= 3)
        first, second = source.axes[self.place : self.place + 2]
        require(first.size > 1 and second.size > 1)
        return source.with_axis(self.place, second).with_axis(self.place + 1, first)

    def text(self, it: Operands) -> list[str]:
        return [f"{it.name} = pypto.transpose({it.names[0]}, {self.place}, {self.place + 1})"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        return operands[0].swapaxes(self.place, self.place + 1)


@dataclass(frozen=True)
class Join(Step):
    """Lays values side by side: with `concat`, or by writing each into a local tensor."""

    place: int
    is_concat: bool = False

    def type(self, *operands: Type) -> Type:
        require(len(operands) > self.is_concat and all(self.place < len(each.axes) for each in operands))
        require(len({each.with_axis(self.place) for each in operands}) == 1)
        *whole, last = (each.axes[self.place] for each in operands)
        require(not any(axis.scale for axis in whole) and not last.can_be_empty)
        before = sum(axis.size for axis in whole)
        joined = Axis(before + last.size, last.scale, before + last.shift if last.scale else 0)
        return operands[0].with_axis(self.place, joined)

    def text(self, it: Operands) -> list[str]:
        if self.is_concat:
            return [f"{it.name} = pypto.concat([{', '.join(it.names)}], {self.place})", *_restored(it)]
        lines = [f'{it.name} = pypto.tensor({it.result.sizes}, {it.result.dtype}, "{it.name}")']
        offsets = [0] * len(it.result.axes)
        for name, piece in zip(it.names, it.types, strict=True):
            lines.append(f"{it.name}.assemble({name}, {offsets})")
            offsets[self.place] += piece.sizes[self.place]
        return lines + _restored(it)

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        return np.concatenate(operands, self.place)


@dataclass(frozen=True)
class Reduce(Step):
    place: int
    function: str = "sum"

    def type(self, *operands: Type) -> Type:
        (source,) = operands
        require(source.dtype == F32 and self.place < len(source.axes) > 1)
        require(source.sizes[self.place] > 1 and not source.axes[self.place].can_be_empty)
        return source.with_axis(self.place, Axis(1))

    def text(self, it: Operands) -> list[str]:
        return [f"{it.name} = pypto.{self.function}({it.names[0]}, {self.place}, True)"]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        reduced: Array = getattr(np, self.function)(operands[0], self.place, keepdims=True)
        return reduced


@dataclass(frozen=True)
class Product(Step):
    """A matrix product, with batch axes if its operands have them."""

    cube: tuple[int, int, int] = (64, 64, 64)
    b_trans: bool = False
    splits_k: bool = False
    dtype: str = F32

    def type(self, *operands: Type) -> Type:
        left, right = operands
        require(left.dtype == right.dtype and len(left.axes) == len(right.axes) >= 2)
        k, n = reversed(right.axes[-2:]) if self.b_trans else right.axes[-2:]
        batch = left.axes[:-2]
        require(k == left.axes[-1] and not k.can_be_empty and batch == right.axes[:-2])
        require(not any(axis.scale for axis in batch) and math.prod(left.sizes[:-2]) <= 4)
        # The front end itself cuts a partial K wrongly, so no pass could be blamed.
        require(not self.splits_k or (not k.scale and not batch and self.dtype == F32))
        require(self.dtype in (F32, left.dtype))
        return Type((*left.axes[:-1], n), self.dtype)

    def text(self, it: Operands) -> list[str]:
        tiles = ", ".join(str([side, side]) for side in self.cube)
        return [
            f"pypto.set_cube_tile_shapes({tiles}{', True' * self.splits_k})",
            f"{it.name} = pypto.matmul({', '.join(it.names)}, {self.dtype}{', b_trans=True' * self.b_trans})",
            *_restored(it) * (len(it.result.axes) > 2),
        ]

    def numbers(self, valid: list[int], iteration: int, *operands: Array) -> Array:
        left, right = operands
        product: Array = left @ (right.swapaxes(-1, -2) if self.b_trans else right)
        return product
