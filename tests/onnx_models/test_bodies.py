"""If, Loop, Scan and local functions."""

import json
import random

import onnx
import pytest

import tilescope
from graphs import shapes
from onnx_models.building import branches, clean_shapes, constants, inferred, local, model_of, opened
from onnx_models.runtime import assert_as_in_runtime
from tilescope.cli import main
from tilescope.diagnostics import InputError
from tilescope.explain.why import Trace
from tilescope.formats.native.writer import write_native
from tilescope.formats.runs import open_graph
from tilescope.graph.callees import find_body, way_to
from tilescope.graph.calls import scopes_of
from tilescope.graph.search import search
from tilescope.inference.bodies import body_results
from tilescope.inference.result import Origin
from tilescope.shapes.inspection import Inspection

INPUTS = "float[n, 4] x, float[m, 4] z, bool flag, int64 trips"
PRELUDE = constants(i0=0, i1=1, i3=3, l0=[0], l1=[1], f0=0.0) + (
    "s = Shape(x)  rows = Gather(s, i0)  many = Greater(rows, i3)  sum = ReduceSum<keepdims = 0>(x)"
    "  data = Greater(sum, f0)  go = Constant<value = bool {1}>() "
)
DOUBLED = branches("p = Concat<axis = 0>(x, x)", "q = Neg(x)")
FUNCTIONS = (
    local("Join <axis: int = 0> (a, b) => (c) { c = Concat<axis: int = @axis>(a, b) }")
    + local("Twice <along> (a) => (b) { b = custom.Join<axis: int = @along>(a, a) }")
    + local("Cut (a, from, to, axes) => (b) { b = Slice(a, from, to, axes) }")
    + local("Rows (a) => (b) { b = Shape<end = 1>(a) }")
    + local("Found (a) => (y) { y = NonZero(a) }")
    + local("Either (x, c) => (b) { b = If" + DOUBLED + "(c) }")
)


def loop(step, outputs="t", *, goes_on="d = Identity(c)"):
    return f"Loop<body = step (int64 k, bool c, u) => (d, {outputs}) {{ {goes_on}  {step} }}>"


def built(body, opset=18):
    return model_of(INPUTS, PRELUDE + body, functions=FUNCTIONS, opset=opset)


GROWING = loop("t = Concat<axis = 0>(u, z)")
CASES = [
    (f"y = If{branches('p = Relu(x)', 'q = Neg(x)')}(data)", "[n, 4]"),
    (f"y = If{DOUBLED}(data)", "[-1, 4]"),
    (f"y = If{DOUBLED}(go)", "[2*n, 4]"),
    (f"y = If{DOUBLED}(many)", "[select(n >= 4, 2*n, n), 4]"),
    (f"y = If{DOUBLED}(flag)", "[select(flag[0] != 0, 2*n, n), 4]"),
    # Elements leave a branch too, and a branch's condition holds inside it.
    (
        f"t = If{branches('p = Shape(x)', 'q = Shape(z)')}(flag)  y = ConstantOfShape(t)",
        "[select(flag[0] != 0, n, m), 4]",
    ),
    (
        f"y = If{branches('l3 = Unsqueeze(i3, l0)  p = Slice(x, l0, l3)', 'q = Neg(x)')}(many)",
        "[select(n >= 4, 3, n), 4]",
    ),
    (f"y = {loop('t = Add(u, u)')}(trips, go, x)", "[n, 4]"),
    (f"y = {GROWING}(trips, go, x)", "[n + m*max(trips[0], 0), 4]"),
    (f'y = {GROWING}(rows, "", x)', "[n + m*n, 4]"),
    (f"y = {GROWING}(i3, data, x)", "[-1, 4]"),
    (f"y = {loop('t = Concat<axis = 0>(u, z)', goes_on='d = Less(k, i1)')}(i3, go, x)", "[-1, 4]"),
    (f"y = {loop('t = Concat<axis = 0>(u, u)')}(i3, go, x)", "[-1, 4]"),
    (f"y = {loop('t = Relu(z)')}(trips, go, x)", "[select(trips[0] >= 1, m, n), 4]"),
    (f"v, y = {loop('t = Relu(u)  row = Gather(x, k)', 't, row')}(rows, go, z)", "[n, 4]"),
    (
        f"v, y = {loop('t = Relu(u) a = Unsqueeze(k, l0) b = Add(a, l1) row = Slice(x, a, b)', 't, row')}(rows, go, z)",
        "[n, 1, 4]",
    ),
    # The second tensor changes only in the second iteration.
    (
        "v, y = Loop<body = step (int64 k, bool c, u, w) => (d, t, r) { d = Identity(c)  t = Concat<axis = 0>(u, u)"
        "  r = Identity(u) }>(i3, go, x, x)",
        "[-1, 4]",
    ),
    (
        "first = Gather(z, i0)  v, y = Scan<num_scan_inputs = 1, scan_output_axes = [1], body = step (u, row) => (t, r)"
        " { t = Add(u, row)  r = Concat<axis = 0>(t, t) }>(first, x)",
        "[8, n]",
    ),
    ("y = Scan<num_scan_inputs = 1, scan_input_axes = [-1], body = step (u) => (r) { r = Neg(u) }>(x)", "[4, n]"),
    ("y = custom.Join(x, z)", "[m + n, 4]"),
    ("t = custom.Twice<along = 1>(x)  y = custom.Twice<along = 0>(t)", "[2*n, 8]"),
    ("y = custom.Cut(x, l0, l1)", "[1, 4]"),
    ("y = custom.Cut(x, l0, l1, l1)", "[n, 1]"),
    ("t = custom.Rows(z)  y = ConstantOfShape(t)", "[m]"),
    ("y = custom.Either(z, flag)", "[select(flag[0] != 0, 2*m, m), 4]"),
    (
        "y = " + loop(f"t = If{branches('p = custom.Join(u, z)', 'q = custom.Join(z, u)')}(data)") + "(i3, go, x)",
        "[3*m + n, 4]",
    ),
]


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_the_shape_that_a_body_gives(body, expected):
    assert clean_shapes(built(body))["y"] == expected


@pytest.mark.parametrize("body", [body for body, _ in CASES])
def test_the_runtime_agrees(body):
    for n, flag, trips in ((2, 0, 0), (5, 1, 3)):
        assert_as_in_runtime(built(body), {"n": n, "m": 3, "flag[0]": flag, "trips[0]": trips})


def test_sizes_that_depend_on_data_stay_apart_across_calls():
    found = inferred(built("a = custom.Found(x)  b = custom.Found(x)  y = NonZero(x)  c = custom.Found(y)")).shapes
    assert len({found[name].valid[1] for name in "abyc"}) == 4


def test_branches_of_different_ranks_fall_back_to_what_is_declared():
    body = f"y = If{branches('p = Flatten<axis = 0>(x)', 'q = Size(x)')}(c)"
    assert shapes(inferred(model_of("float[n, 4] x, bool c", body)))["y"] == "[-2]"
    result = inferred(model_of("float[n, 4] x, bool c", body, outputs="float[1, unk] y"))
    assert (shapes(result)["y"], result.shapes["y"].origin) == ("[1, -1]", Origin.DECLARED)


def test_a_fault_in_a_body_is_reported_on_its_operation_with_its_place():
    (error,) = inferred(built(f"y = If{branches('p = Relu(x)', 'q = MatMul(x, w)')}(flag)  w = Expand(f0, l1)")).errors
    assert (error.place.opcode, error.code) == ("onnx::If", "bad-operation")
    assert "in function no (else_branch), operation 0 (onnx::MatMul): the inner size of B is 1" in str(error)


def test_a_branch_that_never_runs_need_not_fit():
    model = built(f"y = If{branches('p = Relu(x)', 'q = Squeeze(x, l1)')}(go)")
    assert clean_shapes(model)["y"] == "[n, 4]"
    assert not tilescope.infer(opened(model), function="else_branch").diagnostics


NESTED = built(
    "t = custom.Twice<along = 0>(x)  v = custom.Twice<along = 0>(z)  "
    "y = Loop<body = step (int64 k, bool c, u) => (d, r) { d = Identity(c)  r = Concat<axis = 0>(u, v) }>(rows, go, t)"
)


def test_a_body_has_the_shapes_of_each_call():
    run = opened(NESTED)
    assert [entry.name for entry in run.entries] == ["test", "Twice", "Join", "step (body)"]
    assert [shapes(tilescope.infer(run, function="Join", call=call))["c"] for call in (1, 2)] == [
        "[2*n, 4]",
        "[2*m, 4]",
    ]
    step = tilescope.infer(run, function="step")
    assert (shapes(step)["u"], [loop.index for loop in step.scope.loops]) == ("[2*n + 2*k*m, 4]", ["k"])


def test_opening_a_body_finds_this_call_and_the_way_back():
    run = opened(NESTED)
    twice = run.choose(function="Twice").function
    (operation,) = twice.operations
    callee = find_body(run, twice, scopes_of(run, twice)[1], operation, operation.bodies[0])
    way = way_to(run, scopes_of(run, callee.entry.load())[callee.call])
    assert [(step.entry.name, step.call) for step in way] == [("test", 0), ("Twice", 1), ("Join", 1)]


def test_search_finds_what_is_in_the_bodies():
    assert [hit.entry.name for hit in search(opened(NESTED).entries, "Concat").hits] == ["Join", "step (body)"]


def test_a_size_is_explained_outside_and_inside_a_body():
    run = opened(NESTED)
    assert "open the body" in str(Trace(tilescope.infer(run)).chain("y", 0)[-1].reason)
    assert Trace(tilescope.infer(run, function="step")).chain("r", 0)[-1].operation.opcode == "onnx::Concat"


def test_the_command_lists_every_call_of_every_body(tmp_path, capsys):
    onnx.save(NESTED, tmp_path / "model.onnx")
    assert main(["infer", str(tmp_path / "model.onnx"), "--bind", "n=2", "--bind", "m=5", "--format", "json"]) == 0
    functions = json.loads(capsys.readouterr().out)["functions"]
    assert [function["name"] for function in functions] == ["test", "Twice", "Join", "Twice", "Join", "step (body)"]
    assert [step["function"] for step in functions[4]["called_by"]] == ["test", "Twice"]
    assert {tensor["id"]: tensor["value"] for tensor in functions[4]["tensors"]}["c"] == [10, 4]


def test_a_graph_saved_without_its_bodies_says_so():
    result = inferred(NESTED)
    again = tilescope.infer(open_graph(write_native(result.function, result.scope).encode(), "saved.json"))
    assert not again.errors
    assert str(again.shapes["y"].reason) == "its body was not saved with this graph"


def test_names_in_a_function_need_not_be_utf8():
    functions = local("Part (AAAA, from, to, axes) => (BBBB) { BBBB = Slice(AAAA, from, to, axes) }")
    data = model_of("float[n, 4] x", constants(a=[0], b=[1]) + "y = custom.Part(x, a, b)", functions=functions)
    data = data.SerializeToString().replace(b"AAAA", "输入".encode("gbk")).replace(b"BBBB", "输出".encode("gbk"))
    assert shapes(tilescope.infer(open_graph(data, "m.onnx")))["y"] == "[1, 4]"


def doubling(levels):
    steps = [f"F{k} (a) => (c) {{ b = custom.F{k + 1}(a)  c = custom.F{k + 1}(b) }}" for k in range(levels)]
    return "".join(map(local, [*steps, f"F{levels} (a) => (b) {{ b = Relu(a) }}"]))


@pytest.mark.parametrize(
    ("functions", "cause"),
    [(local("F0 (a) => (b) { b = custom.F0(a) }"), "calls itself"), (doubling(30), "more than 2,000,000 operations")],
    ids=["recursion", "doubling"],
)
def test_functions_that_would_never_end_are_refused(functions, cause):
    with pytest.raises(InputError, match=cause):
        opened(model_of("float[n] x", "y = custom.F0(x)", functions=functions))


def test_the_deepest_nesting_that_is_allowed_is_inferred():
    steps = [f"F{k} (a) => (b) {{ b = custom.F{k + 1}(a) }}" for k in range(31)]
    functions = "".join(map(local, [*steps, "F31 (a) => (b) { b = Relu(a) }"]))
    run = opened(model_of("float[n] x", "y = custom.F0(x)", functions=functions))
    assert shapes(tilescope.infer(run, function="F31"))["b"] == "[n]"


def test_a_branch_opens_at_the_sizes_of_the_main_graph_and_with_its_own_switch():
    run = opened(built(f"y = If{branches('p = Neg(x)', 'q = Neg(z)')}(flag)"))
    main, branch = (Inspection(tilescope.infer(run, function=name)).defaults for name in ("test", "else_branch"))
    assert branch == main | {"flag[0]": 0}
    assert main["flag[0]"] == 1


def test_random_damage_gives_a_result_or_a_clear_error():
    scan = "Scan<num_scan_inputs = 1, body = step (u) => (r) { r = custom.Either(u, flag) }>"
    model = built(f"t = {GROWING}(rows, go, x)  v = custom.Cut(t, l0, l1)  y = {scan}(v)")
    rng, whole, opened_count = random.Random(0), model.SerializeToString(), 0
    for _ in range(200):
        data = bytearray(whole)
        data[rng.randrange(1, len(data))] = rng.choice([0, 1, 2, 255, rng.randrange(256)])
        try:
            result = tilescope.infer(open_graph(bytes(data), "m.onnx"))
        except InputError:
            continue
        opened_count += 1
        for each in (result, *body_results(result)):
            assert [
                str(found) for found in Inspection(each).at({"n": 2}).result.errors if found.code == "bad-rule"
            ] == []
    assert opened_count > 40
