"""Runs a lesson's graph on small whole numbers, for the picture of its column sums."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tilescope.diagnostics import InputError
from tilescope.execute.observing import Executed, Snapshot
from tilescope.execute.probing.experiment import Experiment, Settings
from tilescope.execute.variables import slots_of
from tilescope.graph.model import TensorId
from tilescope.inference.opcodes import find_computation
from tilescope.lessons.example import Example, Tile, Values
from tilescope.rules.tile.numeric.interface import Array, Input, Sizes, Step, Target, compute

STALE = 70.0
"""What the padding holds. The data lies between 1 and 9."""
_SUM = "ROWSUMLINE"


class Sums(NamedTuple):
    tiles: Mapping[int, Array]
    """By iteration, with the padding."""
    computed: list[float]
    right: list[float]


def column_sums(example: Example, values: Values, whole: TensorId, tensor: TensorId, tiles: Mapping[int, Tile]) -> Sums:
    """A lesson can also show this picture for a graph that only has shapes. Its tiles are then filled directly."""
    seen, summed = _run(example, values, whole, tensor)
    if all(n in seen and _agrees(seen[n], tile) for n, tile in tiles.items()):
        numbers = {n: seen[n].values for n in tiles}
    else:
        numbers, summed = {n: _filled(tile, n) for n, tile in tiles.items()}, {}
    columns = example.tile(tensor, values).room[1]
    taken = [summed[n] if n in summed else _part(numbers[n], tile.stated) for n, tile in tiles.items()]
    real = [_part(numbers[n], tile.real) for n, tile in tiles.items()]
    return Sums(numbers, _added(taken, columns), _added(real, columns))


def digits(shape: Sizes, seed: int = 0) -> Array:
    """A row keeps its numbers while a slider adds rows."""
    return np.random.default_rng(abs(seed)).integers(1, 10, shape).astype(np.float32)


def _run(
    example: Example, values: Values, whole: TensorId, tensor: TensorId
) -> tuple[dict[int, Snapshot], dict[int, Array]]:
    """By iteration: the tile, and its column sums where the graph itself has that operation."""
    function, index = example.function, example.loops[0].index
    tiles: dict[int, Snapshot] = {}
    sums: dict[int, Array] = {}

    def observe(executed: Executed) -> None:
        operation = executed.operation
        if executed.function.name != function.name or index not in executed.indices:
            return
        if tensor in operation.outputs:
            tiles[executed.indices[index]] = executed.snapshot(tensor)
        elif operation.opcode == _SUM and tensor in operation.inputs and operation.attributes.get("axis") == 0:
            sums[executed.indices[index]] = executed.snapshot(operation.outputs[0]).valid_part.data

    try:
        experiment = Experiment(example.run, example.evaluator(values).values, settings=Settings(padding=STALE))
        for name, parameter in experiment.executable.parameters.items():
            if parameter.is_read and parameter.slot in slots_of(function, whole):
                experiment.arrays[name] = digits(experiment.arrays[name].shape)
        experiment.execute(observe)
    except InputError:
        return {}, {}
    return tiles, sums


def _agrees(snapshot: Snapshot, tile: Tile) -> bool:
    """Whether the run has the shapes that the lesson draws, and a number for all of the data."""
    is_alike = snapshot.values.shape == tile.room and snapshot.valid == tile.stated
    return is_alike and snapshot.values.dtype.kind == "f" and not _part(snapshot.poison, tile.real).any()


def _part(numbers: Array, sizes: Sizes) -> Array:
    return numbers[tuple(map(slice, sizes))]


def _filled(tile: Tile, iteration: int) -> Array:
    numbers = np.full(tile.room, STALE, np.float32)
    _part(numbers, tile.real)[...] = _part(digits(tile.room, iteration), tile.real)
    return numbers


def _added(parts: Sequence[Array], columns: int) -> list[float]:
    """With the executor's own sum. A column that is not valid adds nothing."""
    padded = [np.pad(part.astype(np.float32), ((0, 0), (0, columns - part.shape[1]))) for part in parts]
    rows = np.concatenate([np.empty((0, columns), np.float32), *padded])
    source, target = Input(rows, None, rows.shape, rows.shape, "FP32"), Target((1, columns), (1, columns), "FP32")
    function = find_computation(_SUM)
    assert function is not None
    totals: list[float] = compute(function, Step(_SUM, {"axis": 0}, [source], [target], int))[0].data[0].tolist()
    return totals
