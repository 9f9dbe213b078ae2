"""What one run of a kernel left: its outputs, who wrote them, and its problems."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tilescope.diagnostics import Message, Plural, Severity
from tilescope.execute.machine import Machine
from tilescope.execute.memory import UNWRITTEN, Buffer
from tilescope.execute.problems import Cause, Code, Location, Problem
from tilescope.execute.regions import first_element, region_of
from tilescope.execute.variables import Parameter
from tilescope.rules.tile.numeric.interface import Array

if TYPE_CHECKING:
    from tilescope.execute.comparison import Comparison

MAX_CAUSES_SHOWN = 5
NO_WRITER = -1


class Execution:
    """The result of `tilescope.run`."""

    def __init__(
        self, machine: Machine, parameters: Mapping[str, Parameter], inputs: Mapping[str, Array], pass_name: str,
        rounded_to: Collection[str],
    ) -> None:  # fmt: skip
        self._machine, self.parameters = machine, parameters
        self.pass_name, self.is_exact = pass_name, machine.exact
        self.rounded_to = rounded_to
        """The dtypes to which its operations round."""
        self.inputs = dict(inputs)
        """Each parameter as it was before the run, in its declared dtype."""
        self.unused: dict[str, Any] = {}
        """The arrays that were given, and that the kernel neither reads nor writes."""
        self.sizes = dict(machine.values)
        self.outputs: dict[str, Array] = {
            name: buffer.data
            for name, buffer in machine.parameters.items()
            if parameters[name].is_written or (buffer.memory and buffer.memory.writes)
        }
        """Each parameter that the kernel writes, as it is after the run."""

    @cached_property
    def problems(self) -> list[Problem]:
        """Errors first."""
        found = list(self._machine.problems.values())
        if not self.outputs:
            found.append(Problem(Code.OUTPUT_GAP, Message("the kernel writes no output"), None))
        for name in self.outputs:
            found += self._poisoned(name)
        return [*found, *filter(None, map(self._gap, self.outputs)), *self._unread_tails()]

    @property
    def ok(self) -> bool:
        """Whether no problem is an error."""
        return not any(problem.severity is Severity.ERROR for problem in self.problems)

    def poison(self, name: str) -> Array:
        """True for each element of an output that depends on padding or on memory that nothing wrote."""
        tags = self._tags(name)
        return np.zeros(self.outputs[name].shape, bool) if tags is None else tags != 0

    def cause(self, name: str, element: Sequence[int]) -> Cause | None:
        """Where the poison of an output's element came from."""
        tags = self._tags(name)
        return None if tags is None else self._machine.cause(int(tags[tuple(element)]))

    def written(self, name: str) -> Array:
        """True for each element of an output that the kernel wrote."""
        return self._painted(name, np.zeros(self.outputs[name].shape, bool))

    def writers(self, name: str) -> tuple[Array, Sequence[Location]]:
        """Every write to an output, in order, and for each element the number of the last one, or -1 for none."""
        numbers = self._painted(name, np.full(self.outputs[name].shape, NO_WRITER, np.int32))
        return numbers, _Locations(self._machine, self._buffer(name))

    def writer(self, name: str, element: Sequence[int]) -> Location | None:
        """The operation, line and iteration that last wrote an element of an output."""
        numbers, locations = self.writers(name)
        number = int(numbers[tuple(element)])
        return None if number == NO_WRITER else locations[number]

    def compare(
        self, expected: Mapping[str, Any], *, rtol: float | None = None, atol: float | None = None
    ) -> "list[Comparison]":
        """One comparison for each expected output. The tolerances that are not given suit the kernel's dtypes."""
        from tilescope.execute.comparison import compare

        return compare(self, expected, rtol, atol)

    def _buffer(self, name: str) -> Buffer:
        return self._machine.parameters[name]

    def _tags(self, name: str) -> Array | None:
        buffer = self._buffer(name)
        return None if buffer.tags is None else buffer.read((...,)).poison

    def _painted(self, name: str, canvas: Array) -> Array:
        """Marks each write on the canvas: with True, or on a canvas of integers with its number."""
        memory, flat = self._buffer(name).memory, canvas.reshape(-1)
        for number, write in enumerate(memory.writes or () if memory else ()):
            count, paint = int(np.prod(write.shape)), canvas.dtype == bool or number
            if write.width == self.outputs[name].itemsize:
                flat[:count].reshape(write.shape)[write.where] = paint
            else:
                is_hit = np.zeros(write.shape, bool)
                is_hit[write.where] = True
                flat[np.flatnonzero(is_hit.reshape(-1).repeat(write.width)) // self.outputs[name].itemsize] = paint
        return canvas

    def _poisoned(self, name: str) -> Iterator[Problem]:
        """One problem for each line that made poison."""
        if (tags := self._tags(name)) is None:
            return
        by_line: dict[object, list[int]] = {}
        for tag in np.unique(tags[tags != 0]).tolist():
            cause = self._machine.cause(tag)
            key = cause and (cause.what.template, cause.location.source or cause.location.place)
            by_line.setdefault(key, []).append(tag)
        numbers, locations = self.writers(name)
        for found in list(by_line.values())[:MAX_CAUSES_SHOWN]:
            mask = np.isin(tags, found)
            element = first_element(mask)
            message = Plural(
                "{n:,} element of {name} depends on memory that holds no data: {region}",
                "{n:,} elements of {name} depend on memory that holds no data: {region}",
                int(mask.sum()), name=name, region=region_of(mask),
            )  # fmt: skip
            writer = locations[numbers[element]] if numbers[element] != NO_WRITER else None
            cause = self.cause(name, element)
            if cause is None and writer and tags[element] == UNWRITTEN:
                cause = Cause(Message("it adds to memory that nothing has written"), writer)
            yield Problem(Code.POISONED_OUTPUT, message, writer, name, element, cause)

    def _gap(self, name: str) -> Problem | None:
        """A parameter that the kernel also reads is updated in place, and need not be written whole."""
        if self.parameters[name].is_read or not (mask := ~self.written(name)).any():
            return None
        message = Plural(
            "{n:,} element of {name} is never written, and keeps its first content: {region}",
            "{n:,} elements of {name} are never written, and keep their first content: {region}",
            int(mask.sum()), name=name, region=region_of(mask),
        )  # fmt: skip
        element = first_element(mask)
        return Problem(Code.OUTPUT_GAP, message, None, name, element)

    def _unread_tails(self) -> Iterator[Problem]:
        """An input whose size bounds a loop is meant to be read to its end."""
        for name, buffer in self._machine.parameters.items():
            parameter, shape = self.parameters[name], buffer.data.shape
            reach = buffer.memory.reach if buffer.memory else {}
            if name in self.outputs or parameter.slot is None or reach.keys() - {shape} or 0 in shape:
                continue
            ends = reach.get(shape, (0,) * len(shape))
            for axis, size in enumerate(parameter.shape or ()):
                if size in self._machine.loop_sizes and ends[axis] < shape[axis]:
                    message = Message(
                        "{first} to {last} on axis {axis} of {name} is never read, although that size bounds a loop",
                        first=ends[axis], last=shape[axis] - 1, axis=axis, name=name,
                    )  # fmt: skip
                    yield Problem(Code.UNREAD_TAIL, message, None, name)
                    break


class _Locations(Sequence[Location]):
    """Works out a write's line only when it is asked for."""

    def __init__(self, machine: Machine, buffer: Buffer) -> None:
        self._machine, self._writes = machine, buffer.memory.writes or [] if buffer.memory else []

    def __len__(self) -> int:
        return len(self._writes)

    def __getitem__(self, number: int) -> Location:  # type: ignore[override]
        return self._machine.location(self._writes[number].writer)
