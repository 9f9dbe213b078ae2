"""The hunt's kernels, its shrinker and its command."""

import ast
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tilescope
from conformance.hunt import steps
from conformance.hunt.drawing import draw
from conformance.hunt.journal import remembered
from conformance.hunt.program import TAIL, UNTOUCHED, Call, Program
from conformance.hunt.search import Outcome, Tried
from conformance.hunt.shrinking import shrink
from conformance.hunt.steps import Axis, Type
from conformance.hunt.trial import breaking_pass, guilty_pass, wrong
from conformance.hunt.written import written
from graphs import SAMPLES

ROOT = Path(__file__).parents[2]


def test_a_few_seeds_use_every_kind_of_step_and_repeat_themselves():
    programs = [draw(seed) for seed in range(30)]
    assert {type(step) for program in programs for step in program.steps} == set(steps.Step.__subclasses__())
    assert all(ast.parse(program.source) for program in programs)
    assert draw(7).source == programs[7].source


@pytest.mark.parametrize("axis", [Axis(16, 1), Axis(4, 1, -6), Axis(68, 4, 4), Axis(8, 2, -1), Axis(5)])
def test_the_text_of_a_valid_size_has_its_value(axis):
    text = re.sub(r"\.(min|max)\((\d+)\)", r".clip(\1=\2)", str(axis))
    text = text.replace("min=", "MAX=").replace("max=", "min=").replace("MAX=", "max=")
    assert [eval(text, {"n": np.int64(n)}) for n in range(1, 17)] == [axis.valid(n) for n in range(1, 17)]


def test_the_expected_numbers_leave_out_what_is_not_valid():
    load = steps.Load(Type((TAIL, Axis(8))), moves=True)
    program = Program((load, steps.Window(0, 4, 8, inputs=(0,)), steps.Elementwise(inputs=(1,))), (2,))
    arguments, expected = program.calls[0]
    x, y = arguments["x0"], expected["y0"]
    assert (x.shape, y.shape) == ((21, 8), (16, 8))
    assert (y[:8] == x[4:12] + 1).all() and (y[8] == x[20] + 1).all() and (y[9:] == UNTOUCHED).all()


def test_shrinking_leaves_only_what_the_failure_needs():
    def has_reshape(program):
        return any(isinstance(step, steps.Reshape) for step in program.steps)

    large = max(filter(has_reshape, map(draw, range(20))), key=lambda program: len(program.steps))
    small = shrink(large, has_reshape)
    assert len(large.steps) > 10
    assert [type(step) for step in small.steps if not isinstance(step, steps.Load)] == [steps.Reshape]
    assert len(small.outputs) == 1


def test_both_searches_name_the_pass_that_breaks_the_sample():
    run, x = tilescope.load(SAMPLES / "lost_zeros.tar.xz"), np.full((16, 32), 2, np.float32)
    calls = [Call({"x": x}, {"y": np.where(np.arange(16)[:, None] < 12, x, 0) + 1})]
    assert (wrong(run, None, calls), wrong(run, "last", calls)) == ("", "y[12, 0] is 3, and should be 1")
    assert guilty_pass(run, calls) == breaking_pass(run, calls) == "RemoveRedundantOp"


def test_a_result_is_worked_out_once_for_each_source(tmp_path):
    results = iter([Tried(Outcome.AGREES), Tried(Outcome.REFUSED)])
    found = [remembered(tmp_path, Tried, source, lambda: next(results)).outcome for source in "aba"]
    assert found == [Outcome.AGREES, Outcome.REFUSED, Outcome.AGREES]


def test_each_kernel_for_a_fix_names_another_commit():
    commits = [kernel.subject for kernel in written("fixes.py").values()]
    assert len(set(commits)) == len(commits) >= 30
    assert all(re.fullmatch("[0-9a-f]{9}", commit) for commit in commits)


@pytest.mark.slow
def test_the_command_shrinks_a_miscompile_and_names_its_bug(compiler_python, tmp_path):
    command = [compiler_python, "-m", "conformance", "--hunt", "2", "--seed", "6", "--cache", tmp_path]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "engine")}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "  right: 1\n  miscompiled: 1\n" in done.stdout
    assert "ReplaceTensor, tile-in-two-places: 1 (seeds 7)" in done.stdout
    assert "pypto.concat([v0, v0], 2)" in done.stdout
