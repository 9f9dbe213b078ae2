import pytest

import tilescope
from graphs import SAMPLES, op, run_of, shapes, tile
from tilescope.diagnostics import InputError, Severity
from tilescope.formats.native.writer import write_native
from tilescope.formats.runs import open_graph
from tilescope.graph.chips import DEFAULT_CHIP
from tilescope.graph.edits import Relink, SetAttribute, SetValidShape
from tilescope.kernel.whole import read_kernel
from tilescope.symbolic import integer
from tilescope.what_if.draft import MAX_EDITS, first_draft
from tilescope.what_if.typed import read_attribute, read_sizes
from tilescope.what_if.verdict import check_draft, finding_changes


def draft_of(run):
    return first_draft(tilescope.infer(run))


def sizes(draft, text):
    return read_sizes(draft.result, text, {})


def changed(draft):
    return {change.tensor: shapes(draft.result)[change.tensor] for change in draft.changes}


def faults(run, draft):
    """The codes that are new, and those that are gone."""
    kernel = read_kernel(run)
    found = finding_changes(*(check_draft(kernel, step, DEFAULT_CHIP) for step in (draft.history[0], draft)))
    return [{str(f.code) for f in part if f.severity is not Severity.NOTE} for part in found[:2]]


def first(draft, opcode, number=0):
    return [operation for operation in draft.result.order if operation.opcode == opcode][number]


@pytest.fixture
def two_inputs():
    tensors = {"a": tile([16, 8], "n; 8"), "b": tile([16, 8], "m; 8"), "c": tile([16, 8], "n; 8")}
    return draft_of(run_of(tensors, [op("EXP", "a", "c"), op("ROWSUM_SINGLE", "c", "d", axis=1), op("ABS", "b", "e")]))


def test_a_relink_travels_through_declared_shapes_and_leaves_the_old_graph(two_inputs):
    draft = two_inputs.with_edit(Relink(0, 0, "e"))
    assert changed(draft) == {"c": "[m, 8]", "d": "[m, 1]"}
    assert draft.previous is two_inputs and two_inputs.function.operations[0].inputs == ("a",)
    assert changed(draft.with_edit(Relink(0, 0, "a"))) == {}


def test_a_relink_replaces_every_occurrence_of_the_input():
    tensors = {name: tile([16], name) for name in "abc"}
    draft = draft_of(run_of(tensors, [op("MUL", "a a", "square"), op("SUB", "a c", "less")]))
    for position in (0, 1):
        relinked = draft.with_edit(Relink(0, position, "b"))
        assert [operation.inputs for operation in relinked.function.operations] == [("b", "b"), ("a", "c")]
        assert changed(relinked) == {"square": "[b]"}
    assert draft.with_edit(Relink(1, 1, "b")).function.operations[1].inputs == ("a", "b")


def test_an_attribute_and_an_inputs_valid_shape(two_inputs):
    draft = two_inputs.with_edit(SetAttribute(1, "axis", 0)).with_edit(SetValidShape("b", sizes(two_inputs, "3, 8")))
    assert changed(draft)["e"] == "[3, 8]"
    tensors = {"a": tile([16, 8], "n; 8"), "b": tile([16, 8])}
    view = draft_of(run_of(tensors, [op("VIEW", "a", "b", offset=[0, 0])]))
    assert changed(view.with_edit(SetAttribute(0, "offset", sizes(view, "0, 2")))) == {"b": "[min(n, 16), 6]"}


def test_a_shape_set_by_hand_outlasts_later_edits(two_inputs):
    draft = two_inputs.with_edit(SetValidShape("c", sizes(two_inputs, "[5, 8]"))).with_edit(Relink(0, 0, "b"))
    assert changed(draft) == {"c": "[5, 8]", "d": "[5, 1]"}


def test_a_shape_can_be_set_on_a_tensor_that_declares_none(two_inputs):
    assert changed(two_inputs.with_edit(SetValidShape("e", sizes(two_inputs, "[5, 8]")))) == {"e": "[5, 8]"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Relink(0, 0, "d"), "this would make a cycle: .*ROWSUM_SINGLE 1"),
        (Relink(0, 0, "c"), "this would make a cycle"),
        (Relink(0, 1, "b"), "it has no input 1"),
        (Relink(0, 0, "z"), "there is no tensor z"),
        (SetAttribute(9, "axis", 0), "there is no operation 9"),
        (SetValidShape("a", (integer(-1), integer(8))), "cannot be negative"),
        (SetValidShape("a", ()), "it needs 2 size"),
    ],
)
def test_refusals(two_inputs, edit, message):
    with pytest.raises(InputError, match=message):
        two_inputs.with_edit(edit)


def test_typed_text(two_inputs):
    result = two_inputs.result
    assert read_sizes(result, "[min(rows, 4), 8]", {"n": "rows"}) == sizes(two_inputs, "min(n, 4), 8")
    assert [read_attribute(result, "axes", text, {}) for text in ("[1, 0]", "true", " ")] == [[1, 0], True, None]
    for text, message in [("[k, 8]", "no size or index k. It has: n, m"), ("n +", "no list"), ("1) + f(2", "no list")]:
        with pytest.raises(InputError, match=message):
            sizes(two_inputs, text)
    with pytest.raises(InputError, match="axis: this is not JSON"):
        read_attribute(result, "axis", "last", {})


def test_findings_keep_the_runs_loops_and_so_does_the_saved_graph():
    run = tilescope.load(SAMPLES / "three_tiles.tar.xz", pass_name="InferDynShape")
    start = draft_of(run)
    copy = first(start, "COPY_IN")
    draft = start.with_edit(SetValidShape(copy.outputs[0], sizes(start, "[16, 64]")))
    assert list(changed(draft).values()) == ["[16, 64]"] * 3
    assert faults(run, draft) == [{"read-outside"}, set()]
    saved = open_graph(write_native(draft.function, draft.result.scope).encode(), "saved.json")
    assert shapes(tilescope.infer(saved))[f"#{copy.outputs[0]}"] == "[16, 64]"
    assert "read-outside" in {finding.code for finding in tilescope.check(saved)}


def test_only_the_right_edit_mends_a_reshape():
    run = tilescope.load(SAMPLES / "lost_tail.tar.xz", pass_name="tensor")
    start = draft_of(run)
    view, reshape = first(start, "VIEW", 1), first(start, "RESHAPE")
    elsewhere = start.with_edit(SetValidShape(view.outputs[0], sizes(start, "[1, 2, 32]")))
    assert reshape.outputs[0] not in changed(elsewhere) and "padding-leak" not in faults(run, elsewhere)[1]
    mended = start.with_edit(SetAttribute(reshape.id, "valid_shape", sizes(start, "[min(x.shape[0] - 8*i, 8), 64]")))
    assert faults(run, mended) == [set(), {"padding-leak"}]


def test_a_view_with_its_request_removed_clamps_itself():
    run = run_of(
        {"x": tile(["n", 8]), "rows": tile([16, 8], "16; 8")},
        [op("VIEW", "x", "rows", offset=["16*i", 0], valid_shape=[16, 8]), op("EXP", "rows", "y")],
        loops=[{"index": "i", "end": "(n + 15) / 16"}],
    )
    draft = draft_of(run).with_edit(SetAttribute(0, "valid_shape", None))
    assert changed(draft) == dict.fromkeys(["rows", "y"], "[min(n - 16*i, 16), 8]")
    assert "read-outside" in faults(run, draft)[1]


def test_a_leaf_is_edited_in_the_terms_of_its_call():
    run = tilescope.load(SAMPLES / "three_tiles.tar.xz", pass_name="block")
    start = draft_of(run)
    draft = start.with_edit(SetValidShape(first(start, "COPY_IN").outputs[0], sizes(start, "[16, 64]")))
    assert "read-outside" in faults(run, draft)[0]


def test_the_edits_that_are_kept_for_undo_are_limited():
    draft = draft_of(tilescope.load(SAMPLES / "tail_tile.json"))
    for rows in range(MAX_EDITS):
        draft = draft.with_edit(SetValidShape("rows", sizes(draft, f"{rows}, 64")))
    with pytest.raises(InputError, match="50 edits"):
        draft.with_edit(SetValidShape("rows", sizes(draft, "1, 64")))
