"""Write a kernel's source text, statement by statement."""

import math
import random
from collections.abc import Callable, Collection, Sequence

from conformance.generator.model import Axes, Axis, DType, Value, offsets, sizes, valid_sizes

ALIGNMENT_BYTES = 32
# These two keep a tile inside local memory, and a kernel within a few hundred operations.
MAX_ELEMENTS = 6144
MAX_TILES = 4
INDENT = "    "


class InapplicableError(Exception):
    """A step does not fit the value that it was given."""


def require(condition: object) -> None:
    if not condition:
        raise InapplicableError


class Builder:
    """The parameters and statements of one kernel so far."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.parameters: list[str] = []
        self.preamble: list[str] = []
        self.body: list[str] = []
        self.blamed: list[int] = []
        self.depth = 1
        self.tile_shape: tuple[int, ...] = ()
        self.split_tiles = True

    def emit(self, statement: str) -> None:
        self.body.append(INDENT * self.depth + statement)

    def blame(self) -> None:
        """Count the last statement among the lines of the planted fault."""
        self.blamed.append(len(self.body) - 1)

    def attempt(self, step: Callable[["Builder", Value], Value], value: Value) -> Value | None:
        """Apply a step, or leave no trace of it if it does not fit."""
        parameters, body, tile_shape = len(self.parameters), len(self.body), self.tile_shape
        try:
            return step(self, value)
        except InapplicableError:
            del self.parameters[parameters:], self.body[body:]
            self.tile_shape = tile_shape
            return None

    def pick_axis(self, value: Value, fits: Callable[[Axis], object]) -> int:
        places = [place for place, axis in enumerate(value.axes) if fits(axis)]
        require(places)
        return self.rng.choice(places)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fresh_name(self) -> str:
        return f"v{len(self.body)}"

    def assign(self, expression: str, axes: Axes, dtype: DType) -> Value:
        value = Value(self.fresh_name(), axes, dtype)
        self.emit(f"{value} = {expression}")
        return value

    def parameter(self, axes: Axes, dtype: DType, name: str | None = None) -> str:
        """Declare a tensor that holds `axes` for all iterations."""
        return self.declare([axis.extent for axis in axes], dtype, name)

    def declare(self, extents: Sequence[int | None], dtype: DType, name: str | None = None) -> str:
        name = name or f"p{len(self.parameters)}"
        shape = ", ".join(str(extent or "pypto.DYNAMIC") for extent in extents)
        self.parameters.append(f"{name}: pypto.Tensor([{shape}], {dtype})")
        return name

    def load(self, axes: Axes, dtype: DType, name: str | None = None) -> Value:
        """This iteration's block of a new input."""
        name = self.parameter(axes, dtype, name)
        if all(axis.plain for axis in axes):
            return Value(name, axes, dtype)
        return self.assign(
            f"pypto.view({name}, {sizes(axes)}, {offsets(axes)}, valid_shape={valid_sizes(axes)})", axes, dtype
        )

    def narrow(self, value: Value, axes: Axes) -> Value:
        """View the start of a local tensor, with the valid shape of `axes`."""
        origin = [0] * len(axes)
        return self.assign(
            f"pypto.view({value}, {sizes(axes)}, {origin}, valid_shape={valid_sizes(axes)})", axes, value.dtype
        )

    def restore_valid_shape(self, value: Value, axes: Axes) -> Value:
        """Follow an operation whose result the front end marks valid in full."""
        return self.narrow(value, axes) if any(axis.partial for axis in axes) else value

    def convert(self, value: Value, *allowed: DType) -> Value:
        """`value`, cast if it has none of the allowed types."""
        if value.dtype in allowed:
            return value
        target = self.rng.choice(allowed)
        if DType.I8 in (value.dtype, target) and DType.F16 not in (value.dtype, target):
            value = self.convert(value, DType.F16)
        elif not {value.dtype, target} & {DType.F32, DType.F16} or {value.dtype, target} == {DType.F16, DType.BF16}:
            value = self.convert(value, DType.F32)
        self.tile(value.axes, value.dtype, target)
        return self.assign(f"pypto.cast({value}, {target})", value.axes, target)

    def tile(self, axes: Axes, *dtypes: DType, whole: Collection[int] = ()) -> None:
        """Set a vector tile for `axes` that does not split those in `whole`. It often stays as it was."""
        unit = ALIGNMENT_BYTES // min(dtype.width for dtype in dtypes)
        lengths = [axis.size for axis in axes]
        require(math.prod(lengths[:-1]) * _round_up(lengths[-1], unit) <= MAX_ELEMENTS)
        unsplit = set(whole) if self.split_tiles else set(range(len(axes)))
        if not (_suits(self.tile_shape, lengths, unit, unsplit) and self.chance(0.8)):
            self.set_tile(self._draw_tile(lengths, unit, unsplit))

    def set_tile(self, shape: Sequence[int]) -> None:
        if tuple(shape) != self.tile_shape:
            self.tile_shape = tuple(shape)
            self.emit(f"pypto.set_vec_tile_shapes({', '.join(map(str, shape))})")

    def _draw_tile(self, lengths: list[int], unit: int, unsplit: set[int]) -> list[int]:
        while True:
            shape = [
                length if place in unsplit or self.chance(0.4) else self.rng.randint(-(-length // 3), length)
                for place, length in enumerate(lengths)
            ]
            shape[-1] = _round_up(shape[-1], unit)
            if _suits(shape, lengths, unit, unsplit):
                return shape

    def render(self) -> tuple[str, tuple[int, ...]]:
        """The module's text, and the numbers of the blamed lines."""
        head = [
            "import pypto",
            "",
            "",
            "def kernel(",
            *(f"{INDENT}{parameter}," for parameter in self.parameters),
            "):",
            *(INDENT + statement for statement in self.preamble),
        ]
        return "\n".join([*head, *self.body, ""]), tuple(sorted({len(head) + 1 + line for line in self.blamed}))


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _suits(shape: Sequence[int], lengths: list[int], unit: int, unsplit: set[int]) -> bool:
    if len(shape) != len(lengths) or shape[-1] % unit:
        return False
    pieces = [-(-length // size) for length, size in zip(lengths, shape, strict=True)]
    return math.prod(pieces) <= MAX_TILES and all(pieces[place] == 1 for place in unsplit)
