import pytest

import tilescope
from graphs import SAMPLES
from tilescope.explain.stepping import Stepping
from tilescope.formats.samples import samples
from tilescope.render.stepping import table_html
from tilescope.render.table import TensorTable
from tilescope.render.why import step_text
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator


def stepping_of(file):
    return Stepping(tilescope.infer(tilescope.load(SAMPLES / file)))


@pytest.mark.parametrize("file", [sample.file for sample in samples()])
def test_every_sample_can_be_stepped_through(file):
    stepping = stepping_of(file)
    inspection = Inspection(stepping.result)
    table, last = TensorTable(inspection, inspection.defaults), len(stepping.operations)
    for position in {*range(min(last, 30)), last}:
        operation = stepping.operation(position)
        assert all(stepping.final_from(tensor) < position for tensor in (operation.inputs if operation else ()))
        assert all(step_text(stepping.result, step, {}, table.evaluate).equals for step in stepping.steps(position))
    assert ">?<" in table_html(stepping, table, 0)
    assert ">?<" not in table_html(stepping, table, last)
    assert all(stepping.shape(tensor, last) == found.valid for tensor, found in stepping.result.shapes.items())


def test_a_rule_is_shown_with_numbers():
    stepping = stepping_of("tail_tile.json")
    text = step_text(stepping.result, stepping.steps(1)[0], {}, Evaluator({"n": 38, "i": 2}))
    assert (text.subject, text.equals[-1]) == ("rows.valid[0]", "6")
    assert "38 - 16*2" in text.equals[-2]


def test_a_tensor_with_several_writers_grows_with_each():
    stepping = stepping_of("three_tiles.tar.xz")
    (output,), evaluate = stepping.result.function.outcasts, Evaluator({"x.shape[0]": 40, "y.shape[0]": 40, "i": 0})
    positions = range(stepping.known_from(output), len(stepping.operations) + 1)
    assert [evaluate(stepping.shape(output, position)[0]) for position in positions] == [16, 32, 40]


def test_a_stale_declared_shape_is_derived_afresh():
    stepping = stepping_of("stale_shape.json")
    assert Evaluator({"n": 5, "i": 0}).shape(stepping.shape("turned", 3)) == (64, 5)
