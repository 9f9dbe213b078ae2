"""What a click does to the selection, to the part that is drawn, and to the choice of function."""

from dataclasses import replace

from tilescope.diagnostics import InputError
from tilescope.graph.callees import Callee, find_body, find_callee, way_to
from tilescope.graph.model import Body, Operation
from tilescope.graph.run import Entry, Stage
from tilescope.language import _
from tilescope.render.function_names import entry_title
from tilescope.render.graph.part import Isolation, Relation, beyond, exists
from tilescope.render.graph.scene import NodeKind, Scene, Subject
from tilescope.ui.explorer.choice import Chosen, show_graph
from tilescope.ui.state import session
from tilescope.ui.state.session import Stop

_FIRST_DEPTH = 2


def select(chosen: Chosen, subject: Subject | None) -> None:
    """Select a node where it is. If paths were waiting for their other end, this is it."""
    focus = chosen.focus
    start, focus.path_from, focus.selected = focus.path_from, None, subject
    if start and subject and subject != start and exists(chosen.function, subject):
        focus.part = replace(focus.part, isolation=Isolation(Relation.PATHS, (start, subject)))


def reveal(chosen: Chosen, subject: Subject) -> None:
    """Select a node, and open the part of the graph that holds it."""
    select(chosen, subject)
    chosen.focus.part = chosen.focus.part.within(chosen.function).showing(chosen.inspection, subject)


def isolate(chosen: Chosen, relation: Relation, subject: Subject) -> None:
    before = chosen.focus.part.isolation
    depth = before.depth if before and before.relation is not Relation.PATHS else _FIRST_DEPTH
    chosen.focus.part = replace(chosen.focus.part, isolation=Isolation(relation, (subject,), depth))


def set_collapsed(chosen: Chosen, subgraphs: frozenset[int]) -> None:
    if chosen.focus.part.is_top:
        chosen.focus.part = replace(chosen.focus.part, collapsed=subgraphs)


def open_node(chosen: Chosen, scene: Scene, subject: Subject) -> None:
    """Go into a box or a call, or follow a tensor out of the picture."""
    focus, function = chosen.focus, chosen.function
    if subject.kind is NodeKind.FOLD:
        focus.part = replace(focus.part, fold=int(subject.id), member=0)
    elif subject.kind is NodeKind.SUBGRAPH:
        set_collapsed(chosen, focus.part.collapsed ^ {int(subject.id)})
    elif outside := beyond(function, scene, subject):
        reveal(chosen, outside)
    else:
        select(chosen, subject)
        if call := call_of(chosen, subject):
            _open_callee(chosen, call)
        elif bodies := bodies_of(chosen, subject):
            open_body(chosen, subject, bodies[0])


def call_of(chosen: Chosen, subject: Subject) -> Operation | None:
    operations = chosen.function.operation_by_id
    operation = operations.get(int(subject.id)) if subject.kind is NodeKind.OPERATION else None
    return operation if operation and operation.is_call else None


def bodies_of(chosen: Chosen, subject: Subject) -> list[Body]:
    """An If's then_branch comes first."""
    operation = chosen.function.operation_by_id.get(int(subject.id)) if subject.kind is NodeKind.OPERATION else None
    return sorted(operation.bodies, key=lambda body: body.role == "else_branch") if operation else []


def open_body(chosen: Chosen, subject: Subject, body: Body) -> None:
    operation = chosen.function.operation_by_id[int(subject.id)]
    show_graph(_stop_at(chosen, find_body(chosen.run, chosen.function, chosen.scope, operation, body)).name)


def callers(chosen: Chosen) -> list[Stop]:
    """The calls that led here, with this function last. Empty if none did."""
    if chosen.scope.entrance:
        return [_stop_at(chosen, step) for step in way_to(chosen.run, chosen.scope)]
    calls, here = session.current().calls, _stop(chosen, chosen.graph.stage, chosen.graph.entry)
    return calls[: calls.index(here) + 1] if here in calls[1:] else []


def _open_callee(chosen: Chosen, call: Operation) -> None:
    state, stage = session.current(), chosen.graph.stage
    try:
        callee = find_callee(chosen.run, stage, chosen.function, call)
        if callee is None:
            state.notify(_("The function that this CALL runs is not among these files. Open the whole run."))
            return
        show_graph(_stop_at(chosen, callee).name)
    except InputError as error:
        state.notify(str(error.diagnostic))
        return
    so_far = callers(chosen) or [_stop(chosen, stage, chosen.graph.entry)]
    state.calls = [*so_far, _stop(chosen, callee.stage, callee.entry)]


def _stop(chosen: Chosen, stage: Stage, entry: Entry) -> Stop:
    return Stop(replace(chosen.name.whole_run, stage=stage.name, function=entry.name), entry_title(chosen.run, entry))


def _stop_at(chosen: Chosen, callee: Callee) -> Stop:
    stop = _stop(chosen, callee.stage, callee.entry)
    return stop._replace(name=replace(stop.name, call=callee.call))
