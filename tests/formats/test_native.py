import json
from pathlib import Path

import jsonschema
import pytest

import tilescope
from graphs import SAMPLES, op, run_of, shapes, tile
from tilescope.formats.native.schema import json_schema
from tilescope.formats.native.writer import write_native
from tilescope.formats.runs import open_graph
from tilescope.formats.samples import samples

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "graph.schema.json").read_text())


def test_the_published_schema_is_the_one_that_the_reader_uses():
    assert json_schema() == SCHEMA
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tilescope": 1, "tensors": {"x": {"shap": [1]}}, "operations": []}, SCHEMA)


def test_version_1_opens():
    """Users have saved files like this one. It must open in every later release, so never edit it."""
    result = tilescope.infer(tilescope.load(Path(__file__).with_name("version_1.json")))
    assert shapes(result) == {
        "x": "[n, 60]",
        "行": "[min(n - 16*i, 16), 60]",
        "axes": "[1]",
        "sums": "[min(n - 16*i, 16), 1]",
    }
    assert (result.version, result.diagnostics, str(result.order[0].source)) == ("master", (), "k.py:3")


@pytest.mark.parametrize("sample", samples(), ids=lambda sample: sample.file)
@pytest.mark.parametrize("policy", ["keep", "derive"])
def test_every_sample_opens_and_survives_being_written_in_our_format(sample, policy):
    result = tilescope.infer(tilescope.load(sample.path), policy)
    assert [found.code for found in result.diagnostics] == ["no-rule"] * (sample.file == "no_rule.json")
    text = write_native(result.function, result.scope)
    jsonschema.validate(json.loads(text), SCHEMA)
    again = tilescope.infer(open_graph(text.encode(), "again.json"), policy)
    assert sorted(shapes(again).values()) == sorted(shapes(result).values())


def test_the_index_lists_every_sample():
    files = {path.name for path in SAMPLES.iterdir() if path.suffix in (".json", ".gz", ".xz")}
    assert files - {"index.json"} == {sample.file for sample in samples()}


def test_names_of_types_memories_and_attributes_take_any_case():
    run = run_of({"x": tile([4, 8], dtype="dt_float16", memory="ub")}, [op("ROWMAXLINE", "x", "y", AXIS=0)])
    assert (run.function.tensors["x"].dtype, run.function.tensors["x"].memory) == ("FP16", "UB")
    assert shapes(tilescope.infer(run))["y"] == "[1, 8]"


def test_an_unknown_dtype_is_shown_as_such():
    assert "`dtype` has the unknown value fp33" in str(
        tilescope.infer(run_of({"x": tile([4], dtype="fp33")}, [])).warnings[0]
    )


@pytest.mark.parametrize(
    ("tensors", "operations", "fields", "message"),
    [
        ({"x": {"shap": [1]}}, [], {}, "tensors.x: object contains unknown field `shap`"),
        ({"x": {"shape": [1.5]}}, [], {}, "tensors.x.shape[0]: expected `int | str`, got `float`"),
        ({"x": {"shape": ["n +"]}}, [], {}, "tensor x, shape: cannot read 'n +'"),
        ({"x": {"shape": [4, -2]}}, [], {}, "a size is negative"),
        ({"x": {"shape": [1] * 33}}, [], {}, "rank is above the limit of 32"),
        ({}, [{"in": []}], {}, "operations[0]: object missing required field `op`"),
        ({}, [op("VIEW", "", "", offset=["i j"])], {}, "operation 0 (VIEW), attrs.offset: cannot read"),
        ({}, [], {"loops": [{"index": "i", "end": 4, "step": 0}]}, "loops[0]: a loop needs"),
    ],
)
def test_a_mistake_names_its_place(tensors, operations, fields, message):
    with pytest.raises(tilescope.InputError) as caught:
        run_of(tensors, operations, **fields)
    assert str(caught.value).startswith("test.json: ")
    assert message in str(caught.value)


def test_a_tensor_that_is_given_twice_is_refused():
    with pytest.raises(tilescope.InputError, match="the key x is given twice"):
        open_graph(b'{"tilescope": 1, "tensors": {"x": {}, "x": {}}, "operations": []}', "test.json")
