"""Arguments that a caller could pass to a design's kernel, and the output that NumPy gives for them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from conformance.lengths.design import BLOCKS_PER_SEQUENCE, Design, Layout, Use

Array = NDArray[Any]

_STEPS = 64
"""The numbers are multiples of 1 / 64, which FP16 holds exactly."""
_FOREIGN = 3.0
"""What lies in the rows that belong to no sequence. It is above all data, so that a maximum shows it too."""


class Call(NamedTuple):
    lengths: Sequence[int]
    arguments: dict[str, Array]
    expected: Array


def calls_of(design: Design, *, whole_blocks: bool) -> Iterator[Call]:
    block = design.block
    yield _call(design, [2 * block, block, design.room])
    if not whole_blocks:
        yield _call(design, [block + 1, 1, 3 * block + block // 2, block - 1, design.room - 3])


def _call(design: Design, lengths: Sequence[int]) -> Call:
    random = np.random.default_rng([design.seed, *lengths])
    sequences = [random.integers(-_STEPS, _STEPS + 1, (length, design.width)) / _STEPS for length in lengths]
    expected = np.concatenate([_result(design, rows) for rows in sequences])
    arguments: dict[str, Array] = {"y": np.zeros(expected.shape, np.float32)}
    if design.layout is Layout.PACKED:
        starts = np.cumsum([0, *lengths]).astype(np.int32)
        return Call(lengths, arguments | {"x": np.concatenate(sequences), "starts": starts}, expected)
    pages = np.full((len(lengths), design.room, design.width), _FOREIGN)
    for room, rows in zip(pages, sequences, strict=True):
        room[: len(rows)] = rows
    pages = pages.reshape(-1, design.block, design.width)
    if design.layout is Layout.PAGED:
        table = random.permutation(len(pages))
        pages = pages[np.argsort(table)]
        arguments["table"] = table.reshape(-1, BLOCKS_PER_SEQUENCE).astype(np.int32)
    return Call(
        lengths, arguments | {"x": pages.reshape(-1, design.width), "lengths": np.array(lengths, np.int32)}, expected
    )


def _result(design: Design, rows: Array) -> Array:
    results: dict[Use, Array] = {
        Use.SUM: rows.sum(0, keepdims=True) / 2,
        Use.MAXIMUM: rows.max(0, keepdims=True) / 2,
        Use.SOFTMAX: np.exp(rows).sum(0, keepdims=True),
        Use.PRODUCT: rows.T @ rows / 2,
        Use.MAP: np.concatenate([b - b.max(0) for b in np.split(rows, range(design.block, len(rows), design.block))]),
    }
    return results[design.use]
