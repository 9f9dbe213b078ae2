"""The slips that are made in a kernel's source, and how they are scored."""

import ast
import subprocess
from pathlib import Path

import numpy as np
import pytest

from conformance.slips import store
from conformance.slips.edits import Kind, choose, find_sites
from conformance.slips.executing import Effect, Executed, differing
from conformance.slips.scoring import Alarm, Checked, Score, meets_target, new_alarms, summary

SUMS = """\
import pypto
import torch
from pypto import DT_FP32, DT_INT32, DYNAMIC, Tensor


def block_of(x, row, left):
    return pypto.view(x, [16, 64], [row, 0], valid_shape=[left,
                                                          64])  # 尾块


def unused(n):
    return (n + 7) // 8


@pypto.frontend.jit
def sums(x: Tensor([DYNAMIC, 64], DT_FP32), lengths: Tensor([DYNAMIC], DT_INT32), y: Tensor([DYNAMIC, 64], DT_FP32)):
    pypto.set_vec_tile_shapes(16, 64)
    for s in pypto.loop(lengths.shape[0], name="sequences", idx_name="s"):
        total = pypto.tensor([1, 64], DT_FP32, "total")
        total[:] = pypto.full([1, 64], 0.0, DT_FP32)
        for p in pypto.loop((lengths[s] + 15) // 16, name="blocks", idx_name="p"):
            row = p * 16
            total[:] = total + pypto.sum(block_of(x, s * 64 + row, (lengths[s] - p * 16).min(16)), 0, True)
        pypto.assemble(total * 0.5, [s, 0], y)


def test_sums():
    sums(torch.rand(128, 64), torch.tensor([64, 64], dtype=torch.int32), torch.zeros(2, 64))
    raise RuntimeError("what follows the call is never run")


def test_sums_again():
    raise RuntimeError(sums)
"""


def slips(statement, kind):
    source = f"for i in pypto.loop(count):\n    {statement}\n"
    return {edit.new for site in find_sites(source, [2]) for edit in site if edit.kind is kind}


@pytest.mark.parametrize(
    ("statement", "kind", "expected"),
    [
        ("c = (n + 31) // 32", Kind.ROUNDED_DOWN, {"n // 32"}),
        ("c = (a - b + t[0] - 1) // t[0]", Kind.ROUNDED_DOWN, {"(a - b) // t[0]"}),
        ("c = (n + (t - 1)) // t", Kind.ROUNDED_DOWN, {"n // t"}),
        ("c = pypto.ceildiv(n, t)", Kind.ROUNDED_DOWN, {"n // t"}),
        ("c = pypto.loop(0, n, t)", Kind.ROUNDED_DOWN, {"n // t * t"}),
        ("c = (n + 30) // 32 + (n + u - 1) // t", Kind.ROUNDED_DOWN, set()),
        ("v = pypto.view(x, [t, 8], [0, 0], valid_shape=[n, 8])", Kind.VALID_SHAPE, {"valid_shape=None"}),
        ("v = pypto.view(x, [t, 8], [0, 0], valid_shape=[t, 8])", Kind.VALID_SHAPE, set()),
        ("left = (n - i * t).min(t)", Kind.TAIL, {"n"}),
        ("left = pypto.min(t, n - state.i * t)", Kind.TAIL, {"n"}),
        ("left = (n - 1).min(t)", Kind.TAIL, set()),
        ("left = (n - i).min(t)", Kind.BOUND, {"(n - i) + 1", "(n - i) - 1"}),
        ("c = pypto.loop(2, n, 1)", Kind.BOUND, {"n + 1", "n - 1"}),
        ("c = pypto.loop(n < k)", Kind.BOUND, {"n <= k"}),
        ("at = t * i; v = x.view([t], [at + 1])", Kind.STRIDE, {"i", "i * (t // 2)", "i * t * 2"}),
        ("pypto.assemble(v, [i * t], y)", Kind.STRIDE, {"i", "i * (t // 2)", "i * t * 2"}),
        ("v = pypto.view(x, [i * t], [h * t])", Kind.STRIDE, set()),
    ],
)
def test_each_kind_is_made_where_it_fits(statement, kind, expected):
    assert slips(statement, kind) == expected


def test_a_slip_moves_no_line_and_stays_in_lines_that_run():
    sites = find_sites(SUMS, [7, *range(16, 25)])
    assert [edit.new for site in sites for edit in site if edit.kind is Kind.ROUNDED_DOWN] == ["lengths[s] // 16"]
    assert any(edit.start[0] < edit.end[0] for site in sites for edit in site)
    for edit in (edit for site in sites for edit in site):
        changed = edit.applied(SUMS)
        assert [node.lineno for node in ast.parse(changed).body] == [node.lineno for node in ast.parse(SUMS).body]
        assert changed != SUMS


def test_a_higher_limit_only_adds_slips():
    sites = [("sums.py", site) for site in find_sites(SUMS, range(40))]
    assert set(choose(sites, 1, 0)) < set(choose(sites, 2, 0))


def test_rounding_is_no_difference():
    expected = np.array([1.0, 2.0, np.nan, 4.0], np.float32)
    assert differing(expected, np.array([1.001, 2.0, np.nan, 4.0], np.float32)) == 0
    assert differing(expected, np.array([1.2, 2.0, 3.0, 4.0], np.float32)) == 2
    assert differing(np.array([1000, 5]), np.array([1001, 5])) == 1


def test_only_an_alarm_that_the_original_lacks_is_new():
    def checked(*alarms):
        return Checked("", "failed", alarms, 0)

    warning, error = (Alarm("output-gap", is_error, "k.py:3", "a gap") for is_error in (False, True))
    reworded, elsewhere = Alarm("output-gap", False, "k.py:3", "another gap"), Alarm("output-gap", False, "k.py:4", "")
    assert new_alarms(checked(warning), checked(reworded, elsewhere, error)) == [elsewhere, error]
    assert new_alarms(checked(error), checked(warning)) == []


def test_a_miss_is_listed_and_a_harmless_slip_does_not_count():
    slip, passed = store.Slip(Kind.TAIL, "k.py", 3, "n - i", "n"), Checked("", "passed", (), 0)
    missed = Score("k/missed", slip, Executed(Effect.REAL, "y differs", "n = 5"), passed)
    caught = missed._replace(name="k/caught", new=[Alarm("read-outside", True, "k.py:3", "")])
    scores = [missed, *[caught] * 8, Score("k/harmless", slip, Executed(Effect.HARMLESS))]
    text = "\n".join(summary(scores))
    assert "k/missed" in text and "At n = 5: y differs" in text and "k/caught" not in text
    assert "all 10 9 8 (89%)" in " ".join(text.split())
    assert (meets_target(scores), meets_target([*scores, caught]), meets_target([])) == (False, True, False)


@pytest.mark.slow
def test_slips_that_the_recorded_call_hides_are_found_real(tmp_path, compiler_python):
    (tmp_path / "sums.py").write_text(SUMS, encoding="utf-8")
    kept = tmp_path / "kept"
    command = [
        compiler_python,
        "-m",
        "conformance",
        "--mutate",
        tmp_path / "sums.py",
        "--keep",
        kept,
        "--per-kind",
        "1",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "test_sums: sums.sums with" in done.stdout and "test_sums_again" not in done.stdout, done.stderr
    (kernel,) = store.kernels(kept)
    kinds = {store.load(each / store.SLIP, store.Slip).kind: each for each in store.mutants(kernel)}
    for kind in (Kind.ROUNDED_DOWN, Kind.VALID_SHAPE, Kind.TAIL):
        executed = store.load(kinds[kind] / store.EXECUTION, Executed)
        assert (executed.effect, executed.trial.startswith("lengths = ")) == (Effect.REAL, True)
        assert (kinds[kind] / store.FINDINGS).exists()
