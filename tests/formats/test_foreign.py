"""Files that are not read, standard input, and the names in a zip."""

import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tilescope
from graphs import SAMPLES
from tilescope.formats.runs import open_bytes, open_path

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
GRAPH = (SAMPLES / "tail_tile.json").read_bytes()


def zip_of(name, data=GRAPH, system=3):
    """`name` is bytes, and is not marked as UTF-8."""
    content, stand_in = io.BytesIO(), zipfile.ZipInfo("#" * len(name))
    stand_in.create_system = system
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(stand_in, data)
    return content.getvalue().replace(b"#" * len(name), name)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("Screen Shot.PNG", PNG, "a picture.*Open a PyPTO output folder"),
        ("resnet.om", b"IMOD\0\1\0\0\xff\xfe", "offline model.*Open the ONNX model"),
        ("model.onnx", b"version https://git-lfs", "ONNX model, but it is damaged.*git lfs pull"),
        ("model.onnx", bytes(64), "ONNX model, but it is damaged"),
        ("model.onnx", b"\x08\x07\x3a\xff\x01cut", "like an ONNX model.*cut off"),
        ("model.onnx", b"", "empty"),
        ("ge_proto_00001_graph_0_Build.txt", b'graph {\n name: "g"\n}', "Graph Engine.*tilescope op"),
        ("op_summary_20260101.csv", b"Op Name,Task Duration(us)\n", "profiler's report.*timings"),
        ("trace_view.json", b'[{"ph": "X"}]', "profiler's report"),
        ("week-1.toml", b"lesson = 1\n", "a lesson.*--lessons"),
        ("weights.pt", zip_of(b"archive/data.pkl"), "another framework.*Export the model"),
        ("run.7z", b"7z\xbc\xaf\x27\x1c", "Unpack the archive"),
        ("run.zip", b"<html>Sign in</html>", "an archive, but it is damaged"),
        ("graph.txt", b"{'tilescope': 1}", "line 1, column 2: this is not JSON"),
    ],
)
def test_a_file_that_is_not_read_is_named_with_what_to_do(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    for read in (lambda: open_path(tmp_path / name), lambda: open_bytes(data, name)):
        with pytest.raises(tilescope.InputError, match=f"{name}: .*{words}"):
            read()


@pytest.mark.parametrize("name", ["graph.png", "graph.onnx", "graph.zip", "ge_proto_1.txt"])
def test_a_graph_opens_whatever_its_name(name):
    assert open_bytes(GRAPH, name)[name].function.operations


def test_a_missing_file_is_missing_whatever_its_name(tmp_path):
    with pytest.raises(tilescope.InputError, match="No such file"):
        tilescope.load(tmp_path / "model.om")


@pytest.mark.parametrize(
    ("name", "encoding", "system"),
    [
        ("运行/尾块.json", "gbk", 0),
        ("运行/尾块.json", "gbk", 3),
        ("运行/尾块.json", "utf-8", 3),
        ("目录/a.json", "gbk", 0),  # These bytes are valid UTF-8 too.
        ("淺/a.json", "gbk", 0),  # Its second byte is a backslash.
        ("é.json", "cp437", 0),
    ],
)
def test_the_names_in_a_zip_are_readable(name, encoding, system):
    runs = open_bytes(zip_of(name.encode(encoding), system=system), "runs.zip")
    assert list(runs) == [name]
    assert runs[name].function.operations


@pytest.mark.parametrize(
    ("command", "sample"), [("check", "lost_tail.tar.xz"), ("infer", "wide_layer.json.gz"), ("list", "tail_tile.json")]
)
def test_a_dash_reads_standard_input(cli, monkeypatch, command, sample):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((SAMPLES / sample).read_bytes())))
    (status, output, _), expected = cli(command, "-"), cli(command, SAMPLES / sample)
    assert (status, output.splitlines()[0]) == (expected[0], expected[1].splitlines()[0])


def test_a_dash_does_not_wait_for_a_keyboard(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda self: True})())
    status, _, errors = cli("check", "-")
    assert (status, "<stdin>: nothing is sent to it" in errors) == (2, True)


_INTERRUPT_AN_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, what: event == "import" and what[0] == "msgspec" and signal.raise_signal(signal.SIGINT))
"""


@pytest.mark.parametrize(
    ("arguments", "is_quiet"), [(["-m", "tilescope", "rules"], True), (["bin/tilescope"], True), (["own.py"], False)]
)
def test_ctrl_c_during_start_up_ends_only_the_command_quietly(tmp_path, arguments, is_quiet):
    (tmp_path / "sitecustomize.py").write_text(_INTERRUPT_AN_IMPORT)
    (tmp_path / "bin").mkdir()
    for script in ("bin/tilescope", "own.py"):
        (tmp_path / script).write_text("from tilescope.cli import main")
    paths = os.pathsep.join([str(tmp_path), str(Path(tilescope.__file__).parents[1])])
    done = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, capture_output=True
    )
    assert (done.returncode, done.stderr) == (130, b"") if is_quiet else b"KeyboardInterrupt" in done.stderr
