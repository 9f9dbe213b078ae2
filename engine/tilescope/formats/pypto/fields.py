"""A dump's records as they are written, for the fields that the graph model does not carry."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

import msgspec
from msgspec import Raw, Struct

from tilescope.caching import once_per_object
from tilescope.graph.document import Document
from tilescope.graph.model import TensorId

Record: TypeAlias = Mapping[str, Raw]

_RECORD = msgspec.json.Decoder(dict[str, Raw])
_REPEATS = {"mem_type.tobe": "mem_type.asis", "validshape": "shape"}
"""Fields that mostly repeat another. So does each field inside `static`."""
_WORKSPACE = 19


class _Functions(Struct):
    functions: list[dict[str, Raw]]


class _Ids(Struct, gc=False):
    magic: int = 0
    rawmagic: int = 0
    opmagic: int = 0


class Difference(NamedTuple):
    """One field. Those inside an object are named with a dot, as `sync_queue.event_id` is."""

    name: str
    before: object
    after: object


class DumpedFunction:
    """Each record stays text until it is asked for. The reader must have accepted the function."""

    def __init__(self, document: Document, magic: int) -> None:
        record = dict(_functions(document)[magic])
        self._tensors = _by_id(record.pop("tensors"), "magic")
        self._raw_tensors = _by_id(record.pop("rawtensors"), "rawmagic")
        self._operations = _by_id(record.pop("operations"), "opmagic")
        self.own: Record = record

    def operation(self, magic: int) -> Record:
        return _RECORD.decode(self._operations[magic])

    def tensor(self, magic: TensorId) -> Record:
        return _RECORD.decode(self._tensors[magic])

    def raw_tensor(self, magic: TensorId | None) -> Record:
        return _RECORD.decode(self._raw_tensors[magic])


@once_per_object
def _functions(document: Document) -> dict[int, Record]:
    records = msgspec.json.decode(document.content, type=_Functions).functions
    return {msgspec.json.decode(record["funcmagic"]): record for record in records}


def _by_id(text: Raw, key: str) -> dict[TensorId | None, Raw]:
    ids = (getattr(found, key) for found in msgspec.json.decode(text, type=list[_Ids]))
    return dict(zip(ids, msgspec.json.decode(text, type=list[Raw]), strict=True))


def value_of(record: Record, name: str) -> object:
    return msgspec.json.decode(record[name]) if name in record else None


def memory_id(tensor: Record) -> object:
    """Tensors with one `mem_id` lie in the same memory. None before a pass gives it one."""
    found = value_of(tensor, "mem_id")
    return found if isinstance(found, int) and found >= 0 else None


def workspace(tensor: Record) -> tuple[int, int] | None:
    """Where the tensor starts and ends in the workspace, in bytes."""
    match value_of(tensor, "storage"):
        case {"type": kind, "start": int(start), "length": int(length)} if kind == _WORKSPACE:
            return start, start + length
    return None


def differences(before: Record, after: Record, names: Collection[str]) -> list[Difference]:
    """In the fields of those names. A field that only repeats another on both sides is left out."""
    changed = [name for name in names if before.get(name) != after.get(name)]
    a, b = (dict(_flattened(record, changed)) for record in (before, after))
    return [
        Difference(name, a.get(name), b.get(name))
        for name in a | b
        if a.get(name) != b.get(name) and not (_repeats(before, name) and _repeats(after, name))
    ]


def _repeats(record: Record, name: str) -> bool:
    original = _REPEATS.get(name, name.removeprefix("static."))
    if original == name:
        return False
    values = dict(_flattened(record, {name.partition(".")[0], original.partition(".")[0]}))
    return values.get(name) == values.get(original)


def _flattened(record: Record, names: Collection[str]) -> Iterator[tuple[str, object]]:
    pending = [(name, value_of(record, name)) for name in names]
    for name, value in pending:
        if isinstance(value, dict):
            pending += [(f"{name}.{key}", inner) for key, inner in value.items()]
        else:
            yield name, value
