"""Long work that goes on beside the page, for as long as some page keeps asking after it."""

import threading
import time
from collections.abc import Iterator
from types import TracebackType
from typing import Generic, TypeVar

T = TypeVar("T")
POLL_SECONDS = 1.0
_PATIENCE_SECONDS = 5.0


class Job(Generic[T]):
    """Steps through an iterator, which must not call Streamlit. `latest` is the last thing that it gave."""

    def __init__(self, steps: Iterator[T]) -> None:
        self.latest: T | None = None
        self._steps = steps
        self._is_done = False
        self._failure: Exception | None = None
        self._traceback: TracebackType | None = None
        self._asked_at = 0.0
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def advance(self, head_start: float = 0) -> bool:
        """Keep it going, and say whether it is done. Work that must be started is awaited for `head_start` seconds."""
        self._asked_at = time.monotonic()
        with self._lock:
            if not self._is_done and not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._work, daemon=True)
                self._thread.start()
                self._thread.join(head_start)
        if self._failure:
            # Each raise would otherwise add to the traceback, whose frames keep that browser's graphs.
            raise self._failure.with_traceback(self._traceback)
        return self._is_done

    def _work(self) -> None:
        try:
            for step in self._steps:
                self.latest = step
                if time.monotonic() - self._asked_at > _PATIENCE_SECONDS:
                    return
        except Exception as error:  # It is raised again in the page's own thread.
            self._traceback, self._failure = error.__traceback__, error
        self._is_done = True
