import itertools
import random

import numpy as np
import pytest

from cann.cases import outputs_of

ROWS = "[5, 3]", "[5]"


@pytest.mark.parametrize("name", ["Gelu", "Tanh"])
@pytest.mark.parametrize("shape", ["[]", "[0, 3]", "[n, -1, 4]", "[-2]"])
def test_an_activation_keeps_shape_and_dtype(name, shape):
    assert outputs_of(name, f"bf16{shape}") == f"bfloat16{shape}"


def test_broadcasting_is_numpys():
    rng = random.Random(1)
    for _ in range(300):
        shapes = [[rng.choice([0, 1, 1, 2, 3]) for _ in range(rng.randrange(4))] for _ in range(3)]
        found = outputs_of("FusedMulAdd", *map(str, shapes))
        try:
            assert found == str(list(np.broadcast_shapes(*shapes)))
        except ValueError:
            assert "expected shapes that broadcast" in found


def test_a_broadcast_of_many_names_grows_only_with_their_number():
    assert outputs_of("AddN", *[f"[s{k}]" for k in range(12)], N=12).count("select") == 11


def test_reductions_are_numpys():
    x = np.zeros((2, 3, 1, 5))
    for axes in [*itertools.combinations((-4, 1, -2, 3), 2), (0,), (-1,)]:
        for keep in (False, True):
            wanted = str(list(x.sum(axes, keepdims=keep).shape))
            assert outputs_of("ReduceSum", str(list(x.shape)), str(set(axes)), keep_dims=keep) == wanted
        assert outputs_of("ArgMaxV2", "[2, 3, 1, 5]", f"{{{axes[0]}}}") == f"int64{list(x.argmax(axes[0]).shape)}"


def test_add_promotes_as_numpy_does_within_a_kind():
    for kind in (["bool", "uint8", "int8", "int16", "int32", "int64"], ["float16", "float32", "float64", "complex64"]):
        for a, b in itertools.product(kind, repeat=2):
            assert outputs_of("Add", f"{a}[1]", f"{b}[1]") == f"{np.promote_types(a, b)}[1]"


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "wanted"),
    [
        ("Mul", ("[-1, -1, n, n]", "[1, 3, 1, m]"), {}, "[-1, 3, n, select(n == 1, m, n)]"),
        ("Mul", ("[-2]", "[3]"), {}, "[-2]"),
        ("Mul", ("[2]", "[3]"), {}, "Mul: inputs x1 and x2: expected shapes that broadcast, found [2] and [3]"),
        ("Mul", ("[-3]", "[3]"), {}, "Mul: input x1: expected sizes of 0 or more, -1, or [-2] alone, found [-3]"),
        ("Add", ("int64[1]", "fp16[1]"), {}, "float16[1]"),
        ("Add", ("bf16[1]", "fp16[1]"), {}, "float32[1]"),
        ("Add", ("uint32[1]", "int8[1]"), {}, "Add: input x2: expected a dtype that can be combined with uint32"),
        ("AddV2", ("fp32[1]", "fp16[1]"), {}, "AddV2: input x2: expected dtype float32, found float16"),
        ("AddN", ("[2, 1]", "[3]", "[4, 1, 1]"), {"N": 3}, "[4, 2, 3]"),
        ("Abs", ("complex64[2]",), {}, "float32[2]"),
        ("RealDiv", ("bool[2]", "bool[2]"), {}, "float32[2]"),
        ("SoftmaxV2", ("fp16[2]",), {"half_to_float": True}, "float32[2]"),
        ("Cast", ("fp16[2]",), {"dst_type": 34}, "hifloat8[2]"),
        ("ClipByValue", ("[1]", "[3]", "[5, 1]"), {}, "[3]"),
        ("ClipByValueV2", ("[1]", "[3]", "[5, 1]"), {}, "[5, 3]"),
        ("FusedMulAddAdd", ("[1]", "[3]", "[3]", "[3]"), {}, "[1]"),
        ("FusedMulAddAdd", ("[1]", "[-1]", "[3]", "[3]"), {}, "FusedMulAddAdd: input x2: expected a shape with no"),
        ("Select", ("bool[2]", "int8[2, 3]", "int8[2, 3]"), {}, "int8[2, 3]"),
        ("ReduceSum", ("[2, 3]", "{}"), {}, "[2, 3]"),
        ("ReduceSum", ("[2, 3]", "{}"), {"noop_with_empty_axes": False}, "[]"),
        ("ReduceAny", ("[2, 3]", "{}"), {"keep_dims": True}, "bool[1, 1]"),
        ("ReduceSum", ("[2, 1, 3]", "int32[2]"), {}, "[-1]"),
        ("ReduceSum", ("[2, 1, 3]", "int32[2]"), {"keep_dims": True}, "[-1, 1, -1]"),
        ("ReduceSum", ("[2, 1, 3]", "int32[-1]"), {}, "[-2]"),
        ("ReduceSum", ("[2, 3]", "{2}"), {}, "ReduceSum: input axes: expected an axis from -2 to 1, found 2"),
        ("LpNormV2", ("[2, 3]",), {"axes": [0, 7]}, "[3]"),
        ("ArgMaxWithValue", ("fp16[2, 3]",), {"dimension": -1, "keep_dims": True}, "int32[2, 1] float16[2, 1]"),
        ("KLDivV2", ("[2, 3]", "[2, 3]"), {}, "[]"),
        ("KLDivV2", ("[2, 3]", "[2, 3]"), {"reduction": "none"}, "[2, 3]"),
        ("SquareSumAll", ("[2, 0]", "[2, 0]"), {}, "SquareSumAll: x1.shape[1]: expected at least 1, found 0"),
        ("ForeachExp", ("fp16[2]", "fp32[n, 3]"), {}, "float16[2] float32[n, 3]"),
        ("ForeachNorm", ("[2]", "[3, 3]", "[1]"), {}, "[1] [1]"),
        ("ForeachExp", ("[2]", "[3]"), {"output_counts": [3]}, "ForeachExp: the instance count of y: expected 2"),
        ("ApplyAdagradD", ("fp32[2]", "fp16[3]", "[1]", "[2]"), {}, "float32[2] float16[3]"),
        ("SparseApplyAdagradV2", ("[9, 3]", "[9, 3]", "[]", "[1]", *ROWS), {}, "[9, 3] [9, 3]"),
        ("SparseApplyAdagradV2", ("[9, 4]", "[9, 4]", "[]", "[1]", *ROWS), {}, "SparseApplyAdagradV2: input grad"),
        ("QuantBatchMatmulV4", ("[3, 16]", "fp32[16, 2]"), {"dtype": 1}, "float16[3, 16]"),
        ("QuantBatchMatmulV4", ("[3, 16]", "fp32[2, 5]"), {"dtype": 1}, "float16[3, 5]"),
        ("ExtendConv2D", ("int8[1, 2, 5, 5]", "[4, 2, 3, 3]"), {"strides": [1] * 4}, "int8[1, 4, 3, 3] int8[]"),
        ("UniqueConsecutive", ("int8[0, 3]",), {}, "int8[0] int64[0, 3] int64[0]"),
        ("ReduceStdV2", ("fp16[2, 3, 4]",), {"dim": [-1, 2, 0]}, "float16[3] float16[3]"),
        ("ReduceStdV2", ("[2, 3]",), {"dim": [], "keepdim": True}, "[1, 1] [1, 1]"),
        ("ReduceStdV2", ("[]",), {"dim": [-1]}, "[] []"),
        ("ReduceStdV2", ("[]",), {"dim": [1]}, "ReduceStdV2: attribute dim: expected an axis from -1 to 0, found 1"),
        ("ReduceStdV2", ("[-2]",), {"dim": [9]}, "[-2] [-2]"),
        ("ReduceStdV2", ("[-2]",), {}, "ReduceStdV2: attribute dim: expected a value, found none"),
        ("SparseReshape", ("int64[5, -1]", "int32[2]", "[3]"), {}, "int64[5, 3] int32[3]"),
        ("SparseReshape", ("[1, 2, 3]", "[-2]", "[99]"), {}, "[-1, -1] [-1]"),
        ("SparseReshape", ("[5, 2]", "[2]", "[9]"), {}, "SparseReshape: new_shape.shape[0]: expected at most 8"),
        ("SparseReshape", ("[5, 2]", "[3]", "[1]"), {}, "SparseReshape: indices.shape[1]: expected 3 (shape.shape[0])"),
    ],
)
def test_what_sets_operators_apart(name, inputs, attrs, wanted):
    found = outputs_of(name, *inputs, **attrs)
    assert found.startswith(wanted) if wanted.startswith(name) else found == wanted
