"""The wrong number that a finding causes, beside the right one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tilescope.diagnostics import Message
from tilescope.execute.problems import Location
from tilescope.rules.tile.numeric.interface import Sizes


class Reference(NamedTuple):
    """What an element should be, and how that is known. Where no right number can be known, `reason` says why."""

    number: float | None
    reason: Message


class Reduction(NamedTuple):
    """The numbers that one result of a reduction combines, of which some hold no data."""

    location: Location
    numbers: Sequence[float]
    is_poisoned: Sequence[bool]
    result: float
    winner: int | None
    """For a maximum or a minimum, the position of the number that it gives."""


@dataclass(frozen=True)
class Effect:
    sizes: Mapping[str, int]
    """Those at which the kernel ran."""
    story: Message
    tensor: str = ""
    """Empty where the run shows no wrong element."""
    element: Sizes = ()
    wrong: float | None = None
    right: Reference | None = None
    reduction: Reduction | None = None
