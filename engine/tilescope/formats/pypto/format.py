"""PyPTO's dumps."""

from typing import Any

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import limits, sizing
from tilescope.formats.pypto import old_dumps
from tilescope.formats.pypto.reader import read_dump
from tilescope.formats.pypto.schema import VERSION, FunctionRecord
from tilescope.formats.registry import JsonFormat
from tilescope.graph.document import Document


def _prepare(content: bytes) -> bytes:
    sizing.check_dump_nodes(content)
    if not old_dumps.is_old(content):
        return content
    limits.check_size(len(content), limits.MAX_TYPED_BYTES)
    return old_dumps.upgraded(content)


def _read(content: bytes, top: Any) -> Document:
    if not top.functions:
        raise InputError(Place(within="functions"), Message("the dump holds no function"))
    return read_dump(top.functions, content)


FORMAT = JsonFormat("version", VERSION, _read, {"functions": list[FunctionRecord]}, _prepare)
