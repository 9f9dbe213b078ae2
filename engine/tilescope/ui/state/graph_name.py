"""Which graph a browser means. It needs no Streamlit."""

import json
from dataclasses import dataclass, replace

from tilescope.graph.run import Run


@dataclass(frozen=True)
class GraphName:
    """Names a source, a run in it, a pass, a function and a call. With later parts left out, it names the larger thing.

    It holds no graph, so it can be kept for as long as is useful. Any character can be in a part.
    """

    source: int
    """Its `Source.number`."""
    run: str | None = None
    stage: str | None = None
    function: str | None = None
    call: int | None = None
    """Counted from 0."""

    @property
    def whole_run(self) -> "GraphName":
        return GraphName(self.source, self.run)

    def at(self, graph: Run) -> "GraphName":
        """In the same run, the pass and function that `graph` has chosen."""
        return replace(self.whole_run, stage=graph.stage.name, function=graph.entry.name)

    def key(self, purpose: str, *details: object) -> str:
        """A key for a widget, or other session state, that belongs to what is named. Closing the source frees it."""
        parts = [self.run, self.stage, self.function, self.call, *details]
        return f"{_prefix(self.source)}{purpose} {json.dumps(parts, default=repr)}"


def is_key_of(source: int, key: object) -> bool:
    return str(key).startswith(_prefix(source))


def _prefix(source: int) -> str:
    return f"source {source} "
