"""What a check hands to the judge, and how a finding is placed in a kernel."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tilescope.checks.findings import Code, Finding
from tilescope.checks.solving.quantifiers import Cover
from tilescope.diagnostics import Message, Place
from tilescope.graph.model import Operation, TensorId
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, any_of, auxiliary

MAX_CAUSES = 20
"""Of each code. One mistake in a graph with no lines can be a cause in every tile."""


def finding_at(
    site: Site, operation: Operation | None, tensor: TensorId | None, code: Code, message: Message, fix: Message
) -> Finding:
    source, is_own = site.line(operation) if operation else (None, True)
    return Finding(code, message, fix, site.result.function.place(operation, tensor), site.stage, source, is_own)


def too_many(kernel: Kernel, code: Code) -> Finding:
    message = Message("{code} has more than {n} findings, so the rest is undecided", code=code, n=MAX_CAUSES)
    return Finding(Code.UNDECIDED, message, Message("Deal with those, and check again."), Place(kernel.run.name))


class Untouched(NamedTuple):
    """The claim that none of these moves touches a position, in any iteration."""

    moves: Sequence[tuple[Site, Move]]
    position: Mapping[int, Expr]
    """By axis. Any position counts on the other axes."""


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
    """A precondition that would rule it out, and that any caller expects if it only limits a length."""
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
    only_if: Sequence[Expr] = ()
    """Plainer conditions, of which it implies one. To rule them out is quicker, and many sites share them."""
    room: tuple[Expr, Expr] | None = None
    """For an overrun, a tensor's size and how far the access reaches."""
    untouched: Untouched | None = None
    """What a replay can confirm when there are too many iterations to run them all."""
    loop: str | None = None
    """The index of the loop whose count is at fault. The finding gets that loop's line, where the run records it."""
    can_be_replayed: bool = True
    """A replay does not mark the elements that are read as numbers."""
    aspect: Hashable = None
    """What tells it from another fault of its code, line and tensor, such as an axis."""
    doubt: Message | None = None
    """Why it is only undecided, and no fault, where its condition holds."""


def any_suspicion(suspicions: Sequence[Suspicion]) -> Suspicion:
    """That one of them holds. They are of one code and one site."""

    def describe(value: Evaluator) -> Message:
        return next((each for each in suspicions if value.attempt(each.condition)), suspicions[0]).describe(value)

    condition = any_of(*dict.fromkeys(each.condition for each in suspicions))
    return replace(suspicions[0], condition=condition, describe=describe, needs=None, room=None, only_if=())


def saying(message: Message) -> Callable[[Evaluator], Message]:
    """A description that is the same at every counterexample."""
    return lambda _: message


def point(name: str, rank: int) -> tuple[Expr, ...]:
    """Symbols for a position, which cannot clash with a kernel's."""
    return tuple(auxiliary(f"{name}.{axis}") for axis in range(rank))
