"""What one browser has opened, typed and selected."""

import os
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import streamlit as st

from tilescope.caching import Cache
from tilescope.diagnostics import Diagnostic, Message
from tilescope.formats.io.streams import STANDARD_INPUT, is_standard_input
from tilescope.formats.samples import Sample, samples
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.part import Part
from tilescope.render.graph.scene import Subject
from tilescope.ui.server import housekeeping, run_cache, watched
from tilescope.ui.server.settings import Start
from tilescope.ui.state.graph_name import GraphName, is_key_of

MAX_OPENED = 8
"""Uploads, paths and edits that one browser keeps."""
SOURCE = "source"
"""The key of the widget that chooses among the sources."""


@dataclass(eq=False)
class Source:
    """A sample, a path, an upload or an edited text."""

    name: str | Message
    open: Callable[[], dict[str, Run]]
    sample: Sample | None = None
    start: Start | None = None
    original: "Source | None" = None
    """What an edited graph was made from, without its runs."""
    path: str = ""
    """Relative to the server's root, for a source that was opened by path."""
    values: dict[str, int] = field(default_factory=dict)
    """The sizes that the person has set."""
    names: dict[str, str] = field(default_factory=dict)
    kernels: dict[str, list[str]] = field(default_factory=dict)
    """Uploaded source text, by the path that the dump records."""
    jobs: Cache = field(default_factory=Cache)
    """The background work on its runs, by kind and run."""
    number: int = 0
    """Names it in a `GraphName`. Unlike its place in the list, it never changes and is never used again."""

    @property
    def title(self) -> str:
        return str(self.name)

    @property
    def about(self) -> str:
        return _(self.sample.teaches) if self.sample else ""

    @property
    def is_edit(self) -> bool:
        return self.original is not None

    def owns(self, key: object) -> bool:
        """Whether the key was made by `GraphName.key` for something in this source."""
        return is_key_of(self.number, key)


@dataclass
class Trial:
    """A source that has yet to be drawn."""

    source: Source
    undo: Callable[[Diagnostic], None]
    failure: Diagnostic | None = None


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

    name: GraphName
    title: str


@dataclass
class Session:
    sources: list[Source]
    upload_error: tuple[Diagnostic, Source] | None = None
    """With the source that stayed. It is shown for as long as that is."""
    edit_errors: dict[str, Diagnostic] = field(default_factory=dict)
    focus: Cache = field(default_factory=lambda: Cache(64))
    inspections: Cache = field(default_factory=lambda: Cache(4))
    findings: Cache = field(default_factory=lambda: Cache(8))
    wanted: Subject | None = None
    """A node to select once its graph is loaded."""
    calls: list[Stop] = field(default_factory=list)
    query: str = ""
    colour_by: ColourBy = ColourBy.SUBGRAPH
    notices: list[str] = field(default_factory=list)
    """What a link or a click asked for in vain, shown until the person moves on."""
    noticed_at: Hashable = None
    views: Cache = field(default_factory=lambda: Cache(12))
    trial: Trial | None = None
    numbers: Iterator[int] = field(default_factory=count)
    on_close: list[Callable[[Source], None]] = field(default_factory=list)
    """For others that keep something of a source."""

    def notices_at(self, place: Hashable) -> list[str]:
        if self.noticed_at not in (None, place):
            self.notices.clear()
        self.noticed_at = place if self.notices else None
        return self.notices

    def notify(self, text: str) -> None:
        self.notices = [*self.notices, text] if self.noticed_at is None else [text]
        self.noticed_at = None

    @property
    def shown(self) -> Source:
        return self.sources[int(st.session_state.get(SOURCE, 0))]

    def source_of(self, name: GraphName) -> Source:
        return next(source for source in self.sources if source.number == name.source)

    def show(self, source: Source) -> None:
        """Call it before the widget that chooses the source."""
        st.session_state[SOURCE] = self.sources.index(source)

    def add(self, source: Source) -> None:
        """Keep it beside the others, and show it on trial."""
        before, titles = self.shown, {known.title for known in self.sources}
        numbered = (f"{source.title} ({number})" for number in range(2, len(titles) + 3))
        if source.title in titles:
            source.name = next(title for title in numbered if title not in titles)
        source.number = next(self.numbers)
        self._make_room(before)
        self.sources.append(source)

        def undo(cause: Diagnostic) -> None:
            named = replace(cause, place=cause.place._replace(file=cause.place.file or source.title))
            self.upload_error = named, before
            self.show(before)

        # A link opens its graph before any has been shown.
        self.trial = Trial(source, undo) if SOURCE in st.session_state else None
        self.show(source)

    def close(self, source: Source) -> None:
        """Forget all that was kept for it. Then `show` another."""
        self.sources.remove(source)
        for key in list(st.session_state):
            if source.owns(key):
                del st.session_state[key]
        self.edit_errors = {key: error for key, error in self.edit_errors.items() if not source.owns(key)}
        self.forget_results()
        for forget in self.on_close:
            forget(source)
        housekeeping.collect_soon()

    def forget_results(self) -> None:
        for cache in (self.inspections, self.findings, self.views):
            cache.clear()

    def _make_room(self, kept: Source) -> None:
        opened = [source for source in self.sources if source.path or not (source.sample or source.start)]
        if len(opened) >= MAX_OPENED:
            # A file can be opened again, but typed text would be lost.
            oldest = min((source for source in opened if source is not kept), key=lambda source: source.is_edit)
            self.close(oldest)
            text = _("{title} was closed, since a browser keeps {limit} graphs of its own at most.")
            self.notify(text.format(title=oldest.title, limit=MAX_OPENED))


def start_in(runs: dict[str, Run], wanted: Start | None) -> Start | None:
    """After a save, the file may no longer have the kernel or the pass that the server started on."""
    if wanted is None or (wanted.run in runs and runs[wanted.run].find_stage(wanted.stage)):
        return wanted
    name, run = next(iter(runs.items()))
    return Start(wanted.path, name, run.stage.name, run.entry.name)


def _first_sources() -> list[Source]:
    sources = [Source(Message(one.title), partial(run_cache.fixed, one.path, one.file), one) for one in samples()]
    if Path(sys.argv[0]).name == "script.py" and len(sys.argv) > 1:
        start = msgspec.json.decode(sys.argv[1], type=Start)
        path, name = Path(start.path), STANDARD_INPUT
        if watch := watched.current:
            runs = watch.latest.runs
            own = Source(path.name, lambda: runs, start=start_in(runs, start))
            return [own, *(replace(source, jobs=run_cache.fixed_jobs) for source in sources)]
        if not is_standard_input(path):
            path = Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its own name)
            name = path.name
        sources.insert(0, Source(name, partial(run_cache.fixed, path, name), start=start))
    return [replace(source, jobs=run_cache.fixed_jobs) for source in sources]


def current() -> Session:
    if "session" not in st.session_state:
        state = Session(_first_sources())
        for source in state.sources:
            source.number = next(state.numbers)
        st.session_state["session"] = state
    return cast("Session", st.session_state["session"])
