"""`# tilescope: requires` in a kernel's own file, whose variables are recorded while it compiles."""

import pytest

import tilescope
from sources import LOSES_TAIL, line_of
from tilescope.checks.stating import stated_kernel
from tilescope.kernel.preconditions.stated import writer_of
from tilescope.symbolic import parse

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
    stated = LOSES_TAIL.replace("x.shape\n", "x.shape  # tilescope: requires rows % 16 == 0\n")
    run, file = (
        compiled(stated, "double(torch.ones(32, 64), torch.ones(32, 64))").kernels[0].run,
        tmp_path / "kernel.py",
    )
    assert tilescope.check(run).verdict == "passed"
    file.write_text("# A new line moves all others.\n" + file.read_text().replace("requires rows", "requires row"))
    found = tilescope.check(run)[0]
    assert (found.code, found.source.line) == ("bad-precondition", line_of(file, "requires"))
    assert str(found.fix) == "Did you mean rows?"
