"""Choose rows by name, and run each whatever becomes of the others."""

import sys
import time
import traceback
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from benchmarks.comparison import Comparison
from benchmarks.report import as_line


class Outcome(NamedTuple):
    comparisons: list[Comparison]
    failed: list[str]
    """The rows that could not be measured."""

    @property
    def status(self) -> int:
        return 2 if self.failed else int(any(found.is_met is False for found in self.comparisons))


def names_of(row: str) -> set[str]:
    """`load-500` also answers to `load`."""
    return {row, row.partition("-")[0]}


def run_rows(rows: Mapping[str, Callable[[], Iterable[Comparison]]], wanted: Collection[str]) -> Outcome:
    """All of them, if none is wanted by name."""
    outcome, start = Outcome([], []), time.monotonic()
    for name, row in rows.items():
        if wanted and names_of(name).isdisjoint(wanted):
            continue
        try:
            for found in row():
                outcome.comparisons.append(found)
                print(f"[{time.monotonic() - start:3.0f} s] {name}: {as_line(found)}", file=sys.stderr)
        except Exception:
            traceback.print_exc()
            outcome.failed.append(name)
    return outcome
