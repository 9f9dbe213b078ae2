"""Keeps the cycle collector out of work that builds a graph's worth of objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Graphs and terms have no cycles, and each collection would walk all that has been built so far.

    Among threads, whoever paused it resumes it, so a busy server still collects.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
