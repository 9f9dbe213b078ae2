"""`scratch-race` and `overwritten-result`, on kernels with several loops."""

import pytest

import tilescope
from slipping import CACHED, PAGES, STAGED, SUMMED, TWICE, slipped
from tilescope.graph.record import RECORD_FILE

NO_SUBMIT = ", submit_before_loop=True", ""
EVERY_TIME = "if i == count - 1:\n            y", "y"
ADDED = "total[:] = total + part"


@pytest.fixture
def codes(compiled):
    def run(*kernel):
        findings = tilescope.check(compiled(slipped(*kernel)).kernels[0].run)
        return [finding.code for finding in findings if finding.code != "needs"]

    return run


@pytest.mark.parametrize(
    ("changes", "races"),
    [
        ((), True),
        (("pypto.loop(2)", "pypto.loop(2, unroll_list=[2, 1])"), True),
        (("pypto.loop(4)", "pypto.loop(4, submit_before_loop=True)"), False),
        (("pypto.loop(x.shape[0])", "pypto.loop(1)"), False),
        (("pypto.loop(x.shape[0])", "pypto.loop(x.shape[0].min(1))"), False),
        (("[1, 64, 64], F32)", "[x.shape[0], 64, 64], F32)", "[0, 16 *", "[b, 16 *", "[0, 32 *", "[b, 32 *"), False),
    ],
)
def test_a_race_needs_two_iterations_that_share_a_place_and_no_submit(codes, changes, races):
    assert ("scratch-race" in codes(STAGED, *NO_SUBMIT, *changes)) is races


def test_a_dump_alone_leaves_a_race_undecided(compiled, tmp_path):
    folder = compiled(STAGED).kernels[0].folder
    (folder / RECORD_FILE).unlink()
    assert tilescope.check(tilescope.load(folder)).verdict == "passed"
    (tmp_path / "kernel.py").unlink()
    findings = tilescope.check(tilescope.load(folder))
    assert findings.verdict == "undecided" and any("submit_before_loop" in str(each.message) for each in findings)


@pytest.mark.parametrize(
    "kernel",
    [
        (SUMMED, "if i == 0", "if i >= 0"),
        (SUMMED, ADDED, "total[:] = part * 1.0"),
        (SUMMED, *EVERY_TIME, "total[:] = part", "total[:] = part * 1.0", "total * 2.0", "part * 2.0"),
        (SUMMED, "    if i == count - 1:\n            y", "y", ADDED, "total[:] = part * 1.0"),
        (PAGES, "[s, 0])", "[0, 0])"),
        (PAGES, ADDED, "total[:] = part * 1.0"),
        (TWICE, "z.assemble", "y.assemble", "z: T", "_z: T"),
    ],
    ids=range(7),
)
def test_a_result_that_is_overwritten(codes, kernel):
    assert "overwritten-result" in codes(*kernel)


@pytest.mark.parametrize(
    "kernel",
    [
        (SUMMED, *EVERY_TIME),
        (TWICE, "z.assemble(pypto.abs(pypto.view(x", "z.assemble(pypto.abs(pypto.view(y"),
        (TWICE, "z.assemble", "y.assemble", "z: T", "_z: T", "j in pypto.loop((", "j in pypto.loop(1 + 0 * ("),
        (
            TWICE, "z.assemble", "y.assemble", "z: T", "_z: T", "pypto.exp(pypto.view(x, [16, 64], [16 * i, 0]))",
            "pypto.full([16, 64], 0.0, F32, valid_shape=[(x.shape[0] - 16 * i).min(16), 64])",
        ),
    ],
    ids=["a running sum", "a second stage", "a patch", "a fill"],
)  # fmt: skip
def test_a_write_that_loses_nothing(codes, kernel):
    assert codes(*kernel) == []


def test_a_scatter_keeps_what_earlier_iterations_wrote(compiled):
    findings = tilescope.check(compiled(CACHED).kernels[0].run)
    assert findings.checked.operations and "overwritten-result" not in [finding.code for finding in findings]


HANDED_ON = """
EXTRA = [0] * 5
EXTRA[FORM] = 1


@pypto.frontend.jit
def handed_on(x: T([DYN, 64], F32), y: T([DYN, 64], F32)):
    pypto.set_vec_tile_shapes(16, 64)
    stage = pypto.tensor([256, 64], F32)
    for i, times in pypto.loop_unroll(0, (x.shape[0] + 15) // 16, 1, unroll_list=[4, 2, 1]):
        block = pypto.view(x, [16 * times, 64], [16 * i, 0]) * 2.0
        rows = (x.shape[0] - 16 * i + EXTRA[times]).min(16 * times)
        stage.assemble(pypto.view(block, [16 * times, 64], [0, 0], valid_shape=[rows, 64]) + 1.0, [16 * i, 0])
    for _ in pypto.loop(1, submit_before_loop=True):
        y.assemble(pypto.view(stage, [256, 64], [0, 0], valid_shape=[READ, 64]) * 3.0, [0, 0])
handed_on(torch.ones(32, 64), torch.ones(48, 64))
"""


@pytest.mark.parametrize(("form", "least_rows"), [(1, 1), (2, 17), (4, 49)])
def test_padding_that_one_unrolled_form_stores_is_followed_into_the_next_loop(compiled, form, least_rows):
    def widenings(read):
        findings = tilescope.check(compiled(slipped(HANDED_ON, "FORM", str(form), "READ", read)).kernels[0].run)
        return [dict(each.witness) for each in findings if "takes padding" in str(each.message)]

    assert widenings("x.shape[0]") == []
    assert widenings("(x.shape[0] + 1).min(256)") == [{"x.shape[0]": least_rows}]
