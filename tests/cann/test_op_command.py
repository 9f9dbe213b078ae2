import json
import shlex

import pytest

from tilescope.cann.notation import read_tensor, tensor_text
from tilescope.cli import main
from tilescope.inference.registry import temporary_rules
from tilescope.rules.cann.core.registry import OPERATORS

RELU = '{"id": "甲", "op": "Relu", "infer": "shape", "inputs": [{"shape": [2, -1]}]}'
RELU_ANSWER = {"id": "甲", "status": "ok", "outputs": [{"name": "y", "shape": [2, -1]}]}


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(["op", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def answers(run, tmp_path):
    def answers(data):
        (tmp_path / "cases.jsonl").write_bytes(data)
        status, out, err = run("--cases", tmp_path / "cases.jsonl")
        return status, [json.loads(line) for line in out.splitlines()], err

    return answers


def test_one_case_from_flags(run):
    status, out, _ = run("reducesum", "-i", "fp16[n,3,1..8]", "-i", "{1}", "-a", "keep_dims=True")
    assert status == 0
    assert "y       [n, 1, -1]  [0.., 1, 1..8]  float16" in out
    assert "y.shape[2] is x.shape[2]" in out


def test_a_name_alone_prints_a_command_that_gives_the_same_answer(run):
    out = run("Conv2DV2")[1]
    command = next(line for line in out.splitlines() if line.startswith("tilescope op"))
    assert run(*shlex.split(command)[2:])[1] == out.replace(f"For example:\n{command}\n\n", "")


def test_named_inputs_repeat_and_counts_place_unnamed_ones(run):
    named = run("ForeachMulList", "-i", "x2=[9]", "-i", "x1=[2]", "-i", "x1=[3]", "--format", "case")
    assert named == run("ForeachMulList", "-i[2]", "-i[3]", "-i[9]", "--input-instances", "2,1", "--format", "case")
    assert json.loads(named[1])["input_instances"] == [2, 1]


def test_a_graph_from_the_command_opens_in_infer(run, tmp_path, capsys):
    (tmp_path / "graph.json").write_text(run("Mul", "-i", "[n,1]", "-i", "[5]", "--format", "graph")[1])
    assert main(["infer", str(tmp_path / "graph.json")]) == 0
    assert "[n, 5]" in capsys.readouterr().out


def test_tiling_from_flags(run):
    flags = ("ReduceSum", "-i", "fp32[100,300]", "-i", "{1}", "--tiling", "--cores", 4)
    assert "100 outputs = 3 × 32 + a tail of 4, on 4 of 4 cores." in run(*flags)[1]
    assert json.loads(run(*flags, "--format", "json")[1])["tiling"]["block_count"] == 4


def test_the_list_has_each_definition(run):
    assert "ReduceSum(x, axes; keep_dims=false, noop_with_empty_axes=true) → y" in run("--list")[1].splitlines()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ReduceSun", "no rule for the operator ReduceSun. Did you mean ReduceSum"),
        ("Mul -i [2]", "Mul: input x2: expected 1 tensor, found 0"),
        ("Mul -i [2] -i x2=[2]", "expected a name before every tensor, or before none"),
        ("Mul -i z=[2]", "inputs: expected only x1, x2, found z"),
        ("Relu -i [2", "input x: expected a tensor such as"),
        ("Relu -i flot[2]", "input x: expected a dtype such as float16"),
        ("Relu -i [2,,3]", "input x: expected numbers, ranges such as 1..8, or names"),
        ("Relu -i '[2 3]'", "input x: expected numbers, ranges such as 1..8, or names"),
        ("Relu -i [2.5]", "input x: expected numbers, ranges such as 1..8, or names"),
        ("Relu -i 2x3", "input x: expected numbers, ranges such as 1..8, or names"),
        ("Relu -i 2×3", "input x: expected a tensor such as"),
        ("Relu -i [2×3]", "input x: expected commas between sizes"),
        ("Relu -i [99999999999999999999999]", "input x: expected numbers"),
        ("Relu -i [3]{1}", "input x: expected 3 value(s), to fill the shape [3], found 1"),
        ("Tril -i [3,3] -a diagonal=x", 'attribute diagonal: expected an integer, found "x"'),
        ("Tril -i [3,3] -a diagonal", "expected NAME=VALUE"),
        ("--cases missing.jsonl", "missing.jsonl: it cannot be read"),
        ("--list -i [2]", "need an operator's NAME"),
    ],
)
def test_bad_flags_get_one_message(run, arguments, message):
    status, out, err = run(*shlex.split(arguments))
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ＦＰ１６［２，－１］", "float16[2, -1]"),
        ("【2、n】@nchw", "[2, n]@NCHW"),
        ("(3,)", "[3]"),
        (" 2, ? ", "[2, -1]"),
        ("DT_FLOAT [1~8, ..4, n: 2..]", "float32[1..8, 0..4, n:2..]"),
        ("[min(n, 4), 2]", "[min(n, 4), 2]"),
        ("int32[]｛－１｝", "int32[]{-1}"),
        ("{0.5, 2}", "{0.5, 2}"),
    ],
)
def test_a_tensor_can_be_typed_in_many_ways(typed, meant):
    assert tensor_text(read_tensor(typed, "x")) == meant


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_case_file_is_read_however_it_was_saved(answers, encoding, newline):
    text = newline.join([RELU, "", "  ", RELU, ""])
    assert answers(text.encode(encoding)) == (0, [RELU_ANSWER] * 2, "")


def test_an_empty_file_is_pointed_out(answers):
    status, found, err = answers(b"\n")
    assert (status, found) == (0, [])
    assert "holds no cases" in err


def test_refused_and_unsupported_cases_are_answers(answers):
    status, found, _ = answers(b'{"op": "Relu"}\n{"op": "Nothing"}\n')
    assert status == 0
    assert found == [
        {"status": "error", "message": "Relu: input x: expected 1 tensor, found 0"},
        {"status": "unsupported"},
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"op": "Relu"', "line 3: this is not JSON: Expecting ',' delimiter at its end"),
        ('{"op"="Relu"}', "line 3: this is not JSON: Expecting ':' delimiter at '=\"Relu\"}'"),
        ("[1]", "line 3: expected `object`, got `array`"),
        ('{"op": "Relu", "attr": {}}', "line 3: object contains unknown field `attr`"),
        ('{"op": "Relu", "inputs": [{"shape": [1.5]}]}', "line 3, inputs[0].shape[0]: expected `int | str`"),
        ("[" * 100_000, "line 3: lists or objects are nested more than 32 deep"),
    ],
    ids=range(6),
)
def test_a_broken_line_is_named_and_hides_no_other(answers, line, message):
    status, found, err = answers(f"{RELU}\n\n{line}\n{RELU}".encode())
    assert (status, found[0], found[1]["status"], found[2]) == (2, RELU_ANSWER, "error", RELU_ANSWER)
    assert message in err


def test_an_operator_of_ones_own_comes_from_a_file(run, tmp_path):
    lines = ["from tilescope.cann import operator", 'operator("Twice(x) -> y")(lambda op: (op.shape()[0] * 2,))']
    (tmp_path / "mine.py").write_text("\n".join(lines))
    with temporary_rules():
        out = run("Twice", "-i", "[1..5]", "--rules", tmp_path / "mine.py")[1]
    del OPERATORS["Twice"]
    assert "[2..10]" in out
