import json
import shlex
import zipfile

import pytest

from graphs import SAMPLES


@pytest.mark.parametrize("name", ["lost_zeros", "sums_a_prefix"])
def test_the_commands_in_the_archive_replay_the_fault(name, cli, runs, tmp_path, monkeypatch):
    run = (SAMPLES if name == "lost_zeros" else runs) / f"{name}.tar.xz"
    assert cli("check", run, "--bug-report", tmp_path / "report.zip")[0] == 1
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        archive.extractall(tmp_path / "unpacked")
    monkeypatch.chdir(tmp_path / "unpacked")
    report = json.loads((tmp_path / "unpacked/report.json").read_text())
    text = (tmp_path / "unpacked/README.txt").read_text()
    assert report["tilescope_bug_report"] == 1 and all(shlex.join(command) in text for command in report["commands"])
    before, after, diff = (cli(*command[1:]) for command in report["commands"])
    assert (before[0], after[0], diff[0]) == (0, 1, 1) and "elements of y differ" in after[1]
    assert len(list((tmp_path / "unpacked/run").glob("Pass_*"))) == 2
    again = json.loads(cli("check", tmp_path / "report.zip", "--format", "json")[1])
    assert again["findings"][0]["pass"] == report["finding"]["pass"]


def test_nothing_is_saved_without_a_miscompile(cli, tmp_path):
    status, _, err = cli("check", SAMPLES / "kept_zeros.tar.xz", "--bug-report", tmp_path / "report.zip")
    assert status == 0 and "was not written" in err and not list(tmp_path.iterdir())
