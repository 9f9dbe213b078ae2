"""What the checks report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from tilescope.diagnostics import Message, Place, Severity
from tilescope.execute.replay.picture import Picture
from tilescope.graph.model import SourceLine
from tilescope.symbolic import Expr

if TYPE_CHECKING:
    from tilescope.checks.record import Check


class Code(StrEnum):
    """Codes are stable: people name them in `--select` and `--ignore`.

    The checks run in this order, so a cause comes before its consequences.
    """

    INCOMPLETE_RUN = "incomplete-run"
    BAD_INPUT = "bad-input"
    BAD_PRECONDITION = "bad-precondition"
    CYCLE = "cycle"
    NO_RULE = "no-rule"
    UNKNOWN_ATTRIBUTE = "unknown-attribute"
    SHAPE_MISMATCH = "shape-mismatch"
    RUNTIMES_DIFFER = "runtimes-differ"
    NO_PRODUCER = "no-producer"
    NO_OUTPUT = "no-output"
    UNUSED_RESULT = "unused-result"
    UNUSED_PARAMETER = "unused-parameter"
    SIZE_OVERFLOW = "size-overflow"
    TILE_TOO_LARGE = "tile-too-large"
    UNALIGNED = "unaligned"
    LENGTH_MISMATCH = "length-mismatch"
    ELEMENT_OUTSIDE = "element-outside"
    EXCEEDS_TILE = "exceeds-tile"
    NEGATIVE_SIZE = "negative-size"
    READ_OUTSIDE = "read-outside"
    OPERANDS_DISAGREE = "operands-disagree"
    PADDING_LEAK = "padding-leak"
    WRITE_OUTSIDE = "write-outside"
    WRITE_COLLISION = "write-collision"
    OVERWRITTEN_RESULT = "overwritten-result"
    SCRATCH_RACE = "scratch-race"
    DECLARED_DIFFERS = "declared-differs"
    OUTPUT_GAP = "output-gap"
    UNREAD_TAIL = "unread-tail"
    DROPPED_VALID_SHAPE = "dropped-valid-shape"
    MISCOMPILED = "miscompiled"
    REPAIRED = "repaired"
    BROKEN_PRECONDITION = "broken-precondition"
    UNSTATED_PRECONDITION = "unstated-precondition"
    UNUSED_IGNORE = "unused-ignore"
    UNDECIDED = "undecided"
    NEEDS = "needs"

    @property
    def check(self) -> "Check":
        """Its record. The checks need the solver, so they are imported on first use."""
        found: Check = import_module(f"tilescope.checks.rules.{self.name.lower()}").CHECK
        return found

    @property
    def severity(self) -> Severity:
        return self.check.severity


class Change(NamedTuple):
    at: SourceLine
    before: str
    after: str


class Mend(NamedTuple):
    """New lines for the kernel's source. With them the finding is gone, and no new one appears."""

    changes: tuple[Change, ...]
    is_whole: bool
    """Whether the mended kernel passes. It does not if it has other findings."""


@dataclass(frozen=True)
class Finding:
    code: Code
    message: Message
    fix: Message
    place: Place
    pass_name: str = ""
    source: SourceLine | None = None
    is_own_line: bool = True
    """False where the operation has no line, and `source` is that of the nearest one that has."""
    witness: Mapping[str, int] = field(default_factory=dict)
    """The smallest sizes at which it happens, and the iteration."""
    picture: Picture | None = None
    claim: Expr | None = None
    """The precondition that it is about."""
    seen_at: SourceLine | None = None
    """The line of the operation that goes wrong, where `source` is another line: the one to change."""
    callers: tuple[SourceLine, ...] = ()
    """For a line in a helper, the lines that called it, from the inside out."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The kernel's own names for the witness's loop indices."""
    mend: Mend | None = None

    def moved_to(self, line: SourceLine | None) -> "Finding":
        if line is None or line.is_in_compiler or (line == self.source and self.is_own_line):
            return self
        seen_at = self.seen_at or (self.source if self.is_own_line else None)
        return replace(self, source=line, is_own_line=True, seen_at=None if seen_at == line else seen_at)

    @property
    def severity(self) -> Severity:
        return self.code.severity
