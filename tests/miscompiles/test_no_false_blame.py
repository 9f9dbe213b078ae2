"""Rounding, a kernel's own fault and a graph that cannot be run are no miscompile."""

import tarfile

import numpy as np
import pytest

import tilescope
from graphs import SAMPLES
from tilescope.inference.opcodes import computes, temporary_opcodes
from tilescope.miscompiles.progression import Progression
from tilescope.rules.tile.numeric.interface import NotRunnableError


@pytest.mark.parametrize(
    ("name", "exact"), [("cancels_in_bf16", False), ("floors_a_sum", False), ("floors_a_sum", True)]
)
def test_rounding_is_no_miscompile(name, exact, load):
    run = load(name)
    first, last = (tilescope.run(run, pass_name=stage, exact=exact).outputs["y"] for stage in (None, "last"))
    assert np.abs(first.astype(float) - last.astype(float)).max() >= 0.5
    findings = tilescope.check(run)
    assert (findings.verdict, findings.checked.compared.sizes) == ("passed", 1)


def test_a_kernel_that_is_wrong_keeps_its_error_and_the_compiler_is_not_blamed():
    run = tilescope.load(SAMPLES / "lost_tail.tar.xz")
    findings = tilescope.check(run)
    assert [each.code for each in findings if each.severity != "note"] == ["padding-leak"]
    assert findings.checked.compared is None
    progression = Progression(run, lambda: findings)
    list(progression.work())
    assert not progression.results and "the kernel itself has a fault" in str(progression.obstacle)


def test_a_fault_that_a_later_pass_repairs_is_a_warning(load):
    run = load("two_products")
    assert tilescope.check(run, tensor_only=True)[0].code == "padding-leak"
    (found,) = [each for each in tilescope.check(run) if each.severity != "note"]
    assert (found.code, found.severity) == ("repaired", "warning")
    assert str(found.message).startswith("the later pass MergeViewAssemble repairs this padding-leak")


def test_a_last_graph_that_cannot_be_run_is_undecided(load):
    def refuse(_step):
        raise NotRunnableError("the attribute {name} is missing", name="mode")

    with temporary_opcodes():
        computes("PAIRSUM")(refuse)
        findings = tilescope.check(load("floors_a_sum"))
    assert findings.verdict == "undecided" and findings.checked.compared is None
    assert "not compared with the tensor graph: the attribute mode is missing" in str(findings[-1].message)


def test_only_sizes_that_meet_the_preconditions_are_run(load):
    findings = tilescope.check(load("sums_a_prefix"), assume=["counts[g] >= 24"])
    lengths = [n for bound in findings.checked.compared.bounds for name, n in bound.items() if "counts[" in name]
    assert findings.verdict == "passed" and min(lengths) >= 24
    bounds = tilescope.check(load("branches_late"), assume=["x.shape[0] % 16 == 0"]).checked.compared.bounds
    assert len(bounds) > 1 and all(bound["x.shape[0]"] % 16 == 0 for bound in bounds)


def test_a_damaged_last_dump_is_undecided_and_is_named(cli, runs, tmp_path):
    with tarfile.open(runs / "cancels_in_bf16.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    leaf = next(tmp_path.rglob("After_036_*LEAF*.json"))
    leaf.write_bytes(leaf.read_bytes()[:200])
    status, out, _ = cli("check", tmp_path, "--strict")
    assert status == 3 and leaf.name in out and "was not compared" in out
