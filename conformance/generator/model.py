"""What the generator knows about a kernel and the values in it."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum

MAX_RANK = 4


class Fault(StrEnum):
    """The kinds of valid-shape fault that can be planted."""

    READ_PAST_END = "read_past_end"
    WRITE_PAST_END = "write_past_end"
    DROPPED_TAIL = "dropped_tail"
    UNREAD_TAIL = "unread_tail"
    STUCK_OFFSET = "stuck_offset"
    LARGER_THAN_TILE = "larger_than_tile"
    RESHAPE_LOSES_TAIL = "reshape_loses_tail"
    VIEW_WIDENS = "view_widens"
    SCRATCH_LOSES_TAIL = "scratch_loses_tail"
    OPERANDS_DISAGREE = "operands_disagree"
    MATMUL_K = "matmul_k"


@dataclass(frozen=True)
class Kernel:
    """A module that defines the function `kernel`."""

    seed: int
    source: str
    steps: tuple[str, ...]
    fault: Fault | None
    fault_lines: tuple[int, ...]
    """The lines, counted from 1, at which a report of the fault is right: its cause, and where it takes effect."""
    parameters: tuple["Parameter", ...]
    reference: str
    """A module whose function `kernel` does the same in NumPy, with no fault. `conformance.reference` runs it."""


class DType(Enum):
    """An element type: its name in `pypto`, and its size in bytes."""

    F32 = ("DT_FP32", 4)
    F16 = ("DT_FP16", 2)
    BF16 = ("DT_BF16", 2)
    I64 = ("DT_INT64", 8)
    I32 = ("DT_INT32", 4)
    I16 = ("DT_INT16", 2)
    I8 = ("DT_INT8", 1)
    BOOL = ("DT_BOOL", 1)

    def __str__(self) -> str:
        return f"pypto.{self.value[0]}"

    @property
    def width(self) -> int:
        return self.value[1]


@dataclass(eq=False)
class Loop:
    """A loop that walks one axis of the main input in blocks."""

    index: str
    block: int
    total: int | None
    """The length of the axis, or None if it is dynamic."""
    strided: bool = False
    """Whether the index counts elements, and not blocks."""
    bound_by_output: bool = False
    ignores_tail: bool = False
    """Whether a planted fault takes the last block for a whole one."""
    pinned: bool = False
    """Whether steps must keep the axis as it is, because the output's size or a planted fault depends on it."""

    @property
    def length(self) -> str:
        """The kernel's variable for the length of the axis."""
        return f"length_{self.index}"

    @property
    def filled(self) -> str:
        """The kernel's variable for the valid size of this iteration's block."""
        return f"filled_{self.index}"

    @property
    def count(self) -> str:
        return f"({self.length} + {self.block - 1}) // {self.block}" if self.block > 1 else self.length

    def offset(self, size: int) -> str:
        """Where this iteration starts, in a tensor that holds `size` elements for each iteration."""
        if self.strided and size == self.block:
            return self.index
        number = f"{self.index} // {self.block}" if self.strided else self.index
        return number if size == 1 else f"{number} * {size}"


@dataclass(frozen=True)
class Axis:
    """One axis of a value. Each loop is carried by exactly one axis, which keeps the iterations' writes apart."""

    size: int
    loop: Loop | None = None
    partial: str | None = None
    """The valid size, as source text, or None if the axis is valid in full."""

    @property
    def valid(self) -> str:
        return self.partial or str(self.size)

    @property
    def offset(self) -> str:
        return self.loop.offset(self.size) if self.loop else "0"

    @property
    def plain(self) -> bool:
        """Whether the axis is whole and the same in every iteration, so that a step may resize or drop it."""
        return self.loop is None and self.partial is None

    @property
    def ragged(self) -> bool:
        """Whether the valid size is read from a tensor. Writing such an axis out would leave gaps."""
        return self.loop is None and self.partial is not None

    @property
    def pinned(self) -> bool:
        return self.loop is not None and self.loop.pinned

    @property
    def extent(self) -> int | None:
        """The size of a parameter that holds this axis for all iterations, or None if it is dynamic."""
        if self.loop is None:
            return self.size
        return self.loop.total and self.extent_for(self.loop.total)

    def extent_for(self, length: int) -> int:
        """The same, where the axis that its loop walks has this length."""
        assert self.loop
        if self.partial or self.loop.ignores_tail:
            return length * self.size // self.loop.block
        return -(-length // self.loop.block) * self.size

    def whole(self) -> "Axis":
        return replace(self, partial=None)


Axes = tuple[Axis, ...]


@dataclass(frozen=True)
class Parameter:
    name: str
    axes: Axes
    dtype: DType
    below: int | None = None
    """For indices: the size of what they index."""


@dataclass(frozen=True)
class Value:
    """A tensor variable of the kernel."""

    name: str
    axes: Axes
    dtype: DType

    def __str__(self) -> str:
        return self.name

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def is_partial(self) -> bool:
        return any(axis.partial for axis in self.axes)


def with_axis(axes: Axes, place: int, *replacements: Axis) -> Axes:
    """`axes`, with the one at `place` replaced by any number of others."""
    return (*axes[:place], *replacements, *axes[place + 1 :])


def sizes(axes: Axes) -> str:
    return str([axis.size for axis in axes])


def valid_sizes(axes: Axes) -> str:
    return f"[{', '.join(axis.valid for axis in axes)}]"


def offsets(axes: Axes) -> str:
    return f"[{', '.join(axis.offset for axis in axes)}]"


def block_of(tensor: object, axes: Axes) -> str:
    """This iteration's block, in NumPy. A slice stops at the array's end, so it needs no valid size."""
    parts = (f"{axis.offset}:{axis.offset} + {axis.valid if axis.ragged else axis.size}" for axis in axes)
    return f"{tensor}[{', '.join(parts)}]"
