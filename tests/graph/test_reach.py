import pytest

from graphs import op, run_of, tile
from tilescope.graph.reach import consumers, downstream


@pytest.fixture(scope="module")
def function():
    steps = [op("EXP", "x", "a"), op("EXP", "a", "b"), op("ADD", "b z", "c"), op("EXP", "x", "d"), op("EXP", "c", "a")]
    return run_of({"x": tile([8]), "z": tile([8])}, steps).function


@pytest.mark.parametrize(
    ("tensors", "reached"), [("x", "xadbc"), ("z", "zcab"), ("dzd", "dzcab"), ("d", "d"), ("", "")]
)
def test_downstream_tensors_come_nearest_first_and_once_in_a_cycle(function, tensors, reached):
    assert downstream(function, list(tensors)) == list(reached)


def test_an_operation_is_the_first_of_its_consumers(function):
    ids = [operation.id for operation in function.operations]
    assert consumers(function, function.operations[2]) == [ids[2], ids[4], ids[1]]
