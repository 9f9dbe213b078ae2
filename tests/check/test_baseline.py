"""`--baseline` and `--write-baseline`."""

import json
from pathlib import Path

import pytest

import tilescope
from checked_sources import DEAD, graph_with_source
from graphs import SAMPLES
from tilescope.checks.baseline import Fingerprints

VERSION_1 = Path(__file__).with_name("baseline_version_1.json")


@pytest.fixture
def baseline(cli, tmp_path):
    path = tmp_path / "baseline.json"
    status, _, errors = cli("check", graph_with_source(tmp_path, DEAD), "--strict", "--write-baseline", path)
    assert (status, errors) == (0, f"note: {path} now has 1 finding\n")
    return path


@pytest.fixture
def new_lines(cli, tmp_path):
    def run(text, baseline, **where):
        graph = graph_with_source(tmp_path, text, **where)
        found = json.loads(cli("check", graph, "--baseline", baseline, "--format", "json")[1])
        return [finding["source"]["line"] for finding in found["findings"]]

    return run


def test_what_the_baseline_hides_is_counted(cli, baseline, tmp_path):
    status, output, _ = cli("check", tmp_path / "graph.json", "--strict", "--baseline", baseline)
    assert status == 0 and "1 finding that is in the baseline" in output


def test_a_finding_stays_known_when_it_moves_or_is_formatted(new_lines, baseline):
    text = "import pypto\n\n" + DEAD.replace("exp(rows)", "exp(\n        rows,\n    )  # later")
    assert new_lines(text, baseline, recorded="C:\\another\\kernel.py") == []


def test_another_fault_of_the_same_kind_is_new(new_lines, baseline):
    assert new_lines(DEAD.replace("    dead", "    other = exp(rows)\n    dead"), baseline) == [3]
    assert new_lines(DEAD.replace("dead", "other"), baseline) == [3]
    assert new_lines(DEAD.replace("def kernel", "def other"), baseline) == [3]
    assert new_lines(DEAD, baseline, recorded="/elsewhere/other.py") == [3]


def test_without_the_source_the_message_decides_and_each_entry_hides_one(cli, baseline, tmp_path):
    graph = graph_with_source(tmp_path, "\n" + DEAD + "    other = exp(rows)\n")
    (tmp_path / "kernel.py").unlink()
    assert "1 warning" in cli("check", graph, "--baseline", baseline)[1]


def test_an_entry_has_no_line_number():
    findings = tilescope.check(tilescope.load(SAMPLES / "lost_tail.tar.xz"))
    assert str(findings[0].message).endswith("at kernels.py:79")
    assert Fingerprints(findings, lambda _: None).entry(findings[0]).message.endswith("at kernels.py")


def test_writing_again_drops_what_was_mended_and_keeps_other_kernels(cli, baseline, tmp_path):
    def written(text):
        cli("check", graph_with_source(tmp_path, text), "--write-baseline", baseline)
        return [entry["function"] for entry in json.loads(baseline.read_text())["findings"]]

    assert written(DEAD.replace("def kernel", "def other")) == ["kernel", "other"]
    assert written(DEAD.replace("assemble(rows)", "assemble(dead)")) == ["other"]


def test_what_was_not_checked_is_never_hidden(cli, tmp_path):
    graph, path = SAMPLES / "no_rule.json", tmp_path / "baseline.json"
    assert cli("check", graph, "--strict", "--write-baseline", path)[0] == 3
    assert json.loads(path.read_text())["findings"] == []
    findings = tilescope.check(tilescope.load(graph))
    fingerprints = Fingerprints(findings, lambda _: None)
    assert fingerprints.only_new(list(map(fingerprints.entry, findings))) == findings != []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens(new_lines, tmp_path, encoding):
    (path := tmp_path / "基线.json").write_text(VERSION_1.read_text(), encoding, newline="\r\n")
    assert new_lines(DEAD, path) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("print(1)", "this is not JSON"),
        ('{"tilescope": 1}', "it is not a baseline"),
        ('{"tilescope_baseline": 2}', "format version 2 is unknown"),
        ('{"tilescope_baseline": 1, "findings": [{"file": 3}]}', "findings[0].file: expected `str`"),
    ],
)
@pytest.mark.parametrize("option", ["--baseline", "--write-baseline"])
def test_another_file_is_refused_and_kept(cli, tmp_path, option, text, said):
    (path := tmp_path / "other.json").write_text(text)
    status, _, errors = cli("check", SAMPLES / "tail_tile.json", option, path)
    assert (status, path.read_text()) == (2, text)
    assert str(path) in errors and said in errors


def test_a_missing_baseline_is_an_error(cli, tmp_path):
    status, _, errors = cli("check", SAMPLES / "tail_tile.json", "--baseline", tmp_path / "absent.json")
    assert status == 2 and "--write-baseline" in errors
