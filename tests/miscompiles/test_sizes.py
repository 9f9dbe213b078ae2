"""The sizes reach every tile state and every branch, and the verdict says what they did not reach."""

import tilescope
from tilescope.miscompiles import survey


def heights(findings):
    return [bound["x.shape[0]"] for bound in findings.checked.compared.bounds]


def unreached(findings):
    return {each.kind: str(each.text) for each in findings.checked.left_out if "unreached" in each.kind}


def test_each_tile_of_each_branch_is_seen_partial_and_full(load):
    findings = tilescope.check(load("branches_late"))
    seen = {
        (block == 7, tile, min(rows, 4) == 4)
        for height in heights(findings)
        for block in range(-(-height // 16))
        for tile in range(4)
        if (rows := min(height - 16 * block, 16) - 4 * tile) > 0
    }
    assert len(seen) == 2 * 4 * 2 and not unreached(findings)
    assert len(heights(findings)) <= 12


def test_what_the_limit_of_work_keeps_out_is_named(load, monkeypatch):
    monkeypatch.setattr(survey, "MAX_SIZES", 2)
    findings = tilescope.check(load("branches_late"))
    assert len(heights(findings)) == 2
    assert unreached(findings)["unreached-bodies"].startswith(
        "1 branch or unrolled body that no size ran (at kernels.py"
    )
    assert "partial tile of 4 at kernels.py" in unreached(findings)["unreached-tiles"]


def test_more_effort_reaches_more(cli, runs, monkeypatch):
    monkeypatch.setattr(survey, "MAX_SIZES", 2)
    assert "--effort raises" in cli("check", runs / "branches_late.tar.xz")[1]
    assert "no size" not in cli("check", runs / "branches_late.tar.xz", "--effort", 10)[1]


def test_a_kernel_that_is_too_large_to_run_once_is_undecided(load, monkeypatch):
    for name in ("LEAST_WORK", "WORK_PER_STEP", "FIRST_TRIAL"):
        monkeypatch.setattr(survey, name, 0)
    findings = tilescope.check(load("floors_a_sum"))
    assert findings.verdict == "undecided" and "beyond the limit of work" in str(findings[-1].message)
