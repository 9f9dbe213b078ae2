"""A heat map of a tensor, with a choice of axes, zoom, numbers on hover, and clicks."""

from collections.abc import Callable, Hashable
from importlib.resources import files

import msgspec
import streamlit as st

from tilescope.language import _
from tilescope.render.values.heat_map import HeatMap, Plane, cells_of, element_at, first_plane, held
from tilescope.rules.tile.numeric.interface import Sizes
from tilescope.ui.widgets import safe

_PARTS = {part: (files(__name__) / f"heat_map.{part}").read_text("utf-8") for part in ("css", "js")}


class _Turn(msgspec.Struct):
    down: int | None
    across: int | None
    at: tuple[int, ...]
    around: tuple[int, int] | None = None


def show(
    key: str, heat_map: HeatMap, subject: Hashable, *, height: int = 170, picked: Sizes | None = None,
    on_pick: Callable[[Sizes], object] | None = None, shares: str = "",
) -> None:  # fmt: skip
    """The chosen plane lasts while `subject` and the rank stay. Maps that have one `shares` key turn together.

    `on_pick` gets the element that is clicked, and `picked` is the one to outline.
    """
    shape, memory = heat_map.values.shape, f"{shares or key}_plane"
    if 0 in shape:
        safe.caption(_("{name} has no element at these sizes.").format(name=heat_map.title))
        return
    known, plane = st.session_state.get(memory, (None, None))
    plane = held(plane, shape) if plane and known == (subject, len(shape)) else first_plane(heat_map)

    def turned() -> None:
        asked = Plane(*msgspec.structs.astuple(msgspec.convert(st.session_state[key]["turned"], _Turn)))
        axes = [axis for axis in asked[:2] if axis is not None]
        if len(asked.at) == len(shape) and len({*axes} & {*range(len(shape))}) == min(len(shape), 2):
            st.session_state[memory] = (subject, len(shape)), asked

    def clicked() -> None:
        element = element_at(plane, *msgspec.convert(st.session_state[key]["clicked"], tuple[int, int]))
        if on_pick and all(0 <= at < n for at, n in zip(element, shape, strict=True)):
            on_pick(element)

    data = {
        **cells_of(heat_map, plane),
        "height": height,
        "picked": picked,
        "canPick": bool(on_pick),
        "words": _words(),
    }
    mount = st.components.v2.component(
        "tilescope_heat_map", html="<section></section>", css=_PARTS["css"], js=_PARTS["js"]
    )
    mount(key=key, data=data, on_turned_change=turned, on_clicked_change=clicked)


def _words() -> dict[str, str]:
    return {
        "down": _("The axis that runs down"),
        "across": _("The axis that runs across"),
        "axis": _("axis {axis}"),
        "in": _("Zoom in"),
        "out": _("Zoom out"),
        "numbers": _("Zoom in until the numbers show"),
        "fit": _("Show all of it"),
        "valid": _("valid part"),
        "tiles": _("tile grid"),
        "agrees": _("agrees"),
        "error": _("error"),
        "blocks": _("Each cell stands for {rows} × {columns} elements. Click to open a region."),
        "pick": _("Click an element to see what made it."),
        "hover": _("Point at an element to see its number."),
    }
