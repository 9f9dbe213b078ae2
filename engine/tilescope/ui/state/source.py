"""Something that is open: a sample, a path, an upload or an edited text. It needs no Streamlit."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from tilescope.caching import Cache
from tilescope.diagnostics import Message
from tilescope.formats.samples import Sample
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.ui.server.settings import Start
from tilescope.ui.state.graph_name import GraphName, is_key_of
from tilescope.ui.state.view import GraphAddress


@dataclass(eq=False)
class Source:
    """Each tab has a copy of its own, with its own sizes and short names."""

    name: str | Message
    open: Callable[[], dict[str, Run]]
    sample: Sample | None = None
    start: Start | None = None
    original: "Source | None" = None
    """What an edited graph was made from, without its runs."""
    path: str = ""
    """Relative to the server's root, for a source that was opened by path."""
    stamp: Hashable = None
    """Tells whether the files at the path have changed since."""
    is_current: bool = True
    """False until this tab has looked at the stamp."""
    upload: str = ""
    """Names an upload or an edit in the address. It means nothing to another browser."""
    values: dict[str, int] = field(default_factory=dict)
    """The sizes that the person has set."""
    names: dict[str, str] = field(default_factory=dict)
    kept: Cache = field(default_factory=Cache)
    """What the person has uploaded or typed for it. It outlives a reload, and is freed with the source."""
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

    @property
    def has_link(self) -> bool:
        """Whether its address opens it in another browser too."""
        return not self.upload

    @property
    def kernels(self) -> dict[str, list[str]]:
        """Uploaded source text, by the path that the dump records."""
        return self.kept.get("kernels", dict)

    @property
    def address(self) -> GraphAddress:
        return GraphAddress(self.path, self.sample.file if self.sample else "", self.upload)

    def address_of(self, name: GraphName) -> GraphAddress:
        """It leaves out each part of which there is only one."""
        runs = self.open()
        run = runs[name.run] if name.run is not None else None
        stage = next((stage for stage in run.stages if stage.name == name.stage), None) if run else None
        return replace(
            self.address,
            run=(name.run or "") * (len(runs) > 1),
            stage=stage.name if run and stage and len(run.stages) > 1 else "",
            function=(name.function or "") if stage and len(stage.entries) > 1 else "",
            call=(name.call or 0) + 1,
        )

    def for_another_tab(self) -> "Source":
        return replace(self, values={}, names={}, is_current=False)

    def owns(self, key: object) -> bool:
        """Whether the key was made by `GraphName.key` for something in this source."""
        return is_key_of(self.number, key)
