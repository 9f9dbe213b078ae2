"""The viewer as a component with no build step, and the controls that its strips can hold."""

from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple, TypeAlias

import streamlit as st

from tilescope.render import viewer
from tilescope.render.text import printable

_SCRIPT = viewer.script() + (files(__name__) / "canvas.js").read_text("utf-8")
_KEY, _HEARD, _SENT = "canvas", "canvas_heard", "canvas_sent"


class Text(NamedTuple):
    text: str
    is_hint: bool = False


class Button(NamedTuple):
    text: str
    press: Callable[[], object]
    tip: str = ""


class Select(NamedTuple):
    text: str
    options: Sequence[str]
    chosen: int
    choose: Callable[[int], object]


Control: TypeAlias = Text | Button | Select


class Handlers(NamedTuple):
    node: Callable[[str, str], None]
    """Takes `pointer`, `key` or `open`, and the name of an element, which is empty for the background."""
    search: Callable[[str], None]
    hit: Callable[[int], None]


class Picture(NamedTuple):
    """What `Viewer.show` takes, with a name that changes whenever it does."""

    stamp: str
    data: Mapping[str, object]


def show(
    picture: Picture, marks: Mapping[str, object], strips: Mapping[str, Sequence[Control]], handlers: Handlers
) -> None:
    """`marks` and `strips` are described in canvas.js. A picture can be megabytes, so it is sent only once."""
    named = {strip: {f"{strip}:{k}:{c.text}": c for k, c in enumerate(controls)} for strip, controls in strips.items()}

    def on_event() -> None:
        if not (event := st.session_state[_KEY].get("event")):
            return
        st.session_state[_HEARD] = event["number"]
        if event["kind"] == "hit":
            handlers.hit(event["value"])
        elif event["kind"] == "control":
            _operate(named[event["name"].partition(":")[0]].get(event["name"]), event["value"])
        elif event["layout"] == picture.data["layout"]:  # In another picture, the same name is another node.
            handlers.node(event["kind"], event["name"])

    def on_query() -> None:
        if query := st.session_state[_KEY].get("query"):
            handlers.search(query["text"])

    def on_missed() -> None:
        st.session_state[_SENT] = None

    data = {strip: [_described(*item) for item in controls.items()] for strip, controls in named.items()} | {
        **marks,
        "stamp": picture.stamp,
        "picture": None if st.session_state.get(_SENT) == picture.stamp else picture.data,
        "heard": st.session_state.get(_HEARD, 0),
    }
    # Each server keeps a registry of its own, and registering the same parts again is free.
    mount = st.components.v2.component(
        "tilescope_canvas", html=viewer.asset("viewer.html"), css=viewer.asset("viewer.css"), js=_SCRIPT
    )
    mount(
        key=_KEY, data=data, on_event_change=on_event, on_query_change=on_query, on_missed_change=on_missed,
        on_painted_change=lambda: None,
    )  # fmt: skip
    st.session_state[_SENT] = picture.stamp


def fetch_ahead() -> None:
    """An empty component, for which a browser fetches the scripts that all components need."""
    st.components.v2.component("tilescope_nothing", html="<span></span>")(key="nothing")


def _operate(control: Control | None, value: int) -> None:
    if isinstance(control, Button):
        control.press()
    elif isinstance(control, Select) and 0 <= value < len(control.options):
        control.choose(value)


def _described(name: str, control: Control) -> dict[str, object]:
    text = printable(control.text)
    if isinstance(control, Text):
        return {"text": text, "isHint": control.is_hint}
    if isinstance(control, Button):
        return {"name": name, "text": text, "tip": control.tip}
    return {"name": name, "text": text, "options": list(map(printable, control.options)), "chosen": control.chosen}
