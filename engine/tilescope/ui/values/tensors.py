"""The heat map of one tensor of the graph that is shown."""

from collections.abc import Collection
from typing import NamedTuple

from tilescope.diagnostics import Message
from tilescope.execute.probing.capture import Visit, is_dead
from tilescope.execute.probing.experiment import Experiment
from tilescope.graph.model import TensorId
from tilescope.language import _
from tilescope.render.values import maps
from tilescope.render.values.heat_map import HeatMap
from tilescope.ui.values import workbench
from tilescope.ui.widgets import safe

NOT_RUN = Message("With these inputs the graph does not run in this iteration, so the tensor has no numbers.")


class Drawn(NamedTuple):
    heat_map: HeatMap
    parameter: str
    """The kernel's parameter that the tensor is, if any."""


def parameter_map(experiment: Experiment, name: str) -> HeatMap:
    """An output as the whole run leaves it, or an input."""
    execution = workbench.result("execution", experiment.execution)
    if name not in execution.outputs:
        return maps.of_input(execution, name)
    return workbench.result(("output", name), lambda _report: maps.of_output(execution, name))


def tensor_map(
    experiment: Experiment, visit: Visit, tensor: TensorId, title: str, operations: Collection[int] = ()
) -> Drawn | None:
    """What `operations`, or else all operations, move of a whole tensor is outlined. None if the graph does not run."""
    captured = workbench.capture_of(experiment, visit, tensor)
    if captured.location is None:
        return None
    if is_dead(experiment, visit.function, tensor):
        safe.notice("note", _("No output uses {name}, so its numbers do not matter.").format(name=title))
    name = captured.parameters.get(tensor, "")
    heat_map = parameter_map(experiment, name) if name else maps.of_snapshot(title, captured.snapshots[tensor])
    accesses = captured.accesses.get(tensor, [])
    if own := [access for access in accesses if access.operation in operations]:
        return Drawn(maps.with_accesses(heat_map, own, _("moved by this operation")), name)
    return Drawn(maps.with_accesses(heat_map, accesses if name else (), _("moved in this iteration")), name)
