"""A list of names in a message, which stays untranslated until it is shown."""

from collections.abc import Sequence
from functools import reduce

from tilescope.diagnostics import Message

NONE = Message("none")


def some_of(names: Sequence[Message | str], shown: int) -> Message | str:
    """`a, b and 5 more`"""
    if not names:
        return NONE
    first = reduce(lambda earlier, name: Message("{earlier}, {name}", earlier=earlier, name=name), names[:shown])
    return first if len(names) <= shown else Message("{names} and {n:,} more", names=first, n=len(names) - shown)
