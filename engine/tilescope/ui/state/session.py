"""What one tab has: its view, its sources, and what was worked out for them."""

import os
import secrets
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec
import streamlit as st

from tilescope.caching import Cache
from tilescope.diagnostics import Diagnostic, InputError, Message, sentences
from tilescope.formats.io.streams import STANDARD_INPUT, is_standard_input
from tilescope.formats.samples import samples
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.render.graph.part import Part
from tilescope.render.graph.scene import Subject
from tilescope.ui.server import housekeeping, run_cache, watched
from tilescope.ui.server.settings import Start
from tilescope.ui.state.browser import Browser, of_this_tab
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.state.source import Source as Source
from tilescope.ui.state.view import GraphAddress, Page, View

MAX_OPENED = 8
"""Uploads, paths and edits that one browser keeps."""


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


class Written(NamedTuple):
    """The address that the browser was last given."""

    page: Page | None
    """None until the page has had a whole run."""
    query: dict[str, list[str]]
    is_known: bool
    """Whether Streamlit knows what the browser shows. It does not after a script's write, or a late one across Back."""


@dataclass
class Session:
    browser: Browser
    sources: list[Source]
    view: View
    page: Page | None = None
    written: Written = field(default_factory=lambda: Written(None, {}, is_known=False))
    is_arriving: bool = False
    """Whether the view came from the address, and its sizes and spot have yet to meet their graph."""
    left: dict[GraphAddress, View] = field(default_factory=dict)
    """The view in which each source and each run was last seen."""
    upload_error: tuple[Diagnostic, Source] | None = None
    """With the source that stayed. It is shown for as long as that is."""
    focus: Cache = field(default_factory=lambda: Cache(64))
    inspections: Cache = field(default_factory=lambda: Cache(4))
    findings: Cache = field(default_factory=lambda: Cache(8))
    wanted: Subject | None = None
    """A node to select once its graph is loaded."""
    calls: list[Stop] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What a link or a click asked for in vain, shown until the person moves on."""
    noticed_at: Hashable = None
    views: Cache = field(default_factory=lambda: Cache(12))
    trial: Trial | None = None
    on_close: list[Callable[[Source], None]] = field(default_factory=list)
    """For others that keep something of a source."""

    def notices_at(self, place: Hashable) -> list[str]:
        if self.noticed_at not in (None, place):
            self.notices.clear()
        self.noticed_at = place if self.notices else None
        return self.notices

    def notify(self, text: str) -> None:
        self.notices = list(dict.fromkeys([*self.notices, text])) if self.noticed_at is None else [text]
        self.noticed_at = None

    def refuse(self, error: InputError) -> None:
        """Say that a part of the address cannot be used."""
        found = error.diagnostic
        cause = f"{found.place.file}: {found.message}" if found.place.file else found.message
        self.notify(str(sentences(Message("Part of this link cannot be used: {cause}.", cause=cause), found.hint)))

    def find(self, address: GraphAddress) -> Source | None:
        """The source that it names, if that is open."""
        if address.source == GraphAddress():
            return self.sources[0]
        return next((source for source in self.sources if source.address == address.source), None)

    @property
    def shown(self) -> Source:
        return self.find(self.view.graph) or self.sources[0]

    def source_of(self, name: GraphName) -> Source:
        return next(source for source in self.sources if source.number == name.source)

    def go(self, graph: GraphAddress) -> None:
        """Show another graph. What the view said of the one before is put aside."""
        before = self.view.graph
        self.left[before.source] = self.left[before.whole_run] = self.view
        self.view = self.view.moved_to(graph, self.left.get(graph.whole_run, View()))
        self.is_arriving = False

    def show(self, source: Source, run: str | None = None) -> None:
        """Go to a source or to one of its runs, at the graph where that was left."""
        address = source.address if run is None else source.address_of(GraphName(source.number, run))
        here = self.view.graph
        last = self.left[address].graph if address in self.left else address
        self.go(here if address in (here.source, here.whole_run) else last)

    def keep(self, source: Source) -> None:
        """Keep it beside the others, for all tabs of this browser."""
        titles = {known.title for known in self.sources}
        numbered = (f"{source.title} ({number})" for number in range(2, len(titles) + 3))
        if source.title in titles:
            source.name = next(title for title in numbered if title not in titles)
        source.number = next(self.browser.numbers)
        if not source.path:
            source.upload = secrets.token_hex(4)
        self._make_room(self.shown)
        self.sources.append(source)
        self.browser.sources[source.number] = source

    def add(self, source: Source) -> None:
        """Keep it, and show it on trial."""
        before = self.shown
        if source not in self.sources:
            self.keep(source)

        def undo(cause: Diagnostic) -> None:
            named = replace(cause, place=cause.place._replace(file=cause.place.file or source.title))
            self.upload_error = named, before
            self.show(before)

        self.trial = Trial(source, undo)
        self.show(source)

    def replace_runs(self, source: Source, runs: Callable[[], dict[str, Run]]) -> None:
        """For all tabs of this browser."""
        source.open = self.browser.sources.get(source.number, source).open = runs

    def follow_other_tabs(self) -> None:
        shared = dict(self.browser.sources)
        for source in self._opened():
            if known := shared.pop(source.number, None):
                source.open = known.open
            else:
                self.close(source)
        self.sources += [source.for_another_tab() for source in shared.values()]

    def close(self, source: Source) -> None:
        """Forget all that was kept for it. Then `show` another."""
        self.sources.remove(source)
        self.browser.sources.pop(source.number, None)
        for key in list(st.session_state):
            if source.owns(key):
                del st.session_state[key]
        self.forget_views_of(source)
        self.forget_results()
        for forget in self.on_close:
            forget(source)
        housekeeping.collect_soon()

    def forget_views_of(self, source: Source) -> None:
        self.left = {address: view for address, view in self.left.items() if address.source != source.address}

    def forget_results(self) -> None:
        for cache in (self.inspections, self.findings, self.views):
            cache.clear()

    def _opened(self) -> list[Source]:
        return [source for source in self.sources if source.path or source.upload]

    def _make_room(self, kept: Source) -> None:
        opened = self._opened()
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
        browser, first = of_this_tab(), enumerate(_first_sources())
        sources = [replace(source, number=n, kept=browser.kept.get((Source, n), Cache)) for n, source in first]
        st.session_state["session"] = Session(browser, sources, browser.last_view)
    return cast("Session", st.session_state["session"])


def view() -> View:
    return current().view


def change(**fields: Any) -> None:
    """Set fields of the view. The address follows at the end of the run. For another graph, use `show_graph`."""
    state = current()
    state.view = replace(state.view, **fields)
