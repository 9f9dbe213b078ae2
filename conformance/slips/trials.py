"""The calls at which a mutant is executed: the recorded one, and small ones around the edges of the kernel's tiles.

They come from the recorded tensors and the loops' limits alone, so that the checker has no part in them.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tilescope.execute.executable import Executable
from tilescope.graph.record import Record
from tilescope.rules.tile.numeric.interface import Array
from tilescope.rules.tile.numeric.rounding import storage_type
from tilescope.symbolic import Expr, Kind, runtime
from tilescope.symbolic.terms import subterms

_EDGES = Kind.DIV, Kind.MOD, Kind.MIN, Kind.LT, Kind.LE, Kind.GT, Kind.GE
_SMALLEST_PAGE, _LARGEST_BLOCK = 16, 256
_MAX_GROWTH_IN_BYTES = 2**26


class Trial(NamedTuple):
    name: str
    arrays: Mapping[str, Array]


def recorded_call(folder: Path, record: Record) -> Trial:
    """As on the device, the kernel reads each tensor's bytes in its own dtype."""
    arrays = {
        parameter.name: np.asarray(
            np.memmap(folder / f"{parameter.name}.bin", storage_type(parameter.dtype), "r", shape=argument.shape)
        )
        for parameter, argument in zip(record.parameters, record.calls[0].arguments, strict=True)
        if prod(argument.shape)
    }
    return Trial("the recorded call", arrays)


class Variations:
    """Each is a list of guesses at one call. The first at which the original runs cleanly is used."""

    def __init__(self, executable: Executable, record: Record, recorded: Trial) -> None:
        self._recorded = recorded.arrays
        self._axes = [(p.name, axis) for p in record.parameters for axis, n in enumerate(p.shape) if n is None]
        self._controls = list(_controls(executable))
        read = {runtime.indexed_tensor(term) for term in subterms(executable.control_terms)}
        self._lengths = sorted(name for name in self._recorded if name in read and self._recorded[name].ndim == 1)

    def of_lengths(self) -> Iterator[list[Trial]]:
        """Several lengths share a call. None is longer than the recorded one, whose pages exist."""
        if not self._lengths:
            return
        count = min(len(_lengths_in(self._recorded[name])) for name in self._lengths)
        for tile in sorted(n for n in self._tiles(of_lengths=True) if n >= _SMALLEST_PAGE)[-2:] or [_SMALLEST_PAGE]:
            edges = [tile + 1, 5, 2 * tile + tile // 2, tile - 1, tile, 3 * tile + 7]
            for lengths in (*(edges[at : at + count] for at in range(0, len(edges), count)), [2 * tile, tile]):
                yield [self._with_lengths(lengths)]

    def of_sizes(self, base: Trial) -> Iterator[list[Trial]]:
        """Sizes that are multiples of one another may belong together, as the tokens and the batch do."""
        sizes = {axis: base.arrays[axis[0]].shape[axis[1]] for axis in self._axes}
        tiles = sorted(n for n in self._tiles(of_lengths=False) if n <= _LARGEST_BLOCK)[-1:]
        for unit in sorted(set(sizes.values()))[:2]:
            multiples = sorted({n for n in sizes.values() if n % unit == 0})
            groups = [[axis for axis, n in sizes.items() if n in multiples and n <= top] for top in multiples]
            groups += [[(name, 0)] for name in self._lengths if sizes.get((name, 0)) == unit]
            wanted = {1, 3, unit // 2, 2 * unit, *(n for tile in tiles for n in (tile + 1, 2 * tile + 3))}
            for size in sorted(n for n in wanted - {0, unit} if n <= 2 * _LARGEST_BLOCK + 3):
                changes = [{axis: sizes[axis] // unit * size for axis in group} for group in groups]
                yield [_resized(base, change) for change in changes if _growth(base, change) <= _MAX_GROWTH_IN_BYTES]

    def _tiles(self, *, of_lengths: bool) -> set[int]:
        """The loops' steps, and the numbers by which their limits divide or with which they compare."""
        edges: list[Expr] = []
        for terms in self._controls:
            if any(map(runtime.indexed_tensor, subterms(terms))) == of_lengths:
                edges += [terms[-1], *(arg for term in subterms(terms) if term.kind in _EDGES for arg in term.args)]
        return {edge.constant for edge in edges if edge.constant and edge.constant > 1}

    def _with_lengths(self, lengths: Sequence[int]) -> Trial:
        arrays, totals = dict(self._recorded), dict[tuple[str, int], int]()
        for name in self._lengths:
            old = arrays[name]
            new = np.minimum(_lengths_in(old), np.resize(lengths, len(_lengths_in(old))))
            if _is_packed(old):
                new = np.concatenate([[0], np.cumsum(new)])
                totals |= {axis: int(new[-1]) for axis in self._axes if arrays[axis[0]].shape[axis[1]] == old[-1]}
            arrays[name] = new.astype(old.dtype)
        trial = Trial(", ".join(f"{name} = {arrays[name][:8].tolist()}" for name in self._lengths), arrays)
        return _resized(trial, totals) if totals else trial


def _controls(executable: Executable) -> Iterator[Sequence[Expr]]:
    """The limits of each loop, and the conditions of each branch."""
    nodes = list(executable.structure)
    for node in nodes:
        nodes += node.inside
    return filter(None, (node.loop.limits if node.loop else node.conditions for node in nodes))


def _is_packed(array: Array) -> bool:
    """Whether it holds the offsets of sequences that follow one another."""
    return len(array) > 1 and array[0] == 0 and bool((np.diff(array) > 0).all())


def _lengths_in(array: Array) -> Array:
    return np.diff(array) if _is_packed(array) else array


def _growth(base: Trial, sizes: Mapping[tuple[str, int], int]) -> float:
    return sum(base.arrays[name].nbytes * (n / base.arrays[name].shape[axis] - 1) for (name, axis), n in sizes.items())


def _resized(base: Trial, sizes: Mapping[tuple[str, int], int]) -> Trial:
    """A tensor is cut, or repeats its own elements."""
    arrays = dict(base.arrays)
    for (name, axis), size in sizes.items():
        arrays[name] = arrays[name].take(range(size), axis, mode="wrap")
    first = {size: f"{name}.shape[{axis}] = {size}" for (name, axis), size in reversed(list(sizes.items()))}
    return Trial(f"{base.name}, with {', '.join(reversed(first.values()))}", arrays)
