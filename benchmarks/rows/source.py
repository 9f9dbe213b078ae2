"""From a kernel's own file: a cold check against compiling alone, and a save under `serve` against a cold check."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks.browser import viewers
from benchmarks.browser.chromium import cost_of_frame, fresh_page
from benchmarks.browser.servers import serving
from benchmarks.comparison import AtMost, Comparison
from benchmarks.inputs import Inputs
from benchmarks.processes import TILESCOPE, Cost, cost_of
from benchmarks.sampling import Sampler

# Plain Python can run this file too. It then compiles through the last pass, dumps nothing, and simulates nothing.
_SOURCE = """\
import os
import tempfile

import pypto
import torch
from pypto import DT_FP32, DYNAMIC, Tensor


@pypto.frontend.jit(
    runtime_options={{"run_mode": pypto.RunMode.SIM}}, host_options={{"compile_stage": pypto.CompStage.EXECUTE_GRAPH}}
)
def normalise(x: Tensor([DYNAMIC, 256], DT_FP32), y: Tensor([DYNAMIC, 256], DT_FP32)):
    rows = x.shape[0]
    pypto.set_vec_tile_shapes(8, 128)
    for i in pypto.loop((rows + 15) // 16, idx_name="i"):
        block = pypto.view(x, [16, 256], [i * 16, 0], valid_shape=[(rows - i * 16).min(16), 256])
        spread = pypto.{function}(pypto.amax(block, -1, True) - block)
        pypto.assemble(spread / pypto.sum(spread, -1, True), [i * 16, 0], y)


with tempfile.TemporaryDirectory() as scratch:
    os.environ["PYPTO_HOME"] = os.environ["TILE_FWK_OUTPUT_DIR"] = scratch
    normalise(torch.ones(70, 256), torch.ones(70, 256))
"""
_AWAIT_OPCODE = """([nodes, opcode]) => {
  probe.reportFrame(() => probe.all(nodes).some((node) => node.textContent.includes(opcode)));
}"""


@contextmanager
def _file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "normalise.py")
        file.write_text(_SOURCE.format(function="sqrt"))
        yield file


def _check(file: Path) -> Cost:
    return cost_of([*TILESCOPE, "check", file])


def cold_check(_: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    with _file() as file:
        ours = sampler.seconds(sampler.repeat(partial(_check, file)))
        theirs = sampler.seconds(sampler.repeat(partial(cost_of, [sys.executable, file])))
    yield Comparison("`check FILE.py`, a normalisation", ours, "Python importing and compiling it", theirs, AtMost(1.5))


def saved_change(_: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    with _file() as file:
        cold = sampler.seconds(sampler.repeat(partial(_check, file)))
        with serving([*TILESCOPE, "serve", file, "--no-browser", "--port"]) as address, fresh_page() as page:
            page.goto(address)
            page.get_by_text("Findings (0)").wait_for()
            functions = cycle(["abs", "sqrt"])

            def save() -> None:
                function = next(functions)
                page.evaluate(_AWAIT_OPCODE, [viewers.NODES, function.upper()])
                page.keyboard.press("Shift")  # The clock starts at the last key.
                file.write_text(_SOURCE.format(function=function))

            ours = sampler.seconds(sampler.repeat(lambda: cost_of_frame(page, save)))
    yield Comparison("`serve FILE.py`, from a save to the new picture", ours, "a cold `check`", cold, AtMost(0.5))
