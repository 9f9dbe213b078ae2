"""Opens an edited graph beside the one that it was made from."""

from tilescope.diagnostics import Message
from tilescope.graph.run import Run
from tilescope.ui import session
from tilescope.ui.inspector import memory
from tilescope.ui.session import Source


def open_beside(source: Source, run: Run) -> None:
    """The copy keeps the sizes, the short names and the kernel's source. For callbacks."""
    original = memory.current().original(source)
    copy = Source(Message("{title}, edited", title=original.name), lambda: {"edit": run}, is_edit=True)
    copy.values, copy.names = dict(source.values), dict(source.names)
    memory.current().originals[copy] = original
    session.current().add(copy)
