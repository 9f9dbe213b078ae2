"""Padding, poison and indices outside their tensors."""

import numpy as np
import pytest

from numeric_cases import PADDING, given, run, run_step, step_of, wanted
from tilescope.graph.model import LOST
from tilescope.rules.tile.numeric.interface import NotRunnableError, OutOfBounds


@pytest.mark.parametrize("dtype", ["FP32", "BF16", "INT32"])
def test_reading_beyond_an_operand_gives_poison(dtype):
    result = run("ADD", [given([1, 2, 3], dtype), given([10, 20], dtype, shape=(3,))], wanted([3], dtype))
    assert result.data[:2].tolist() == [11, 22]
    assert result.poison.tolist() == [0, 0, PADDING + 1]


def test_poison_outside_the_part_that_is_read_is_dropped():
    assert run("NEG", [given([1, 2, 3], poison=[0, 0, 5])], wanted([2], shape=[3])).poison is None


def test_a_partial_axis_of_one_element_does_not_broadcast():
    result = run("ADD", [given([1, 2]), given([10], shape=(2,))], wanted([2]))
    assert result.poison.tolist() == [0, PADDING + 1]


def test_an_operand_that_fills_one_block_broadcasts_its_first_column():
    block = given([[10, 10], [20, 20]])
    assert run("ADD", [given(np.ones((2, 3))), block], wanted([2, 3]), brcb_idx=2).data.tolist() == [[11] * 3, [21] * 3]


def test_only_the_chosen_side_of_a_where_passes_its_poison_on():
    mask, a, b = given([1, 1, 0, 0], "BOOL", poison=[0, 0, 0, 9]), given([1] * 4, poison=[0, 3, 3, 0]), given([2] * 4)
    assert run("WHERE_TT", [mask, a, b], wanted([4])).poison.tolist() == [0, 3, 0, 9]


@pytest.mark.parametrize(("kind", "expected"), [("SUM", 5), ("MAX", 3), ("MIN", 2), ("PROD", 6)])
@pytest.mark.parametrize("dtype", ["FP16", "INT32"])
def test_a_reduction_over_no_element_changes_nothing(kind, expected, dtype):
    pieces = [
        run(f"ROW{kind}_SINGLE", [given(piece, dtype, shape=(1, 8))], wanted([1, 1], dtype), axis=1)
        for piece in ([[2, 3]], np.zeros((1, 0)))
    ]
    result = run(
        f"PAIR{kind}", [given(piece.data, dtype, poison=piece.poison) for piece in pieces], wanted([1, 1], dtype)
    )
    assert (result.data.tolist(), result.poison) == ([[expected]], None)


def test_the_first_piece_passes_through_where_the_second_is_not_valid():
    result = run("PAIRSUM", [given([1, 2, 3]), given([10, 20], shape=(3,), poison=[0, 4])], wanted([3]))
    assert (result.data.tolist(), result.poison.tolist()) == ([11, 22, 3], [0, 4, 0])


def test_the_left_factor_says_how_long_k_is():
    short, long = given(np.ones((2, 2)), shape=(3, 3)), given(np.ones((3, 3)))
    assert run("A_MUL_B", [short, long], wanted([2, 3])).poison is None
    assert (run("A_MUL_B", [long, short], wanted([3, 2])).poison == PADDING + 1).all()


def test_a_piece_of_a_split_k_does_not_add_the_tensor_that_collects_the_pieces():
    factors, collected = [given([[2]]), given([[3]])], given([[100]], poison=[[5]])
    first = run("A_MUL_B", [*factors, collected], wanted([1, 1]), gm_acc=True)
    second = run("A_MULACC_B", [*factors, given(first.data), collected], wanted([1, 1]), gm_acc=True)
    assert (second.data.tolist(), second.poison) == ([[12]], None)


def test_a_gather_takes_only_the_poison_that_its_indices_name():
    table = given([[1], [2], [3]], shape=(4, 1), poison=[[0], [5], [0]])
    result = run("GATHER", [table, given([0, 2, 1, 3], "INT32")], wanted([4, 1]), axis=0)
    assert result.poison.ravel().tolist() == [0, 0, 5, PADDING]


@pytest.mark.parametrize("index", [3, -1])
def test_an_index_outside_the_table_is_reported_and_poisons_its_row(index):
    step = step_of("GATHER", [given([1, 2, 3]), given([2, index], "INT32")], [wanted([2])], axis=0)
    (result,) = run_step(step)
    assert step.out_of_bounds == [OutOfBounds(0, 0, index, 3)]
    assert (result.data[0], result.poison.tolist()) == (3, [0, PADDING])


def test_a_poisoned_index_is_not_reported_as_outside():
    step = step_of("GATHER", [given([1, 2]), given([99], "INT32", poison=[4])], [wanted([1])], axis=0)
    assert run_step(step)[0].poison.tolist() == [4]
    assert step.out_of_bounds == []


def test_a_page_outside_the_cache_is_reported():
    inputs = [given(np.ones((4, 2))), given([[1, 3]], "INT32"), given([[0, 2]], "INT32")]
    step = step_of("GATHER_IN_UB", inputs, [wanted([2, 2])], block_size=2)
    assert run_step(step)[0].poison.astype(bool).tolist() == [[False, False], [True, True]]
    assert step.out_of_bounds == [OutOfBounds(0, 0, 5, 4)]


def test_a_cache_update_skips_negative_rows_and_reports_those_beyond_the_end():
    inputs = [given([[1], [2], [3]]), given([[-1], [1], [2]], "INT64"), given([[0], [0]])]
    step = step_of("INDEX_OUTCAST", inputs, [wanted([2, 1])])
    (cache,) = run_step(step)
    assert (cache.data.tolist(), cache.poison) == ([[0], [2]], None)
    assert step.out_of_bounds == [OutOfBounds(2, 0, 2, 2)]


def test_a_later_write_does_not_hide_a_write_to_an_unknown_place():
    inputs = [given([0, 0]), given([1, 2]), given([1, 0], "INT32", poison=[6, 0])]
    assert run("INDEX_PUT", inputs, wanted([2])).poison.tolist() == [6, 0]


def test_a_scatter_cleans_what_it_replaces_but_not_what_it_adds_to():
    inputs = [given([1, 2], poison=[3, 0]), given([0], "INT32"), given([5])]
    assert run("SCATTER", inputs, wanted([2]), axis=0).poison is None
    assert run("SCATTER", inputs, wanted([2]), axis=0, scatter_mode=1).poison.tolist() == [3, 0]


def test_filled_padding_is_data():
    result = run("FILLPAD", [given([[1]], shape=(2, 2))], wanted([2, 2]), scalar=-np.inf)
    assert (result.data.tolist(), result.poison) == ([[1, -np.inf], [-np.inf, -np.inf]], None)


@pytest.mark.parametrize(
    ("opcode", "inputs", "attributes", "cause"),
    [
        ("TRIUL", [given([[1]])], {"dyn_scalar": LOST}, "lost the attribute dyn_scalar"),
        ("WHERE_SS", [given([[1]], "BOOL")], {"vectorscalar": LOST}, "two constants of a where"),
        ("ADDS", [given([[1]])], {}, "scalar is missing"),
        ("ADDS", [given([[1]])], {"scalar": "one"}, "must be a number"),
        ("CAST", [given([[1]])], {"mode": 9}, "mode is 9"),
        ("ADD", [given([[1]])], {}, "needs 2 input"),
        ("ROWSUM_SINGLE", [given([[1]])], {"axis": 2}, "axis is 2"),
        ("NEG", [given([1, 2])], {}, "must have rank 2"),
        ("BITWISENOT", [given([[1]])], {}, "do not fit together"),
        ("GATHER_ELEMENT", [given([[1]]), given([[0]])], {"axis": 0}, "must be integers"),
    ],
)
def test_what_cannot_be_run_is_named(opcode, inputs, attributes, cause):
    with pytest.raises(NotRunnableError) as error:
        run(opcode, inputs, wanted([1, 1]), **attributes)
    assert cause in str(error.value.message)


def test_a_dtype_that_numpy_lacks_is_named():
    with pytest.raises(NotRunnableError) as error:
        run("CAST", [given([1])], wanted([1], "HF8"))
    assert "HF8" in str(error.value.message)
