"""The shared geometry against NumPy and against counting windows one by one."""

import itertools
import random

import numpy as np
import pytest

from tilescope.inference.context import RuleError
from tilescope.rules.families import broadcast
from tilescope.rules.geometry.arrangement import reshape, squeeze
from tilescope.rules.geometry.products import matmul
from tilescope.rules.geometry.slices import Masks, slice_length, strided_slice
from tilescope.rules.geometry.windows import Window
from tilescope.symbolic import Simplifier, evaluate, integer, parse, symbol

SIMPLIFY = Simplifier()


def shape(*sizes):
    return tuple(parse(size) if isinstance(size, str) else integer(size) for size in sizes)


def test_a_symbolic_slice_has_the_length_that_python_gives():
    bounds = [None, -(2**63), -7, -2, -1, 0, 1, 3, 2**63 - 1]
    for start, stop, step in itertools.product(bounds, bounds, (-3, -1, 1, 2)):
        ends = [None if bound is None else integer(bound) for bound in (start, stop)]
        length = slice_length(SIMPLIFY, symbol("n"), *ends, step)
        for n in (0, 1, 2, 5, 9):
            assert evaluate(length, {"n": n}) == len(range(n)[start:stop:step]), (start, stop, step, n)


def test_a_slice_to_the_end_keeps_its_symbol():
    assert slice_length(SIMPLIFY, symbol("n"), integer(0), integer(2**63 - 1)) is symbol("n")


def test_masks_mean_what_numpy_indexing_means():
    rng = random.Random(1)
    for _ in range(300):
        sizes = [rng.randint(1, 5) for _ in range(rng.randint(1, 4))]
        count = rng.randint(1, 4)
        begin, end = ([rng.randint(-6, 6) for _ in range(count)] for _ in range(2))
        strides = [rng.choice((-2, -1, 1, 3)) for _ in range(count)]
        kinds = [rng.choice(("slice", "slice", "begin", "end", "ellipsis", "new_axis", "shrink_axis")) for _ in begin]
        strides = [1 if kind == "shrink_axis" else step for kind, step in zip(kinds, strides, strict=True)]
        masks = Masks(*(sum(1 << i for i, kind in enumerate(kinds) if kind == name) for name in Masks._fields))
        index = tuple(
            {"ellipsis": ..., "new_axis": None, "shrink_axis": b}.get(
                kind, slice(None if kind == "begin" else b, None if kind == "end" else e, s)
            )
            for kind, b, e, s in zip(kinds, begin, end, strides, strict=True)
        )
        try:
            expected = np.empty(sizes)[index].shape
        except IndexError:
            with pytest.raises(RuleError):
                strided_slice(SIMPLIFY, shape(*sizes), shape(*begin), shape(*end), strides, masks)
        else:
            assert strided_slice(SIMPLIFY, shape(*sizes), shape(*begin), shape(*end), strides, masks) == shape(
                *expected
            )


def test_matmul_agrees_with_numpy():
    rng = random.Random(2)
    for _ in range(300):
        a, b = ([rng.choice((1, 2, 2, 3)) for _ in range(rng.randint(1, 4))] for _ in range(2))
        try:
            expected = np.matmul(np.zeros(a), np.zeros(b)).shape
        except ValueError:
            with pytest.raises(RuleError):
                matmul(SIMPLIFY, shape(*a), shape(*b))
        else:
            assert matmul(SIMPLIFY, shape(*a), shape(*b)) == shape(*expected)


def test_two_symbols_broadcast_correctly_when_one_is_empty():
    (size,) = broadcast([shape("a"), shape("b")])
    assert [evaluate(size, {"a": a, "b": b}) for a, b in ((1, 0), (0, 1), (1, 4), (3, 3))] == [0, 0, 4, 3]


def test_windows_are_counted_as_by_sliding_them():
    for size, kernel, stride, dilation, padding in itertools.product((5, 6, 9), (1, 2, 3), (1, 2, 4), (1, 2), (0, 1)):
        window, span = Window(kernel, stride, dilation, padding, padding), (kernel - 1) * dilation + 1
        starts = list(range(0, size + 2 * padding - span + 1, stride))
        assert window.places(integer(size)).constant == len(starts)
        if starts[-1] + span < size + 2 * padding:
            starts.append(starts[-1] + stride)
        assert window.places(integer(size), ceil=True).constant == len(starts)
        assert window.pooled(integer(size), ceil=True).constant == len(starts) - (starts[-1] >= size + padding)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (("b", "s", 768), (0, 0, 12, -1), ("b", "s", 12, 64)),
        (("b", "s", 12, 64), (-1, 768), ("b*s", 768)),
        (("b*s", 768), ("b", -1, 768), ("b", "s", 768)),
        ((0, 4), (-1, 2), (0, 2)),
    ],
)
def test_reshape_cancels_common_factors(source, target, expected):
    assert reshape(SIMPLIFY, shape(*source), shape(*target)) == SIMPLIFY.shape(shape(*expected))


@pytest.mark.parametrize("target", [(5, -1), (-1, -1), (2, 7), (-2, 6), (3, 4, 0)])
def test_reshape_refuses(target):
    with pytest.raises(RuleError):
        reshape(SIMPLIFY, shape(3, 4), shape(*target))


def test_squeezing_every_axis_of_a_symbolic_shape_has_no_known_rank():
    assert squeeze(SIMPLIFY, shape(1, "n"), []) is None
    assert squeeze(SIMPLIFY, shape(1, "n + 2"), []) == shape("n + 2")
