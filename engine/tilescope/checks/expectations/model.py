"""A precondition that the checker infers."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from tilescope.checks.solving.premises import Premise
from tilescope.graph.model import Operation, TensorId
from tilescope.kernel.site import Site
from tilescope.symbolic import Expr


class Expects(IntEnum):
    """Where either of two preconditions rules a fault out, the earlier kind is relied on."""

    ROOM = auto()
    """A tensor holds all that is read from it or written to it."""
    NOT_NEGATIVE = auto()
    ASCENDING = auto()
    EQUAL = auto()
    WHOLE_VIEWS = auto()
    """A tensor is so large that no view of it is cut short."""
    FITS = auto()
    """A length fits its tile."""
    POSITIVE = auto()
    UNSTATED = auto()
    """No caller would expect it, so the author must state it."""


class Room(NamedTuple):
    limit: Expr
    end: Expr
    """How far an operation reaches."""
    whole_end: Expr
    """How far it would reach with a whole tile."""


class Demand(NamedTuple):
    """What one operation needs."""

    premise: Premise
    site: Site
    operation: Operation
    tensor: TensorId
    room: Room | None = None


@dataclass(frozen=True, eq=False)
class Expectation:
    """The demands on one size or one tensor's elements. They are relied on, and listed, together."""

    kind: Expects
    demands: list[Demand] = field(default_factory=list)
    is_needed: bool = False
    """Whether it is listed even if no check relies on it."""
