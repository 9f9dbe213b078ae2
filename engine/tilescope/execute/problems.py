"""What a run on numbers reports, and where it happened."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from tilescope.diagnostics import Message, Place, Severity, labelled, phrases
from tilescope.graph.model import SourceLine


class Location(NamedTuple):
    """One execution of one operation."""

    place: Place
    source: SourceLine | None = None
    is_own_line: bool = True
    """False where the operation has no line, and `source` is that of the nearest one that has."""
    iteration: Mapping[str, int] = {}
    """Each loop's index, outermost first."""
    call: int | None = None
    """In a leaf, the subgraph ID of the call that runs it."""

    @property
    def line(self) -> object:
        return self.source if self.is_own_line or not self.source else Message("near {line}", line=self.source)

    def __str__(self) -> str:
        operation = self.place.operation is not None and Message(
            "operation {id} ({opcode})", id=self.place.operation, opcode=self.place.opcode
        )
        call = self.call is not None and Message("subgraph {id}", id=self.call)
        indices = (f"{name} = {value}" for name, value in self.iteration.items())
        return phrases(self.line, operation or self.place.function, call, *indices)


class Code(StrEnum):
    READ_OUTSIDE = "read-outside"
    WRITE_OUTSIDE = "write-outside"
    EXCEEDS_TILE = "exceeds-tile"
    POISONED_OUTPUT = "poisoned-output"
    POISONED_SCALAR = "poisoned-scalar"
    OUTPUT_GAP = "output-gap"
    """A warning, since a caller can mean a kernel to fill only a part of a tensor."""
    UNREAD_TAIL = "unread-tail"
    """A warning too."""


class Cause(NamedTuple):
    """Where poison came from."""

    what: Message
    location: Location


@dataclass
class Problem:
    code: Code
    message: Message
    location: Location | None
    """The first time that it happened."""
    tensor: str = ""
    """The parameter that it concerns, if any."""
    element: tuple[int, ...] | None = None
    """For an output, the first element that it concerns."""
    cause: Cause | None = None
    times: int = 1

    @property
    def severity(self) -> Severity:
        return Severity.WARNING if self.code in (Code.OUTPUT_GAP, Code.UNREAD_TAIL) else Severity.ERROR

    def __str__(self) -> str:
        return labelled(self.location or "", self.message)
