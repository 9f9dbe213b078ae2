import random
from math import inf

import pytest
from msgspec.structs import replace

from tilescope.cann import Case, RefusedError, infer_case
from tilescope.cann.answer import answer_json
from tilescope.cann.draft import example_case
from tilescope.cann.notation import read_tensor
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.symbolic import Evaluator

RANGES_FOR_EACH, POINTS_FOR_EACH = 2, 7


def free_axes(case):
    """The sizes that can change alone: not those of a constant."""
    return {
        (k, axis): size
        for k, tensor in enumerate(case.inputs)
        if tensor and tensor.value is None
        for axis, size in enumerate(tensor.shape)
        if isinstance(size, int) and size >= 0
    }


def with_field(case, field, sizes):
    def changed(k, tensor):
        return replace(tensor, **{field: [sizes.get((k, axis), size) for axis, size in enumerate(tensor.shape)]})

    return replace(case, inputs=[tensor and changed(k, tensor) for k, tensor in enumerate(case.inputs)])


def points(rng, sizes, bounds):
    """Axes of one size mostly move together, since an operator refuses most other inputs."""
    yield sizes
    for _ in range(POINTS_FOR_EACH):
        moved = {
            size: rng.choice([0, 1, size - 1, size + 1, 2 * size, 3 * size]) if rng.random() < 0.5 else size
            for size in sorted(set(sizes.values()))
        }
        wanted = {axis: 1 if rng.random() < 0.05 else moved[size] for axis, size in sizes.items()}
        yield {axis: min(max(size, bounds[axis][0]), bounds[axis][1]) for axis, size in wanted.items()}


def accepted(case, rng, bounds):
    for point in points(rng, free_axes(case), bounds):
        try:
            outputs = infer_case(replace(with_field(case, "shape", point), infer="shape")).outputs
        except RefusedError as error:
            assert "its rule raised" not in str(error), point
            continue
        # Where CANN itself would let a negative size through, there is no tensor to speak of.
        if all((size.constant or 0) >= 0 for output in outputs for size in output.shape or ()):
            yield point, outputs


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_any_input_inside_the_ranges_gives_outputs_inside_theirs(name):
    rng, case = random.Random(name), example_case(OPERATORS[name])
    for _ in range(RANGES_FOR_EACH):
        bounds = {
            axis: (rng.choice([0, min(1, size), size // 2, size]), rng.choice([size, size + 1, 3 * size, inf]))
            for axis, size in free_axes(case).items()
        }
        ranged = with_field(case, "min", {axis: low for axis, (low, _) in bounds.items()})
        ranged = with_field(ranged, "max", {axis: -1 if high == inf else high for axis, (_, high) in bounds.items()})
        ranges = infer_case(replace(with_field(ranged, "shape", dict.fromkeys(bounds, -1)), infer="range")).outputs
        found = list(accepted(case, rng, bounds))
        assert found
        for point, outputs in found:
            for output, claimed in zip(outputs, ranges, strict=True):
                if output.shape is not None and claimed.range is not None:
                    assert len(output.shape) == len(claimed.range), (bounds, point)
                    for size, axis in zip(output.shape, claimed.range, strict=True):
                        assert size.constant is None or axis.low <= size.constant <= axis.high, (bounds, point)


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_a_shape_in_named_sizes_has_the_value_that_numbers_give(name):
    rng, case = random.Random(name), example_case(OPERATORS[name])
    names = {axis: f"s{axis[0]}_{axis[1]}" for axis in free_axes(case)}
    symbolic = infer_case(replace(with_field(case, "shape", names), infer="shape")).outputs
    for point, outputs in accepted(case, rng, dict.fromkeys(names, (0, inf))):
        value_of = Evaluator({names[axis]: size for axis, size in point.items()})
        for output, general in zip(outputs, symbolic, strict=True):
            if output.shape is not None and general.shape is not None:
                for size, value in zip(output.shape, value_of.shape(general.shape), strict=True):
                    assert None in (value, size.constant) or value == size.constant, point


def ranges_of(name, *inputs, **attrs):
    answer = answer_json(Case(name, "range", [read_tensor(text, "") for text in inputs], attrs=attrs))
    return answer.get("message") or [(output["min"], output["max"]) for output in answer["outputs"]]


@pytest.mark.parametrize(
    ("x1", "x2", "low", "high"),
    [
        ("4..9", "2..5", 4, 5),
        ("1..3", "5..8", 5, 8),
        ("1..8", "1..6", 1, 8),
        ("0..1", "1..", 0, -1),
        ("2..", "-1", 2, -1),
        ("n:2..4", "n:3..9", 3, 4),
    ],
)
def test_broadcast_ranges_are_tight(x1, x2, low, high):
    assert ranges_of("Mul", f"[{x1}]", f"[{x2}]") == [([low], [high])]


def test_a_sum_of_sizes_adds_its_bounds():
    assert ranges_of("ConcatD", "[1..4, 6]", "[2.., 5..20]", concat_dim=0, N=2) == [([3, 6], [-1, 6])]


def test_sizes_that_must_be_equal_narrow_each_other():
    assert ranges_of("AddRowRanges", "[1..4, 2..9]", "[6, 5..20]", "[3.., 2]") == [([3, 5], [4, 9])]


def test_a_convolution_is_smallest_with_the_largest_kernel():
    found = ranges_of("Conv2DV2", "[1, 3, 10..20, 10]", "[8, 3, 1..5, 3]", strides=[1, 1, 1, 1])
    assert found == [([1, 8, 6, 8], [1, 8, 20, 8])]


def test_sizes_that_depend_on_data_are_bounded_by_the_input():
    assert ranges_of("UniqueConsecutive", "[1..3, 5]") == [([0], [15]), ([0, 0], [3, 5]), ([0], [15])]
    assert ranges_of("UniqueConsecutive", "[1.., 5]", axis=-1) == [([0, 0], [-1, 5]), ([0], [5]), ([0], [5])]


def test_an_unknown_rank_has_no_range():
    assert ranges_of("Relu", "[-2]") == [([-2], [-2])]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (("[2..3]", "[5..8]"), "Mul: the inputs: expected ranges that broadcast, found 2..3 and 5..8"),
        (("[9..2]", "[1]"), "Mul: input x1: expected 0 <= min <= max"),
        (("[n:1..2]", "[n:5..6]"), "Mul: the size n: expected a range that meets 1..2, found 5..6"),
    ],
)
def test_ranges_that_hold_no_input_are_refused(inputs, message):
    assert ranges_of("Mul", *inputs).startswith(message)
