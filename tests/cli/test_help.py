import re
import shlex
import shutil
import tarfile
import tomllib
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

import tilescope
from graphs import SAMPLES
from tilescope.cli import main
from tilescope.cli.arguments import build_parser

COMMANDS = re.findall(r"^    (\w+) ", build_parser().format_help(), re.MULTILINE)


def printed(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code, *capsys.readouterr()


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("desk")
    with tarfile.open(SAMPLES / "three_tiles.tar.xz") as archive:
        archive.extractall(folder / "output", filter="data")
    shutil.copytree(folder / "output", folder / "fixed")
    shutil.copy(SAMPLES / "tail_tile.json", folder / "graph.json")
    (folder / "my_rules.py").write_text("import tilescope\n")
    (folder / "cases.jsonl").write_text('{"op": "Relu", "inputs": [{"shape": [2]}]}\n')
    shutil.copytree(files("tilescope.lessons") / "course", folder / "lessons")
    seeded = tilescope.run(tilescope.load(folder / "output"))
    np.savez(folder / "in.npz", **seeded.inputs)
    np.savez(folder / "want.npz", **seeded.outputs)
    return folder


@pytest.mark.parametrize("command", [pytest.param(c, marks=[pytest.mark.slow] * (c == "serve")) for c in COMMANDS])
def test_the_examples_of_each_command_run(command, cli, serve_without_listening, capsys, desk, monkeypatch):
    monkeypatch.chdir(desk)
    run = serve_without_listening if command == "serve" else cli
    examples = re.findall(r"^  tilescope (.*)", printed(capsys, command, "--help")[1], re.MULTILINE)
    assert len(examples) >= 2
    for example in (each for each in examples if "test_norm.py" not in each):  # tests/compile runs such files.
        words = shlex.split(example, comments=True)
        status, _, err = run(*words)
        assert (words[0], status, err) == (command, 0, ""), example


def test_the_first_help_has_an_example_of_every_command(capsys):
    assert sorted(re.findall(r"^  tilescope (\w+)", printed(capsys, "--help")[1], re.MULTILINE)) == sorted(COMMANDS)
    assert {"serve", "op"} < set(COMMANDS)


def test_version(capsys):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert printed(capsys, "--version") == (0, f"tilescope {project['version']}\n", "")


def test_a_wrong_argument_is_named_as_text(capsys):
    status, out, err = printed(capsys, "rules", "--\x1b[2J")
    assert (status, out) == (2, "")
    assert err.endswith("error: unrecognized arguments: --\\x1b[2J\n")
