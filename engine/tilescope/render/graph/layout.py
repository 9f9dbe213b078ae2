"""Runs Graphviz in a child process: it holds the GIL and has no timeout of its own."""

from collections.abc import Sequence

from tilescope.diagnostics import InputError, Message, Place
from tilescope.processes import ChildError, Children

TIMEOUT_SECONDS = 30
_PNG_SETTINGS = {"dpi": "120", "size": "150"}
"""The size is the longest side, in inches."""

_graphviz = Children("""
import pygraphviz

def answer(dots, image_format, settings):
    pictures = []
    for dot in dots:
        graph = pygraphviz.AGraph(string=dot)
        graph.graph_attr.update(settings)
        pictures.append(graph.draw(format=image_format, prog="dot"))
        graph.close()
    return pictures

answer(['digraph { a [fontname="DejaVu Sans Mono" label=<<B>a</B>a>] }'], "svg", {})  # Loads the fonts.
""")


def warm_up() -> None:
    """Have Graphviz ready from now on, for a server. It returns at once."""
    _graphviz.warm_up()


def lay_out_all(dots: Sequence[str], timeout: float = TIMEOUT_SECONDS) -> list[str]:
    """Each as SVG. The timeout is for all together."""
    return [svg.decode() for svg in _draw(dots, "svg", timeout)]


def lay_out(dot: str, image_format: str, timeout: float = TIMEOUT_SECONDS) -> bytes:
    """The picture as "svg" or "png"."""
    return _draw([dot], image_format, timeout)[0]


def _draw(dots: Sequence[str], image_format: str, timeout: float) -> list[bytes]:
    settings = _PNG_SETTINGS if image_format == "png" else {}
    try:
        pictures: list[bytes] = _graphviz.call(list(dots), image_format, settings, seconds=timeout)
    except TimeoutError:
        cause = Message("Graphviz did not finish the layout in {seconds} s", seconds=timeout)
        raise InputError(Place(), cause, Message("Draw the overview, one subgraph, or the operations only.")) from None
    except ChildError as error:
        raise InputError(Place(), Message("Graphviz could not lay the graph out: {reason}", reason=error)) from None
    if not all(pictures):
        raise InputError(Place(), Message("Graphviz drew nothing"))
    return pictures
