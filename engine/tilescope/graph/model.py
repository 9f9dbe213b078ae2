"""A graph is a value: inference and edits return new objects and never change these."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple, NoReturn, TypeAlias

from msgspec import Struct

from tilescope.diagnostics import ChoiceError, Diagnostic, Message, Place, Words
from tilescope.language import N_
from tilescope.symbolic import Expr, Shape
from tilescope.symbolic.terms import as_expr

TensorId: TypeAlias = int | str
StaticShape: TypeAlias = tuple[int, ...]
Elements: TypeAlias = tuple[Expr | float, ...]
"""The elements of a small tensor, flat. Integers are expressions."""

DYNAMIC = -1
"""A static dimension whose size is known only at run time."""
UNKNOWN_RANK = -2
"""Alone in a written shape, as `[-2]`. The model itself has None for it."""
NO_SUBGRAPH = -1
_BOOKKEEPING = re.compile(r"\w+_ALLOC|(\w+_)?SYNC_\w+|BAR\.\w+|PHASE\d*|NOP")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MADE_UP_NAME = re.compile(r"^(View|Assemble)_|CAST_(LOCAL_BUF|SYMBOL)|^[ab]L[01]Tensor$|^TensorC$")


class Lost(Enum):
    """The value of an attribute that the compiler had and did not write down."""

    LOST = N_("not in the dump")


LOST = Lost.LOST


class Version(StrEnum):
    """The PyPTO whose formulas apply."""

    RELEASE = "0.2.0"
    CANN_9_1 = "9.1.0"
    MASTER = "master"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ChoiceError(Message("there are no rules for PyPTO version {name}", name=value), cls)


class Provenance(Enum):
    """Where a graph came from. Its reader says so."""

    COMPILER = auto()
    """PyPTO dumped it. The function's `version` says which PyPTO."""
    TYPED = auto()
    """It is in our own format."""
    MODEL = auto()


class GraphKind(StrEnum):
    TENSOR = N_("tensor graph")
    TILE = N_("tile graph")
    ROOT = N_("execute graph")
    LEAF = N_("block graph")
    CONTROL = N_("control flow")
    MODEL = N_("ONNX model")
    OTHER = N_("graph")


class SourceLine(NamedTuple):
    file: str
    line: int

    @property
    def is_in_compiler(self) -> bool:
        """A line is that of the innermost frame, which can be one of PyPTO's own helpers."""
        return "-packages/pypto/" in self.file

    def __str__(self) -> str:
        return f"{self.file.replace(chr(92), '/').rpartition('/')[2]}:{self.line}"


class Tensor(Struct, frozen=True, gc=False):
    id: TensorId
    shape: StaticShape | None = None
    """The static shape. None where the file gives none, or the rank is unknown."""
    declared: Shape | None = None
    """The valid shape that the file gives."""
    name: str = ""
    dtype: str = ""
    memory: str = ""
    unpadded: StaticShape | None = None
    """The static shape before it was padded for alignment."""
    subgraph: int = NO_SUBGRAPH
    buffer: TensorId | None = None
    """The raw tensor on which this one is a window, at `offset`."""
    buffer_shape: StaticShape | None = None
    offset: StaticShape = ()
    address: tuple[int, int] | None = None
    format: str = ""
    """A layout such as NCHW. Empty for the plain one."""
    values: Elements | None = None
    dynamic_offset: Shape | None = None
    """Replaces `offset`, where the file gives one."""
    storage: TensorId | None = None
    """The raw tensor whose memory `buffer` shares, such as the input's after a reshape in place."""

    @property
    def has_own_name(self) -> bool:
        """False for a name that the compiler made up, such as `View_OUTCAST_LOCAL_BUF0`."""
        return bool(self.name) and not _MADE_UP_NAME.search(self.name)

    @property
    def title(self) -> str:
        return f"{self.name} #{self.id}" if self.name else self.id if isinstance(self.id, str) else f"#{self.id}"


class Operation(Struct, frozen=True, gc=False):
    id: int
    opcode: str
    inputs: tuple[TensorId, ...] = ()
    outputs: tuple[TensorId, ...] = ()
    attributes: Mapping[str, object] = {}
    """By `attribute_name`. Offsets and shapes are tuples of expressions."""
    subgraph: int = NO_SUBGRAPH
    label: str = ""
    source: SourceLine | None = None
    callers: tuple[SourceLine, ...] = ()
    """For a line in a helper, the lines that called it, from the inside out. Only Tilescope's own runs have them."""

    def expressions(self, name: str) -> Shape | None:
        value = self.attributes.get(name)
        return value if isinstance(value, tuple) and value and isinstance(value[0], Expr) else None

    @property
    def is_call(self) -> bool:
        return self.opcode in ("CALL", "BLOCK_CALL")

    @property
    def bodies(self) -> list["Body"]:
        return [value for value in self.attributes.values() if isinstance(value, Body)]

    @property
    def is_bookkeeping(self) -> bool:
        """Whether it only allocates or synchronises, and so moves no data."""
        return is_bookkeeping(self.opcode)


@lru_cache(maxsize=1024)
def is_bookkeeping(opcode: str) -> bool:
    return _BOOKKEEPING.fullmatch(opcode) is not None


@lru_cache(maxsize=1024)
def attribute_name(spelling: str) -> str:
    """One name for `op_attr_validShape`, `validShape` and `VALID_SHAPE`."""
    return _WORD_BREAK.sub("_", spelling.removeprefix("op_attr_")).lower()


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    tensors: Mapping[TensorId, Tensor]
    operations: Sequence[Operation]
    incasts: tuple[TensorId, ...] = ()
    outcasts: tuple[TensorId, ...] = ()
    kind: GraphKind = GraphKind.OTHER
    version: Version = Version.RELEASE
    file: str = ""
    magic: int = 0
    hash: str = ""
    about: Words = ""
    slots: Mapping[TensorId, tuple[int, ...]] = field(default_factory=dict)
    """For each incast and outcast, numbers that name the same variable in every function of a kernel."""
    problems: tuple[Diagnostic, ...] = ()
    """What the reader could not use. The rest of the graph is whole."""
    stated: Mapping[TensorId, Shape] = field(default_factory=dict)
    """The shapes that a model's file gives its results. They are often stale, so they count only where no rule does."""
    as_written: Callable[[Expr], Expr] = field(default=as_expr, repr=False)
    """Gives a term as the function's file spells it, such as `loop_idx_i` for `i`."""
    provenance: Provenance = Provenance.TYPED
    edited: frozenset[int] = frozenset()
    """The operations that have been changed since it was read."""
    unrepaired: Mapping[int, Operation] = field(default_factory=dict, repr=False)
    """As the file has them: the operations to which the reader added an attribute that the dump leaves out."""

    @property
    def is_dump(self) -> bool:
        return self.provenance is Provenance.COMPILER

    @cached_property
    def writers(self) -> Mapping[TensorId, Sequence[Operation]]:
        """The operations that put data in each tensor. An allocation is none."""
        found: dict[TensorId, list[Operation]] = {}
        for operation in self.operations:
            if not is_bookkeeping(operation.opcode):
                for tensor in operation.outputs:
                    if tensor not in found:
                        found[tensor] = [operation]
                    elif found[tensor][-1] is not operation:
                        found[tensor].append(operation)
        return found

    @cached_property
    def readers(self) -> Mapping[TensorId, Sequence[Operation]]:
        found: dict[TensorId, list[Operation]] = {}
        for operation in self.operations:
            for tensor in operation.inputs:
                if tensor not in found:
                    found[tensor] = [operation]
                elif found[tensor][-1] is not operation:
                    found[tensor].append(operation)
        return found

    @cached_property
    def operation_by_id(self) -> Mapping[int, Operation]:
        return {operation.id: operation for operation in self.operations}

    @cached_property
    def boundary(self) -> Mapping[TensorId, str]:
        """`incast` or `outcast`, for the tensors that are one."""
        return dict.fromkeys(self.incasts, N_("incast")) | dict.fromkeys(self.outcasts, N_("outcast"))

    def place(self, operation: Operation | None = None, tensor: TensorId | None = None) -> Place:
        if operation is None:
            return Place(self.file, self.name, tensor=tensor)
        return Place(self.file, self.name, operation.id, operation.opcode, tensor)


@dataclass(frozen=True)
class Body:
    """The value of an attribute that holds a graph: a branch, the body of a loop, or a model's local function."""

    role: str
    """The attribute's name."""
    name: str
    """No other function of the file has it."""
    function: Function = field(compare=False, repr=False)
    captured: tuple[int, ...] = ()
    """The body's last incasts are outer tensors. These are their positions among the operation's inputs."""
    index: str = ""
    """The name of a loop's index."""

    def __str__(self) -> str:
        return self.name
