import base64

import ml_dtypes
import numpy as np
import pytest

import tilescope
from graphs import SAMPLES
from tilescope.execute.probing.experiment import Experiment
from tilescope.render.values import maps
from tilescope.render.values.heat_map import (
    MAX_CELLS,
    Box,
    HeatMap,
    Mark,
    Plane,
    cells_of,
    element_at,
    first_plane,
    on_one_scale,
)


def drawn(heat_map, plane=None):
    """The numbers, the marks and the other bits, as the browser reads them."""
    cells = cells_of(heat_map, plane or first_plane(heat_map))
    shape = [len(range(*span)) for span in cells["ranges"]]
    values = np.frombuffer(base64.b64decode(cells["values"]["bytes"]), f"<f{cells['values']['width']}")
    bits = np.frombuffer(base64.b64decode(cells["marks"]), np.uint8).reshape(shape)
    return values.reshape(shape), bits & 7, bits >> 3, cells


@pytest.mark.parametrize(("down", "across"), [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1)])
def test_any_two_axes_can_be_drawn(down, across):
    array, plane = np.arange(24.0).reshape(2, 3, 4), Plane(down, across, (1, 2, 3))
    values, *_ = drawn(HeatMap("t", array), plane)
    assert values.shape == (array.shape[down], array.shape[across])
    assert all(values[cell] == array[element_at(plane, *cell)] for cell in np.ndindex(values.shape))


@pytest.mark.parametrize(
    "array",
    [np.array(2.5), np.array([True, False]), np.array([2**40 + 1]), np.array([[1.5, -3]], ml_dtypes.bfloat16)],
    ids=["scalar", "bool", "int64", "bf16"],
)
def test_no_number_changes_on_its_way(array):
    assert drawn(HeatMap("t", array))[0].ravel().tolist() == array.astype(float).ravel().tolist()


def test_padding_and_poison_are_marked_and_do_not_set_the_scale():
    array = np.array([[[1, 90, 90], [np.inf, -2, 90], [90, 90, 90]]] * 2)
    heat_map = HeatMap("t", array, (1, 2, 2), {Mark.POISON: array == 90})
    _, marks, _, cells = drawn(heat_map)
    assert marks.tolist() == [[0, Mark.POISON, 1], [Mark.NOT_FINITE, 0, 1], [1, 1, 1]]
    assert (cells["valid"], cells["scale"]) == ([0, 0, 2, 2], 2)
    _, marks, _, cells = drawn(heat_map, Plane(1, 2, (1, 0, 0)))
    assert (marks == Mark.PADDING).all()
    assert cells["valid"] is None


def test_the_first_plane_passes_through_what_stands_out():
    lit = np.zeros((5, 1, 4, 3, 1), bool)
    lit[3, 0, 1, 2] = True
    assert first_plane(HeatMap("t", np.zeros(lit.shape), lit=lit)) == Plane(2, 3, (3, 0, 1, 2, 0))
    assert first_plane(HeatMap("t", np.zeros((5, 4, 3)), boxes=[Box((2, 0, 0), (1, 4, 3))])).at == (2, 0, 0)


@pytest.mark.parametrize("shape", [(1000, 700), (100_000, 2), (1, 100_000)])
def test_a_large_plane_keeps_one_wrong_element_in_sight_and_opens_around_it(shape):
    errors, element = np.zeros(shape), (shape[0] * 2 // 3, shape[1] - 1)
    errors[element] = -0.5
    heat_map = HeatMap("y", errors, marks={Mark.WRONG: errors != 0}, is_error=True)
    values, marks, _, _ = drawn(heat_map)
    assert marks.size <= MAX_CELLS
    assert values[marks == Mark.WRONG].tolist() == [0.5]
    values, marks, _, cells = drawn(heat_map, first_plane(heat_map)._replace(around=element))
    assert values[tuple(at - span[0] for at, span in zip(element, cells["ranges"], strict=True))] == -0.5


def test_errors_lie_over_the_tiles_that_wrote_them():
    experiment = Experiment(tilescope.load(SAMPLES / "three_tiles.tar.xz").choose("tile"), {"x.shape[0]": 70})
    expected = np.exp(experiment.arrays["x"] / 2)
    expected[64:] += 1
    execution = experiment.execution()
    values, marks, bits, _ = drawn(maps.of_errors(execution, execution.compare({"y": expected})[0]))
    assert np.unique(np.nonzero(marks == Mark.WRONG)[0]).tolist() == list(range(64, 70))
    assert values[64:] == pytest.approx(-1, abs=1e-5)
    assert np.unique(np.nonzero(bits)[0]).tolist() == [16, 32, 48, 64]


def test_maps_side_by_side_share_their_colours():
    pair = on_one_scale(HeatMap("a", np.array([1.0])), HeatMap("b", np.array([-4.0, np.nan])))
    assert [drawn(one)[3]["scale"] for one in pair] == [4, 4]
