"""Parts that the JSON of several commands shares. Every key is written out, so that no rename changes a format."""

from tilescope.graph.model import SourceLine
from tilescope.graph.scope import CallSite


def call_json(call: CallSite | None) -> dict[str, object] | None:
    return {"caller": call.caller, "operation": call.operation, "subgraph": call.subgraph} if call else None


def source_json(source: SourceLine | None) -> dict[str, object] | None:
    return {"file": source.file, "line": source.line} if source else None
