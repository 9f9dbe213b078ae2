import json
import re
from pathlib import Path

import pytest

import tilescope
from blocks import BLOCK, BLOCKS, TAIL, alarms, kernel, load, notes, store
from graphs import SAMPLES, op, run_of, tile
from tilescope.checks.findings import Code
from tilescope.execute.replay.executor import replay
from tilescope.formats.runs import open_graph
from tilescope.kernel.whole import read_kernel

MANUAL = (Path(__file__).parents[2] / "docs" / "checks.md").read_text()


@pytest.mark.parametrize("code", Code)
def test_each_code_has_its_record_and_its_row_in_the_manual(code):
    assert code.check.code is code
    assert re.search(rf"^\| `{code}` \| {code.severity} \|", MANUAL, re.MULTILINE)


@pytest.mark.parametrize("code", [code for code in Code if code.check.example.startswith(" {")])
def test_a_checks_example_fails_and_its_fix_does_not(code):
    example = code.check.example

    def codes(left_out):
        text = "\n".join(line[1:] for line in example.splitlines() if not line.startswith(left_out))
        findings = tilescope.check(open_graph(text.encode(), "example.json"))
        return [finding.code for finding in findings if finding.code == code or finding.severity != "note"]

    assert (codes("+"), codes("-")) == ([code], [])


def test_the_witness_is_the_smallest_size():
    assert alarms(kernel(load("min(n, 16)"), store("v"))) == [("read-outside", {"n": 17, "i": 1})]


def test_a_correct_kernel_has_no_finding():
    assert tilescope.check(kernel(load(), op("EXP", "v", "e"), store("e"))) == []


def test_a_size_that_bounds_no_loop_gets_a_precondition():
    run = kernel(load(), store("v"), y="m")
    assert (alarms(run), notes(run)) == ([], ["needs m >= n"])
    assert tilescope.check(run, assume=["m >= n"]) == []
    assert alarms(run, assume=["m < n"]) == [("write-outside", {"n": 2, "i": 0, "m": 1})]
    assert alarms(run, assume=["m == n + 1"]) == [("output-gap", {"n": 1, "m": 2})]


def test_one_row_for_each_block():
    run = kernel(load(), op("ROWSUMLINE", "v", "s", axis=0), store("s", "i"), y="m")
    assert (alarms(run), notes(run)) == ([], ["needs m >= (n + 15) // 16"])


def test_a_hole_is_a_gap_whatever_size_the_caller_gives():
    assert alarms(kernel(load(), store("v", "32*i"), y="m")) == [("output-gap", {"n": 17})]


def test_an_input_with_no_elements_has_no_unread_tail():
    run = run_of({"x": tile(["n", 0]), "v": BLOCK}, [op("VIEW", "x", "v", offset=["16*i", 0])], loops=BLOCKS)
    assert tilescope.check(run) == []
    assert not list(replay(read_kernel(run), {"n": 1}))


def test_a_leak_that_no_length_avoids_is_a_fault():
    rows = op("VIEW", "x", "v", offset=["16*i", 0], valid_shape=[TAIL, "clamp(len[i], 1, 8)"])
    wide = op("VIEW", "e", "wide", valid_shape=[16, "clamp(len[i], 1, 8)"])
    run = kernel(
        rows, op("EXP", "v", "e"), wide, op("ROWSUMLINE", "wide", "s", axis=0), store("s", "i"), y="m", wide=BLOCK
    )
    assert [(code, witness["n"]) for code, witness in alarms(run) if code == "padding-leak"] == [("padding-leak", 1)]


def test_a_fact_can_rule_a_fault_out():
    run = kernel(load(), store("v"), loops=[{"index": "i", "end": "n / 16"}])
    assert (alarms(run), alarms(run, assume=["n % 16 == 0"])) == ([("output-gap", {"n": 1})], [])


@pytest.mark.parametrize(
    ("fact", "cause"), [("q > 1", "no size or index q"), ("n <", "cannot read"), ("n < 0", "cannot all hold")]
)
def test_a_bad_fact_is_refused(fact, cause):
    with pytest.raises(tilescope.InputError, match=cause):
        tilescope.check(kernel(load(), store("v")), assume=[fact])


def test_that_a_length_fits_its_tile_is_a_precondition():
    run = kernel(load("len[i]"), op("ROWSUMLINE", "v", "s", axis=0), store("s", "i"), y="(n + 15) / 16")
    assert alarms(run) == []
    assert {"needs len[i] <= 16", "needs len[i] >= 0"} <= set(notes(run))


def test_writes_that_overwrite_each_other_and_leave_a_gap():
    (finding,) = tilescope.check(kernel(load(), store("v", 0)))
    assert (finding.code, finding.witness) == ("output-gap", {"n": 17})
    assert "does not depend on i" in str(finding.fix)


WIDE = [load(), op("EXP", "v", "e"), op("VIEW", "e", "wide", valid_shape=[16, 8])]
NARROW = op("VIEW", "r", "out", valid_shape=[TAIL, 8])


@pytest.mark.parametrize(
    ("rest", "sink"),
    [
        ([op("ABS", "wide", "r"), NARROW, store("out")], None),
        (
            [
                op("CUM_SUM", "wide", "c"),
                op("ROWMAX_SINGLE", "c", "m", axis=1),
                op("SUB", "c m", "r"),
                NARROW,
                store("out"),
            ],
            None,
        ),
        (
            [
                op("VEC_DUP", "", "mask"),
                op("WHERE_TS", "mask wide", "w"),
                op("ROWSUMLINE", "w", "s", axis=0),
                op("ADD", "s mask", "r"),
                NARROW,
                store("out"),
            ],
            None,
        ),
        ([op("ROWSUMLINE", "wide", "s", axis=0), op("ADD", "v s", "r"), store("r")], "ROWSUMLINE 3"),
        (
            [
                op("TRANSPOSE_VNCHWCONV", "wide", "t", axes=[0, 1]),
                op("A_MUL_B", "t wide", "p"),
                op("A_MUL_B", "v p", "r"),
                store("r"),
            ],
            "the K of A_MUL_B 4",
        ),
        ([op("ABS", "wide", "r"), store("r")], "the output y"),
    ],
)
def test_padding_is_a_fault_only_where_it_does_harm(rest, sink):
    findings = tilescope.check(kernel(*WIDE, *rest, wide=BLOCK, out=BLOCK, mask=BLOCK))
    assert [(f.code, f.place.operation, str(f.message).endswith(sink)) for f in findings] == [
        ("padding-leak", 2, True)
    ] * bool(sink)


def test_a_leak_has_a_picture():
    (finding,) = tilescope.check(tilescope.load(SAMPLES / "lost_tail.tar.xz", function="blocks"))[:1]
    assert (finding.code, str(finding.source), finding.witness) == (
        "padding-leak",
        "kernels.py:77",
        {"x.shape[0]": 1, "i": 0},
    )
    assert (finding.picture.rows, [row[0].name for row in finding.picture.marks]) == ([0, 1, 8], ["DATA", "LEAKED"])


def test_a_partly_written_scratch_tensor_is_judged_by_what_is_read():
    write = [load(), op("ASSEMBLE", "v", "scratch", offset=[0, 0])]
    tensors = {"scratch": tile([16, 8], "16; 8"), "out": BLOCK}
    assert alarms(kernel(*write, op("VIEW", "scratch", "out", valid_shape=[TAIL, 8]), store("out"), **tensors)) == []
    summed = [op("ROWSUMLINE", "scratch", "s", axis=0), op("ADD", "v s", "r"), store("r")]
    assert alarms(kernel(*write, *summed, **tensors)) == [("padding-leak", {"n": 1, "i": 0})]


def test_a_full_operand_agrees_with_a_partial_one_and_a_valid_size_of_1_does_not_broadcast():
    def added(valid):
        return alarms(
            kernel(load(), op("VEC_DUP", "", "c", valid_shape=[valid, 8]), op("ADD", "v c", "r"), store("r"), c=BLOCK)
        )

    assert (added(16), added(1)) == ([], [("operands-disagree", {"n": 2, "i": 0})])


def test_a_wide_view_that_only_feeds_narrow_ones_reads_nothing_outside():
    assert (
        alarms(kernel(load("n - 16*i + 5", target="wide"), load(source="wide", offset=0), store("v"), wide=BLOCK)) == []
    )


@pytest.mark.parametrize("name", ["three_tiles.tar.xz", "ragged_sums.tar.xz", "tail_tile.json"])
def test_a_correct_sample_has_no_alarm_and_nothing_undecided(name):
    assert {finding.code for finding in tilescope.check(tilescope.load(SAMPLES / name))} <= {"needs"}


@pytest.mark.parametrize("name", ["rms_norm.json", "dense_relu.json", "wide_layer.json.gz"])
def test_a_single_dump_is_undecided(name):
    assert [finding.code for finding in tilescope.check(tilescope.load(SAMPLES / name))] == ["undecided"]


def test_a_single_dump_is_decided_once_its_range_is_assumed():
    run = tilescope.load(SAMPLES / "rms_norm.json")
    assert "needs y.shape[0] >= height" in notes(run, assume=["16*i < x.shape[0]"])
    assert [code for code, _ in alarms(run, assume=["i < x.shape[0]"])] == ["negative-size"]


def test_a_witness_that_the_replay_does_not_bear_out_is_no_alarm(monkeypatch):
    monkeypatch.setattr("tilescope.checks.confirm.replay", lambda *_, **__: iter(()))
    assert {finding.code for finding in tilescope.check(kernel(load("min(n, 16)"), store("v")))} == {"undecided"}


def test_memory_sizes_follow_the_chip():
    run = run_of({"a": tile([200, 256], dtype="FP32", memory="UB")}, [op("EXP", "a", "b")])
    assert (alarms(run), alarms(run, chip="Ascend950")) == ([("tile-too-large", {})], [])


def test_a_run_with_no_program_is_incomplete(ragged_folder, tmp_path):
    for file in ragged_folder.glob("*PATH0*/Begin_TensorGraph.json"):
        (tmp_path / file.parent.name).mkdir()
        (tmp_path / file.parent.name / file.name).write_bytes(file.read_bytes())
    assert [finding.code for finding in tilescope.check(tilescope.load(tmp_path))] == ["incomplete-run", "undecided"]


def test_the_command(cli):
    status, out, _ = cli("check", SAMPLES / "lost_tail.tar.xz")
    assert status == 1
    assert "77 |         rows = pypto.reshape(block * -1.0, [8, 64])" in out
    assert "1…7  padding as data" in out
    status, out, _ = cli("check", SAMPLES / "lost_tail.tar.xz", "--format", "json", "--select", "padding-leak,CYCLE")
    (finding,) = json.loads(out)["findings"]
    assert (finding["severity"], finding["pass"], finding["source"]["line"]) == ("error", "Begin_TensorGraph", 77)
    assert cli("check", SAMPLES / "lost_tail.tar.xz", "--ignore", "padding-leak")[0] == 0
    assert cli("check", SAMPLES / "lost_tail.tar.xz", "--select", "nothing")[0] == 2
