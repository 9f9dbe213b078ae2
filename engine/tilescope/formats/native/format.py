"""Tilescope's own graphs."""

from tilescope.formats.io import sizing
from tilescope.formats.native.reader import read_native
from tilescope.formats.native.schema import VERSION
from tilescope.formats.registry import JsonFormat
from tilescope.graph.document import Document


def _read(content: bytes, _top: object) -> Document:
    sizing.check_typed_graph(content)
    return read_native(content)


FORMAT = JsonFormat("tilescope", VERSION, _read)
