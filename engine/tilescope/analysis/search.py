"""Finds operations and tensors in many functions. Patterns run in Arrow's RE2, which never backtracks."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import pyarrow as pa
import pyarrow.compute as pc

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.model import Function, Operation, Tensor
from tilescope.graph.run import Entry

_SECONDS = 5.0
_LONGEST_QUERY = 200
_ROWS_BETWEEN_DEADLINES = 2000


class Hit(NamedTuple):
    entry: Entry
    node: Operation | Tensor


class Found(NamedTuple):
    hits: list[Hit]
    unsearched: int
    """Functions that could not be read, or for which there was no time."""


class _Index(NamedTuple):
    nodes: list[Operation | Tensor]
    texts: pa.Array
    """One field on each line, so that `^` and `$` mean a field's ends."""


_indexes: WeakKeyDictionary[Function, _Index] = WeakKeyDictionary()


def search(entries: Sequence[Entry], query: str, seconds: float = _SECONDS) -> Found:
    """Nodes that match every word, or a `/pattern/`. Raises InputError for a pattern that cannot be used."""
    patterns, deadline = _patterns(query.strip()), time.monotonic() + seconds
    hits: list[Hit] = []
    unreadable = 0
    for number, entry in enumerate(entries if patterns else ()):
        try:
            index = _index(entry.load())
        except InputError:
            unreadable += 1
            continue
        if not number:
            deadline = time.monotonic() + seconds  # Indexing the open function is no fault of the query.
        for rows in _matches(index.texts, patterns):
            if time.monotonic() >= deadline:
                return Found(hits, unreadable + len(entries) - number)
            hits += [Hit(entry, index.nodes[row]) for row in rows]
    return Found(hits, unreadable)


def _patterns(query: str) -> list[str]:
    if len(query) > _LONGEST_QUERY:
        raise InputError(Place(), Message("a search can have {limit} characters at most", limit=_LONGEST_QUERY))
    is_pattern = len(query) > 2 and query[0] == query[-1] == "/"
    words = [query[1:-1]] if is_pattern else map(_word_pattern, query.split())
    patterns = [f"(?im){word}" for word in words]
    try:
        for pattern in patterns:
            pc.match_substring_regex(pa.array([""]), pattern)
    except (pa.ArrowInvalid, UnicodeError) as error:
        reason = str(error).removeprefix("Invalid regular expression: ").replace("(?im)", "")
        raise InputError(Place(), Message("the regular expression cannot be used: {reason}", reason=reason)) from None
    return patterns


def _word_pattern(word: str) -> str:
    """A number is a whole ID or line, so that 12 does not find 120."""
    if word.isdecimal():
        return rf"(^|\D){word}$"
    return re.escape(word) + "$" * bool(re.search(r"[#:]\d+$", word))


def _matches(texts: pa.Array, patterns: Sequence[str]) -> Iterator[list[int]]:
    for first in range(0, len(texts), _ROWS_BETWEEN_DEADLINES):
        chunk = texts.slice(first, _ROWS_BETWEEN_DEADLINES)
        found = [set(pc.indices_nonzero(pc.match_substring_regex(chunk, p)).to_pylist()) for p in patterns]
        yield [first + row for row in sorted(set.intersection(*found))]


def _index(function: Function) -> _Index:
    if function not in _indexes:
        operations = [operation for operation in function.operations if not operation.is_bookkeeping]
        texts = [f"{op.opcode}\n#{op.id}\n{op.label}\n{op.source or ''}" for op in operations]
        texts += [f"{t.name}\n{t.id if isinstance(t.id, str) else f'#{t.id}'}" for t in function.tensors.values()]
        encodable = [text.encode(errors="replace") for text in texts]
        _indexes[function] = _Index([*operations, *function.tensors.values()], pa.array(encodable, pa.string()))
    return _indexes[function]
