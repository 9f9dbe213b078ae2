"""`# tilescope: requires` in a kernel's own file, whose variables are recorded while it compiles."""

import pytest

import tilescope
from sources import LOSES_TAIL, line_of
from tilescope.checks.solving.decide import Judge
from tilescope.checks.stated_calls import compare_calls
from tilescope.checks.stating import stated_kernel
from tilescope.kernel.preconditions.stated import writer_of
from tilescope.symbolic import parse

STATED = LOSES_TAIL.replace("x.shape\n", "x.shape  # tilescope: requires rows % 16 == 0\n")

PAGED = """
import dataclasses

LIMIT = 96

@dataclasses.dataclass
class Tiles:
    page: int
    shape: list

def unused(n):
    # tilescope: requires nonsense > 0
    return n

def walk(pool, counts, out, tiles):
    batch, (_, width) = counts.shape[0], pool.shape
    for sequence in pypto.loop(batch, name="sequences", idx_name="s"):
        used = counts[sequence]
        # tilescope: requires used <= LIMIT
        used = used + 1
        # tilescope: requires used % tiles.shape[0] == 1
        for page in pypto.loop(used // tiles.page, name="pages", idx_name="p"):
            out.assemble(pypto.view(pool, [tiles.page, width], [page * tiles.page, 0]) + 1.0, [sequence * 16, 0])

# tilescope: requires all(lengths >= page); x.shape[1] == 32
@pypto.frontend.jit
def paged(x: T([DYN, 32], F32), lengths: T([DYN], I32), y: T([DYN, 32], F32), tiles):
    rows, page = x.shape[0], tiles.page
    # tilescope: requires rows >= 2 * page
    pypto.set_vec_tile_shapes(*tiles.shape)
    walk(x, lengths, y, tiles)

paged(torch.ones(96, 32), torch.tensor([16, 32], dtype=torch.int32), torch.ones(32, 32), Tiles(16, [8, 32]))
"""

OLDER = """
def older(half):
    pypto.runtime._device_init()
    x, y = pypto.tensor([-1, 32], F32, "x"), pypto.tensor([-1, 32], F32, "y")
    with pypto.function("older", x, y):
        rows = x.shape[0]
        # tilescope: requires rows % half == 0
        for i in pypto.loop(rows // half, name="halves", idx_name="i"):
            pypto.set_vec_tile_shapes(8, 32)
            pypto.assemble(pypto.view(x, [half, 32], [i * half, 0]) + 1.0, [i * half, 0], y)

older(8)
"""


def facts(run, *assume):
    kernel, mistakes = stated_kernel(run, assume)
    assert mistakes == []
    return sorted(map(str, kernel.facts))


def test_comments_speak_of_variables_in_the_kernel_and_its_helpers(compiled):
    run = tilescope.load(compiled(PAGED).kernels[0].folder)
    assert facts(run) == ["(lengths[s] + 1) % 8 == 1", "lengths[s] <= 96", "lengths[s] >= 16", "x.shape[0] >= 32"]
    assert "lengths.shape[0] == 2" in facts(run, "batch == width // tiles.page")
    with pytest.raises(tilescope.InputError, match=r"used gets different values at kernel\.py:\d+, kernel\.py:\d+"):
        facts(run, "used > 1")
    write = writer_of(stated_kernel(run)[0])
    assert write(parse("lengths[s] * lengths.shape[0] <= x.shape[0] / 2")) == "lengths[sequence]*batch <= rows // 2"


def test_the_older_front_end_has_its_variables_too(compiled):
    assert facts(compiled(OLDER).kernels[0].run) == ["x.shape[0] % 8 == 0"]


def test_a_comment_settles_a_tail_and_a_misspelt_one_is_an_error_at_its_line(compiled, tmp_path):
    run, file = (
        compiled(STATED, "double(torch.ones(32, 64), torch.ones(32, 64))").kernels[0].run,
        tmp_path / "kernel.py",
    )
    assert tilescope.check(run).verdict == "passed"
    file.write_text("# A new line moves all others.\n" + file.read_text().replace("requires rows", "requires row"))
    found = tilescope.check(run)[0]
    assert (found.code, found.source.line) == ("bad-precondition", line_of(file, "requires"))
    assert str(found.fix) == "Did you mean rows?"


def test_a_claim_about_an_unrolled_iteration_holds_only_where_that_runs(compiled):
    unrolled = """
    @pypto.frontend.jit
    def blocks(x: T([DYN, 32], F32), y: T([DYN, 32], F32)):
        pypto.set_vec_tile_shapes(8, 32)
        for i in pypto.loop(x.shape[0] // 8, idx_name="i", unroll_list=[4, 1]):
            rest = x.shape[0] - 8 * i
            # tilescope: requires rest >= 8
            y.assemble(pypto.view(x, [8, 32], [8 * i, 0], valid_shape=[8, 32]) + 1.0, [8 * i, 0])
        for j, factor in pypto.loop_unroll(y.shape[0], idx_name="j", unroll_list=[2, 1]):
            # tilescope: requires j + factor <= y.shape[0]
            y.assemble(pypto.view(x, [factor, 32], [j, 0]) + 1.0, [j, 0])

    blocks(torch.ones(40, 32), torch.ones(40, 32))
    """
    run = compiled(unrolled).kernels[0].run
    kernel, (mistake,) = stated_kernel(run)
    assert "something else for each factor of loop_unroll" in str(mistake.message)
    assert Judge(kernel).can_hold(None, parse("x.shape[0] == 43 and i == 4"))
    assert compare_calls(kernel) == ([("rest >= 8", kernel.stated[0].source, 1, 0, 0)], [])


def test_a_call_that_breaks_a_comment_is_named_with_its_values(compiled, tmp_path):
    calls = "double(torch.ones(32, 64), torch.ones(32, 64))", "double(torch.ones(20, 64), torch.ones(20, 64))"
    run, file = compiled(STATED, *calls).kernels[0].run, tmp_path / "kernel.py"
    (found,) = [each for each in tilescope.check(run) if each.severity == "error"]
    assert (found.source.line, found.witness) == (line_of(file, "requires"), {"x.shape[0]": 20})
    line = line_of(file, calls[1])
    assert str(found.message) == f"the call at kernel.py:{line} breaks the precondition rows % 16 == 0: rows = 20"
