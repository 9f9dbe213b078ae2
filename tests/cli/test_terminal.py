"""What the commands do on a terminal, and in a pipe whose reader has gone."""

import io
import json
import os
import sys
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from graphs import SAMPLES
from tilescope.cli import main
from tilescope.cli import progress as progress_module
from tilescope.cli.output import say
from tilescope.cli.progress import progress

FAULTY, SMALL = SAMPLES / "stale_shape.json", SAMPLES / "tail_tile.json"
HOSTILE = "\x1b]0;title\x07\x9b2J\u202e"


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.changed = threading.Condition()

    def isatty(self):
        return True

    def write(self, text):
        with self.changed:
            self.changed.notify_all()
            return super().write(text)

    def wait_for(self, text):
        with self.changed:
            assert self.changed.wait_for(lambda: text in self.getvalue(), timeout=60)

    def screen(self):
        """The lines that are left once each carriage return has been obeyed."""
        lines = []
        for written in self.getvalue().split("\n"):
            line = ""
            for part in written.split("\r"):
                line = part + line[len(part) :]
            lines.append(line.rstrip())
        return lines


@pytest.fixture(autouse=True)
def colour_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)


@contextmanager
def on_terminal():
    with redirect_stdout(Terminal()) as terminal, redirect_stderr(terminal):
        yield terminal


def shown(*arguments):
    with on_terminal() as terminal:
        main(list(map(str, arguments)))
    return terminal.getvalue()


def test_long_work_shows_a_line_that_gives_way_to_messages_and_is_wiped(monkeypatch):
    monkeypatch.setattr(progress_module, "DELAY_SECONDS", 0)
    with on_terminal() as terminal, progress("Checking") as report:
        terminal.wait_for("Checking… 00:")
        say("a message")
        report(2, 5)
        terminal.wait_for("2/5")
    assert terminal.screen() == ["a message", ""]


def test_quick_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress_module, "DELAY_SECONDS", 600)
    with on_terminal() as terminal, progress("Checking") as report:
        report(1, 2)
    assert terminal.getvalue() == ""


def test_a_pipe_gets_no_progress(capsys, monkeypatch):
    monkeypatch.setattr(progress_module, "DELAY_SECONDS", 0)
    before = set(threading.enumerate())
    with progress("Checking"):
        assert set(threading.enumerate()) <= before
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("name", "value"), [("NO_COLOR", "1"), ("TERM", "dumb")])
@pytest.mark.parametrize("arguments", [["check", FAULTY], ["infer", "absent.json"]], ids=["finding", "error"])
def test_colour_can_be_turned_off(arguments, name, value, monkeypatch, cli):
    assert "\x1b[1;3" in shown(*arguments)
    assert "\x1b" not in "".join(cli(*arguments)[1:])
    monkeypatch.setenv(name, value)
    assert "\x1b" not in shown(*arguments)


@pytest.mark.parametrize(
    "words",
    [
        "infer", "infer --format csv", "infer --format json", "check", "check --format json", "report",
        "report --format json", "list", f"diff {SMALL}", f"diff {SMALL} --format json", "render --format dot -o -",
    ],
)  # fmt: skip
def test_names_stay_text(words, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    operation = {"op": f"OP{HOSTILE}", "in": [HOSTILE], "out": [f"y{HOSTILE}"], "label": HOSTILE, "subgraph": 0}
    graph = {"tilescope": 1, "name": HOSTILE, "tensors": {HOSTILE: {"shape": [4]}}, "operations": [operation]}
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    command, *options = words.split()
    text = shown(command, tmp_path / "graph.json", *options)
    assert "title" in text
    assert not set(text) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--help"], 0),
        (["--version"], 0),
        (["infer", SMALL], 0),
        (["infer", SMALL, "--format", "csv"], 0),
        (["render", SMALL, "--format", "dot", "-o", "-"], 0),
        (["check", SAMPLES / "lost_tail.tar.xz"], 1),
        (["diff", SMALL, FAULTY], 1),
        (["report", SMALL], 0),
        (["list", SMALL], 0),
        (["rules"], 0),
        (["op", "--list"], 0),
        (["op", "Relu", "--format", "json"], 0),
    ],
)
def test_a_closed_pipe_ends_quietly_with_the_commands_own_status(arguments, status, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    # Closing the stream flushes it, as Python does on exit.
    with os.fdopen(writer, "w") as pipe, redirect_stdout(pipe), pytest.raises(SystemExit) as stop:
        sys.exit(main(list(map(str, arguments))))
    assert (stop.value.code, capsys.readouterr().err) == (status, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_is_an_error(cli):
    with Path("/dev/full").open("w") as full, redirect_stdout(full):
        status, _, err = cli("rules", "--format", "csv")
    assert (status, err) == (2, "error: standard output: it cannot be written: No space left on device.\n")
