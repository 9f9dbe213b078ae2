"""Two graphs compared: the list of changes beside their picture."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from tilescope import language
from tilescope.compare.diff import Change, Diff, GraphDiff, diff_runs
from tilescope.diagnostics import InputError, Message, Place, Plural, sentences
from tilescope.graph.model import Operation, Tensor
from tilescope.language import _
from tilescope.render.diff import changes as rendering
from tilescope.render.diff.html_list import changes_html
from tilescope.render.diff.picture import MAX_NODES, diff_picture, picture_html
from tilescope.render.function_names import function_title
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.ui import sheet
from tilescope.ui.explorer.choice import pick, select, show_graph
from tilescope.ui.state import page_switch, session
from tilescope.ui.widgets import safe
from tilescope.ui.widgets.sides import Side, choose_sides, set_sides

_PAGE = 200


def show() -> None:
    sides = choose_sides()
    a, b = (side.name for side in sides)
    diff = session.current().views.get(("diff", a, b), lambda: _compared(sides))
    safe.heading(_("From A to B:"), sentences(rendering.summary(diff), *diff.notes))
    if not diff.graphs:
        ignored = "IDs, source lines, the order of operations and the spelling of expressions do not count."
        safe.notice("note", _("A and B are one graph. Choose another above, or open one." if a == b else ignored))
        return
    title = partial(_title, sides)
    left, right = st.columns(2, gap="small")
    with left.container(key="diff_pane_list", height=450, border=False, gap="xsmall"):
        graph = _choose_function(diff.graphs, title, a.key("diff_shown", b))
        if len(diff.graphs) == 1:
            safe.caption(title(graph))
        _changes(sides, graph, a.key("diff_page", b, graph.names))
    with right.container(key="diff_pane_picture", height=450, border=False, gap="xsmall"):
        _picture(graph, (a, b, graph.names))


def _choose_function(graphs: Sequence[GraphDiff], title: Callable[[GraphDiff], str], key: str) -> GraphDiff:
    numbers, shown = range(1, len(graphs) + 1), session.view().differing
    if shown not in numbers:
        cause = Message("there is no {name} {text}", name="differing", text=shown)
        session.current().refuse(InputError(Place(), cause))
        session.change(differing=(shown := 1))
    label = _("Function that differs")
    select(label, numbers, lambda n: title(graphs[n - 1]), shown, key, lambda n: session.change(differing=n))
    return graphs[shown - 1]


def _compared(sides: Sequence[Side]) -> Diff:
    bar = st.empty()
    try:
        return diff_runs(sides[0].graph, sides[1].graph, progress=lambda share: bar.progress(share, _("Comparing…")))
    finally:
        bar.empty()


def _title(sides: Sequence[Side], graph: GraphDiff) -> str:
    titles = (function_title(side.graph, name) for side, name in zip(sides, graph.names, strict=True) if name)
    name = " → ".join(dict.fromkeys(titles))
    return str(Plural("{n:,} change in {function}", "{n:,} changes in {function}", len(graph.changes), function=name))


def _changes(sides: Sequence[Side], graph: GraphDiff, key: str) -> None:
    count = len(graph.changes)
    starts = range(0, count, _PAGE)
    span = _("{first:,} to {last:,}")
    start = pick(_("Changes"), starts, lambda n: span.format(first=n + 1, last=min(n + _PAGE, count)), 0, key)
    listed = dict(enumerate(graph.changes[start : start + _PAGE], start))
    sheet.show("changes", changes_html(listed), {"change": lambda n: _reveal(sides, graph, graph.changes[n])})


def _reveal(sides: Sequence[Side], graph: GraphDiff, change: Change) -> None:
    """In B, unless only A has it."""
    k, node = (0, change.before) if change.after is None else (1, change.after)
    if isinstance(node, Operation | Tensor):
        differing, shown = session.view().differing, next((d for d in change.details if d.witness), None)
        name = sides[k].name.at(sides[k].graph.choose(function=graph.names[k]))
        show_graph(replace(name, call=shown.call if shown else None))
        set_sides(sides[0].name, sides[1].name, differing)  # The graph may lie in another run than the sidebar's did.
        session.current().shown.values.update(shown.witness if shown else {})
        kind = NodeKind.OPERATION if isinstance(node, Operation) else NodeKind.TENSOR
        session.current().wanted = Subject(kind, node.id)
        page_switch.open_page("Graph")


def _picture(graph: GraphDiff, key: Hashable) -> None:
    if not any(change.is_of_node for change in graph.changes):
        safe.caption(_("Both sides have the same nodes." if graph.matching else "Only one side has this function."))
        return
    try:
        with st.spinner(_("Drawing…")):
            svgs = session.current().views.get(("diff picture", key, language.current()), lambda: diff_picture(graph))
    except InputError as error:
        safe.diagnostic(error.diagnostic)
        return
    if svgs is None:
        safe.caption(
            Message("More than {n} nodes differ, which is too many for a picture. The list has them all.", n=MAX_NODES)
        )
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        safe.caption(_("Thick green edges are only in B, dashed red ones only in A."))
        is_fitted = st.toggle(_("Fit"), key="diff_fit", persist_state="session", width="content")
    st.html(picture_html(svgs, is_fitted=is_fitted))
