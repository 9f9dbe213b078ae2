"""Each operation rounds to its dtype, unless the run is exact."""

import numpy as np
import pytest

from numeric_cases import given, run, run_step, step_of, wanted

EVEN, AWAY, DOWN, UP, ZERO, ODD = range(1, 7)
SATURATE, WRAP = 0, 1


def cast(values, source, target, **attributes):
    return run("CAST", [given(values, source)], wanted([len(values)], target), **attributes).data.astype(float).tolist()


@pytest.mark.parametrize("k", [1023, 1024, 1025, 5000])
def test_a_product_of_bytes_is_exact_at_any_length(k):
    a, b = np.full((1, k), -128), np.full((k, 1), -128)
    a[0, 0] = b[0, 0] = 127
    result = run("A_MUL_B", [given(a, "INT8"), given(b, "INT8")], wanted([1, 1], "INT32"))
    assert result.data.tolist() == [[127**2 + (k - 1) * 128**2]]


@pytest.mark.parametrize(("dtype", "last"), [("BF16", 256), ("FP16", 2048), ("FP8E4M3", 16), ("FP8E5M2", 8)])
def test_a_sum_rounds_to_its_dtype_unless_the_run_is_exact(dtype, last):
    inputs = [given([last], dtype), given([1], dtype)]
    assert float(run("ADD", inputs, wanted([1], dtype)).data[0]) == last
    assert run("ADD", inputs, wanted([1], dtype), exact=True).data.tolist() == [last + 1]


def test_integers_wrap():
    assert run("ADDS", [given([32767], "INT16")], wanted([1], "INT16"), scalar=1).data.tolist() == [-32768]


def test_a_constant_is_rounded_as_the_tensor_is():
    assert run("CMPS", [given([0.1], "FP16")], wanted([1], "BOOL"), scalar=0.1, cmp_operation=0).data.all()


def test_a_negative_power_of_an_integer_is_cut_to_a_whole_number():
    inputs = [given([2, 1, -1, 3], "INT32"), given([-1, -2, -3, 2], "INT32")]
    assert run("POW", inputs, wanted([4], "INT32")).data.tolist() == [0, 1, -1, 9]


def test_infinities_and_nan_are_told_apart():
    x, flags = given([1, np.inf, np.nan]), wanted([3], "BOOL")
    assert run("ISFINITE", [x], flags).data.tolist() == [True, False, False]
    assert run("ISNAN", [x], flags).data.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (0, [2, -2, 3, 0]), (EVEN, [2, -2, 4, -1]), (AWAY, [3, -3, 4, -1]), (DOWN, [2, -3, 3, -1]),
        (UP, [3, -2, 4, 0]), (ZERO, [2, -2, 3, 0]),
    ],
)  # fmt: skip
def test_a_float_becomes_an_integer_in_each_mode(mode, expected):
    assert cast([2.5, -2.5, 3.5, -0.7], "FP32", "INT32", mode=mode) == expected


@pytest.mark.parametrize(("dtype", "base"), [("FP16", 2048), ("BF16", 256)])
@pytest.mark.parametrize(
    ("mode", "steps"),
    [
        (0, [0, 4, 2, 0, 4]), (EVEN, [0, 4, 2, 0, 4]), (AWAY, [2, 4, 2, 2, 4]), (DOWN, [0, 2, 0, 2, 4]),
        (UP, [2, 4, 2, 0, 4]), (ZERO, [0, 2, 0, 0, 4]), (ODD, [2, 2, 2, 2, 4]),
    ],
)  # fmt: skip
def test_a_float_narrows_in_each_mode(dtype, base, mode, steps):
    signs = np.array([1, 1, 1, -1, 1])
    values = signs * (base + np.array([1, 3, 1.5, 1, 4]))
    assert cast(values, "FP32", dtype, mode=mode) == (signs * (base + np.array(steps))).tolist()


def test_a_narrow_integer_saturates_or_keeps_its_low_bits():
    assert cast([300, -300, 50], "FP16", "INT8", satmode=SATURATE) == [127, -128, 50]
    assert cast([300, -300, 50], "FP16", "INT8", satmode=WRAP) == [44, -44, 50]
    assert cast([70000, -5], "INT32", "INT16", satmode=SATURATE) == [32767, -5]
    assert cast([9, -9, 3], "FP16", "INT4", satmode=SATURATE) == [7, -8, 3]
    assert cast([3e9, -np.inf, np.nan], "FP32", "INT32") == [2**31 - 1, -(2**31), 0]


def test_a_cast_to_the_same_float_type_rounds_to_a_whole_number_only_if_asked():
    assert (cast([1.5], "FP32", "FP32"), cast([1.5], "FP32", "FP32", mode=DOWN)) == ([1.5], [1])


@pytest.mark.parametrize(("mode", "expected"), [(0, 1 + 2**-11), (EVEN, 1), (AWAY, 1 + 2**-10)])
def test_a_matmul_can_round_its_factors_to_tf32(mode, expected):
    assert run("A_MUL_B", [given([[1 + 2**-11]]), given([[1]])], wanted([1, 1]), trans_mode=mode).data == expected


def test_each_column_of_an_integer_product_can_have_its_own_scale():
    scales = given(np.float32([[0.5, 2 + 2**-12]]).view(np.uint32), "UINT64")
    inputs = [given([[100]], "INT8"), given([[3, 5]], "INT8"), scales]
    assert run("A_MUL_B", inputs, wanted([1, 2], "FP16")).data.tolist() == [[150, 1000]]


@pytest.mark.parametrize(("mode", "scale", "largest"), [(0, 4, 256), (1, 2, 448)])
def test_a_group_of_32_shares_a_power_of_two(mode, scale, largest):
    x = given([[1000] + [8] * 31 + [1] * 32])
    step = step_of("QUANT_MX", [x], [wanted([1, 64], "FP8E4M3"), wanted([1, 2], "FP8E8M0")], mx_quant_mode=mode)
    values, scales = (result.data.astype(float)[0] for result in run_step(step))
    assert scales.tolist() == [scale, 2**-8]
    assert values[[0, 1, 32]].tolist() == [largest, 8 / scale, 256]


def test_a_scaled_matmul_has_one_scale_for_each_32_along_k():
    factors = [given(np.ones((1, 64)), "FP8E4M3"), given(np.ones((64, 2)), "FP8E4M3")]
    scales = [given([[[1, 2]]], "FP8E8M0"), given([[[4, 8], [16, 64]]], "FP8E8M0")]
    assert run("A_MUL_B", factors + scales, wanted([1, 2])).data.tolist() == [[32 * (4 + 16), 32 * (16 + 128)]]
