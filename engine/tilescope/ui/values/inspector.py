"""The inspector's Values: a heat map of a tensor or of an output's errors, and what made a clicked element."""

from collections.abc import Hashable
from typing import NamedTuple

import streamlit as st

from tilescope.diagnostics import InputError, Message, Place, labelled, phrases, sentences
from tilescope.execute.comparison import Comparison, compare
from tilescope.execute.execution import Execution
from tilescope.execute.probing.experiment import Experiment
from tilescope.execute.probing.tracing import Trace, trace_output, trace_tensor
from tilescope.graph.model import TensorId
from tilescope.language import N_, _
from tilescope.render import wording
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.render.values import maps, text
from tilescope.render.values.heat_map import HeatMap, Mark
from tilescope.rules.tile.numeric.interface import Sizes
from tilescope.ui import heat_map, sheet
from tilescope.ui.inspector.selection import Lit, Selection, nodes
from tilescope.ui.server.streamlit_internals import Container
from tilescope.ui.state import navigation
from tilescope.ui.values import inputs, tensors, workbench
from tilescope.ui.widgets import safe

_OPERANDS, _INPUT_MAPS, _PROBLEMS = 8, 3, 3


class _Shown(NamedTuple):
    """A tensor of the graph, or else a parameter of the kernel."""

    title: str
    tensor: TensorId | None = None
    parameter: str = ""


def show(selection: Selection) -> Lit:
    chosen, table = selection.chosen, selection.table
    controls = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False, key="values_bar")
    choice, switch = controls.container(), controls.container(width="content")
    with controls:
        inputs.menu(chosen, table)
    if refusal := workbench.workbench_of(chosen).refusal:
        safe.diagnostic(refusal)
    try:
        with st.container(key="values_progress"):
            experiment = workbench.experiment_of(chosen, table)
        with choice:
            shown = _choose(selection, experiment)
        return _values(selection, experiment, shown, switch) if shown else Lit()
    except InputError as error:
        safe.notice("warning", _("There are no numbers to show. {cause}").format(cause=error.diagnostic))
        return Lit()


def _choose(selection: Selection, experiment: Experiment) -> _Shown | None:
    operands = [*selection.outputs, *(selection.operation.inputs if selection.operation else ())]
    options = [_Shown(selection.title(tensor), tensor) for tensor in list(dict.fromkeys(operands))[:_OPERANDS]]
    parameters = sorted(experiment.executable.parameters.values(), key=lambda parameter: not parameter.is_written)
    for parameter in (parameter for parameter in parameters if parameter.dtype):
        title = _("output {name}") if parameter.is_written else _("input {name}")
        options.append(_Shown(title.format(name=parameter.name), parameter=parameter.name))
    if not options:
        safe.caption(_("Click a node to see its numbers."))
        return None
    chosen, expected = selection.chosen, workbench.workbench_of(selection.chosen).expected
    compared = [k for k, option in enumerate(options) if expected and option.parameter in expected.arrays]
    # A new expected result brings its output into view, until another node is clicked.
    upload, node = st.session_state.get("values_arrival", (0, None))
    if upload != id(expected):
        upload, node = st.session_state["values_arrival"] = id(expected), chosen.focus.selected
    first = compared[0] if compared and (node == chosen.focus.selected or not operands) else 0
    number = st.selectbox(
        _("Tensor"), range(len(options)), first, lambda k: options[k].title, label_visibility="collapsed",
        key=chosen.name.key("values_tensor", chosen.focus.selected, upload),
    )  # fmt: skip
    return options[number]


def _values(selection: Selection, experiment: Experiment, shown: _Shown, switch: Container) -> Lit:
    chosen, table = selection.chosen, selection.table
    visit = workbench.visit_of(chosen, table)
    with st.container(key="values_running"):
        if shown.tensor is None:
            drawn: tensors.Drawn | None = tensors.Drawn(
                tensors.parameter_map(experiment, shown.parameter), shown.parameter
            )
        else:
            own = [selection.operation.id] if selection.operation else []
            drawn = tensors.tensor_map(experiment, visit, shown.tensor, shown.title, own)
        execution = workbench.result("execution", experiment.execution)
    if drawn is None:
        safe.caption(tensors.NOT_RUN)
        inputs.origin(chosen, table, experiment)
        return Lit()
    picture, name = drawn
    is_output = name in execution.outputs
    with st.container(key="values_verdict", gap="xsmall"):
        if is_output and (comparison := _comparison(selection, execution, name)):
            view = switch.segmented_control(
                _("Map"), (N_("Errors"), N_("Numbers")), default="Errors", required=True, format_func=_,
                key="values_map", label_visibility="collapsed",
            )  # fmt: skip
            picture = maps.of_errors(execution, comparison) if view == "Errors" else picture
            safe.notice("error" if comparison.count else "right", comparison.summary)
    subject: Hashable = (chosen.name.whole_run, name) if name else (chosen.name, shown.tensor, visit)
    memory = workbench.memory()
    element = memory.pick.element if memory.pick and memory.pick.subject == subject else None
    if element and not all(map(int.__lt__, element, picture.values.shape)):
        element = None

    def pick(clicked: Sizes) -> None:
        memory.pick = None if clicked == element else workbench.Pick(subject, clicked)

    can_trace = is_output or not name
    heat_map.show("values_map_pane", picture, subject, height=130, picked=element, on_pick=pick if can_trace else None)
    lit = Lit()
    if element is not None:
        with st.container(key="values_trace", gap="xsmall"):
            trace = workbench.result(
                ("trace", subject, element),
                lambda report: (
                    trace_output(experiment, name, element, report)
                    if name or shown.tensor is None
                    else trace_tensor(experiment, visit, shown.tensor, element, report)
                ),
            )
            _element(execution, drawn.heat_map, name, element)
            lit = _trace(selection, execution, trace, (subject, element))
    inputs.origin(chosen, table, experiment)
    _problems(experiment)
    return lit


def _comparison(selection: Selection, execution: Execution, name: str) -> Comparison | None:
    given = workbench.workbench_of(selection.chosen)
    if (expected := given.expected) is None:
        return None
    try:
        comparisons = workbench.result(
            ("comparison", expected, given.rtol, given.atol),
            lambda _report: compare(execution, expected.arrays, given.rtol, given.atol, Place(expected.name)),
        )
    except InputError as error:
        safe.diagnostic(error.diagnostic)
        return None
    if not given.inputs:
        safe.notice("warning", _("The inputs are random. Upload those from which the expected result was computed."))
    return next((comparison for comparison in comparisons if comparison.name == name), None)


def _element(execution: Execution, picture: HeatMap, name: str, element: Sizes) -> None:
    title = text.element_text(picture.title, element)
    if picture.valid and not all(map(int.__lt__, element, picture.valid)):
        safe.heading(title, _("is padding: nothing computes it"))
        return
    writer = execution.writer(name, element) if name else None
    place = writer and phrases(writer.line, wording.values_text(writer.iteration, {}))
    detail = place if writer else _("never written") if name else ""
    safe.heading(f"{title} = {text.number_text(picture.values[element])}", detail)
    if picture.marks[Mark.POISON][element]:
        cause = execution.cause(name, element) if name else None
        why = labelled(cause.location, cause.what) if cause else ""
        safe.notice("error", sentences(Message("This number depends on memory that holds no data."), why))


def _trace(selection: Selection, execution: Execution, trace: Trace, subject: Hashable) -> Lit:
    function, chosen = selection.chosen.function, selection.chosen
    if not trace.contributions:
        return Lit()
    if not trace.inputs:
        safe.caption(_("No element of an input reaches it."))
    for number, (name, mask) in enumerate(trace.inputs.items()):
        safe.caption(_("Made from {elements}").format(elements=text.used_text(name, execution.inputs[name], mask)))
        if number < _INPUT_MAPS:
            heat_map.show(f"values_input_{number}", maps.of_input(execution, name, mask), (subject, name), height=70)
    safe.caption(_("By these operations, the last one first:"))

    def select(operation: int) -> None:
        events = (found.event for found in reversed(trace.contributions) if found.event.operation.id == operation)
        if event := next((event for event in events if event.function.name == function.name), None):
            chosen.source.values.update(event.location.iteration)
        navigation.reveal(chosen, Subject(NodeKind.OPERATION, operation))

    sheet.show("values_operations", text.operations_html(trace, function.name), {"operation": select})
    here = [found.event.operation for found in trace.contributions if found.event.function.name == function.name]
    return nodes((op.id for op in here), (tensor for op in here for tensor in (*op.inputs, *op.outputs)))


def _problems(experiment: Experiment) -> None:
    if experiment.is_one_iteration:
        safe.caption(_("This graph has no loops, so only one iteration runs. A whole run has them."))
    for problem in workbench.result("problems", experiment.problems)[:_PROBLEMS]:
        safe.notice(problem.severity, problem)
