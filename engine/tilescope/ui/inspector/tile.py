"""The selected tile in its tensor, at the current sizes, with the findings at its node."""

from collections.abc import Sequence

import streamlit as st

from tilescope.checks.findings import Finding
from tilescope.diagnostics import Severity
from tilescope.graph.census import census
from tilescope.kernel import tile_place
from tilescope.kernel.source_lines import comes_from
from tilescope.kernel.tile_place import Span, TilePlace
from tilescope.language import _
from tilescope.render import findings as rendering
from tilescope.render import tile_picture, wording
from tilescope.symbolic import Evaluator
from tilescope.ui import sheet
from tilescope.ui.explorer import findings
from tilescope.ui.inspector import memory
from tilescope.ui.inspector.selection import Lit, Selection, nodes
from tilescope.ui.widgets import safe

_LISTED = 3
_CHECKED_UNASKED = 2000


def show(selection: Selection) -> Lit:
    chosen, lit = selection.chosen, Lit()
    if not selection.operation and selection.tensor is None:
        safe.caption(_("Click a node to see its tile in the whole tensor."))
        return lit
    places = memory.current().worked_out.get(
        ("places", selection.result, chosen.focus.selected), lambda: _places(selection)
    )
    # Checking a large graph takes many seconds, which only the Findings panel asks for.
    if findings.are_known(chosen) or census(chosen.function).drawn <= _CHECKED_UNASKED:
        for number, finding in enumerate(_findings_here(selection)[:_LISTED]):
            _finding(selection, finding, number)
    if not selection.table.runs:
        safe.caption(_("At these sizes the graph does not run, so there is no tile to draw."))
    elif places:
        lit = _picture(selection, places)
    else:
        safe.caption(_("There is no tile to draw: this node has no static shape with axes."))
    return lit


def _places(selection: Selection) -> list[TilePlace]:
    if selection.operation:
        return tile_place.places_at(selection.result, selection.operation)
    return [] if selection.tensor is None else tile_place.places_of(selection.result, selection.tensor)


def _picture(selection: Selection, places: Sequence[TilePlace]) -> Lit:
    result, graph, node = selection.result, selection.chosen.name, selection.chosen.focus.selected
    controls = st.container(horizontal=True, vertical_alignment="center", gap="small")
    place = places[0]
    if len(places) > 1:
        ways = [
            (_("read from {tensor}") if p.is_read else _("written to {tensor}")).format(
                tensor=safe.code(selection.title(p.whole))
            )
            for p in places
        ]
        number = controls.pills(
            _("Place"), range(len(places)), default=0, required=True, format_func=ways.__getitem__,
            key=graph.key("tile_place", node), label_visibility="collapsed",
        )  # fmt: skip
        place = places[number]
    unset = tile_place.unset_in(result, place, selection.table.evaluate)
    evaluate = Evaluator({**selection.table.evaluate.values, **dict.fromkeys(unset, 0)})
    spans = tile_place.spans_of(result, place, evaluate, selection.chosen.inspection.compare(place.tile).derived)
    if spans is None:
        safe.caption(_("There is no tile to draw: one of its sizes is unknown."))
        return Lit()
    with controls:
        axes = _choose_axes(spans, graph.key("tile_axes", node, place.whole))
    whole = selection.title(place.whole)
    sheet.show("tile_pane", tile_picture.tile_svg(spans, axes, whole))
    zeros = [_("{name} is not set, and is drawn as 0.").format(name=name) for name in unset]
    safe.caption(" ".join([_caption(selection, place, spans), *zeros]))
    for remark in tile_picture.remarks(spans, whole):
        safe.notice("warning", remark)
    if not place.move:
        return Lit()
    return nodes((op.id for op in (place.move, *selection.operations[:1])), (place.tile, place.whole))


def _choose_axes(spans: Sequence[Span], key: str) -> tuple[int, ...]:
    best = tile_picture.telling_axes(spans)
    if len(spans) <= 2:
        return best
    pairs = [(down, across) for across in range(len(spans)) for down in range(across)]
    title = _("axes {down} and {across}")
    return st.selectbox(
        _("Axes"), pairs, pairs.index((best[0], best[1])), lambda pair: title.format(down=pair[0], across=pair[1]),
        key=key, label_visibility="collapsed", width=140,
    )  # fmt: skip


def _caption(selection: Selection, place: TilePlace, spans: Sequence[Span]) -> str:
    whole, tile, valid = map(wording.sizes_text, zip(*((s.whole, s.tile, s.valid) for s in spans), strict=True))
    if not place.move:
        text = _("{name}: {valid} valid of {tile}. No view or write places it in a larger tensor.")
    elif place.is_read:
        text = _("{name}: {valid} valid of {tile}, at {starts} in {whole}, where {operation} reads.")
    else:
        text = _("{name}: {valid} valid of {tile}, at {starts} in {whole}, where {operation} writes.")
    name, starts = selection.title(place.tile), [span.start for span in spans]
    operation = place.move and f"{place.move.opcode} {place.move.id}"
    return text.format(name=name, valid=valid, tile=tile, starts=starts, whole=whole, operation=operation)


def _findings_here(selection: Selection) -> list[Finding]:
    """The checks read the tensor graph. In a later one, its operation's ID is gone, and the line stands for it."""
    operations, line = {operation.id for operation in selection.operations}, selection.line()

    def is_here(finding: Finding) -> bool:
        if finding.severity is Severity.NOTE or not comes_from(selection.result.function, finding.place.function):
            return False
        if finding.pass_name in ("", selection.stage):
            is_tensor = selection.tensor is not None and finding.place.tensor == selection.tensor
            return is_tensor or finding.place.operation in operations
        return line is not None and line.source in (finding.source, finding.seen_at)

    return list(filter(is_here, findings.findings_of(selection.chosen)))


def _finding(selection: Selection, finding: Finding, number: int) -> None:
    source = selection.chosen.source
    is_own = finding.pass_name in ("", selection.stage)
    text = _("{code}: {message}") if is_own else _("{code}, on this node's line: {message}")
    safe.notice(finding.severity, text.format(code=finding.code, message=finding.message))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        at = wording.values_text(finding.witness, source.names) or _("every size")
        if finding.picture:
            safe.caption(
                _("Replay of {what} at {values}.").format(what=rendering.picture_title(finding.picture), values=at)
            )
        else:
            safe.caption(_("It happens at {values}.").format(values=at))
        if finding.witness:
            st.button(
                _("Use these sizes"), key=f"witness_{number}", on_click=source.values.update, args=(finding.witness,)
            )
    if finding.picture:
        sheet.show(f"replay_pane_{number}", f'<div class="replay">{rendering.picture_svg(finding.picture)}</div>')
