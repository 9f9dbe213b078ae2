"""Whether two executions on the same inputs agree, and the first place where they do not."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tilescope.diagnostics import Severity
from tilescope.execute.execution import Execution
from tilescope.execute.problems import Code, Location, Problem
from tilescope.execute.regions import first_element
from tilescope.rules.tile.numeric.interface import Array

TOLERANCE = 1e-5
"""For executions in float64. A pass may still round a constant to FP32, as in x * (1 / 3) for x / 3."""

Masks = Mapping[str, Array]
"""By output: True for each element that differs. An output that agrees is left out."""


class Difference(NamedTuple):
    masks: Masks
    overruns: tuple[Problem, ...]
    """Accesses outside a tensor or a tile, and offsets that are read from memory with no data."""

    def is_like(self, other: "Difference") -> bool:
        if self.masks.keys() != other.masks.keys() or {p.code for p in self.overruns} != {
            p.code for p in other.overruns
        }:
            return False
        return all(np.array_equal(mask, other.masks[name]) for name, mask in self.masks.items())


class WrongElement(NamedTuple):
    output: str
    position: tuple[int, ...]
    expected: float
    found: float
    is_poisoned: bool
    is_written: bool
    is_meant_to_be_written: bool
    wrong: int
    total: int
    writer: Location | None


def overruns_of(execution: Execution) -> tuple[Problem, ...]:
    errors = (problem for problem in execution.problems if problem.severity is Severity.ERROR)
    return tuple(problem for problem in errors if problem.code is not Code.POISONED_OUTPUT)


def afterwards(execution: Execution, name: str) -> Array:
    """A parameter that one graph writes can be left alone by the other."""
    return execution.outputs.get(name, execution.inputs[name])


def poison_of(execution: Execution, name: str) -> Array:
    return execution.poison(name) if name in execution.outputs else np.zeros(execution.inputs[name].shape, bool)


def written_by(execution: Execution, name: str) -> Array:
    return execution.written(name) if name in execution.outputs else np.zeros(execution.inputs[name].shape, bool)


def unequal(found: Array, expected: Array) -> Array:
    """A sum can cancel, so the tolerance also follows the typical magnitude. NaN equals NaN."""
    if found.dtype.kind in "biu":
        return np.asarray(found != expected)
    found, expected = found.astype(np.float64, copy=False), expected.astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        differs = np.asarray(found != expected)
        if differs.any():
            sizes = np.abs(expected[np.isfinite(expected)])
            floor = TOLERANCE * float(np.median(sizes)) if sizes.size else 0.0
            differs[differs] = ~np.isclose(found[differs], expected[differs], TOLERANCE, floor, equal_nan=True)
    return differs


def differing_numbers(reference: Execution, other: Execution) -> Iterator[tuple[str, Array]]:
    """Only elements that hold data on both sides count."""
    for name in {**reference.outputs, **other.outputs}:
        mask = unequal(afterwards(other, name), afterwards(reference, name))
        if mask.any() and (mask := mask & ~poison_of(reference, name) & ~poison_of(other, name)).any():
            yield name, mask


def new_poison(reference: Execution, other: Execution) -> Iterator[tuple[str, Array]]:
    for name in other.outputs:
        if (mask := other.poison(name)).any() and (mask := mask & ~poison_of(reference, name)).any():
            yield name, mask


def distance(first: Execution, second: Execution, name: str, mask: Array) -> Array:
    """Of the masked elements. A number is infinitely far from a NaN."""
    a, b = (afterwards(each, name)[mask].astype(np.float64) for each in (first, second))
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0.0, gaps)


def first_wrong(reference: Execution, other: Execution, masks: Masks) -> WrongElement | None:
    for name, mask in masks.items():
        at = first_element(mask)
        written = [bool(written_by(each, name)[at]) for each in (other, reference)]
        return WrongElement(
            name, at, float(afterwards(reference, name)[at]), float(afterwards(other, name)[at]),
            bool(poison_of(other, name)[at]), written[0], written[1], int(mask.sum()), mask.size,
            other.writer(name, at) if written[0] else None,
        )  # fmt: skip
    return None
