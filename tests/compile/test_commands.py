"""The commands that read graphs take a kernel's own file too."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sources import DOUBLE, LOSES_TAIL, write_source
from tilescope.compile import child
from tilescope.graph.record import RECORD_FILE

TESTS = """
import pytest
def test_plain():
    run_double()
@pytest.mark.parametrize("width", [64, 128])
def test_widths(width, tmp_path):
    run_double(width=width)
class TestGroup:
    def test_member(self):
        run_double(factor=5.0)
"""


@pytest.fixture
def file(tmp_path):
    return write_source(tmp_path, DOUBLE, "run_double()")


def test_infer_report_render_and_list(warm_cli, file, tmp_path):
    status, out, _ = warm_cli("infer", file, "--format", "json", "--bind", "x.shape[0]=19", "--bind", "i=1")
    assert status == 0
    assert [3, 64] in [tensor["value"] for tensor in json.loads(out)["functions"][0]["tensors"]]
    assert "UB" in warm_cli("report", file)[1]
    assert warm_cli("render", file, "-o", tmp_path / "graph.dot")[0] == 0
    assert "MULS" in (tmp_path / "graph.dot").read_text()
    assert "CodegenPreproc" in warm_cli("list", file)[1]


def test_diff_of_two_files_and_of_one_pass(warm_cli, file, tmp_path):
    changed = write_source(tmp_path, DOUBLE.replace("block * factor", "block + factor"), "run_double()", name="b.py")
    same = write_source(tmp_path, DOUBLE, "run_double()", name="c.py")
    status, out, _ = warm_cli("diff", file, changed, "--pass", "tensor")
    assert (status, "ADDS" in out) == (1, True)
    assert warm_cli("diff", file, same, "--pass", "tensor")[0] == 0
    assert warm_cli("diff", file, "--pass", "ExpandFunction")[0] == 1


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        (["--pass", "tensor"], 1, 1),
        (["--pass", "OoOSchedule"], 2, 5),
        (["--pass", "Oooschedule"], 30, 50),
        ([], 30, 50),
    ],
)
def test_only_the_needed_passes_are_dumped(warm_cli, file, tmp_path, options, least, most):
    assert warm_cli("infer", file, "--keep", tmp_path / "kept", *options)[0] == 0
    assert least <= len(list(tmp_path.glob("kept/double/Pass_*"))) <= most


def test_a_kept_run_gives_the_same_answer(warm_cli, file, tmp_path):
    for options in ([], ["--pass", "OoOSchedule"]):
        whole = tmp_path / "whole"
        warm_cli("list", file, "--keep", whole)
        assert warm_cli("infer", file, *options)[1] == warm_cli("infer", whole, *options)[1]


def test_keep_replaces_only_its_own_runs(warm_cli, file, tmp_path):
    precious = tmp_path / "kept" / "double" / "notes.txt"
    precious.parent.mkdir(parents=True)
    precious.write_text("mine")
    status, _, errors = warm_cli("infer", file, "--pass", "tensor", "--keep", tmp_path / "kept")
    assert (status, "not a run that Tilescope kept" in errors, precious.read_text()) == (2, True, "mine")


@pytest.mark.parametrize(
    ("test", "kernels"),
    [("test_plain", 1), ("test_widths", 2), ("test_widths[128]", 1), ("TestGroup::test_member", 1)],
)
def test_one_test_is_run(warm_cli, tmp_path, test, kernels):
    file = write_source(tmp_path, DOUBLE, TESTS)
    warm_cli("list", f"{file}::{test}", "--pass", "tensor", "--keep", tmp_path / "kept")
    assert len(list(tmp_path.glob(f"kept/*/{RECORD_FILE}"))) == kernels


def test_a_missing_test_and_a_file_without_calls(warm_cli, tmp_path):
    file = write_source(tmp_path, DOUBLE, TESTS)
    status, _, errors = warm_cli("infer", f"{file}::test_plian")
    assert (status, "test_plain, test_widths" in errors) == (2, True)
    status, _, errors = warm_cli("infer", file)
    assert (status, "called no kernel" in errors, "kernel.py::test_plain" in errors) == (2, True, True)


def test_a_cold_start_takes_arguments_and_neighbours_and_leaves_nothing(compiler_python, tmp_path):
    folder = tmp_path / "我的 内核"
    folder.mkdir()
    write_source(folder, LOSES_TAIL, name="neighbour.py")
    write_source(folder, "import sys, neighbour", "neighbour.run_double(width=int(sys.argv[2]))", name="主.py")
    (tmp_path / "torch.py").write_text("raise SystemExit('the working folder was on the path')")
    before = sorted(tmp_path.rglob("*"))
    command = [sys.executable, "-P", "-m", "tilescope", "infer", "我的 内核/主.py", "--python", compiler_python]
    command += ["--", "--width", "192"]
    environment = os.environ | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "192]" in done.stdout
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("encoding", "newline", "status"), [("utf-8-sig", "\r\n", 0), ("gbk", "\n", 0), ("utf-16", "\r\n", 2)]
)
def test_a_file_as_editors_save_it(warm_cli, file, encoding, newline, status):
    text = "# coding: gbk\n" * (encoding == "gbk") + "# 加倍\n" + file.read_text()
    file.write_text(text, encoding=encoding, newline=newline)
    found, _, errors = warm_cli("check", file, "--pass", "tensor")
    assert (found, "not Python source text" in errors) == (status, status == 2)


def test_a_python_without_the_compiler_gets_the_command_to_install_it(cli, file, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    status, _, errors = cli("infer", file, "--python", tmp_path / "bare")
    assert status == 2
    assert f"{tmp_path}/bare/bin/python -m pip install pypto==0.2.0 torch numpy" in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["missing.py"], "missing.py"), (["{file}", "--python", "nowhere/python"], "there is no such program")],
)
def test_bad_input(cli, file, arguments, cause):
    status, _, errors = cli("infer", *[argument.format(file=file) for argument in arguments])
    assert (status, cause in errors) == (2, True)


@pytest.mark.parametrize("module", sorted(Path(child.__file__).parent.glob("*.py")), ids=lambda path: path.name)
def test_the_child_needs_neither_tilescope_nor_a_new_python(module):
    tree = ast.parse(module.read_text("utf-8"), feature_version=(3, 9))
    imported = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level]
    imported += [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in imported} <= {*sys.stdlib_module_names, "pypto", "torch", "pytest"}
