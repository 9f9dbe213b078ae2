"""A refusal, a crash and a timeout each name the user's line."""

import pytest

from sources import DOUBLE, line_of
from tilescope.compile.source import MAIN_PASSES

REFUSED = {
    "too large": ("pypto.set_vec_tile_shapes(512, 512)", "y[:] = pypto.exp(x)", "exceeds MEM_UB", "smaller tile"),
    "unaligned": ("pypto.set_vec_tile_shapes(16, 12)", "y[:] = pypto.sum(x, -1, True)", "32Byte", "8 elements"),
    "no tile": ("pass", "y[:] = pypto.exp(x)", "tile shape not set", "set_vec_tile_shapes"),
    "cube": ("pypto.set_cube_tile_shapes([7, 7], [7, 7], [7, 7])", "y[:] = x @ x", "aligned to 16", "multiples of 16"),
    "typo": ("pass", "y[:] = pypto.expp(x)", "no attribute 'expp'", ""),
    "return": ("pass", "return x", "Return statements", ""),
    "crash": ("pass", "ctypes.string_at(0)", "crashed on wrong: Segmentation fault", ""),
}


@pytest.mark.parametrize(("before", "statement", "reason", "advice"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_is_at_its_line_and_later_kernels_still_compile(
    compiled, tmp_path, before, statement, reason, advice
):
    source = f"""
    import ctypes
    @pypto.frontend.jit
    def wrong(x: T([512, 512], F32), y: T([512, 512], F32)):
        {before}
        {statement}
    wrong(torch.ones(512, 512), torch.ones(512, 512))
    """
    wrong, right = compiled(DOUBLE, source, "run_double()", dumps=MAIN_PASSES).kernels
    assert wrong.refusal.at.line == line_of(tmp_path / "kernel.py", statement)
    assert reason in str(wrong.refusal.message)
    assert advice in str(wrong.refusal.hint)
    assert ".so" not in str(wrong.refusal)
    assert right.refusal is None


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("open('missing.bin')", "stopped with FileNotFoundError"),
        ("assert 1 > 2", "stopped with AssertionError"),
        ("raise SystemExit(4)", "exited with 4"),
        ("raise ValueError('\\udc80')", "stopped with ValueError"),
        ("import argparse; argparse.ArgumentParser().error('give --rows')", "give --rows"),
        ("def f(:", "stopped with SyntaxError"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
    ],
)
def test_a_file_that_stops_says_where(compiled, tmp_path, statement, reason):
    stop = compiled(statement).stop
    assert stop.at.line == line_of(tmp_path / "kernel.py", statement)
    assert reason in str(stop)


def test_a_timeout_names_the_running_line_and_keeps_the_kernels_so_far(compiled, tmp_path):
    session = compiled(DOUBLE, "run_double()", "import time; time.sleep(600)", timeout=8)
    assert session.has_timed_out
    assert session.stop.at.line == line_of(tmp_path / "kernel.py", "time.sleep")
    assert [kernel.name for kernel in session.kernels] == ["double"]
    assert compiled("pass").status == 0
