"""The numbers that one step reads and writes."""

from itertools import islice

import streamlit as st

from tilescope.diagnostics import InputError
from tilescope.graph.model import Operation, TensorId
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.table import TensorTable
from tilescope.render.values.heat_map import HeatMap
from tilescope.ui import heat_map
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.values import inputs, tensors, workbench
from tilescope.ui.widgets import safe

_MAPS = 4


def show(chosen: Chosen, table: TensorTable, operation: Operation | None) -> None:
    """Before the first step, the graph's inputs."""
    function = chosen.function
    operands = [(tensor, _("reads {name}")) for tensor in dict.fromkeys(operation.inputs if operation else ())]
    if operation:
        operands = [*((tensor, _("writes {name}")) for tensor in operation.outputs[:1]), *operands]
    else:
        operands = [(tensor, _("input {name}")) for tensor in dict.fromkeys(function.incasts)]
    try:
        experiment, visit = workbench.experiment_of(chosen, table), workbench.visit_of(chosen, table)
        for number, (tensor, role) in enumerate(islice(operands, _MAPS)):
            title = _title(chosen, tensor)
            with st.container(key=f"steps_running_{number}"):
                drawn = tensors.tensor_map(experiment, visit, tensor, title, [operation.id] if operation else ())
            if drawn is None:
                safe.caption(tensors.NOT_RUN)
                break
            safe.heading(role.format(name=title), _remark(drawn.heat_map, table, tensor))
            heat_map.show(f"steps_map_{number}", drawn.heat_map, (chosen.name, tensor), height=90)
        inputs.origin(chosen, table, experiment)
    except InputError as error:
        safe.notice("warning", _("There are no numbers to show. {cause}").format(cause=error.diagnostic))


def _remark(drawn: HeatMap, table: TensorTable, tensor: TensorId) -> str:
    if drawn.tiles is not None:
        return _("as the whole run leaves it")
    # The steps derive their shapes, and the run takes those that the compiler would.
    derived = table.evaluate.shape(table.inspection.result.shapes[tensor].valid) if table.runs else None
    if drawn.valid and derived and drawn.valid != tuple(derived):
        return _("runs with the valid shape {valid}").format(valid=wording.sizes_text(drawn.valid))
    return ""


def _title(chosen: Chosen, tensor: TensorId) -> str:
    record = chosen.function.tensors.get(tensor)
    return wording.short_title(record) if record else str(tensor)
