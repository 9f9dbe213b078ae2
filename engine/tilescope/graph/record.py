"""What was seen while a kernel's own file ran, and what no dump holds. It is kept in the run."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tilescope.graph.model import SourceLine

RECORD_FILE = "tilescope-calls.json"
RECORD_VERSION = 1

_Number = Annotated[str, Meta(pattern=r"^-?(inf|nan|\d+(\.\d+)?(e[+-]\d+)?)$")]
_Size = Annotated[int, Meta(ge=0)]


class Line(Struct, frozen=True):
    file: str
    line: int

    @property
    def source(self) -> SourceLine:
        return SourceLine(self.file, self.line)


class Parameter(Struct, frozen=True):
    name: str
    dtype: str
    shape: tuple[int | None, ...]
    """None stands for a dynamic size."""
    format: str = "ND"
    slot: int | None = None
    """The number that names it in the dumps."""


class Argument(Struct, frozen=True, omit_defaults=True):
    shape: tuple[_Size, ...]
    dtype: str
    values: tuple[int, ...] | None = None
    """The elements of a small integer tensor, in row-major order."""

    def elements(self) -> Iterator[tuple[tuple[int, ...], int]]:
        """Each recorded element, with its index."""
        return zip(product(*map(range, self.shape)), self.values, strict=False) if self.values else iter(())


class Call(Struct, frozen=True):
    at: Line | None
    arguments: tuple[Argument, ...]
    """One for each parameter."""


class Loop(Struct, frozen=True):
    at: Line
    name: str
    index: str
    submits: bool | None = None
    """Its `submit_before_loop`. None in a record that does not say."""
    callers: tuple[Line, ...] = ()
    """For a loop in a helper, the lines that called it, from the inside out."""


class Assemble(Struct, frozen=True):
    at: Line
    target: str


class Use(Struct, frozen=True):
    """A use of a parameter that can leave no trace in the dumps."""

    at: Line
    parameter: int
    """Its position."""
    how: Literal["element", "shape"]


class Variable(Struct, frozen=True, omit_defaults=True):
    """What one line assigns to a name: integers, or the kernel's parameters. With neither, it is something else."""

    at: Line
    function: str
    """Empty for a module's global."""
    name: str
    """It can be a path, such as `config.tile[0]`."""
    values: tuple[str, ...] = ()
    """As the compiler spells them. A line that runs several times can assign several."""
    parameters: tuple[int, ...] = ()
    """Their positions."""


class WhereConstants(Struct, frozen=True):
    """The two numbers of `where(mask, 1.0, 0.0)`, which no dump holds. They are text, since JSON has no infinity."""

    at: Line
    values: tuple[_Number, _Number]


class DroppedValidShape(Struct, frozen=True):
    """An in-place reshape was given a valid shape, which the compiler ignores."""

    at: Line


class Record(Struct, frozen=True, kw_only=True):
    version: int = RECORD_VERSION
    kernel: str
    at: Line | None = None
    parameters: tuple[Parameter, ...] = ()
    constants: dict[str, str] = {}
    """The kernel's plain Python arguments, as text."""
    calls: tuple[Call, ...] = ()
    """The distinct ones, in order."""
    loops: tuple[Loop, ...] = ()
    assembles: tuple[Assemble, ...] = ()
    uses: tuple[Use, ...] = ()
    variables: tuple[Variable, ...] = ()
    where_constants: tuple[WhereConstants, ...] = ()
    dropped_valid_shapes: tuple[DroppedValidShape, ...] = ()

    @property
    def slots(self) -> dict[int, str]:
        """Each parameter's name. Empty unless every slot is known."""
        known = {each.slot: each.name for each in self.parameters if each.slot is not None}
        return known if len(known) == len(self.parameters) else {}

    def constants_of_where(self, line: SourceLine) -> list[float] | None:
        """None unless the line has exactly one pair."""
        pairs = [each.values for each in self.where_constants if each.at.source == line]
        return list(map(float, pairs[0])) if len(pairs) == 1 else None

    def line_of_loop(self, index: str, inside: SourceLine | None) -> SourceLine | None:
        """Several loops can have one index's name. Then it is the nearest above `inside`, a line of its body."""
        lines = [loop.at.source for loop in self.loops if loop.index == index]
        above = [line for line in lines if inside and line.file == inside.file and line.line <= inside.line]
        return max(above) if above else lines[0] if len(set(lines)) == 1 else None

    def values(self, call: Call) -> dict[str, int]:
        """The call's sizes and elements under the names that shapes use, such as `x.shape[0]` and `lengths[2]`."""
        values: dict[str, int] = {}
        for parameter, argument in zip(self.parameters, call.arguments, strict=False):
            if len(argument.shape) == len(parameter.shape):
                values |= {f"{parameter.name}.shape[{axis}]": size for axis, size in enumerate(argument.shape)}
                values |= {f"{parameter.name}[{', '.join(map(str, at))}]": value for at, value in argument.elements()}
        return values
