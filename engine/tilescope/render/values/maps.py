"""The heat maps of what a run on numbers gives: a tensor in one iteration, a parameter, and an output's errors."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tilescope.execute.comparison import Comparison
from tilescope.execute.execution import NO_WRITER, Execution
from tilescope.execute.observing import Snapshot
from tilescope.execute.probing.capture import Access
from tilescope.language import _
from tilescope.miscompiles.sides import Pair, Side
from tilescope.render.values.heat_map import Box, HeatMap, Mark
from tilescope.render.wording import short_title
from tilescope.rules.tile.numeric.interface import Array


def of_snapshot(title: str, snapshot: Snapshot) -> HeatMap:
    is_poisoned = np.zeros(snapshot.values.shape, bool)
    is_poisoned[tuple(map(slice, snapshot.valid))] = snapshot.valid_part.poison
    return HeatMap(title, snapshot.values, snapshot.valid, {Mark.POISON: is_poisoned})


def of_input(execution: Execution, name: str, lit: Array | None = None) -> HeatMap:
    """As it was before the run."""
    return HeatMap(name, execution.inputs[name], lit=lit)


def of_output(execution: Execution, name: str) -> HeatMap:
    """As the whole run leaves it. Each write is one tile of the grid."""
    writers = execution.writers(name)[0]
    marks = {Mark.POISON: execution.poison(name)}
    if not execution.parameters[name].is_read:
        marks[Mark.UNWRITTEN] = writers == NO_WRITER
    return HeatMap(name, execution.outputs[name], marks=marks, tiles=writers)


def of_errors(execution: Execution, comparison: Comparison) -> HeatMap:
    with np.errstate(all="ignore"):
        errors = comparison.got.astype(np.float64) - comparison.expected.astype(np.float64)
    # An infinity agrees with itself, although the difference is NaN.
    errors = np.where(np.isnan(errors) & ~comparison.differs, 0, errors)
    return HeatMap(
        comparison.name, errors, marks={Mark.WRONG: comparison.differs}, tiles=execution.writers(comparison.name)[0],
        beside={_("computed"): comparison.got, _("expected"): comparison.expected}, is_error=True,
    )  # fmt: skip


def of_pair(pair: Pair) -> tuple[HeatMap, HeatMap]:
    """A tensor before and after a pass, on one scale."""
    sides = pair.before, pair.after
    numbers = [np.abs(side.values[tuple(map(slice, side.valid))].astype(np.float64)) for side in sides]
    scale = max(float(each.max(initial=0.0, where=np.isfinite(each))) for each in numbers) or None
    is_alike = pair.before.values.shape == pair.after.values.shape

    def drawn(side: Side, other: Side, other_title: str, marks: dict[Mark, Array]) -> HeatMap:
        title = pair.output or (short_title(side.function.tensors[side.tensor or 0]) if side.function else "")
        marks |= {Mark.POISON: side.poison} | ({} if side.unwritten is None else {Mark.UNWRITTEN: side.unwritten})
        beside = {other_title: other.values} if is_alike else {}
        return HeatMap(title, side.values, None if pair.output else side.valid, marks, beside=beside, scale=scale)

    # A mark hides the one below it, and poison or a lost write says more than "differs".
    plain = ~pair.after.poison if pair.after.unwritten is None else ~(pair.after.poison | pair.after.unwritten)
    return drawn(*sides, _("after"), {}), drawn(*sides[::-1], _("before"), {Mark.WRONG: pair.differs & plain})


def with_accesses(heat_map: HeatMap, accesses: Iterable[Access], title: str) -> HeatMap:
    shape = heat_map.values.shape
    windows = (access for access in accesses if access.shape == shape and len(access.sizes) == len(shape))
    boxes = dict.fromkeys(Box(access.origin, access.sizes) for access in windows if 0 not in access.sizes)
    return replace(heat_map, boxes=list(boxes), box_title=title)
