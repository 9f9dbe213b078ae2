"""The controls around the canvas: where you are, what you can do with the selection, and the colours."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tilescope.graph.bodies import bodies_in
from tilescope.graph.folding import structure_of
from tilescope.graph.model import Body, GraphKind
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.overview import fold_name
from tilescope.render.graph.part import Part, Relation, beyond, can_unfold, exists, subject_title
from tilescope.render.graph.scene import NodeKind, Scene, Subject
from tilescope.ui.canvas import Button, Control, Select, Text
from tilescope.ui.explorer.choice import Chosen, show_graph
from tilescope.ui.state import navigation, session
from tilescope.ui.state.lookup import DEPTHS


def controls(chosen: Chosen, scene: Scene) -> dict[str, list[Control]]:
    selected = chosen.focus.selected
    has_selection = selected and exists(chosen.function, selected)
    return {
        "trail": _trail(chosen),
        "stepper": _stepper(chosen),
        "actions": _node_actions(chosen, scene, selected) if selected and has_selection else _actions(chosen, scene),
        "picker": [_colour_picker(chosen)],
    }


def _show(chosen: Chosen, part: Part) -> None:
    chosen.focus.part = part


def _trail(chosen: Chosen) -> list[Control]:
    function, part, calls = chosen.function, chosen.focus.part, navigation.callers(chosen)
    top = calls[-1].title if calls else _("Overview") if part.opens_folded(function) else _("Whole graph")
    steps = [Button(s.title, partial(show_graph, s.name), s.title) for s in calls[:-1]]
    steps.append(Button(top, partial(_show, chosen, replace(part, fold=None, isolation=None))))
    if part.fold is not None:
        title = fold_name(structure_of(function).folds[part.fold])
        steps.append(Button(title, partial(_show, chosen, replace(part, isolation=None))))
    here = part.isolation.title(function) if part.isolation else steps.pop().text
    return [*steps, Text(here)] if steps else []


def _stepper(chosen: Chosen) -> list[Control]:
    part = chosen.focus.part
    if isolation := part.isolation:
        if isolation.relation is Relation.PATHS:
            return []
        titles = [_("depth {depth}").format(depth=depth) if depth else _("any depth") for depth in DEPTHS]
        deeper = [replace(part, isolation=isolation._replace(depth=depth)) for depth in DEPTHS]
        return [Select(_("Depth"), titles, DEPTHS.index(isolation.depth), lambda k: _show(chosen, deeper[k]))]
    members = [] if part.fold is None else structure_of(chosen.function).folds[part.fold]
    if len(members) < 2:
        return []

    def go(member: int) -> None:
        _show(chosen, replace(part, member=member))

    return [
        Button("‹", partial(go, part.member - 1), _("Previous member")),
        Select(_("Member"), [wording.tail(piece.title) for piece in members], part.member, go),
        Button("›", partial(go, part.member + 1), _("Next member")),
    ]


def _actions(chosen: Chosen, scene: Scene) -> list[Control]:
    function, part = chosen.function, chosen.focus.part
    if part.is_top and part.opens_folded(function):
        unfold = Button(_("Unfold"), partial(_show, chosen, Part(is_folded=False)), _("Draw every operation"))
        return [Text(_("Click a box to open it."), is_hint=True), *[unfold] * can_unfold(function)]
    actions: list[Control] = [Text(_("Click a node to inspect or trace it."), is_hint=True)]
    if not part.is_top:
        return actions
    # A merged decoder is one If, which its many inputs and outputs can push out of view.
    if len(holders := {operation.id for operation, _body in bodies_in(function)}) == 1:
        subject = Subject(NodeKind.OPERATION, holders.pop())
        actions += _body_buttons(chosen, subject, navigation.bodies_of(chosen, subject))
    groups = frozenset(node.group for node in scene.nodes.values() if node.group is not None)
    if groups:
        actions.append(Button(_("Collapse all"), partial(navigation.set_collapsed, chosen, part.collapsed | groups)))
    if part.collapsed:
        actions.append(Button(_("Expand all"), partial(navigation.set_collapsed, chosen, frozenset())))
    if sum(map(len, structure_of(function).folds)) > 1:
        tip = _("One box for all subgraphs of the same structure")
        actions.append(Button(_("Fold alike"), partial(_show, chosen, Part(is_folded=True)), tip))
    return actions


def _node_actions(chosen: Chosen, scene: Scene, subject: Subject) -> list[Control]:
    focus, function = chosen.focus, chosen.function
    title = subject_title(function, subject)
    if focus.path_from:
        hint = Text(_("Click or search for the other end of the paths from {node}.").format(node=title), is_hint=True)
        return [hint, Button(_("Cancel"), partial(navigation.select, chosen, subject))]

    def start_paths() -> None:
        focus.path_from = subject

    isolate = partial(navigation.isolate, chosen, subject=subject)
    actions: list[Control] = [
        Text(title),
        Button(_("Producers"), partial(isolate, Relation.PRODUCERS), _("Draw only its producers")),
        Button(_("Consumers"), partial(isolate, Relation.CONSUMERS), _("Draw only its consumers")),
        Button(_("Paths to…"), start_paths, _("Draw only the paths between this node and another")),
    ]
    open_it = partial(navigation.open_node, chosen, scene)
    node = scene.nodes.get(subject)
    if navigation.call_of(chosen, subject):
        actions.append(Button(_("Open callee"), partial(open_it, subject), _("Or double-click the CALL")))
    elif bodies := navigation.bodies_of(chosen, subject):
        actions += _body_buttons(chosen, subject, bodies)
    elif node and beyond(function, scene, subject):
        actions.append(
            Button(_("Follow"), partial(open_it, subject), _("To its writer or reader outside this picture"))
        )
    elif node and node.group is not None and focus.part.is_top:
        group = Subject(NodeKind.SUBGRAPH, node.group)
        actions.append(Button(_("Collapse"), partial(open_it, group), _("Or double-click its subgraph's background")))
    return actions


def _body_buttons(chosen: Chosen, subject: Subject, bodies: Sequence[Body]) -> list[Control]:
    titles = {body: _("Open {body}").format(body=wording.role_text(body)) for body in bodies}
    return [Button(titles[body], partial(navigation.open_body, chosen, subject, body), body.name) for body in bodies]


def _colour_picker(chosen: Chosen) -> Select:
    options = list(ColourBy)

    def choose(number: int) -> None:
        session.change(colour_by=options[number])

    names = [
        _("module") if by is ColourBy.SUBGRAPH and chosen.function.kind is GraphKind.MODEL else _(by) for by in options
    ]
    titles = [_("Colour: {by}").format(by=name) for name in names]
    return Select(_("Colour by"), titles, options.index(session.view().colour_by), choose)
