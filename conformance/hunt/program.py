"""A hunted kernel: its steps and outputs, its source text, and what it must compute."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from conformance.generator.builder import INDENT, require
from conformance.hunt.steps import BLOCK, F16, F32, Axis, Load, Operands, Step, Type, Window
from conformance.reference import Array

MAX_ELEMENTS = 4096
NUMPY_DTYPES = {F32: np.float32, F16: np.float16}
LARGEST_EXACT = {F32: 2**20, F16: 2**11}
"""All numbers are integers below these, so no order of sums and no cast can change a result."""
UNTOUCHED = -1999.0
"""What an output holds before the run."""
TAIL = Axis(BLOCK, 1)
LENGTHS = ((BLOCK, 5), (11, 1, 8))
"""For each call, the length of each iteration."""
TAILS = ((BLOCK, 5), (BLOCK, 11), (1,))
"""The same where the length follows from a tensor's rows, and so only the last can be short."""
ALIGNED = 16


class Call(NamedTuple):
    arguments: dict[str, Array]
    expected: dict[str, Array]


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]
    """The steps whose results are stored, each in a parameter of its own."""
    combines_axes: bool = False
    """Whether the compiler's option `combine_axis` is on."""

    @cached_property
    def types(self) -> list[Type]:
        """Raises InapplicableError if the steps do not fit together."""
        found: list[Type] = []
        for step in self.steps:
            found.append(step.type(*(found[each] for each in step.inputs)))
            require(math.prod(_whole_tile(found[-1].sizes)) <= MAX_ELEMENTS)
        return found

    def pruned(self) -> "Program":
        """Without the steps that reach no output."""
        live = set(self.outputs)
        for number in reversed(range(len(self.steps))):
            if number in live:
                live.update(self.steps[number].inputs)
        places = {old: new for new, old in enumerate(sorted(live))}
        kept = (
            replace(self.steps[old], inputs=tuple(places[each] for each in self.steps[old].inputs)) for old in places
        )
        return Program(tuple(kept), tuple(places[each] for each in self.outputs), self.combines_axes)

    @cached_property
    def _loads(self) -> dict[int, Load]:
        return {number: step for number, step in enumerate(self.steps) if isinstance(step, Load)}

    @cached_property
    def _has_length(self) -> bool:
        return any(each.is_partial for each in self.types)

    @cached_property
    def _has_loop(self) -> bool:
        alternates = any(isinstance(step, Window) and step.alternates for step in self.steps)
        return self._has_length or alternates or any(load.moves for load in self._loads.values())

    @cached_property
    def _driver(self) -> int | None:
        """The input whose rows give the loop's count and the length. With none, a tensor holds the lengths."""
        fitting = (number for number, load in self._loads.items() if load.moves and load.of.axes[0] == TAIL)
        return next(fitting, None)

    def _extent(self, load: Load) -> list[int]:
        """The parameter's shape or, if the part moves, that of one iteration's rows."""
        sizes = [size + start for size, start in zip(load.of.sizes, _start(load), strict=True)]
        return [sizes[0] + load.margin * (not load.moves), *sizes[1:]]

    @cached_property
    def source(self) -> str:
        parameters = [
            *(_declared(f"x{at}", self._extent(load), load.of.dtype, load.moves) for at, load in self._loads.items()),
            *["lengths: pypto.Tensor([DYNAMIC], DT_INT32)"] * (self._has_loop and self._driver is None),
            *(
                _declared(f"y{number}", self.types[at].sizes, self.types[at].dtype, self._has_loop)
                for number, at in enumerate(self.outputs)
            ),
        ]
        body = [
            *["pypto.experimental.set_operation_options(combine_axis=True)"] * self.combines_axes,
            *self._loop(),
            *(INDENT * self._has_loop + line for line in self._statements()),
        ]
        text = "\n".join([f"def kernel({', '.join(parameters)}):", *(INDENT + line for line in body)])
        names = sorted(set(re.findall(r"DT_\w+|DYNAMIC", text)))
        return f"import pypto\nfrom pypto import {', '.join(names)}\n\n\n{text}\n"

    def _loop(self) -> Iterator[str]:
        if self._driver is not None:
            rows = f"x{self._driver}.shape[0]"
            yield f'for i in pypto.loop(({rows} + {BLOCK - 1}) // {BLOCK}, name="blocks", idx_name="i"):'
            yield f"{INDENT}n = ({rows} - {BLOCK} * i).min({BLOCK})"
        elif self._has_loop:
            yield 'for i in pypto.loop(lengths.shape[0], name="blocks", idx_name="i"):'
            yield from [f"{INDENT}n = lengths[i].max(1).min({BLOCK})"] * self._has_length

    def _statements(self) -> Iterator[str]:
        names: list[str] = []
        tile: tuple[int, ...] = ()

        def set_tile(rank: int, wanted: tuple[int, ...] = ()) -> Iterator[str]:
            nonlocal tile
            same_rank = (each.sizes for each in self.types if len(each.axes) == rank)
            shape = (
                wanted if len(wanted) == rank else _whole_tile([max(sizes) for sizes in zip(*same_rank, strict=True)])
            )
            if shape != tile:
                tile = shape
                yield f"pypto.set_vec_tile_shapes({', '.join(map(str, shape))})"

        for number, (step, result) in enumerate(zip(self.steps, self.types, strict=True)):
            if isinstance(step, Load) and not (step.start or step.margin or step.moves or result.is_partial):
                names.append(f"x{number}")
                continue
            names.append(f"v{number}")
            types = [self.types[each] for each in step.inputs]
            yield from set_tile(len((types or [result])[0].axes), step.tile)
            if isinstance(step, Load):
                offsets = _offsets(_start(step), result.sizes[0] * step.moves)
                yield f"v{number} = pypto.view(x{number}, {result.sizes}, {offsets}{result.valid_shape})"
            else:
                yield from step.text(Operands(names[-1], result, [names[each] for each in step.inputs], types))
        for number, at in enumerate(self.outputs):
            sizes = self.types[at].sizes
            yield from set_tile(len(sizes), tile)
            yield f"y{number}.assemble({names[at]}, {_offsets([0] * len(sizes), sizes[0] * self._has_loop)})"

    @cached_property
    def calls(self) -> list[Call]:
        """Raises InapplicableError if a number grows too large to be exact."""
        cases = ((BLOCK,),) if not self._has_loop else LENGTHS if self._driver is None else TAILS
        return [self._call(lengths) for lengths in cases]

    def _call(self, lengths: tuple[int, ...]) -> Call:
        rng = np.random.default_rng(lengths)

        def shape(sizes: list[int], of: Type, moves: bool) -> list[int]:
            is_tail = self._driver is not None and of.axes[0] == TAIL
            return [(sum(lengths) if is_tail else sizes[0] * len(lengths)) if moves else sizes[0], *sizes[1:]]

        arguments: dict[str, Array] = {}
        for at, load in self._loads.items():
            drawn = rng.choice((-4, -3, -2, -1, 1, 2, 3, 4, 5), shape(self._extent(load), load.of, load.moves))
            arguments[f"x{at}"] = drawn.astype(NUMPY_DTYPES[load.of.dtype])
        if self._has_loop and self._driver is None:
            arguments["lengths"] = np.array(lengths, np.int32)
        stored = {f"y{number}": self.types[at] for number, at in enumerate(self.outputs)}
        for name, of in stored.items():
            arguments[name] = np.full(shape(of.sizes, of, self._has_loop), UNTOUCHED, NUMPY_DTYPES[of.dtype])
        expected = {name: arguments[name].copy() for name in stored}
        for iteration, n in enumerate(lengths):
            values = self._iteration(arguments, iteration, n)
            for (name, of), at in zip(stored.items(), self.outputs, strict=True):
                expected[name][_block([0] * len(of.axes), of.sizes[0] * iteration, of.valid(n))] = values[at]
        return Call(arguments, expected)

    def _iteration(self, arguments: dict[str, Array], iteration: int, n: int) -> list[Array]:
        values: list[Array] = []
        for at, (step, of) in enumerate(zip(self.steps, self.types, strict=True)):
            if isinstance(step, Load):
                block = _block(_start(step), of.sizes[0] * iteration * step.moves, of.valid(n))
                values.append(arguments[f"x{at}"][block].astype(float))
            else:
                values.append(step.numbers(of.valid(n), iteration, *(values[each] for each in step.inputs)))
            require(np.abs(values[-1]).max(initial=0) < LARGEST_EXACT[of.dtype])
        return values


def _start(load: Load) -> list[int]:
    first, *rest = load.start or [0] * len(load.of.axes)
    return [0 if load.moves else first, *rest]


def _whole_tile(sizes: list[int]) -> tuple[int, ...]:
    return (*sizes[:-1], -(-sizes[-1] // ALIGNED) * ALIGNED)


def _declared(name: str, sizes: list[int], dtype: str, moves: bool) -> str:
    # With a bare `Tensor`, the front end parses that class's source for each parameter, which doubles its time.
    return f"{name}: pypto.Tensor([{', '.join(map(str, ['DYNAMIC' if moves else sizes[0], *sizes[1:]]))}], {dtype})"


def _offsets(start: list[int], stride: int) -> str:
    return f"[{', '.join(map(str, [f'{stride} * i' if stride else start[0], *start[1:]]))}]"


def _block(start: list[int], rows_before: int, valid: list[int]) -> tuple[slice, ...]:
    corner = [start[0] + rows_before, *start[1:]]
    return tuple(slice(at, at + size) for at, size in zip(corner, valid, strict=True))
