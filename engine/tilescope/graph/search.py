"""Finds operations and tensors in many functions. A pattern runs in RE2, in a child process with a timeout."""

import re
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.model import Function, Operation, Tensor
from tilescope.graph.run import Entry
from tilescope.processes import ChildError, Children

_SECONDS = 5.0
_LONGEST_QUERY = 200

# RE2 never backtracks, but a long pattern can still take a second for each kilobyte. The `regex` package has a
# timeout, but not while it compiles, and nested repeats make that take gigabytes.
_re2 = Children("""
import array, itertools
import pyarrow as pa, pyarrow.compute as pc

def answer(texts, pattern):
    data = [text.encode(errors="replace") for text in texts]
    ends = array.array("q", itertools.accumulate(map(len, data), initial=0))
    # pa.array would import pandas, which takes a second.
    rows = pa.Array.from_buffers(pa.large_string(), len(data), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(data))])
    return pc.indices_nonzero(pc.match_substring_regex(rows, pattern)).to_pylist()
""")


class Hit(NamedTuple):
    entry: Entry
    node: Operation | Tensor


class Found(NamedTuple):
    hits: list[Hit]
    unsearched: int
    """Functions that could not be read, or for which there was no time."""


class _Index(NamedTuple):
    nodes: list[Operation | Tensor]
    texts: list[str]
    """One field on each line, so that `^` and `$` mean a field's ends."""


def search(entries: Sequence[Entry], query: str, seconds: float = _SECONDS) -> Found:
    """Nodes that match every word, or a `/pattern/`. Raises InputError for a pattern that cannot be used."""
    query, deadline = query.strip(), time.monotonic() + seconds
    if len(query) > _LONGEST_QUERY:
        raise InputError(Place(), Message("a search can have {limit} characters at most", limit=_LONGEST_QUERY))
    hits: list[Hit] = []
    unreadable = 0
    for number, entry in enumerate(entries if query else ()):
        try:
            index = _index(entry.load())
        except InputError:
            unreadable += 1
            continue
        if not number:
            deadline = time.monotonic() + seconds  # Indexing the open function is no fault of the query.
        try:
            hits += [Hit(entry, index.nodes[row]) for row in _rows(index.texts, query, deadline - time.monotonic())]
        except TimeoutError:
            return Found(hits, unreadable + len(entries) - number)
    return Found(hits, unreadable)


def _rows(texts: list[str], query: str, seconds: float) -> Iterable[int]:
    if seconds <= 0:
        raise TimeoutError
    if len(query) > 2 and query[0] == query[-1] == "/":
        try:
            return list(_re2.call(texts, f"(?im){query[1:-1]}", seconds=seconds))
        except ChildError as error:
            reason = str(error).removeprefix("Invalid regular expression: ").replace("(?im)", "")
            cause = Message("the regular expression cannot be used: {reason}", reason=reason)
            raise InputError(Place(), cause) from None
    rows: Iterable[int] = range(len(texts))
    for word in query.split():
        find = re.compile(_word_pattern(word), re.IGNORECASE | re.MULTILINE).search
        rows = [row for row in rows if find(texts[row])]
    return rows


def _word_pattern(word: str) -> str:
    """A number is a whole ID or line, so that 12 does not find 120."""
    if word.isdecimal():
        return rf"(^|\D){word}$"
    return re.escape(word) + "$" * bool(re.search(r"[#:]\d+$", word))


@once_per_object
def _index(function: Function) -> _Index:
    operations = [operation for operation in function.operations if not operation.is_bookkeeping]
    texts = [f"{op.opcode}\n#{op.id}\n{op.label}\n{op.source or ''}" for op in operations]
    texts += [f"{t.name}\n{t.id if isinstance(t.id, str) else f'#{t.id}'}" for t in function.tensors.values()]
    return _Index([*operations, *function.tensors.values()], texts)
