"""`[tool.tilescope]` in pyproject.toml."""

import json

import pytest

from checked_sources import DEAD, graph_with_source


@pytest.fixture
def project(tmp_path):
    """Writes the settings, and gives a graph with one warning in a folder below them."""
    (folder := tmp_path / "kernels").mkdir()

    def write(settings, encoding="utf-8"):
        (tmp_path / "pyproject.toml").write_text(f"[tool.tilescope]\n{settings}\n", encoding, newline="\r\n")
        return graph_with_source(folder, DEAD)

    return write


@pytest.mark.parametrize(
    ("settings", "flags", "status"),
    [
        ("", "", 0),
        ("strict = true", "", 1),
        ("strict = true", "--no-strict", 0),
        ("strict = true", "--no-settings", 0),
        ("strict = false", "--strict", 1),
        ('ignore = ["unused-result"]', "--strict", 0),
        ('ignore = ["unused-result"]', "--strict --ignore cycle", 1),
        ('ignore = ["unused-result"]', "--strict --select unused-result", 1),
        ('select = ["cycle"]', "--strict", 0),
        ('select = ["cycle"]', "--strict --select unused-result", 1),
        ('assume = ["m > 0"]', "--assume n>0", 0),
    ],
)
def test_a_setting_applies_and_a_flag_wins(cli, project, settings, flags, status):
    assert cli("check", project(settings), *flags.split())[0] == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_settings_that_were_used_are_named(cli, project, tmp_path, encoding):
    status, _, errors = cli("check", project("Strict = true\nchip = “950”", encoding), "--chip", "910b")
    assert (status, errors) == (1, f"note: settings from {tmp_path / 'pyproject.toml'}: strict\n")


def test_the_nearest_file_counts(cli, project):
    graph = project("strict = true")
    graph.with_name("pyproject.toml").write_text("[project]\nbroken by another tool")
    assert cli("check", graph)[0] == 0


def test_a_run_outside_the_project_takes_the_working_folders(cli, project, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(project("strict = true").parent)
    assert cli("check", graph_with_source(tmp_path_factory.mktemp("outside"), DEAD))[0] == 1


def test_a_baseline_lies_relative_to_the_file(cli, project, tmp_path):
    graph = project('strict = true\nbaseline = "known.json"')
    assert cli("check", graph, "--write-baseline", tmp_path / "known.json")[0] == 0
    status, output, _ = cli("check", graph)
    assert status == 0 and "1 finding that is in the baseline" in output


def test_the_report_takes_the_chip(cli, project):
    graph = project('chip = "ascend950"\nstrict = true')
    chips = [json.loads(cli("report", graph, "--format", "json", *more)[1])["chip"] for more in ([], ["--chip", "x90"])]
    assert chips == ["Ascend950", "KirinX90"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("strcit = true", "tool.tilescope.strcit: there is no such setting. Did you mean strict?"),
        ('strict = "yes"', "tool.tilescope.strict: expected `bool`, got `str`"),
        ("select = [1]", "tool.tilescope.select[0]: expected `str`"),
        ('ignore = ["gap"]', "tool.tilescope.ignore: there is no code gap"),
        ('chip = "H100"', "tool.tilescope.chip: 'H100' is unknown"),
        ('pypto-version = "7"', "tool.tilescope.pypto-version: '7' is unknown"),
        ('baseline = "absent.json"', "tool.tilescope.baseline: "),
        ('assume = ["n >"]', "tool.tilescope.assume: "),
        ('assume = ["m > 0"]', "tool.tilescope.assume: "),
        ('assume = ["n > 3", "n < 2"]', "tool.tilescope.assume: "),
        ('rules = ["mine.py"]', "tool.tilescope.rules: a setting cannot name code to run"),
        ('python = "./python"', "tool.tilescope.python: a setting cannot name code to run"),
        ("strict = yes", "line 2, column 10: this is not TOML"),
    ],
)
def test_a_wrong_setting_names_the_file_and_the_key(cli, project, tmp_path, settings, said):
    status, output, errors = cli("check", project(settings))
    assert (status, output) == (2, "")
    assert f"error: {tmp_path / 'pyproject.toml'}: {said}" in errors
