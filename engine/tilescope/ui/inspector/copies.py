"""Opens an edited graph beside the one that it was made from."""

from dataclasses import replace

from tilescope.caching import Cache
from tilescope.diagnostics import Message
from tilescope.graph.run import Run
from tilescope.ui.state import session
from tilescope.ui.state.session import Source


def open_beside(source: Source, run: Run) -> None:
    """The copy keeps the sizes, the short names and the kernel's source. For callbacks."""
    original = source.original or replace(source, open=dict, kept=Cache())
    original.kernels.update(source.kernels)
    copy = Source(Message("{title}, edited", title=original.name), lambda: {"edit": run}, original=original)
    copy.values, copy.names = dict(source.values), dict(source.names)
    session.current().add(copy)
