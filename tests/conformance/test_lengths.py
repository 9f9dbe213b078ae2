"""The generated kernels with lengths, and their tally."""

import ast
import subprocess
from pathlib import Path

import numpy as np
import pytest

from conformance.lengths.calls import calls_of
from conformance.lengths.design import Layout, Use, Variant, Walk, draw, draw_suite
from conformance.lengths.writing import source_of

SUITE = list(draw_suite(30))
TALLY = """
import sys, tilescope
from pathlib import Path
from conformance.compiler import compile_kernels
from conformance.lengths.design import Variant, draw
from conformance.lengths.tally import LengthTally
from conformance.lengths.writing import source_of

right, faulty = draw(1), draw(1, Variant.ROUNDED_DOWN)
runs = list(compile_kernels(map(source_of, (right, faulty)), Path(sys.argv[1])))
tilescope.check = lambda run, **_: []
tally = LengthTally()
for design, run in ((right, runs[0]), (faulty, runs[1]), (right._replace(variant=Variant.BLOCK_STUCK), runs[0])):
    tally.add(design, run)
print(*tally.lines(), sep="\\n")
"""


def test_the_suite_has_every_part():
    correct = [design for design in SUITE if design.variant is Variant.CORRECT]
    for part, choices in (("layout", Layout), ("use", Use), ("walk", Walk)):
        assert {getattr(design, part) for design in correct} == set(choices)
    assert {design.variant for design in SUITE} == set(Variant)
    assert list(draw_suite(30)) == SUITE


def test_every_variant_changes_its_kernel():
    for design in SUITE:
        source = source_of(design)
        ast.parse(source)
        assert (source == source_of(design._replace(variant=Variant.CORRECT))) == (design.variant is Variant.CORRECT)


def test_a_page_table_leads_to_the_sequence():
    design = draw(0)._replace(layout=Layout.PAGED, use=Use.SUM)
    for lengths, given, expected in calls_of(design, whole_blocks=False):
        pages = given["x"].reshape(-1, design.block, design.width)
        sums = [np.concatenate(pages[own])[:n].sum(0) for own, n in zip(given["table"], lengths, strict=True)]
        assert np.allclose(sums, 2 * expected)


@pytest.mark.slow
def test_a_silent_checker_and_a_fault_that_is_none_both_show(tmp_path, compiler_python):
    command = [compiler_python, "-c", TALLY, tmp_path]
    text = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    assert "1 of 2 kernels get their verdict" in text
    assert "expected error, and got none" in text
    assert "not counted: seed 1, block_stuck" in text
