"""What the checks report, and what they hand to the judge first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from tilescope.checks.solving.quantifiers import Cover
from tilescope.diagnostics import Message, Place, Severity
from tilescope.execute.replay.picture import Picture
from tilescope.graph.model import Operation, SourceLine, TensorId
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, auxiliary

MAX_CAUSES = 20
"""Of each code. One mistake in a graph with no lines can be a cause in every tile."""


class Code(StrEnum):
    """Codes are stable: people name them in `--select` and `--ignore`."""

    READ_OUTSIDE = "read-outside"
    WRITE_OUTSIDE = "write-outside"
    OUTPUT_GAP = "output-gap"
    UNREAD_TAIL = "unread-tail"
    WRITE_COLLISION = "write-collision"
    EXCEEDS_TILE = "exceeds-tile"
    NEGATIVE_SIZE = "negative-size"
    PADDING_LEAK = "padding-leak"
    OPERANDS_DISAGREE = "operands-disagree"
    DECLARED_DIFFERS = "declared-differs"
    CYCLE = "cycle"
    NO_PRODUCER = "no-producer"
    SIZE_OVERFLOW = "size-overflow"
    TILE_TOO_LARGE = "tile-too-large"
    UNALIGNED = "unaligned"
    BAD_INPUT = "bad-input"
    INCOMPLETE_RUN = "incomplete-run"
    NO_RULE = "no-rule"
    NEEDS = "needs"
    UNDECIDED = "undecided"

    @property
    def severity(self) -> Severity:
        if self in (Code.NO_RULE, Code.NEEDS, Code.UNDECIDED):
            return Severity.NOTE
        doubtful = (Code.WRITE_COLLISION, Code.DECLARED_DIFFERS, Code.INCOMPLETE_RUN)
        return Severity.WARNING if self in doubtful else Severity.ERROR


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

    @property
    def severity(self) -> Severity:
        return self.code.severity


def finding_at(
    site: Site, operation: Operation | None, tensor: TensorId | None, code: Code, message: Message, fix: Message
) -> Finding:
    source, is_own = site.line(operation) if operation else (None, True)
    return Finding(code, message, fix, site.result.function.place(operation, tensor), site.stage, source, is_own)


def too_many(kernel: Kernel, code: Code) -> Finding:
    message = Message("{code} has more than {n} findings, so the rest is undecided", code=code, n=MAX_CAUSES)
    return Finding(Code.UNDECIDED, message, Message("Deal with those, and check again."), Place(kernel.run.name))


@dataclass(frozen=True, eq=False)
class Suspicion:
    """A fault, if `condition` can hold."""

    code: Code
    site: Site
    operation: Operation
    tensor: TensorId
    condition: Expr
    describe: Callable[[Evaluator], Message]
    fix: Message
    needs: Expr | None = None
    """What the caller would have to promise to avoid it."""
    points: frozenset[Expr] = frozenset()
    """Symbols of the condition that stand for an element's position."""
    covers: Mapping[Expr, Cover] = field(default_factory=dict)
    """Symbols of the condition that speak of all iterations."""
    within: Site | None = None
    """The site in whose loops the condition is asked, if not `site`."""
    is_global: bool = False
    """Whether it is asked of the whole kernel, and so of no iteration."""
    cause: Expr | None = None
    """A simpler condition that it implies, by which its consequences are known."""
    room: tuple[Expr, Expr] | None = None
    """For an overrun, a tensor's size and how far the access reaches."""


def point(name: str, rank: int) -> tuple[Expr, ...]:
    """Symbols for a position, which cannot clash with a kernel's."""
    return tuple(auxiliary(f"{name}.{axis}") for axis in range(rank))
