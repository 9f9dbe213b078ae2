"""A small cache that threads can share. A browser's last run of the page may still be going when its next starts."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

T = TypeVar("T")


class Recent:
    """Remembers the last few results. Of threads that ask for the same one, one makes it and the others wait."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._slots: dict[Hashable, tuple[threading.Lock, list[object]]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._slots)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            making, made = self._slots[key] = self._slots.pop(key, (threading.Lock(), []))
            if len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        with making:
            if not made:
                made.append(make())
        return cast("T", made[0])

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()
