"""Keeps results so that they are worked out once. Threads can share every cache."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import TypeVar, cast

T = TypeVar("T")
Owner = TypeVar("Owner")

_ATTRIBUTE = "_cache"


class Cache:
    """Results by key. With a `size`, it keeps only that many, and drops the one that was used longest ago."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size
        self._slots: dict[Hashable, tuple[threading.Lock, list[object]]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._slots)

    def __reduce__(self) -> tuple[type["Cache"], tuple[int | None]]:
        """A copy starts empty, since a lock cannot be copied."""
        return Cache, (self._size,)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Of threads that ask for the same key, one makes the result and the others wait. A failure is not kept."""
        # With no size there is no order of use to record, so a hit needs no lock.
        if self._size is None and (slot := self._slots.get(key)) and slot[1]:
            return cast("T", slot[1][0])
        with self._lock:
            making, made = self._slots[key] = self._slots.pop(key, (threading.Lock(), []))
            if self._size is not None and len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        with making:
            if not made:
                made.append(make())
        return cast("T", made[0])

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()


_shared: ContextVar[Cache | None] = ContextVar("shared", default=None)


@contextmanager
def sharing_work() -> Iterator[None]:
    """For one job that does nearly the same several times. What was shared ends with it, so no job changes the next."""
    token = _shared.set(Cache())
    try:
        yield
    finally:
        _shared.reset(token)


def shared(key: Hashable, make: Callable[[], T]) -> T:
    """The same object throughout `sharing_work`. Outside it, a new one."""
    cache = _shared.get()
    return make() if cache is None else cache.get(key, make)


def once_per_object(work: Callable[[Owner], T]) -> Callable[[Owner], T]:
    """For a function of one object, such as a graph. The result is stored on the object, and is freed with it."""

    @wraps(work)
    def cached(owner: Owner) -> T:
        attributes = vars(owner)
        cache: Cache | None = attributes.get(_ATTRIBUTE)
        if cache is None:
            cache = attributes.setdefault(_ATTRIBUTE, Cache())
        return cache.get(work, lambda: work(owner))

    return cached
