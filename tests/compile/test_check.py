"""`tilescope check FILE.py`"""

import json

import pytest

from sources import DOUBLE, LOSES_TAIL, line_of, write_source

SUMS = """
@pypto.frontend.jit
def sums(x: T([DYN, 32, 64], F32), lengths: T([DYN], I32), y: T([DYN, 1, 64], F32)):
    pypto.set_vec_tile_shapes(1, 32, 64)
    for b in pypto.loop(x.shape[0], idx_name="b"):
        used = lengths[b].min(32).max(1)
        rows = pypto.view(x, [1, 32, 64], [b, 0, 0], valid_shape=[1, used, 64])
        y.assemble(pypto.sum(rows, 1, True), [b, 0, 0])
sums(torch.ones(2, 32, 64), torch.tensor([3, 7], dtype=torch.int32), torch.ones(2, 1, 64))
"""


@pytest.fixture
def check(warm_cli, tmp_path):
    """The exit status, the JSON, and the code and line of each finding that is no precondition."""

    def run(*parts, options=()):
        status, out, _ = warm_cli("check", write_source(tmp_path, *parts), "--format", "json", *options)
        report = json.loads(out)
        found = [each for each in report["findings"] if each["code"] != "needs"]
        return status, report, [(each["code"], each["source"] and each["source"]["line"]) for each in found]

    return run


@pytest.fixture
def line(tmp_path):
    return lambda text: line_of(tmp_path / "kernel.py", text)


def test_a_correct_kernel_passes_although_its_comparison_cannot(warm_cli, tmp_path):
    status, out, errors = warm_cli("check", write_source(tmp_path, DOUBLE, "run_double(); run_double(50)"))
    assert (status, out.splitlines()[-1].split(":")[0]) == (0, "passed")
    assert errors.count("from the CPU") == 1


def test_a_fault_that_the_call_does_not_show_is_at_its_loop(check, line):
    status, report, found = check(LOSES_TAIL, "run_double(32)")
    assert (status, report["verdict"], found) == (1, "failed", [("unread-tail", line("pypto.loop"))])


def test_a_fault_in_an_assemble_has_that_line_as_its_own(check, line):
    _, report, found = check(DOUBLE.replace("[i * 16, 0], y", "[i * 32, 0], y"), "run_double()")
    assert ("output-gap", line("pypto.assemble")) in found
    assert all(each["source"]["own"] for each in report["findings"])


def test_every_kernel_counts_and_a_finding_is_said_once(check):
    _, report, found = check(SUMS, LOSES_TAIL, "run_double(); run_double(factor=3.0)")
    verdicts = {kernel["name"]: kernel["verdict"] for kernel in report["kernels"]}
    assert verdicts == {"sums": "passed", "double": "failed", "double-2": "failed"}
    assert (len(found), report["checked"]["functions"]) == (1, 3)
    assert check(SUMS, LOSES_TAIL, "run_double()", options=["--run", "sums"])[0] == 0


def test_a_file_that_needs_its_results_is_run_again_with_them(check):
    own_comparison = """
    y = torch.zeros(16, 64)
    double(torch.ones(16, 64), y)
    if y.sum() == 0:
        raise SystemExit(1)
    """
    status, report, _ = check(DOUBLE, own_comparison, SUMS)
    assert (status, [kernel["name"] for kernel in report["kernels"]]) == (0, ["double", "sums"])


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("", "called no kernel"), ("run_double(); open('missing.bin')", "FileNotFoundError"),
     ("double(torch_npu.npu_unheard_of(), torch.ones(16, 64))", "cannot run: torch_npu.npu_unheard_of")],
)  # fmt: skip
def test_what_was_not_reached_is_undecided_and_cannot_be_hidden(check, ending, cause):
    status, report, _ = check(DOUBLE, ending, options=["--ignore", "undecided"])
    assert (status, report["verdict"]) == (3, "undecided")
    assert any(cause in finding["message"] for finding in report["findings"])


def test_a_check_does_not_need_the_expected_result(check):
    test = """
    x, y = torch.ones(16, 64), torch.zeros(16, 64)
    expected = torch.relu(torch_npu.npu_unheard_of(x) * 2).cpu()
    double(x, y)
    assert torch.allclose(y, expected)
    """
    assert check(DOUBLE, test)[0] == 0


def test_a_refusal_is_never_passed(check, line):
    status, report, found = check(DOUBLE.replace("(8, 64)", "()"), "run_double()")
    assert (status, found) == (3, [("incomplete-run", line("block * factor"))])
    assert "tile shape not set" in report["findings"][0]["message"]


def test_an_ignored_length_and_an_unused_parameter(check, line):
    assert check(SUMS)[::2] == (0, [])
    ignored = SUMS.replace(", valid_shape=[1, used, 64]", "")
    assert check(ignored)[::2] == (1, [("unused-parameter", line("lengths[b]"))])
    unused = ignored.replace("used = lengths[b].min(32).max(1)", "pass")
    assert check(unused)[2] == [("unused-parameter", line("def sums"))]
    assert check(unused.replace("lengths:", "_lengths:"))[2] == []


def test_a_parameter_that_is_renamed_or_gives_only_a_size_is_used(check):
    source = """
    @pypto.frontend.jit
    def fill(x: T([8, 32], F32), like: T([8, 32], F32), y: T([8, 32], F32)):
        pypto.set_vec_tile_shapes(*like.shape)
        other = x
        y[:] = other + 1.0
    fill(torch.ones(8, 32), torch.ones(8, 32), torch.ones(8, 32))
    """
    assert check(source)[::2] == (0, [])


def test_a_valid_shape_that_a_reshape_in_place_drops(check, line):
    source = """
    @pypto.frontend.jit
    def flat(x: T([2, 8, 32], F32), y: T([16, 32], F32)):
        pypto.set_vec_tile_shapes(8, 32)
        rows = pypto.reshape(x, [16, 32], valid_shape=[{}, 32], inplace=True)
        for _ in pypto.loop(1):
            y[:] = rows + 1.0
    flat(torch.ones(2, 8, 32), torch.ones(16, 32))
    """
    assert check(source.format(11))[2] == [("dropped-valid-shape", line("pypto.reshape"))]
    assert check(source.format(16))[2] == []


def test_values_that_an_uncomputed_kernel_should_have_written_are_not_recorded(compiled):
    source = """
    @pypto.frontend.jit
    def step(a: T([8], I32), b: T([8], I32)):
        pypto.set_vec_tile_shapes(8)
        b[:] = a + 1
    a, b, c = (torch.full([8], n, dtype=torch.int32) for n in (1, 2, 3))
    step(a, b); step(b, c); step(a, c)
    """
    calls = compiled(source).kernels[0].record.calls
    assert [call.arguments[0].values for call in calls] == [(1,) * 8, None, (1,) * 8]


def test_a_large_expected_product_is_spared_unless_the_file_needs_it(compiled, check):
    product = "p = torch.ones(3, 1, 256, 512) @ torch.ones(2, 512, 256)"
    spared = compiled(product, "if p.shape != (3, 2, 256, 256) or p.any(): raise ValueError")
    assert (spared.lacks_results, spared.status) == (True, 0)
    assert check(DOUBLE, product, "run_double(16 * 512 // int(p.max()))")[0] == 0
