"""What a fault looks like. Findings need this much, and numpy only once there is one to replay."""

from enum import IntEnum
from typing import NamedTuple

from tilescope.diagnostics import Message


class Mark(IntEnum):
    """The first three are what an element can be; the worse of two wins. The others only colour a picture."""

    DATA = 0
    PADDING = 1
    UNWRITTEN = 2
    LEAKED = 3
    OUTSIDE = 4
    UNTOUCHED = 5
    TWICE = 6
    UNREAD = 7


class Picture(NamedTuple):
    title: Message | str
    axes: tuple[int | None, int | None]
    """The tensor's axes that run down and across."""
    rows: list[int]
    """Where each band of rows starts, and where the last ends."""
    columns: list[int]
    marks: list[list[Mark]]
