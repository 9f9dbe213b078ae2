"""Numbers, elements and traces in words."""

from collections.abc import Sequence

import numpy as np

from tilescope.diagnostics import Message, Plural, phrases
from tilescope.execute.probing.tracing import Contribution, Trace
from tilescope.execute.regions import first_element, region_of, runs_of
from tilescope.language import _
from tilescope.render.markup import block, button, span
from tilescope.rules.tile.numeric.interface import Array

MAX_OPERATIONS = 40


def number_text(number: float, digits: int = 6) -> str:
    is_whole = float(number).is_integer() and abs(number) < 10 ** max(digits, 4)
    return (str(int(number)) if is_whole else f"{float(number):.{digits}g}").replace("nan", "NaN")


def element_text(name: str, element: Sequence[int]) -> str:
    return f"{name}[{', '.join(map(str, element))}]" if element else name


def used_text(name: str, values: Array, mask: Array) -> object:
    """Which elements of an input are used."""
    if (count := int(mask.sum())) == 1:
        element = first_element(mask)
        return f"{element_text(name, element)} = {number_text(values[element])}"
    return Plural(
        "{n:,} element of {name}: {region}", "{n:,} elements of {name}: {region}", count, name=name,
        region=region_of(mask),
    )  # fmt: skip


def operations_html(trace: Trace, function: str) -> str:
    """The last operations first. A click on one of `function` reports `operation:` and its ID."""
    groups = trace.by_operation()[::-1]
    rows = [_operation(group, function) for group in groups[:MAX_OPERATIONS]]
    if len(groups) > MAX_OPERATIONS:
        rows.append(block("muted", span(_("… {count:,} more").format(count=len(groups) - MAX_OPERATIONS))))
    return "".join(rows)


def _operation(group: Sequence[Contribution], function: str) -> str:
    event = group[0].event
    title, location = f"{event.operation.opcode} {event.operation.id}", event.location
    is_here = event.function.name == function and event.operation.id >= 0
    iterations = [
        f"{index} = {runs_of(np.unique([found.event.location.iteration.get(index, first) for found in group]))}"
        for index, first in location.iteration.items()
    ]
    call = location.call is not None and Message("subgraph {id}", id=location.call)
    count = Plural("{n:,} element", "{n:,} elements", sum(found.elements for found in group))
    name = button(title, f"operation:{event.operation.id}") if is_here else span(title, title=event.function.name)
    return block("", name, span(phrases(location.line, call, *iterations, count), "muted"))
