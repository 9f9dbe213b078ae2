"""What one browser has opened, typed and selected."""

import os
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import msgspec
import streamlit as st

from tilescope.diagnostics import Diagnostic, Message
from tilescope.formats.runs import open_path
from tilescope.formats.samples import Sample, samples
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.render.colours import ColourBy
from tilescope.render.part import Part
from tilescope.render.scene import Subject
from tilescope.ui.settings import Start

T = TypeVar("T")
SOURCE = "source"
"""The key of the widget that chooses among the sources."""


class Recent:
    """Remembers the last few results."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[Hashable, object] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        self._results[key] = self._results.pop(key) if key in self._results else make()
        if len(self._results) > self._size:
            del self._results[next(iter(self._results))]
        return cast("T", self._results[key])


@dataclass(eq=False)
class Source:
    """A sample, a path, an upload or an edited text."""

    name: str | Message
    open: Callable[[], dict[str, Run]]
    sample: Sample | None = None
    start: Start | None = None
    is_edit: bool = False
    path: str = ""
    """Relative to the server's root, for a source that was opened by path."""
    values: dict[str, int] = field(default_factory=dict)
    """The sizes that the person has set."""
    names: dict[str, str] = field(default_factory=dict)
    number: int = 0
    """Names it among widget keys. Unlike its place in the list, it never changes and is never used again."""

    @property
    def title(self) -> str:
        return str(self.name)

    @property
    def about(self) -> str:
        return _(self.sample.teaches) if self.sample else ""


@dataclass(eq=False)
class Focus:
    """Where the person is in one function."""

    selected: Subject | None = None
    lit: frozenset[Subject] = frozenset()
    """Nodes to light on the canvas, which dims the rest."""
    part: Part = field(default_factory=Part)
    path_from: Subject | None = None
    """One end of the paths to isolate, while the other is being chosen."""


class Stop(NamedTuple):
    """A graph on the way from a caller to its callees."""

    run_key: str
    stage: str
    function: str
    title: str


@dataclass
class Session:
    sources: list[Source]
    upload_error: Diagnostic | None = None
    edit_errors: dict[str, Diagnostic] = field(default_factory=dict)
    focus: dict[Hashable, Focus] = field(default_factory=dict)
    inspections: Recent = field(default_factory=lambda: Recent(4))
    findings: Recent = field(default_factory=lambda: Recent(8))
    wanted: Subject | None = None
    """A node to select once its graph is loaded."""
    calls: list[Stop] = field(default_factory=list)
    query: str = ""
    colour_by: ColourBy = ColourBy.SUBGRAPH
    notices: list[str] = field(default_factory=list)
    """What a link or a click asked for in vain, shown until the person moves on."""
    noticed_at: Hashable = None
    views: Recent = field(default_factory=lambda: Recent(12))

    def notices_at(self, place: Hashable) -> list[str]:
        if self.noticed_at not in (None, place):
            self.notices.clear()
        self.noticed_at = place if self.notices else None
        return self.notices

    def notify(self, text: str) -> None:
        self.notices = [*self.notices, text] if self.noticed_at is None else [text]
        self.noticed_at = None

    def add(self, source: Source) -> None:
        """Keep it beside the others, and show it."""
        titles = {known.title for known in self.sources}
        numbered = (f"{source.title} ({number})" for number in range(2, len(titles) + 3))
        if source.title in titles:
            source.name = next(title for title in numbered if title not in titles)
        source.number = self.sources[-1].number + 1
        self.sources.append(source)
        st.session_state[SOURCE] = len(self.sources) - 1


@st.cache_resource(show_spinner=False)
def _shared_runs(path: Path, name: str) -> dict[str, Run]:
    """Samples and the served path are the same for every browser. Uploads never come here."""
    return open_path(path, name)


def _from_disk(path: Path, name: str) -> Callable[[], dict[str, Run]]:
    return lambda: _shared_runs(path, name)


def current() -> Session:
    if "session" not in st.session_state:
        sources = [Source(Message(one.title), _from_disk(one.path, one.file), one) for one in samples()]
        if Path(sys.argv[0]).name == "script.py" and len(sys.argv) > 1:
            start = msgspec.json.decode(sys.argv[1], type=Start)
            path = Path(os.path.abspath(start.path))  # noqa: PTH100  (a link keeps its own name)
            sources.insert(0, Source(path.name, _from_disk(path, path.name), start=start))
        for number, source in enumerate(sources):
            source.number = number
        st.session_state["session"] = Session(sources)
    return cast("Session", st.session_state["session"])
