"""The manual's examples run, and its links lead somewhere. docs/development.md says what each kind of example means."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest

import tilescope
from tilescope.cann.tilings import TILINGS
from tilescope.cli.arguments import build_parser
from tilescope.formats.runs import open_graph
from tilescope.inference.registry import temporary_rules
from tilescope.rules.cann.core.registry import OPERATORS

ROOT = Path(__file__).parents[1]
NEEDS_COMPILER = re.compile(r"^(import|from) (pypto|conformance)", re.MULTILINE)
FENCE = re.compile(r'^```(\w*)(?: title="(.+)")?\n((?s:.*?))^```$', re.MULTILINE)
FENCE_LINE = re.compile(r"^[\s>]*(?:```|~~~)", re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
NOT_RUN = ("text", "diff")
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")


class Example(NamedTuple):
    language: str
    file: str
    text: str


def compiler():
    python = Path(os.environ.get("COMPILER_PYTHON") or ROOT / ".venv-conformance" / "bin" / "python")
    if not python.exists():
        pytest.skip("the rest of the page needs the compiler, which `make compiler` installs")
    return python


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return LINK.findall(re.sub(r"`[^`]*`", "", prose(page)))


def examples(text):
    found = list(map(Example._make, FENCE.findall(text)))
    assert len(FENCE_LINE.findall(text)) == 2 * len(found), "a fence is indented, left open or oddly marked"
    return found


def pages_with_examples():
    """A page with no example gets no test, since that test would pass with nothing checked."""
    for page in PAGES:
        text = page.read_text("utf-8")
        fences = [Example._make(parts) for parts in FENCE.findall(text)]
        if any(example.language not in NOT_RUN for example in fences):
            is_slow = any(NEEDS_COMPILER.search(one.text) or "$ tilescope serve" in one.text for one in fences)
            yield pytest.param(page, id=page.name, marks=[pytest.mark.slow] * is_slow)


def test_links():
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert len(found) > len(PAGES)
    for page, name, anchor in found:
        target = page.parent / name if name else page
        assert target.exists(), f"{page.name}: {name}"
        assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


@pytest.mark.parametrize("page", [p for p in PAGES if FENCE_LINE.search(p.read_text("utf-8"))], ids=lambda p: p.name)
def test_no_fence_is_overlooked(page):
    assert examples(page.read_text("utf-8"))


@pytest.mark.parametrize(
    "text", ["1. Run:\n   ```sh\n   make\n   ```\n", "~~~sh\nmake\n~~~\n", "```sh\nmake\n", "```sh x\nmake\n```\n"]
)
def test_a_fence_that_would_be_overlooked_is_noticed(text):
    with pytest.raises(AssertionError, match="a fence is"):
        examples(text)


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_examples(page, cli, serve_without_listening, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_graphs", tmp_path / "sample_graphs")
    monkeypatch.chdir(tmp_path)
    reader = Reader(cli, serve_without_listening)
    with temporary_rules(), patch.dict(OPERATORS), patch.dict(TILINGS):
        for example in examples(page.read_text("utf-8")):
            reader.follow(example)
    if not reader.has_checked:
        pytest.skip("its only examples are commands of other programs")


@pytest.mark.parametrize(
    "example",
    [
        Example("console", "", "$ tilescope rules exp\nout = nonsense\n"),
        Example("console", "", "$ tilescope infer absent.json\n"),
        Example("sh", "", "tilescope infer GRAPH [--no-such-option]\n"),
        Example("sh", "", "make nonsense\n"),
        Example("sh", "", "tilescope nonsense\n"),
        Example("console", "", "tilescope rules exp\n"),
        Example("console", "", "$tilescope rules exp\n$ tilescope rules exp\n"),
        Example("", "", "tilescope rules\n"),
    ],
)
def test_a_wrong_example_is_noticed(example, cli):
    with pytest.raises(AssertionError):
        Reader(cli, serve=None).follow(example)


class Reader:
    """Does what a page says, from the top, in the working folder."""

    def __init__(self, cli, serve):
        self.cli, self.serve, self.names = cli, serve, {}
        self.has_checked = False

    def follow(self, example):
        if example.file:
            Path(example.file).parent.mkdir(parents=True, exist_ok=True)
            Path(example.file).write_text(example.text, "utf-8")
        self.has_checked |= example.language not in ("sh", *NOT_RUN)
        match example.language:
            case "console":
                assert example.text.startswith("$ "), f"this example must start with a command:\n{example.text}"
                for command, shown in COMMAND.findall(example.text):
                    self.run(command, shown)
            case "sh":
                for line in example.text.splitlines():
                    self.check_usage(line)
            case "python" if example.file:
                compile(example.text, example.file, "exec")
            case "python" if NEEDS_COMPILER.search(example.text):
                subprocess.run([compiler(), "-c", example.text], cwd=ROOT, check=True)
            case "python":
                exec(example.text, self.names)
            case "json" if '"tilescope":' in example.text:
                assert not tilescope.infer(open_graph(example.text.encode(), "example")).errors
            case "json" | "jsonl":
                for line in example.text.splitlines() if example.text.count("}\n{") else [example.text]:
                    json.loads(line)
            case "toml":
                tomllib.loads(example.text)
            case language:
                assert language in NOT_RUN, f"this example needs a known language:\n{example.text}"

    def run(self, command, shown):
        """The page may leave lines out, and parts of a line at … or at several spaces."""
        program, *words = shlex.split(command, comments=True)
        if program == "tilescope" and re.search(r"\.py(::|$)", "".join(words[1:2])):
            words += ["--python", str(compiler())]
        if program == "tilescope" and words[0] == "serve":
            status, out, err = self.serve(*words)
        elif program == "tilescope" and not {"|", ">", "<", "--version", "--help"} & set(words):
            status, out, err = self.cli(*words)
        else:
            status, out, err = self.run_in_shell(command, program, words)
        assert status == 0 or (status == 1 and program == "tilescope") or "error" in shown, f"{command}\n{err}"
        printed = iter((out + err).splitlines())
        for line in shown.splitlines():
            if pattern := ".*".join(re.escape(part) for part in re.split(r"\s*…\s*|\s{2,}", line.strip()) if part):
                assert any(re.search(pattern, other) for other in printed), f"{command}\n{line}\nis not in\n{out}{err}"

    def run_in_shell(self, command, program, words):
        is_script = program == "python" and Path(words[0]).is_file()
        python = compiler() if is_script and NEEDS_COMPILER.search(Path(words[0]).read_text()) else Path(sys.executable)
        path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path})
        return done.returncode, done.stdout, done.stderr

    def check_usage(self, line):
        """For a command that needs the reader's own files, the network or a long time."""
        match shlex.split(line, comments=True):
            case ["make", target, *_]:
                assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE), line
            case ["tilescope", command, *words] if not command.startswith("-"):
                known = set(re.findall(r"--[\w-]+", help_of(command)))
                assert set(re.findall(r"--[\w-]+", " ".join(words))) <= known, line
            case _:
                return
        self.has_checked = True


def help_of(command):
    with redirect_stdout(io.StringIO()) as text, pytest.raises(SystemExit) as stop:
        build_parser().parse_args([command, "--help"])
    assert stop.value.code == 0, f"there is no command {command}"
    return text.getvalue()
