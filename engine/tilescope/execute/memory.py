"""Arrays of numbers with their poison, and the windows that tensors are on them."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from tilescope.rules.tile.numeric.interface import TAG, Array, Block, Sizes

UNWRITTEN = 1
"""The poison of memory that nothing has written. A read replaces it with a tag that names the reader."""

Index = tuple[Any, ...]


class Write(NamedTuple):
    """One write to a parameter."""

    shape: Sizes
    """The shape in which the writer saw the memory."""
    width: int
    """The bytes of one element, for the writer."""
    where: Index
    writer: Any


class Memory:
    """Bytes that several tensors can share, in different shapes and dtypes.

    It has one poison tag for each `granule` bytes, and none at all until something poisons it.
    """

    __slots__ = ("__weakref__", "_buffers", "data", "granule", "is_borrowed", "name", "reach", "tags", "writes")

    def __init__(self, data: Array, name: object, *, is_borrowed: bool = False) -> None:
        self.data, self.name, self.granule = np.ascontiguousarray(data).reshape(-1), name, data.itemsize
        self.tags: Array | None = None
        self.is_borrowed = is_borrowed
        """Whether the array is still the caller's. It is copied before the first write."""
        self.writes: list[Write] | None = None
        """Kept for parameters only."""
        self.reach: dict[Sizes, Sizes] = {}
        """For a parameter, by the shape in which it is seen: how far on each axis it has been read."""
        self._buffers: dict[tuple[np.dtype[Any], Sizes], Buffer] = {}

    @staticmethod
    def unwritten(count: int, kind: np.dtype[Any], name: object, padding: float) -> "Memory":
        memory = Memory(filled((count,), kind, padding), name)
        memory.tags = np.full(count, UNWRITTEN, TAG)
        return memory

    def buffer(self, kind: np.dtype[Any], shape: Sizes) -> "Buffer":
        """A shape that the bytes do not fill loses the end of its first axis, and so does one with -1 there."""
        found = self._buffers.get((kind, shape))
        if found is None:
            rows = self.data.nbytes // max(kind.itemsize * prod(shape[1:]), 1)
            held = (rows, *shape[1:]) if shape and not 0 <= shape[0] <= rows else shape
            found = self._buffers[kind, shape] = Buffer(np.empty((0,) * len(held), kind), None, self)
            if kind.itemsize < self.granule:
                self.tags = None if self.tags is None else self.tags.repeat(self.granule // kind.itemsize)
                self.granule = kind.itemsize
                self._refresh()
            self._attach(found, held)
        return found

    def close(self) -> None:
        """After the last write. It and its buffers make a cycle, which would keep a large array until a collection."""
        self._buffers.clear()

    def prepare_write(self, *, is_poisoned: bool) -> None:
        if self.is_borrowed:
            self.data, self.is_borrowed = self.data.copy(), False
            self._refresh()
        if is_poisoned and self.tags is None:
            self.tags = np.zeros(self.data.nbytes // self.granule, TAG)
            self._refresh()

    def _refresh(self) -> None:
        for buffer in self._buffers.values():
            self._attach(buffer, buffer.data.shape)

    def _attach(self, buffer: "Buffer", shape: Sizes) -> None:
        kind, count = buffer.data.dtype, prod(shape)
        whole = self.data if self.data.dtype == kind else self.data.view(np.uint8)[: count * kind.itemsize].view(kind)
        buffer.data = whole[:count].reshape(shape)
        if self.tags is not None:
            parts = kind.itemsize // self.granule
            buffer.tags = self.tags[: count * parts].reshape(shape if parts == 1 else (*shape, parts))


class Buffer:
    """An array and its poison: a result that never changes, or a `Memory` in one shape and dtype."""

    __slots__ = ("__weakref__", "data", "memory", "tags")

    def __init__(self, data: Array, tags: Array | None = None, memory: Memory | None = None) -> None:
        self.data, self.memory = data, memory
        self.tags = tags
        """It has one more axis where the memory is also seen as a narrower dtype."""

    def read(self, where: Index) -> Block:
        data = self.data[where]
        if self.tags is None or not (tags := self.tags[where]).any():
            return Block(data)
        return Block(data, tags if tags.ndim == data.ndim else tags.max(-1))

    def write(self, where: Index, block: Block, writer: object = None, *, adds: bool = False) -> None:
        memory, poison = self.memory, block.poison
        assert memory is not None
        memory.prepare_write(is_poisoned=poison is not None)
        if memory.writes is not None:
            memory.writes.append(Write(self.data.shape, self.data.itemsize, where, writer))
        if adds:
            np.add.at(self.data, where, block.data.astype(self.data.dtype, copy=False))
        else:
            self.data[where] = block.data
        if self.tags is None:
            return
        if poison is not None and self.tags.ndim > self.data.ndim:
            poison = poison[..., None]
        if not adds:
            self.tags[where] = 0 if poison is None else poison
        elif poison is not None:
            np.maximum.at(self.tags, where, poison)


class Tile(NamedTuple):
    """A tensor's place: it starts at `origin` in a buffer, which can end before the tensor does."""

    buffer: Buffer
    origin: Sizes
    view: Any = None
    """The view that chose this place, to be named if the place lies outside the buffer."""


def filled(shape: Sizes, kind: np.dtype[Any], padding: float) -> Array:
    """What padding and unwritten memory hold: `padding` for floating-point types, and 0 for the others."""
    return np.full(shape, padding, kind) if "float" in kind.name else np.zeros(shape, kind)


def box(origin: Sizes, sizes: Sizes) -> tuple[slice, ...]:
    """For an origin that is not negative."""
    return tuple([slice(at, at + n) for at, n in zip(origin, sizes, strict=True)])


def overlap(origin: Sizes, sizes: Sizes, shape: Sizes) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The part of a window that lies inside an array: as an index into the array, and as one into the window."""
    starts = tuple(min(max(at, 0), whole) for at, whole in zip(origin, shape, strict=True))
    counts = tuple(max(min(at + n, whole) - max(at, 0), 0) for at, n, whole in zip(origin, sizes, shape, strict=True))
    return box(starts, counts), box(tuple(max(-at, 0) for at in origin), counts)


def axis_outside(origin: Sizes, sizes: Sizes, shape: Sizes) -> int | None:
    """The first axis on which a window leaves an array. An empty window leaves none."""
    for axis, (at, n, whole) in enumerate(zip(origin, sizes, shape, strict=True)):
        if at < 0 or at + n > whole:
            return None if 0 in sizes else axis
    return None
