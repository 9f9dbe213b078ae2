"""Rewrites a dump in the older layout of PyPTO's own test graphs, so that it reads as one of 0.2.0.

These state version "2.0" like all others. A record that fits no known layout is left for the reader to report.
"""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, TypeAlias

import msgspec

from tilescope.formats.io import json_text

Record: TypeAlias = dict[str, Any]

_FIRST_LABEL = re.compile(rb'"semantic_label"\s*:\s*(.)')
_TILE, _ROOT, _LEAF, _CONTROL = 1, 2, 3, 5
_KINDS = [(0, _CONTROL), (4, _ROOT), (5, _LEAF)]
"""By `functype`, which once told the kind of graph too. The other numbers say nothing of it."""
_OLD_NO_MEMORY, _NO_MEMORY = 20, 23
_RENAMED = {"ori_shape": "validshape", "mem.type": "mem_type", "mem.range": "mem_range"}
_ANY = msgspec.json.Decoder()


def is_old(content: bytes) -> bool:
    """Labels were lists then."""
    found = _FIRST_LABEL.search(content)
    return found is not None and found[1] == b"[" and b'"funcmagic"' in content


def upgraded(content: bytes) -> bytes:
    try:
        top = json_text.decode(content, _ANY)
    except msgspec.ValidationError:  # A number is out of range.
        return content
    for function in _records(top, "functions"):
        is_oldest = "graphtype" not in function
        for tensor in _records(function, "tensors"):
            _upgrade_tensor(tensor)
        for operation in _records(function, "operations"):
            _upgrade_operation(operation, is_oldest)
        if is_oldest:
            _renumber_repeats(list(_records(function, "operations")))
            functype = function.pop("functype", None)
            is_tiled = any("mem_type" in tensor for tensor in _records(function, "tensors"))
            function["graphtype"] = next((new for old, new in _KINDS if old == functype), _TILE if is_tiled else None)
        function.pop("semantic_label", None)
    return msgspec.json.encode(top)


def _records(parent: object, field: str) -> Iterator[Record]:
    items = parent.get(field) if isinstance(parent, dict) else None
    return (item for item in (items if isinstance(items, list) else ()) if isinstance(item, dict))


def _renumber_repeats(operations: list[Record]) -> None:
    """Inserted synchronisation took numbers that were in use. An operation with a result keeps its own."""
    numbered = [operation for operation in operations if isinstance(operation.get("opmagic"), int)]
    spare = count(max((operation["opmagic"] for operation in numbered), default=0) + 1)
    taken: set[int] = set()
    for operation in sorted(numbered, key=lambda operation: not operation.get("ooperands")):
        if operation["opmagic"] in taken:
            operation["opmagic"] = next(spare)
        taken.add(operation["opmagic"])


def _memory(number: object) -> object:
    return _NO_MEMORY if number == _OLD_NO_MEMORY else number


def _upgrade_tensor(tensor: Record) -> None:
    tensor.update({new: tensor.pop(old) for old, new in _RENAMED.items() if old in tensor})
    tensor.pop("semantic_label", None)
    tensor.setdefault("subgraph_boundary", False)  # A dump without it is taken for a later version's.
    if isinstance(memory := tensor.get("mem_type"), dict):
        tensor["mem_type"] = {side: _memory(number) for side, number in memory.items()}
    if isinstance(by_subgraph := tensor.get("mem_range"), dict):
        del tensor["mem_range"]
        if len(by_subgraph) == 1:
            (tensor["mem_range"],) = by_subgraph.values()


def _upgrade_operation(operation: Record, is_oldest: bool) -> None:
    if isinstance(labels := operation.get("semantic_label"), list):
        operation["semantic_label"] = {"label": "/".join(map(str, filter(None, labels)))}
    if isinstance(named := operation.get("op_attr"), dict):
        operation["op_attr"] = {name: "Unsupported type" if value is None else value for name, value in named.items()}
    match operation.get("opcode"), operation.get("attr"):
        case "VIEW" | "ASSEMBLE", [memory, *offset] if is_oldest:
            operation["attr"] = [_memory(memory), len(offset), *offset]
        case "CALL", [_, _, _] if is_oldest and re.fullmatch("[0-9]{1,20}", callee := str(operation.get("calleehash"))):
            operation["attr"] = [int(callee), 0, 0]  # The hash was written in two halves, or was another.
        case "COPY_IN" | "COPY_OUT" | "TRANSPOSE_MOVEOUT", [is_out, memory, rank, *lists, _]:
            # The oldest have no valid shape, and a rank that can be stale.
            rest = [len(lists) // 6, *lists, 0] if is_oldest else [rank, *lists]
            operation["attr"] = [is_out, _memory(memory), *rest]
