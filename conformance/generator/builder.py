"""Write a kernel's source text, statement by statement, and the same in NumPy beside it."""

import math
import random
from collections.abc import Callable, Collection, Sequence

from conformance.generator.model import Axes, Axis, DType, Parameter, Value, block_of, offsets, sizes, valid_sizes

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
        self.parameters: list[Parameter] = []
        self.declarations: list[str] = []
        self.preamble: list[str] = []
        self.body: list[str] = []
        self.reference: list[str] = []
        self.blamed: list[int] = []
        self.depth = 1
        self.tile_shape: tuple[int, ...] = ()
        self.split_tiles = True

    def emit(self, statement: str, numpy: str = "") -> None:
        self.body.append(INDENT * self.depth + statement)
        self.reference.append(numpy and INDENT * self.depth + numpy)

    def also(self, numpy: str) -> None:
        """For a statement that takes a second one in NumPy."""
        self.reference[-1] += f"; {numpy}"

    def blame(self) -> None:
        """Count the last statement among the lines of the planted fault."""
        self.blamed.append(len(self.body) - 1)

    def attempt(self, step: Callable[["Builder", Value], Value], value: Value) -> Value | None:
        """Apply a step, or leave no trace of it if it does not fit."""
        parameters, body, tile_shape = len(self.parameters), len(self.body), self.tile_shape
        try:
            return step(self, value)
        except InapplicableError:
            del self.parameters[parameters:], self.declarations[parameters:], self.body[body:], self.reference[body:]
            self.tile_shape, self.blamed = tile_shape, [line for line in self.blamed if line < body]
            return None

    def pick_axis(self, value: Value, fits: Callable[[Axis], object]) -> int:
        places = [place for place, axis in enumerate(value.axes) if fits(axis)]
        require(places)
        return self.rng.choice(places)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fresh_name(self) -> str:
        return f"v{len(self.body)}"

    def assign(self, expression: str, axes: Axes, dtype: DType, numpy: str) -> Value:
        """In NumPy, a value is an array of its valid part alone."""
        value = Value(self.fresh_name(), axes, dtype)
        self.emit(f"{value} = {expression}", f'{value} = held({numpy}, "{dtype.name}")')
        return value

    def parameter(self, axes: Axes, dtype: DType, name: str | None = None, below: int | None = None) -> str:
        """Declare a tensor that holds `axes` for all iterations."""
        name = name or f"p{len(self.parameters)}"
        return self.declare(Parameter(name, axes, dtype, below), [axis.extent for axis in axes])

    def declare(self, parameter: Parameter, extents: Sequence[int | None]) -> str:
        shape = ", ".join(str(extent or "pypto.DYNAMIC") for extent in extents)
        self.parameters.append(parameter)
        self.declarations.append(f"{parameter.name}: pypto.Tensor([{shape}], {parameter.dtype})")
        return parameter.name

    def load_indices(self, axes: Axes, below: int) -> Value:
        return self.load(axes, DType.I32, below=below)

    def load(self, axes: Axes, dtype: DType, name: str | None = None, below: int | None = None) -> Value:
        """This iteration's block of a new input."""
        name = self.parameter(axes, dtype, name, below)
        if all(axis.plain for axis in axes):
            return Value(name, axes, dtype)
        call = f"pypto.view({name}, {sizes(axes)}, {offsets(axes)}, valid_shape={valid_sizes(axes)})"
        block = self.assign(call, axes, dtype, block_of(name, axes))
        if any(axis.loop and axis.loop.ignores_tail for axis in axes):
            self.blame()
        return block

    def narrow(self, value: Value, axes: Axes) -> Value:
        """View the start of a local tensor, with the valid shape of `axes`."""
        call = f"pypto.view({value}, {sizes(axes)}, {[0] * len(axes)}, valid_shape={valid_sizes(axes)})"
        return self.assign(call, axes, value.dtype, f"{value}[{', '.join(f':{axis.size}' for axis in axes)}]")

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
        return self.assign(f"pypto.cast({value}, {target})", value.axes, target, str(value))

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
            *(f"{INDENT}{parameter}," for parameter in self.declarations),
            "):",
            *(INDENT + statement for statement in self.preamble),
        ]
        return "\n".join([*head, *self.body, ""]), tuple(sorted({len(head) + 1 + line for line in self.blamed}))

    def render_reference(self) -> str:
        lengths = (INDENT + statement for statement in self.preamble if "pypto" not in statement)
        head = f"def kernel({', '.join(parameter.name for parameter in self.parameters)}):"
        return "\n".join([head, *lengths, *filter(None, self.reference), ""])


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _suits(shape: Sequence[int], lengths: list[int], unit: int, unsplit: set[int]) -> bool:
    if len(shape) != len(lengths) or shape[-1] % unit:
        return False
    pieces = [-(-length // size) for length, size in zip(lengths, shape, strict=True)]
    return math.prod(pieces) <= MAX_TILES and all(pieces[place] == 1 for place in unsplit)
