"""What every picture and heading asks of a whole function, counted once so that a click need not."""

from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.graph.model import Function


class Census(NamedTuple):
    drawn: int
    """Operations that do more than allocate or synchronise."""
    subgraphs: int
    labels: tuple[str, ...]
    """In the order of their first use."""


@once_per_object
def census(function: Function) -> Census:
    operations = function.operations
    return Census(
        sum(not operation.is_bookkeeping for operation in operations),
        sum(subgraph >= 0 for subgraph in {operation.subgraph for operation in operations}),
        tuple(filter(None, dict.fromkeys(operation.label for operation in operations))),
    )
