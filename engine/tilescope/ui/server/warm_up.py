"""What a first visit would wait for, done before the server listens. It reads no graph."""

import gc
import inspect
from importlib import import_module

from tilescope import language
from tilescope.language import _
from tilescope.lessons import glossary
from tilescope.render.graph import layout

_MODULES = (
    "tilescope.ui.app",
    "tilescope.ui.pages.explorer",
    "tilescope.formats.pypto.reader",
    "tilescope.rules.tile",
    "pandas.io.formats.style",
    "PIL.ImageFile",
    "pyarrow",
)


def warm_up() -> None:
    """Not in a thread: two threads that import one package by different modules can each meet it half made."""
    layout.warm_up()
    for name in _MODULES:
        import_module(name)
    for name in language.LANGUAGES:  # Every page offers each language in its own words.
        with language.speaking(name):
            _("Graph")
            glossary.marked(glossary.meaning("tile"))
    inspect.stack()  # Streamlit calls it for its first element, and the first call resolves the path of every module.
    gc.freeze()  # Modules live as long as the server, so no collection need walk them.
