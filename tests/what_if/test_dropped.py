"""An edit that drops valid data is no mend."""

import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.graph.edits import SetAttribute, SetValidShape
from tilescope.kernel.whole import read_kernel
from tilescope.what_if.draft import first_draft
from tilescope.what_if.typed import read_sizes
from tilescope.what_if.verdict import dropped_by

TAIL = "min(x.shape[0] - 8*i, 8)"


def drops(run, opcode, text, name="valid_shape"):
    """Of an edit of the last operation with this opcode. With no name, of its result's valid shape."""
    start = first_draft(tilescope.infer(run))
    operation = [each for each in start.result.order if each.opcode == opcode][-1]
    sizes = read_sizes(start.result, text, {})
    edit = SetAttribute(operation.id, name, sizes) if name else SetValidShape(operation.outputs[0], sizes)
    return [str(drop.message) for drop in dropped_by(read_kernel(run), start.with_edit(edit))]


@pytest.mark.parametrize("stage", ["tensor", None])
@pytest.mark.parametrize(
    ("text", "is_dropping"),
    [
        ("[1, 64]", True),
        ("[0, 64]", True),
        (f"[{TAIL}, 32]", True),
        (f"[min({TAIL}, 7), 64]", True),
        (f"[{TAIL}, 64]", False),
    ],
)
def test_the_sample_that_loses_its_tail(stage, text, is_dropping):
    run = tilescope.load(SAMPLES / "lost_tail.tar.xz", pass_name=stage or "InferDynShape")
    assert bool(drops(run, "RESHAPE", text)) is is_dropping


@pytest.fixture
def blocks():
    """Its view reads past the end of x."""
    view = op("VIEW", "x", "rows", offset=["16*i", 0], valid_shape=[16, 8])
    tensors = {"x": tile(["n", 8]), "rows": tile([16, 8])}
    return run_of(tensors, [view, op("EXP", "rows", "y")], loops=[{"index": "i", "end": "(n + 15) / 16"}])


def test_a_view_may_lose_only_what_lies_outside(blocks):
    assert drops(blocks, "VIEW", "[min(n - 16*i, 16), 8]") == []
    assert drops(blocks, "VIEW", "[1, 8]") == ["rows keeps 1 on axis 0, where min(n - 16*i, 16) hold data"]
    assert drops(blocks, "VIEW", "[min(n - 16*i - 1, 16), 8]")


def test_an_offset_that_stops_moving(blocks):
    assert drops(blocks, "VIEW", "[0, 0]", "offset") == [
        "VIEW 0 no longer moves with i, so only its first block is read"
    ]


def test_a_result_that_is_narrowed_by_hand(blocks):
    assert drops(blocks, "EXP", "[16, 4]", None) == ["y keeps 4 on axis 1, where 8 hold data"]


def test_a_mask_at_the_length_that_another_tensor_has():
    views = [
        op("VIEW", "v", "values", offset=[0], valid_shape=["min(used[0], 16)"]),
        op("VIEW", "k", "keys", offset=[0]),
    ]
    tensors = {name: tile([16]) for name in ("k", "v", "keys", "values")}
    run = run_of(tensors, [*views, op("MUL", "values keys", "y")])
    assert drops(run, "VIEW", "[min(used[0], 16)]") == []
    assert drops(run, "VIEW", "[min(used[0] - 1, 16)]")
