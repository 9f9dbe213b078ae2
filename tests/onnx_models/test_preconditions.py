"""The sizes at which a model runs, and where the specification and onnxruntime differ."""

import itertools
import json

import onnx
import pytest

import tilescope
from graphs import shapes
from onnx_models.building import ATTENTION, branches, clean_shapes, constants, inferred, local, model_of, opened
from onnx_models.runtime import assert_as_in_runtime, really_run
from tilescope.cli import main
from tilescope.render import wording
from tilescope.rules.geometry.windows import Window
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator, Printer, symbol

PRELUDE = constants(i0=0, i2=2, l0=[0], l1=[1], f0=0.0, baked=[1, 4], table=[3, 4], by3=[-1, 3]) + (
    "s = Shape(x)  sz = Shape(z)  a = Gather(s, l0)  b = Gather(sz, l0)  zt = Transpose(z)  xt = Transpose(x)"
    "  total = ReduceSum<keepdims = 0>(x)  data = Greater(total, f0) "
)
BAKED = "Reshape(x, baked)"


def built(body):
    functions = local("Flat (u, v) => (w) { w = Reshape(u, v) }")
    return model_of("float[n, 4] x, float[m, 4] z, bool flag", PRELUDE + body, functions=functions)


def listed(inspection):
    return [wording.precondition_text(found, Printer()).partition(" (for")[0] for found in inspection.preconditions]


CASES = [
    ("y = Add(x, x)", []),
    (f"y = {BAKED}", ["n = 1"]),
    (f"t = {BAKED}  y = Squeeze(x, l0)", ["n = 1"]),
    ("y = Reshape(x, by3)", ["n % 3 = 0"]),
    ("y = Reshape(x, sz)", ["m = n"]),
    ("y = MatMul(xt, z)", ["m = n"]),
    ("y = Concat<axis = 1>(x, z)", ["m = n"]),
    ("y = Add(x, z)", ["n = 1 or m = 1 or m = n"]),
    ("t = Add(x, z)  y = MatMul(xt, z)", ["m = n"]),
    ("t = ConstantOfShape(table)  u = Slice(t, l0, a)  y = Add(u, x)", ["n <= 3"]),
    ("t = Gather(x, i2)  y = Gather(x, l1)", ["n >= 3"]),
    ("t = MatMul(z, xt)  y = Gemm<transB = 1>(x, x, t)", ["m = 1 or m = n"]),
    ("y = custom.Flat(x, baked)", ["n = 1"]),
    (f"y = If{branches('p = ' + BAKED, 'q = Neg(x)')}(flag)", ["n = 1, if flag[0] != 0"]),
    (f"y = If{branches('p = ' + BAKED, 'q = Reshape(x, baked)')}(data)", ["n = 1"]),
    (
        "go = Constant<value = bool {1}>()  count = Gather(sz, i0)  y = Loop<body = step (int64 k, bool c) => (d, row)"
        " { d = Identity(c)  row = Gather(x, k) }>(count, go)",
        ["m <= n"],
    ),
]


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_preconditions_are_short_and_the_first_sizes_meet_them(body, expected):
    inspection = Inspection(inferred(built(body)))
    assert listed(inspection) == expected
    assert not inspection.at(inspection.defaults).result.errors


@pytest.mark.parametrize("body", [body for body, _ in CASES])
def test_there_is_an_error_exactly_where_the_runtime_refuses(body):
    model = built(body)
    inspection = Inspection(inferred(model))
    for n, m, flag in itertools.product((1, 3, 4), (1, 3), (0, 1) if "flag" in body else (1,)):
        sizes = {"n": n, "m": m, "flag[0]": flag}
        is_refused = really_run(model, sizes) is None
        assert bool(inspection.at(sizes).result.errors) == is_refused, sizes
        assert any(not Evaluator(sizes)(found.claim) for found in inspection.preconditions) == is_refused, sizes


def test_shapes_that_a_model_computes_need_nothing():
    assert listed(Inspection(inferred(ATTENTION))) == []


def test_a_branch_that_data_chooses_refuses_nothing_alone():
    model = built(f"y = If{branches('p = ' + BAKED, 'q = Reshape(x, by3)')}(data)")
    inspection = Inspection(inferred(model))
    assert listed(inspection) == ["n = 1 or n % 3 = 0"]
    assert [bool(inspection.at({"n": n}).result.errors) for n in (1, 2, 3)] == [False, True, False]


def test_a_window_on_a_table_of_positions_keeps_the_short_shape():
    model = built("t = ConstantOfShape(table)  end = Add(a, b)  u = Slice(t, b, end)  y = Add(x, u)")
    assert clean_shapes(model)["y"] == "[n, 4]"
    assert_as_in_runtime(model, {"n": 2, "m": 1})
    assert "starts past" in str(Inspection(inferred(model)).at({"n": 1, "m": 3}).result.errors[0])


def test_the_node_has_the_error_and_nothing_after_it_has_a_shape(tmp_path, capsys):
    onnx.save(built(f"t = {BAKED}  u = Squeeze(t, l0)  y = custom.Flat(t, baked)  other = Neg(x)"), tmp_path / "m.onnx")
    assert main(["infer", str(tmp_path / "m.onnx"), "--bind", "n=1"]) == 0
    assert "runs only at n = 1 (for Reshape #" in capsys.readouterr().out
    assert main(["infer", str(tmp_path / "m.onnx"), "--bind", "n=7", "--format", "json"]) == 2
    output = capsys.readouterr()
    assert output.err.count("error:") == 1
    assert (
        "(onnx::Reshape): the number of elements in shape is 4, and must equal that of the input, which is 28"
        in output.err
    )
    top, body = json.loads(output.out)["functions"]
    found = {tensor["id"]: (tensor["inferred"], tensor["value"]) for tensor in (*top["tensors"], *body["tensors"])}
    assert [found[name] for name in "tuyw"] == [([-2], None)] * 4
    assert (found["other"], top["preconditions"][0]["holds"]) == ((["n", 4], [7, 4]), "n == 1")
    assert [found["code"] for found in top["diagnostics"]] == ["broken-precondition"]


def test_a_broken_branch_that_may_not_run_is_only_a_warning(tmp_path, capsys):
    onnx.save(built(f"y = If{branches('p = ' + BAKED, 'q = Neg(x)')}(flag)"), tmp_path / "m.onnx")
    told = []
    for flag in ([], ["--bind", "flag[0]=0"], ["--bind", "flag[0]=1"]):
        status = main(["infer", str(tmp_path / "m.onnx"), "--bind", "n=7", *flag])
        told.append((status, [line.partition(":")[0] for line in capsys.readouterr().err.splitlines()]))
    assert told == [(0, ["warning"]), (0, []), (2, ["error"])]


def test_the_table_of_the_library_shows_no_shape_after_the_error():
    frame = tilescope.table(tilescope.infer(opened(built(f"y = {BAKED}"))), {"n": 7})
    assert list(frame.loc["y", ["inferred", "value"]]) == ["", "does not run"]


def signal(body):
    numbers = constants(back=[-1], two=[2], w=[1, 1, 1], big=[2**63 - 1], int32=[2**31 - 1], small=[-(2**63)])
    return model_of("float[1, 1, h] x", f"{numbers} k = ConstantOfShape(w)  {body}", opset=19)


DIFFERENCES = [
    ("y = Slice(x, back, big, two, back)", 5, 0, 5),
    ("y = Slice(x, two, int32, two, back)", 5, 0, 3),
    ("y = Slice(x, back, small, two, back)", 5, 5, 5),
    ('y = ConvTranspose<auto_pad = "SAME_UPPER", strides = [3]>(x, k)', 5, 15, 13),
    ('y = ConvTranspose<auto_pad = "SAME_LOWER", strides = [2], output_padding = [1]>(x, k)', 5, 10, 10),
    ("y = MaxPool<kernel_shape = [3], strides = [2]>(x)", 2, 0, 1),
    ("y = AveragePool<kernel_shape = [7], strides = [3]>(x)", 5, 0, 1),
    ("y = MaxPool<kernel_shape = [3], strides = [2]>(x)", 3, 1, 1),
    ("y = MaxPool<kernel_shape = [3], strides = [2]>(x)", 1, 0, 0),
    ("y = MaxPool<kernel_shape = [3], strides = [2], ceil_mode = 1>(x)", 2, 1, 1),
]


@pytest.mark.parametrize(("body", "h", "specified", "actual"), DIFFERENCES)
@pytest.mark.parametrize("is_named", [True, False])
def test_a_warning_gives_both_sizes_where_they_differ(body, h, specified, actual, is_named):
    model = signal(body)
    if not is_named:
        model.graph.input[0].type.tensor_type.shape.dim[2].dim_value = h
    result = Inspection(inferred(model)).at({"h": h}).result
    assert Evaluator({"h": h})(result.shapes["y"].valid[2]) == specified
    assert [found.code for found in result.diagnostics] == ["runtimes-differ"] * (specified != actual)
    for found in result.diagnostics:
        stated = found.message.arguments.get("actual") or found.message.arguments["size"]
        assert Evaluator({"h": h})(stated) == actual


@pytest.mark.parametrize(("body", "h", "specified", "actual"), DIFFERENCES)
def test_the_runtime_gives_the_size_in_the_warning(body, h, specified, actual):
    assert really_run(signal(body), {"h": h})["y"].shape[2] == actual


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("none = Constant<value = int64[0] {}>()  y = Pad(x, none, , none)", "[1, 1, h]"),
        (constants(depth=3.7, pair=[0.0, 1.0]) + "y = OneHot(x, depth, pair)", "[1, 1, h, 3]"),
        ("y = LpPool<ceil_mode = 1, kernel_shape = [2], pads = [1, 1], strides = [2]>(x)", "[1, 1, (h + 2) / 2]"),
        ("y = MaxPool<ceil_mode = 1, kernel_shape = [1], strides = [5]>(x)", "[1, 1, (h + 4) / 5]"),
        ("y = AveragePool<ceil_mode = 1, kernel_shape = [3], pads = [1, 1], strides = [3]>(x)", "[1, 1, (h + 3) / 3]"),
    ],
)
def test_edge_cases_of_padding_depth_and_pooling(body, expected):
    assert shapes(inferred(signal(body)))["y"] == expected
    assert_as_in_runtime(signal(body), {"h": 7})


def test_the_short_form_of_ceil_mode_drops_only_a_window_that_starts_past_the_input():
    for kernel, stride, before, after, h in itertools.product(range(1, 5), range(1, 5), (0, 2), range(6), range(4, 9)):
        count = -((kernel - h - before - after) // stride) + 1
        expected = count - ((count - 1) * stride >= h + before)
        assert Evaluator({"h": h})(Window(kernel, stride, 1, before, after).pooled(symbol("h"), ceil=True)) == expected


@pytest.mark.parametrize(
    ("body", "assume", "codes", "verdict"),
    [
        (f"y = {BAKED}", [], ["needs"], "passed"),
        (f"y = {BAKED}", ["n == 1"], [], "passed"),
        (f"y = {BAKED}", ["n == 7"], ["shape-mismatch"], "failed"),
        (f"t = {BAKED}  y = Reshape(x, by3)", [], ["shape-mismatch", "needs", "needs"], "failed"),
        ("y = custom.Flat(x, baked)", [], ["needs"], "passed"),
        (f"y = If{branches('p = ' + BAKED, 'q = Neg(x)')}(data)", [], ["needs"], "undecided"),
        (f"y = If{branches('p = Squeeze(x, l1)', 'q = Neg(x)')}(flag)", [], ["bad-input"], "undecided"),
        (
            f"go = Constant<value = bool {{0}}>()  y = If{branches('p = Squeeze(x, l1)', 'q = Neg(x)')}(go)",
            [],
            [],
            "passed",
        ),
    ],
)
def test_check_states_preconditions_and_fails_where_they_cannot_hold(body, assume, codes, verdict):
    model = built(body)
    model.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in model.graph.node)
    findings = tilescope.check(opened(model), assume=assume)
    assert ([found.code for found in findings if found.code != "undecided"], findings.verdict) == (codes, verdict)
