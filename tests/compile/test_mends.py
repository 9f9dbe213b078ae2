"""A mend is worked out on the graphs. Here the real compiler compiles the mended source."""

import pytest

import tilescope
from slipping import BLOCKS, CLAMPED, PAGES, STAGED, SUMMED, TWICE, slipped
from sources import IMPORTS, line_of
from tilescope.graph.record import RECORD_FILE

ROUNDED_DOWN = "(rows + TILE - 1) // TILE", "rows // TILE"
NO_RESHAPED_TAIL = "[TILE, 64], valid_shape=[left, 64],", "[TILE, 64],"
THROUGH_A_LIST = (
    "left = (rows - start).min(TILE)", "left = rows - start + 1\n        sizes = [left, 4, 16]",
    "valid_shape=[left, 4, 16]", "valid_shape=sizes",
)  # fmt: skip
SHORT_TAIL = "k, [16, 64], [at, 0], valid_shape=[(used", "k, [16, 64], [at, 0], valid_shape=[(used - 1"


def faults(findings):
    return [finding for finding in findings if finding.severity != "note"]


@pytest.fixture
def check(compiled):
    """Without the record, the run is as one that was made by hand, with its source beside it."""

    def run(text, *, has_record=True):
        (kernel,) = compiled(text).kernels
        if not has_record:
            (kernel.folder / RECORD_FILE).unlink()
        return tilescope.check(tilescope.load(kernel.folder))

    return run


def applied(mend, file):
    lines = file.read_text("utf-8").split("\n")
    for at, before, after in mend.changes:
        assert (at.file, lines[at.line - 1]) == (str(file), before)
        lines[at.line - 1] = after
    return "\n".join(lines).removeprefix(IMPORTS)


@pytest.mark.parametrize("kernel", [BLOCKS, PAGES, STAGED, SUMMED, TWICE], ids=range(5))
def test_the_kernels_are_right(check, kernel):
    assert check(kernel).verdict == "passed"


@pytest.mark.parametrize(
    ("kernel", "slip", "blamed", "written"),
    [
        (BLOCKS, ROUNDED_DOWN, "for block in", "count = (rows + TILE - 1) // TILE  # 块数"),
        (BLOCKS, ("(rows + TILE - 1)", "(rows + TILE - 2)"), "for block in", "count = (rows + TILE - 1) // TILE"),
        (BLOCKS, ("0, count, 1", "0, count - 1, 1"), "for block in", "pypto.loop(0, count, 1)"),
        (BLOCKS, ("0, count, 1", "1, count, 1"), "for block in", "pypto.loop(0, count, 1)"),
        (BLOCKS, ("(rows - start).min", "rows.min"), "cube =", "left = (rows - start).min(TILE)"),
        (BLOCKS, NO_RESHAPED_TAIL, "flat =", "[TILE, 64], valid_shape=[left, 64],  # Two axes"),
        (BLOCKS, ("0], valid_shape=[left, 64]", "0], valid_shape=[left - 1, 64]"), "factors =", "[left, 64])"),
        (BLOCKS, ("[block * TILE, 0], y", "[block * 8, 0], y"), "pypto.assemble", "[start, 0], y)"),
        (BLOCKS, (*ROUNDED_DOWN, *NO_RESHAPED_TAIL), "for block in", "valid_shape=[left, 64],  # Two axes"),
        (PAGES, ("ceil_div(lengths[s], size)", "lengths[s] // size"), "for p in", "(lengths[s] + size - 1) // size"),
        (PAGES, ("walk.length - p * size", "walk.length"), "return pypto.view", "(walk.length - p * size).min(size)"),
        (STAGED, (", submit_before_loop=True", ""), "for j in", "pypto.loop(2, submit_before_loop=True)"),
        (SUMMED, ("(x.shape[0] + 15) // 16", "x.shape[0] // 16"), "for i in", "count = (x.shape[0] + 15) // 16"),
        (BLOCKS, THROUGH_A_LIST, "cube =", "left = (rows - start).min(TILE)"),
        (CLAMPED, SHORT_TAIL, "keys =", "[(used - 16 * p).min(16), 64]"),
    ],
    ids=range(15),
)
def test_the_compiler_agrees_with_a_mend(check, compiled, tmp_path, kernel, slip, blamed, written):
    folder = compiled(slipped(kernel, *slip)).kernels[0].folder
    finding = faults(tilescope.check(tilescope.load(folder)))[0]
    (folder / RECORD_FILE).unlink()
    by_hand = faults(tilescope.check(tilescope.load(folder)))[0]
    assert (by_hand.source, by_hand.callers, by_hand.mend) == (finding.source, finding.callers, finding.mend)
    assert finding.source.line == line_of(tmp_path / "kernel.py", blamed)
    assert finding.mend.is_whole and any(written in change.after for change in finding.mend.changes)
    assert check(applied(finding.mend, tmp_path / "kernel.py")).verdict == "passed"


def test_each_of_two_slips_gets_its_own_mend(check):
    twice = slipped(TWICE, "[16 * i, 0])), ", "[16 * i, 0], valid_shape=[16, 64])), ")
    twice = slipped(twice, "[16 * j, 0])), ", "[16 * j, 0], valid_shape=[16, 64])), ")
    mends = [finding.mend for finding in faults(check(twice))]
    assert [(mend.is_whole, len(mend.changes)) for mend in mends] == [(False, 1)] * 2
    assert "(x.shape[0] - 16 * j).min(16)" in mends[1].changes[0].after


def test_a_count_with_a_use_that_is_not_followed_gets_no_mend(check):
    kernel = slipped(BLOCKS, *ROUNDED_DOWN, "flat * factors", "flat * factors + pypto.full([TILE, 64], count, F32)")
    assert [finding.mend for finding in faults(check(kernel))] == [None]


def test_a_source_that_has_changed_since_the_run_gets_no_mend(compiled, tmp_path):
    (kernel,) = compiled(slipped(BLOCKS, *ROUNDED_DOWN)).kernels
    file = tmp_path / "kernel.py"
    file.write_text(file.read_text("utf-8").replace("TILE = 16", "TILE = 32"), "utf-8")
    assert [finding.mend for finding in faults(tilescope.check(kernel.run))] == [None]


@pytest.mark.parametrize("has_record", [True, False])
def test_a_finding_in_a_helper_has_its_callers_and_the_kernels_names(check, tmp_path, has_record):
    (finding,) = faults(check(slipped(PAGES, "walk.length - p * size", "walk.length"), has_record=has_record))
    callers = [line_of(tmp_path / "kernel.py", text) for text in ("part = ", "Walk(lengths[s]")]
    assert [caller.line for caller in finding.callers] == callers
    assert "loop_idx" not in str(finding.message) and "s" in finding.names.values()


def test_the_record_tells_which_call_of_a_helper_is_wrong(check, tmp_path):
    helper = "def load(x, i, rows):\n    return pypto.view(x, [16, 64], [16 * i, 0], valid_shape=[rows, 64])\n"
    kernel = slipped(
        TWICE, "pypto.view(x, [16, 64], [16 * i, 0])", "load(x, i, (x.shape[0] - 16 * i).min(16))",
        "pypto.view(x, [16, 64], [16 * j, 0])", "load(x, j, x.shape[0].min(16))",
    )  # fmt: skip
    (finding,) = faults(check(helper + kernel))
    assert [finding.callers[0].line, finding.mend.changes[0].at.line] == [line_of(tmp_path / "kernel.py", "z.ass")] * 2


def test_a_tensor_that_the_dump_only_numbers_has_its_variables_name(check):
    helper = (
        "def rest(x, i):\n    scores = pypto.exp(pypto.view(x, [16, 64], [16 * i, 0]))\n"
        "    return pypto.view(scores, [16, 64], [8, 0], valid_shape=[16, 64])\n"
    )
    findings = check(helper + slipped(TWICE, "pypto.view(x, [16, 64], [16 * j, 0])", "rest(x, j)"))
    assert any("on axis 0 of scores" in str(finding.message) for finding in findings)
