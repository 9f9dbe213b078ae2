import pytest

from graphs import infer_one, outputs_of

TWO = ({}, {})


def inputs(*shapes):
    return [{"shape": shape, "dtype": dtype} for shape, dtype in zip(shapes, ("int32", "int64", "int64"), strict=False)]


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        (([5, 3], [3], [2]), "[5, 2] [2]"),
        (([-1, 8], [8], [8]), "[-1, 8] [8]"),
        (([5, -1], [3], [-1]), "[5, -1] [-1]"),
        (([5, 3], [-1], [2]), "[5, 2] [2]"),
        (([-2], [3, 3], [99]), "[-1, -1] [-1]"),
        (([5, 3], [4], [-2]), "[-1, -1] [-1]"),
    ],
)
def test_sparse_reshape(shapes, expected):
    assert outputs_of("SparseReshape", inputs(*shapes), TWO, policy="keep") == expected


@pytest.mark.parametrize(
    "shapes",
    [
        ([5], [3], [2]),
        ([5, 3], [3, 1], [2]),
        ([5, 3], [3], []),
        ([5, 9], [9], [2]),
        ([5, 3], [3], [9]),
        ([5, 3], [4], [2]),
    ],
)
def test_sparse_reshape_refuses(shapes):
    assert [error.code for error in infer_one("SparseReshape", inputs(*shapes), TWO).errors] == ["bad-operation"]


@pytest.mark.parametrize(
    ("shape", "attrs", "expected"),
    [
        ([2, -1, 4], {"dim": [0]}, "[-1, 4]"),
        ([2, -1, 4], {"dim": [-1, 2], "keepdim": True}, "[2, -1, 1]"),
        ([2, 3], {"dim": []}, "[]"),
        ([2, 3], {"dim": [], "keepdim": True, "is_mean_out": False, "correction": 0}, "[1, 1]"),
        ([], {"dim": [0, -1], "keepdim": True}, "[]"),
        ([-2], {"dim": [99]}, "[-2]"),
    ],
)
def test_reduce_std(shape, attrs, expected):
    assert outputs_of("ReduceStdV2", inputs(shape), TWO, policy="keep", **attrs) == f"{expected} {expected}"


@pytest.mark.parametrize(("shape", "attrs"), [([2], {}), ([-2], {}), ([2, 3], {"dim": [2]}), ([], {"dim": [1]})])
def test_reduce_std_refuses(shape, attrs):
    assert ["dim" in str(error) for error in infer_one("ReduceStdV2", inputs(shape), TWO, **attrs).errors] == [True]


def test_dtypes():
    sparse = infer_one("SparseReshape", inputs([5, 3], [3], [2]), TWO).shapes
    deviation = infer_one("ReduceStdV2", [{"shape": [-2], "dtype": "float16"}], TWO, dim=[0]).shapes
    assert [found[f"out{k}"].dtype for found in (sparse, deviation) for k in (0, 1)] == [
        "INT32",
        "INT64",
        "FP16",
        "FP16",
    ]
