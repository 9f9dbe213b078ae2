"""Which input elements each output element of an operation depends on.

A dependence is stated axis by axis. In `out[i, j] = sum(a[i, k] * b[k, j])`, axis 0 of `a` follows axis 0 of the
output, and its axis 1 is mixed. The checker reads that on symbols, and the replay on arrays.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from tilescope.graph.model import Operation, StaticShape
from tilescope.symbolic import Shape


class Flow(Enum):
    """The kind of dependence. It says what an operation demands of its operands."""

    CREATE = auto()
    WINDOW = auto()
    """Takes a tile out of its input."""
    PLACE = auto()
    """Puts its input into a part of its output."""
    TRANSPOSE = auto()
    RESHAPE = auto()
    REDUCE = auto()
    SORT = auto()
    SCAN = auto()
    MATMUL = auto()
    ELEMENTWISE = auto()
    CHOICE = auto()
    """Elementwise, but a mask chooses between the values."""
    EXPAND = auto()
    ALIGNED = auto()
    """Keeps elements in their order, with no demand that the operands agree."""
    GATHER = auto()
    SCATTER = auto()
    CONVOLUTION = auto()
    UNKNOWN = auto()
    """The opcode states no dependence, or the operands do not have the ranks that it needs."""


class Link(Enum):
    """How one axis of an input reaches the output."""

    FOLLOWS = auto()
    """A position of the output reads the matching position."""
    MIXED = auto()
    """All valid positions are combined, as in a sum."""
    RUNNING = auto()
    """A position of the output reads all positions up to its own."""
    PICKED = auto()
    """One position is read, and the values of another input say which."""
    ANY = auto()
    """Any position can reach any position of the output, but they are not combined."""


class Axis(NamedTuple):
    link: Link
    to: int | None = None
    """The output's axis."""
    step: int = 1
    per: int = 1
    start: int = 0
    width: int = 1
    """Position j of the output follows `width` positions, from `j * step // per + start` on."""

    @property
    def is_one_to_one(self) -> bool:
        return self.link is Link.FOLLOWS and self[2:] == (1, 1, 0, 1)


class Read(NamedTuple):
    """How an operation reads one input. Along an axis that no `Axis` leads to, the output repeats that input."""

    axes: tuple[Axis, ...] | None
    """None keeps the row-major order, as a reshape does."""
    source_offset: Shape = ()
    """Where the output starts in the input."""
    target_offset: Shape = ()
    """Where the input starts in the output."""
    is_alternative: bool = False
    """Whether a mask can choose another value in its place."""
    stops_at_valid: bool = False
    """Whether the input's padding is skipped, even where the output is valid."""

    @property
    def order(self) -> list[int]:
        """For each axis of a moved input, the output's."""
        return [axis.to or 0 for axis in self.axes or ()]


class Layout(NamedTuple):
    """All that a dependence is worked out from. The shapes are static, without the padding that only aligns them."""

    operation: Operation
    inputs: Sequence[StaticShape]
    output: StaticShape
    is_in_l0: bool = False
    """Whether the factors of a matmul have been loaded, and so are M × K and K × N."""


class Dependence(NamedTuple):
    flow: Flow
    reads: Callable[[Layout], Sequence[Read] | None]
    """One for each input. They hold for each output of the first one's shape. None where the shapes do not fit."""
