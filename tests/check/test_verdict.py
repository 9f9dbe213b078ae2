import json
import shutil
import tarfile
import zipfile

import pytest

import tilescope
from blocks import BLOCK, BLOCKS, kernel, load, store
from graphs import SAMPLES, op, run_of, tile
from tilescope.inference.registry import temporary_rules

KEPT, LOST = SAMPLES / "kept_tail.tar.xz", SAMPLES / "lost_tail.tar.xz"


def saved(folder, operations, **fields):
    tensors = {"x": tile(["n", 8]), "y": tile(["n", 8]), "v": BLOCK} | fields.pop("tensors", {})
    graph = {"tilescope": 1, "loops": BLOCKS, "tensors": tensors, "operations": operations, **fields}
    (folder / "graph.json").write_text(json.dumps(graph))
    return [folder / "graph.json"]


def unpacked(folder, sample=KEPT):
    with tarfile.open(sample) as archive:
        archive.extractall(folder, filter="data")
    return next(folder.iterdir())


def without_program(folder):
    (run := unpacked(folder)).joinpath("program.json").unlink()
    return [run]


def with_inner_archive(folder):
    with zipfile.ZipFile(folder / "both.zip", "w") as archive:
        archive.write(LOST, LOST.name)
        archive.write(SAMPLES / "tail_tile.json", "tail_tile.json")
    return [folder / "both.zip"]


UNDECIDED = {
    "no program.json": (without_program, "loops"),
    "a single dump": (lambda _: [SAMPLES / "rms_norm.json"], "loops"),
    "no rule": (lambda folder: saved(folder, [load(), op("THIN", "v", "e")], tensors={"e": BLOCK}), "no-rule"),
    "an unknown size": (
        lambda folder: saved(folder, [op("EXP", "u", "e")], tensors={"u": tile([-1, 8])}), "unknown-size",
    ),
    "a pass with no operation": (lambda _: [KEPT, "--pass", "LoopUnroll"], "undecided"),
    "a function that was not read": (lambda _: [KEPT, "--pass", "36", "--function", "LEAF_program_id_00"], "undecided"),
    "no outputs": (lambda folder: saved(folder, [load(), store("v")], outputs=[]), "unused-operations"),
    "an inner archive": (with_inner_archive, "archives"),
}  # fmt: skip


@pytest.mark.parametrize("case", UNDECIDED)
def test_what_was_not_checked_is_never_passed_and_cannot_be_hidden(cli, tmp_path, case):
    make, left_out = UNDECIDED[case]
    arguments = ["check", *make(tmp_path)]
    assert cli(*arguments)[0] == 0
    for hiding in ([], ["--select", "cycle"], ["--ignore", "undecided,no-rule,incomplete-run"]):
        status, out, _ = cli(*arguments, *hiding, "--strict", "--format", "json")
        report = json.loads(out)
        assert (status, report["verdict"]) == (3, "undecided")
        assert {"undecided", "no-rule"} & {finding["code"] for finding in report["findings"]}
        assert left_out in [each["kind"] for each in report["checked"]["left_out"]]


@pytest.mark.parametrize("hiding", [[], ["--select", "read-outside"], ["--ignore", "bad-input"], ["--strict"]])
def test_bad_input_cannot_be_hidden(cli, tmp_path, hiding):
    status, out, _ = cli("check", *saved(tmp_path, [load(), store("v")], outputs=["Y"]), *hiding)
    assert (status, "there is no tensor Y" in out, out.splitlines()[-1].split(":")[0]) == (2, True, "undecided")


@pytest.mark.parametrize(
    ("path", "verdict", "plain", "strict"),
    [(KEPT, "passed", 0, 0), (LOST, "failed", 1, 1), (SAMPLES / "stale_shape.json", "failed", 0, 1)],
)
def test_the_verdict_is_the_same_everywhere(cli, path, verdict, plain, strict):
    status, out, _ = cli("check", path)
    assert (status, cli("check", path, "--strict")[0]) == (plain, strict)
    assert out.splitlines()[-1].startswith(f"{verdict}: Checked ")
    assert json.loads(cli("check", path, "--format", "json")[1])["verdict"] == verdict
    assert tilescope.check(tilescope.load(path)).verdict is tilescope.Verdict(verdict)


def test_the_verdict_counts_what_it_looked_at():
    findings = tilescope.check(kernel(load(), op("EXP", "v", "e"), store("e"), load(target="spare"), spare=BLOCK))
    assert findings == []
    assert findings.checked[:4] == ("test.json", "", 1, 3)
    assert [(each.kind, each.number) for each in findings.checked.left_out] == [("unused-operations", 1)]


def test_a_hidden_error_is_counted_as_left_out(cli):
    status, out, _ = cli("check", LOST, "--ignore", "padding-leak", "--strict")
    assert (status, "1 finding that the options hide" in out.splitlines()[-1]) == (0, True)


def test_a_guess_at_an_unknown_opcode_blames_nothing():
    findings = tilescope.check(kernel(load(), op("THIN", "v", "e"), store("e"), e=BLOCK))
    assert {finding.code for finding in findings} == {"no-rule", "undecided"}


def test_an_operation_that_is_left_out_leaves_no_false_gap():
    halves = [load(), store("v", "32*i"), op("EXP", "u", "e"), store("e", "32*i + 16")]
    assert "output-gap" not in {finding.code for finding in tilescope.check(kernel(*halves, u=tile([-1, 8])))}


def test_a_users_rule_decides_only_while_no_padding_reaches_it():
    with temporary_rules():
        tilescope.rule("THIN")(lambda op: op.valid(0))
        assert tilescope.check(run_of({"a": BLOCK}, [op("THIN", "a", "b")])).verdict == "passed"
        assert tilescope.check(kernel(load(), op("THIN", "v", "e"), store("e"))).verdict == "undecided"


@pytest.mark.parametrize(
    ("sample", "verdict"), [("kept_tail", "undecided"), ("three_tiles", "passed"), ("ragged_sums", "undecided")]
)
def test_program_json_alone_blames_no_correct_kernel(tmp_path, sample, verdict):
    run = unpacked(tmp_path, SAMPLES / f"{sample}.tar.xz")
    assert tilescope.check(tilescope.load(shutil.copy(run / "program.json", tmp_path))).verdict == verdict


def test_a_code_is_explained(cli):
    status, out, _ = cli("check", "--explain", "Padding_Leak")
    assert (status, out.splitlines()[0]) == (0, "error[padding-leak]")
    assert tilescope.Code.PADDING_LEAK.check.example.rstrip() in out
    status, _, err = cli("check", "--explain", "paddingleak")
    assert (status, "Did you mean padding-leak?" in err) == (2, True)
