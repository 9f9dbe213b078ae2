"""Names from a file stay text in a terminal and in a spreadsheet."""

import csv
import io
import json

import pytest

from graphs import op, tile
from tilescope.render.text import aligned, as_csv

NAME = "=\x1b[2J\x9b\r\u202e<b>"


@pytest.mark.parametrize("command", ["infer", "check", "report", "list", "diff"])
def test_no_command_sends_a_control_character(cli, tmp_path, command):
    paths = [tmp_path / f"{size}{NAME}.json" for size in (9, 10)]
    for size, path in zip((9, 10), paths, strict=True):
        steps = [op(NAME, NAME, f"{NAME}y"), op("EXP", f"{NAME}y", "z")]
        graph = {"tilescope": 1, "name": NAME, "source": f"{NAME}.py", "tensors": {NAME: tile([8], str(size))}}
        graph["operations"] = [step | {"label": NAME, "line": 1, "subgraph": 0} for step in steps]
        path.write_text(json.dumps(graph))
    _, output, errors = cli(command, *paths[: 1 + (command == "diff")])
    assert "=\\x1b[2J" in output + errors
    assert not set("\x1b\x9b\r\u202e") & set(output + errors)


@pytest.mark.parametrize("name", ["=1+1", " +A1", "-A1", "@A1", "\t=1", "＝1"])
def test_no_cell_or_heading_is_a_formula(name):
    assert list(csv.reader(io.StringIO(as_csv([name], [[name], [-1]])))) == [[f"'{name}"], [f"'{name}"], ["-1"]]


def test_columns_line_up_past_wide_characters_and_a_very_long_cell():
    lines = aligned(["a", "b"], [["行数", 1], ["x" * 300, 2]]).split("\n")
    assert lines == ["a" + " " * 101 + "b", "行数" + " " * 98 + "1", "x" * 300 + "  2"]
