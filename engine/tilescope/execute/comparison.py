"""Compares a run's outputs with the result that the user expects, and says where they differ in the kernel's terms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tilescope.diagnostics import InputError, Message, Place, Plural, listed
from tilescope.execute.arrays import as_array
from tilescope.execute.execution import NO_WRITER, Execution
from tilescope.execute.problems import Location
from tilescope.execute.regions import Phrases, first_element, region_of, runs_of
from tilescope.rules.tile.numeric.interface import Array
from tilescope.rules.tile.numeric.rounding import is_float, rounded

RELATIVE_TOLERANCES = {
    "DOUBLE": 1e-9, "FP32": 1e-4, "FP16": 4e-3, "BF16": 3e-2, "FP8": 0.25, "FP8E4M3": 0.25, "FP8E5M2": 0.5,
}  # fmt: skip
"""A few units in the last place. FP32 gets more, for long sums in another order."""
_BY_NUMPY_NAME = {"float64": "DOUBLE", "float32": "FP32", "float16": "FP16", "bfloat16": "BF16"}
_MAX_WRITERS = 3


class Tolerance(NamedTuple):
    """Two numbers agree if they differ by no more than `absolute + relative * abs(expected)`."""

    relative: float
    absolute: float


@dataclass(frozen=True, eq=False)
class Comparison:
    name: str
    got: Array
    expected: Array
    differs: Array
    """True for each element that is not within the tolerance, or that is poisoned."""
    tolerance: Tolerance
    element: tuple[int, ...] | None = None
    """The element that differs most."""
    where: object = ""
    """As in "rows 64 to 69: only the last block, i = 2"."""
    writers: Sequence[Location] = ()
    """For each line that wrote an element which differs, its first such write."""
    unwritten: int = 0
    """How many of the elements that differ were never written."""

    @property
    def count(self) -> int:
        return int(self.differs.sum())

    @property
    def summary(self) -> Message:
        if not self.count:
            return Message("{name} agrees in all {n:,} elements", name=self.name, n=self.differs.size)
        return Plural(
            "{n:,} of {total:,} elements of {name} differs: {where}",
            "{n:,} of {total:,} elements of {name} differ: {where}",
            self.count, total=self.differs.size, name=self.name, where=self.where,
        )  # fmt: skip


def compare(
    execution: Execution,
    expected: Mapping[str, Any],
    rtol: float | None = None,
    atol: float | None = None,
    place: Place | None = None,
) -> list[Comparison]:
    """One comparison for each expected array. Integers must be equal, unless a tolerance is given.

    By default `rtol` suits the narrowest floating-point dtype that the numbers pass through, and `atol` is `rtol`
    times the mean magnitude of the expected array.
    """
    place = place or Place()
    hint = Message("The kernel's outputs are: {names}", names=listed(execution.outputs))
    arrays = execution.unused | execution.inputs | execution.outputs
    if unknown := [name for name in expected if name not in arrays]:
        raise InputError(place, Message("the kernel has no output {names}", names=listed(unknown)), hint)
    found = []
    for name in expected:
        dtype = execution.parameters[name].dtype if name in execution.inputs else ""
        want, got = as_array(expected[name], name, place, dtype), as_array(arrays[name], name, place)
        if want.shape != got.shape:
            cause = Message(
                "{name} has the shape {found}, and must have the shape [{wanted}]",
                name=name, found=list(want.shape), wanted=", ".join(map(str, got.shape)),
            )  # fmt: skip
            raise InputError(place, cause)
        tolerance = _tolerance(execution, dtype, want, rtol, atol)
        if name in execution.outputs:
            found.append(_compared(execution, name, want, tolerance))
        elif (differs := differences(got, _as_held(want, dtype), tolerance)).any():
            # The kernel was expected to change this array, and never writes it.
            count, where = int(differs.sum()), region_of(differs)
            found.append(Comparison(name, got, want, differs, tolerance, first_element(differs), where, (), count))
    if not found:
        raise InputError(place, Message("it holds no array for an output"), hint)
    return found


def _as_held(want: Array, dtype: str) -> Array:
    """An input was rounded to its dtype before the run."""
    with np.errstate(all="ignore"):
        return rounded(want, dtype) if is_float(dtype) else want


def _tolerance(execution: Execution, dtype: str, want: Array, rtol: float | None, atol: float | None) -> Tolerance:
    if rtol is None:
        dtypes = [*execution.rounded_to, _BY_NUMPY_NAME.get(want.dtype.name, "DOUBLE")]
        rtol = max(RELATIVE_TOLERANCES.get(each, 0.0) for each in dtypes) if is_float(dtype) else 0.0
    if atol is None:
        magnitudes = np.abs(want.astype(np.float64))
        atol = rtol * float(finite.mean()) if (finite := magnitudes[np.isfinite(magnitudes)]).size else 0.0
    return Tolerance(rtol, atol)


def differences(got: Array, want: Array, tolerance: Tolerance) -> Array:
    """True where two arrays do not agree. NaN agrees with NaN, and an infinity with itself."""
    if not any(tolerance) and got.dtype.kind in "biu" and want.dtype.kind in "biu":
        return np.asarray(got != want)
    a, b = got.astype(np.float64), want.astype(np.float64)
    return np.asarray(~np.isclose(a, b, tolerance.relative, tolerance.absolute, equal_nan=True))


def _compared(execution: Execution, name: str, want: Array, tolerance: Tolerance) -> Comparison:
    got = execution.outputs[name]
    differs = differences(got, want, tolerance) | execution.poison(name)
    if not differs.any():
        return Comparison(name, got, want, differs, tolerance)
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(got.astype(np.float64) - want.astype(np.float64)), nan=np.inf)
    numbers, locations = execution.writers(name)
    wrong = [locations[number] for number in np.unique(numbers[differs]).tolist() if number != NO_WRITER]
    unwritten = int((numbers[differs] == NO_WRITER).sum())
    where: object = region_of(differs)
    if not unwritten and (iterations := list(_iterations(wrong, locations))):
        where = Message("{label}: {text}", label=where, text=Phrases(iterations))
    by_line = {location.source or location.place: location for location in reversed(wrong)}
    writers = list(by_line.values())[::-1][:_MAX_WRITERS]
    worst = first_element(np.where(differs, errors, -1))
    return Comparison(name, got, want, differs, tolerance, worst, where, writers, unwritten)


def _iterations(wrong: Sequence[Location], writes: Iterable[Location]) -> Iterator[Message]:
    """For each loop, the iterations that wrote wrong elements, unless all of them did."""
    everywhere = [write.iteration for write in writes]
    for index in dict.fromkeys(index for location in wrong for index in location.iteration):
        taken = list(dict.fromkeys(iteration[index] for iteration in everywhere if index in iteration))
        values = sorted({location.iteration[index] for location in wrong if index in location.iteration})
        if len(values) == len(taken):
            continue
        if values == taken[-1:]:
            yield Message("only the last block, {index} = {value}", index=index, value=values[0])
        elif values == taken[:1]:
            yield Message("only the first block, {index} = {value}", index=index, value=values[0])
        else:
            yield Message("only where {index} = {values}", index=index, values=runs_of(np.array(values)))
