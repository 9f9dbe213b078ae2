"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

import tilescope
from tilescope.formats.runs import open_graph
from tilescope.inference.registry import temporary_rules

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", re.sub(r"`[^`]*`", "", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/checks.md"])
def test_commands_print_what_is_shown(page, cli, monkeypatch):
    """An example may leave out lines and columns."""
    monkeypatch.chdir(ROOT)
    assert blocks(page, "console")
    for command, *shown in (block.splitlines() for block in blocks(page, "console")):
        printed = cli(*shlex.split(command)[2:])[1].splitlines()
        for line in shown:
            pattern = ".*".join(re.escape(cell) for cell in re.split(r"\s{2,}", line.strip()))
            assert any(re.search(pattern, other) for other in printed), line


@pytest.mark.parametrize("page", ["README.md", "docs/inference.md"])
def test_python_examples_pass_their_own_assertions(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = blocks(page, "python")
    assert "assert " in example
    with temporary_rules():
        exec(example, {})


def test_the_formats_example():
    (example,) = blocks("docs/format.md", "json")
    assert str(tilescope.infer(open_graph(example.encode(), "")).shapes["sums"].valid[0]) == "min(n - 16*i, 16)"
