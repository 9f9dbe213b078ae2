import json

import pytest

import tilescope
from cann.cases import case_of, outputs_of
from graphs import infer_one, op, run_of, shapes
from tilescope.cann import infer_case, operator
from tilescope.cann.answer import answer_json
from tilescope.inference.registry import temporary_rules
from tilescope.rules.cann.core.definition import Presence, parse_definitions
from tilescope.rules.cann.core.registry import OPERATORS

SIGNATURE = 'Pair(a, b?, rest*, size!; n:int, scale=1.5, mode="x", dims=[1, 2], to:type=1) -> first:to, more*n:rest'


@pytest.fixture
def pair():
    with temporary_rules():

        @operator(SIGNATURE)
        def rule(op):
            """first = size; more[i] = the last of rest"""
            return [op.sizes("size"), *[op.tensors("rest")[-1].shape] * op.integer("n")]

        yield
    del OPERATORS["Pair"]


def test_a_definition_is_read_from_one_line():
    (definition,) = parse_definitions(SIGNATURE)
    kinds = [port.presence for port in definition.inputs]
    assert kinds == [Presence.REQUIRED, Presence.OPTIONAL, Presence.DYNAMIC, Presence.REQUIRED]
    assert definition.needs_values == ("size",)
    assert [attribute[1:] for attribute in definition.attributes.values()] == [
        ("int", None), ("float", 1.5), ("str", "x"), ("ints", [1, 2]), ("type", 1),
    ]  # fmt: skip


@pytest.mark.parametrize("signature", ["A(x)", "A(x) -> y:z", "A(x) -> y*n", "A(x; k:matrix) -> y", "A(x+) -> y"])
def test_a_broken_definition_is_refused_when_it_is_registered(signature):
    with pytest.raises(ValueError, match=r"not|needs"):
        parse_definitions(signature)


def test_instances_map_to_flat_positions(pair):
    call = infer_case(case_of("Pair", "[1]", "[2]", "[3]", "{7}", counts=[1, 0, 2, 1], n=2)).call
    wanted = {(0, 0): 0, (1, 0): None, (2, 0): 1, (2, 1): 2, (2, 2): None, (3, 0): 3, (4, 0): None}
    assert {key: call.input_instances.position(*key) for key in wanted} == wanted
    assert call.output_instances.labels() == ["first", "more[0]", "more[1]"]
    assert (call.has("b"), call.attribute("scale"), call.values("size")) == (False, 1.5, [7])


def test_dtypes_come_from_attributes_and_inputs(pair):
    assert outputs_of("Pair", "[1]", "int8[3]", "{7, n}", counts=[1, 0, 1, 1], n=1) == "float16[7, n] int8[3]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"counts": [1, 0, 2, 1]}, "inputs: expected 4 tensors, as the instance counts [1, 0, 2, 1] say, found 3"),
        ({"counts": [0, 1, 1, 1]}, "input a: expected 1 tensor, found 0"),
        ({"counts": [1, 2, 0, 1]}, "input b: expected 0 to 1 tensors, found 2"),
        ({"counts": [1, 0, 1, 1, 0]}, "inputs: expected at most 4 (a, b, rest, size), found 5"),
        ({"counts": None}, "input_instances: expected a count for each of a, b, rest, size, found none"),
        ({"output_counts": [1, 3]}, "output first, more: expected 2 tensors, found 4"),
        ({"n": 10**9}, "output more: expected 0 to 4096 tensors, found 1000000000"),
        ({"n": "two"}, 'attribute n: expected an integer, found "two"'),
        ({"dims": [1.5]}, "attribute dims: expected a list of integers, found [1.5]"),
        ({"to": 99}, "attribute to: expected CANN's number for a dtype, found 99"),
        ({"axis": 0}, "attributes: expected only n, scale, mode, dims, to, found axis"),
    ],
)
def test_a_refusal_names_operator_input_expected_and_found(pair, options, message):
    assert outputs_of("Pair", "[1]", "[3]", "{7}", **{"counts": [1, 0, 1, 1], "n": 1} | options) == f"Pair: {message}"


def test_a_required_attribute_is_missed_only_by_the_inference_that_reads_it():
    assert outputs_of("Cast", "[3]", infer="shape") == "[3]"
    assert outputs_of("Cast", "[3]", infer="dtype") == "Cast: attribute dst_type: expected a value, found none"


def test_a_rule_that_raises_is_reported(pair):
    answer = answer_json(case_of("Pair", "[1]", "{7}", counts=[1, 0, 0, 1], n=1))
    assert answer["message"].startswith("Pair: its rule raised IndexError")


def test_a_graph_passes_counts_values_and_dtypes(pair):
    inputs = [{"shape": [1]}, {"shape": ["n"], "dtype": "bf16"}, {"shape": [2], "value": [7, 8]}]
    result = infer_one("Pair", inputs, [{}, {}], input_instances=[1, 0, 1, 1], n=1, to=36)
    assert (shapes(result)["out0"], shapes(result)["out1"]) == ("[7, 8]", "[n]")
    assert [result.shapes[name].dtype for name in ("out0", "out1")] == ["FP8E4M3", "BF16"]


def test_operators_chain_in_a_graph_and_one_refusal_hides_nothing():
    tensors = {"x": {"shape": ["n", 1, -1], "dtype": "fp16"}, "b": {"shape": [5, 1], "dtype": "fp32"}}
    tensors["axes"] = {"shape": [1], "value": [-1]}
    operations = [op("Add", "x b", "sum"), op("ReduceMax", "sum axes", "top"), op("Relu", "x b", "bad")]
    result = tilescope.infer(run_of(tensors, operations))
    assert (shapes(result)["sum"], shapes(result)["top"]) == ("[n, 5, -1]", "[n, 5]")
    assert result.shapes["top"].dtype == "FP32"
    assert [str(found.message) for found in result.errors] == ["inputs: expected at most 1 (x), found 2"]


def test_an_answer_has_all_three_inferences():
    answer = answer_json(case_of("Less", "fp16[n, 1..8, -1]", "fp16[4]"))
    assert json.loads(json.dumps(answer))["outputs"] == [
        {"name": "y", "shape": ["n", -1, 4], "min": [0, 1, 4], "max": [-1, 8, 4], "dtype": "bool"}
    ]
