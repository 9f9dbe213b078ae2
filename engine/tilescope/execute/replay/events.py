"""What a replay sees go wrong."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from tilescope.execute.replay.picture import Picture
from tilescope.graph.model import Operation, TensorId
from tilescope.kernel.site import Site


class Happening(Enum):
    READ_OUTSIDE = auto()
    WRITE_OUTSIDE = auto()
    GAP = auto()
    UNREAD = auto()
    COLLISION = auto()
    LEAK = auto()
    OPERANDS_DISAGREE = auto()
    SIZE_OUTSIDE_TILE = auto()


class Event(NamedTuple):
    happening: Happening
    site: Site
    operation: Operation
    tensor: TensorId
    draw: Callable[[], Picture] | None = None
    indices: Mapping[str, int] = {}
    """The iteration in which a leak happens."""
