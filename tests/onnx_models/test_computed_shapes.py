"""Shapes that a model computes from other shapes."""

import random

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from graphs import shapes
from onnx_models.building import ATTENTION, clean_shapes, constants, inferred, model_of
from tilescope.symbolic import Evaluator

PRELUDE = constants(i0=0, i1=1, i2=2, l0=[0], l1=[1], l2=[2], m1=[-1], end=[2**63 - 1], f4=4.0) + (
    "s = Shape(x)  a = Gather(s, i0)  b = Gather(s, i1)  as = Slice(s, l0, l1)  bs = Slice(s, l1, l2) "
)


def with_prelude(body, inputs=""):
    return model_of("float[a, b, 6] x" + (inputs and f", {inputs}"), PRELUDE + body)


def assert_real(model, **sizes):
    """Every inferred shape is the one that the reference evaluator produces."""
    result, at = inferred(model), Evaluator(sizes)
    feeds = {name: np.ones(at.shape(result.shapes[name].valid), np.float32) for name in result.function.incasts}
    real = ReferenceEvaluator(model).run(None, feeds, intermediate=True)
    assert {name: at.shape(found.valid) for name, found in result.shapes.items()} == {
        name: np.shape(real[name]) for name in result.shapes
    }


def test_names_survive_shape_gather_concat_reshape():
    found = clean_shapes(ATTENTION)
    assert (found["split"], found["scores"]) == ("[batch, seq, 4, 8]", "[batch, 4, seq, past + seq]")
    assert_real(ATTENTION, batch=2, seq=3, past=0)
    assert_real(ATTENTION, batch=1, seq=1, past=5)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("t = Mul(as, bs)  u = Concat<axis = 0>(t, m1)  y = Reshape(x, u)", "[a*b, 6]"),
        ("t = Concat<axis = 0>(l0, m1)  y = Reshape(x, t)", "[a, 6*b]"),
        ("t = ReduceProd(s)  y = Reshape(x, t)", "[6*a*b]"),
        ("t = Size(x)  u = Div(t, a)  y = Range(i0, u, i2)", "[3*b]"),
        ("t = Add(a, b)  y = Range(a, t, i1)", "[b]"),
        ("y = Slice(x, m1, end, l1)", "[a, 1, 6]"),
        ("y = Slice(x, l0, as, l2)", "[a, b, min(a, 6)]"),
        ("t = Neg(as)  y = Slice(x, t, end, l0)", "[a, b, 6]"),
        ("t = Neg(end)  y = Slice(x, m1, t, l1, m1)", "[a, b, 6]"),
        ("t = Slice(s, m1, l0, l0, m1)  y = ConstantOfShape(t)", "[6, b]"),
        ("t, u = Split<num_outputs = 2>(s)  y = ConstantOfShape(t)", "[a, b]"),
        ("t = Concat<axis = 0>(l1, as, l2)  y = Tile(x, t)", "[a, a*b, 12]"),
        ("t = Mod(bs, l2)  u = Concat<axis = 0>(l0, t)  y = Pad(x, u, , l1)", "[a, b + b % 2, 6]"),
        ("t = Max(as, bs)  y = ConstantOfShape(t)", "[max(a, b)]"),
        # How exporters write x.expand(b, -1, -1, -1).
        (
            "t = Concat<axis = 0>(bs, m1, m1, m1)  n = Shape(t)  o = ConstantOfShape<value = int64[1] {1}>(n)"
            "  e = Equal(t, m1)  u = Where(e, o, t)  y = Expand(x, u)",
            "[b, a, b, 6]",
        ),
        ("t = Cast<to = 1>(bs)  u = Div(t, f4)  v = Floor(u)  w = Cast<to = 7>(v)  y = ConstantOfShape(w)", "[b / 4]"),
        (
            "t = Cast<to = 1>(bs)  u = Div(t, f4)  v = Ceil(u)  w = Cast<to = 7>(v)  y = ConstantOfShape(w)",
            "[(b + 3) / 4]",
        ),
        (constants(k=[1.0, 1.5, 2.0]) + "y = Resize(x, , k)", "[a, 3*b / 2, 12]"),
        # A table of positions, cut to the sequence and added to it.
        (
            constants(k=[1, 512, 6]) + "t = ConstantOfShape(k)  u = Slice(t, l0, bs, l1)  y = Add(u, x)",
            "[a, b, 6]",
        ),
        ('y = Einsum<equation = "...ik,...jk">(x, x)', "[a, b, b]"),
    ],
)
def test_computed_shapes_stay_symbolic(body, expected):
    model = with_prelude(body)
    assert clean_shapes(model)["y"] == expected
    for a, b in ((1, 1), (2, 7), (3, 4)):
        assert_real(model, a=a, b=b)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = NonZero(x)", "[3, -1]"),
        ("t = Concat<axis = 0>(as, data)  y = Reshape(x, t)", "[a, -1]"),
        ("y = Slice(x, l0, data, l1)", "[a, -1, 6]"),
        ("y = Slice(x, l0, l1, data)", "[-1, -1, -1]"),
        ("y = Unsqueeze(x, data)", "[-2]"),
        ("y = Squeeze(x)", "[-2]"),
        ("y = ReduceSum(x, data)", "[-1, -1, -1]"),
        ("t = Equal(data, m1)  u = Where(t, l1, data)  y = ConstantOfShape(u)", "[-1]"),
        # Eight bits cannot hold every size, and 0.6 is rounded.
        ("t = Cast<to = 3>(as)  u = Cast<to = 7>(t)  y = ConstantOfShape(u)", "[-1]"),
        (constants(k=[1.0, 0.6, 0.6]) + "y = Resize(x, , k)", "[a, -1, 3]"),
    ],
)
def test_what_cannot_be_known_is_unknown(body, expected):
    assert clean_shapes(with_prelude(body, "int64[1] data"))["y"] == expected


def test_equal_nodes_do_not_share_their_unknown_sizes():
    found = inferred(with_prelude("y = NonZero(x)  z = NonZero(x)")).shapes
    assert found["y"].valid[1] is not found["z"].valid[1]


@pytest.mark.parametrize(
    ("opset", "body", "expected"),
    [
        (9, "y = Slice<starts = [1], ends = [3], axes = [2]>(x)", "[a, b, 2]"),
        (9, "t, y = TopK<k = 2>(x)", "[a, b, 2]"),
        (9, "y = Pad<pads = [0, 1, 0, 0, 2, 0]>(x)", "[a, b + 3, 6]"),
        (7, "y = Upsample<scales = [1.0, 2.0, 2.0]>(x)", "[a, 2*b, 12]"),
        (11, "t = Unsqueeze<axes = [0, -1]>(x)  y = Squeeze<axes = [0]>(t)", "[a, b, 6, 1]"),
        (11, "t, y = Split<axis = 2, split = [2, 4]>(x)", "[a, b, 4]"),
        (11, "y = ReduceMean<axes = [1], keepdims = 0>(x)", "[a, 6]"),
        (17, 't, "", y = LayerNormalization(x, x)', "[a, b, 1]"),
        (17, "y = RandomNormalLike(x)", "[a, b, 6]"),
        (17, "y = RandomUniform<shape = [2, 5]>()", "[2, 5]"),
        (17, "t = Flatten(x)  y = Multinomial<sample_size = 3>(t)", "[a, 3]"),
    ],
)
def test_forms_that_the_library_has_no_cases_for(opset, body, expected):
    assert clean_shapes(model_of("float[a, b, 6] x", body, opset=opset))["y"] == expected


@pytest.mark.parametrize(
    "step",
    [
        *(f"v = {name}(t, u)" for name in ("Add", "Sub", "Mul", "Div", "Mod", "Mod<fmod = 1>", "Min", "Max")),
        *(f"c = {name}(t, u)  v = Where(c, t, l2)" for name in ("Equal", "Less", "GreaterOrEqual")),
        "c = Cast<to = 9>(t)  d = Less(u, l0)  e = Xor(c, d)  f = Not(e)  v = Cast<to = 7>(f)",
        "w = Abs(t)  v = Pow(w, l2)",
        "c = Cast<to = 1>(t)  d = Div(c, f4)  v = Cast<to = 7>(d)",
    ],
)
def test_arithmetic_on_sizes_holds_on_both_sides_of_zero(step):
    operands = constants(four=[4], five=[5], many=[50]) + "t = Sub(as, four)  w2 = Mul(bs, l2)  u = Sub(w2, five) "
    model = with_prelude(f"{operands} {step}  n = Add(v, many)  y = ConstantOfShape(n)")
    for a, b in ((1, 1), (1, 5), (3, 2), (4, 4), (9, 1), (9, 4)):
        assert_real(model, a=a, b=b)


def test_a_slice_with_computed_bounds_has_the_length_that_numpy_gives():
    rng = random.Random(0)
    for _ in range(25):
        numbers = constants(p=[rng.randint(0, 6)], q=[rng.randint(0, 6)], step=[rng.choice([1, 2, 3])])
        model = with_prelude(numbers + "t = Sub(as, p)  u = Sub(q, as)  y = Slice(x, t, u, l1, step)")
        assert_real(model, a=rng.randint(1, 8), b=rng.randint(1, 8))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = Add(x, w)", "[a, b, 6] and [5, 4]"),
        ("y = MatMul(x, w)", "the inner size of B is 5"),
        (constants(k=[3, 7]) + "y = Reshape(w, k)", "is 21, and must equal that of the input, which is 20"),
        (constants(k=3) + "y = Gather(s, k)", "an index is 3, and axis 0 has size 3"),
        ("y = Transpose<perm = [0, 0, 1]>(x)", "must not name an axis twice"),
        ("y = MatMul(x)", "it needs 2 input(s)"),
        ('y = Einsum<equation = "ij->i">(x)', "has ij for an input of rank 3"),
        ("y = MaxPool<kernel_shape = [2], strides = [0]>(x)", "strides is [0], and must be positive"),
    ],
)
def test_a_wrong_node_is_reported_and_the_rest_is_inferred(body, cause):
    result = inferred(with_prelude(body + " z = Relu(x)", "float[5, 4] w"))
    (error,) = result.errors
    assert error.code == "bad-operation"
    assert cause in str(error)
    assert (shapes(result)["y"], shapes(result)["z"]) == ("[-2]", "[a, b, 6]")
