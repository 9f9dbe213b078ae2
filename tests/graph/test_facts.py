import pytest

import tilescope
from graphs import op, run_of, tile


@pytest.fixture
def function():
    steps = [
        ("a", "b", 3, "load"),
        ("b", "c", 1, "load"),
        ("c", "d", -1, "lost"),
        ("d", "e", 2, ""),
        ("e", "f", 1, "load"),
    ]
    operations = [op("EXP", source, target) | {"subgraph": k, "label": label} for source, target, k, label in steps]
    return run_of({"a": tile([4])}, operations).function


def test_labels_map_to_sorted_subgraphs_without_negative_ids_or_empty_labels(function):
    assert tilescope.subgraphs_by_label(function) == {"load": [1, 3]}


def test_a_tensor_is_in_its_writers_subgraph_or_else_its_readers(function):
    assert [tilescope.tensor_subgraph(function, tensor) for tensor in "abcd"] == [3, 3, 1, 2]


def test_roles(function):
    assert [tilescope.tensor_role(function, tensor) for tensor in "abf"] == ["incast", "local", "outcast"]


@pytest.mark.parametrize(("shape", "count"), [([], 0), ([3, 4], 12), ([3, 0], 0), ([-1, -1], -1), ([-2], -1)])
def test_element_count(shape, count):
    assert tilescope.element_count(shape) == count


def test_unknown_dimensions():
    assert [tilescope.has_unknown_dimension(shape) for shape in ([], [2, 3], [2, -1])] == [False, False, True]


def test_a_size_product_never_wraps():
    assert tilescope.size_product([2**31, 2**32 - 1]) == 2**63 - 2**31
    assert tilescope.size_product([2**62, 2**62, 0]) == 0
    with pytest.raises(OverflowError, match="int64"):
        tilescope.size_product([2**31, 2**32])
