"""`pytest --tilescope`"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pytest_tilescope
from sources import DOUBLE, LOSES_TAIL, line_of, write_source


def run_pytest(python, folder, *options):
    engine = str(Path(pytest_tilescope.__file__).parent)
    environment = os.environ | {"PYTHONPATH": engine, "COLUMNS": "400", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [python, "-m", "pytest", "-p", "pytest_tilescope", "-p", "no:cacheprovider", "-rA", *options]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_a_finding_fails_its_test_at_the_kernels_line(compiler_python, tmp_path, options):
    (tmp_path / "conftest.py").write_text("import torch_npu\n")
    right = """
    def test_right():
        run_double(37)
    def test_wrong_expectation():
        run_double()
        assert 1 == 2
    def test_lacks_an_operator():
        run_double()
        torch_npu.npu_unheard_of()
    def test_without_kernel():
        pass
    """
    write_source(tmp_path, DOUBLE, right, name="test_right.py")
    file = write_source(tmp_path, LOSES_TAIL, "def test_lucky():\n    run_double(32)", name="test_tail.py")
    before = sorted(tmp_path.iterdir())
    status, out = run_pytest(compiler_python, tmp_path, "--tilescope", *options)
    assert dict(map(reversed, re.findall(r"(?m)^(PASSED|FAILED) \S+::(\w+)", out))) == {
        "test_right": "PASSED", "test_wrong_expectation": "FAILED", "test_without_kernel": "PASSED",
        "test_lucky": "FAILED",
    }  # fmt: skip
    assert f"test_tail.py:{line_of(file, 'pypto.loop')}: error[unread-tail]" in out
    assert re.search(r"SKIPPED .* cannot run: torch_npu.npu_unheard_of", out)
    assert "1 passed, 2 failed, 1 undecided" in out
    assert (status, out.count("from the CPU"), sorted(tmp_path.iterdir())) == (1, 1, before)


def test_an_undecided_test_gives_exit_status_3(compiler_python, tmp_path):
    write_source(tmp_path, "def test_it():\n    torch_npu.npu_unheard_of()", name="test_it.py")
    assert run_pytest(compiler_python, tmp_path, "--tilescope")[0] == 3


def test_it_imports_nothing_while_it_is_off(tmp_path):
    (tmp_path / "test_it.py").write_text("import sys\ndef test_it():\n    assert 'tilescope' not in sys.modules\n")
    assert run_pytest(sys.executable, tmp_path)[0] == 0


def test_without_the_compiler_it_says_how_to_install_it(tmp_path):
    (tmp_path / "hiding.py").write_text("import sys\nsys.modules['pypto'] = None\n")
    status, out = run_pytest(sys.executable, tmp_path, "-p", "hiding", "--tilescope")
    assert (status, "pip install" in out, "Traceback" in out) == (4, True, False)


def test_each_test_answers_for_its_own_calls(compiler_python, tmp_path):
    stated = DOUBLE.replace("x.shape\n", "x.shape  # tilescope: requires rows >= 16\n")
    tests = [f"def test_{number}():\n    run_double({rows})" for number, rows in enumerate((32, 8, 32))]
    write_source(tmp_path, stated, *tests, name="test_stated.py")
    _, out = run_pytest(compiler_python, tmp_path, "--tilescope")
    assert sorted(re.findall(r"(?m)^(PASSED|FAILED) \S+::test_(\d)", out)) == [
        ("FAILED", "1"), ("PASSED", "0"), ("PASSED", "2"),
    ]  # fmt: skip
    assert "breaks the precondition rows >= 16: rows = 8" in out
    assert "requires rows >= 16" in out.partition("preconditions:")[2]
