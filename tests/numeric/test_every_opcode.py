"""Each numeric function against a plain formula, against its own poison, and against the opcode's dependence map."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

from numeric_cases import CASES, run_step
from tilescope.execute.replay.picture import Mark
from tilescope.execute.replay.projection import project
from tilescope.graph.model import Operation
from tilescope.inference.dependence import Layout, Link
from tilescope.inference.opcodes import LOADED, find_opcode
from tilescope.rules.tile.numeric.interface import TAG

TRIALS = 12
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.opcode)


def test_every_opcode_that_computes_is_tested_and_declared():
    named_elsewhere = set(re.findall(r'"(\w+)"', "".join(p.read_text() for p in Path(__file__).parent.glob("*.py"))))
    computing = {name: record for name, record in LOADED.items() if inspect.isfunction(record.compute)}
    assert len(computing) > 150  # The moves are objects, and are tested with the executor.
    assert set(computing) - {case.opcode for case in CASES} - named_elsewhere == set()
    assert [name for name, record in computing.items() if not (record.operands and record.rules)] == []


@every_case
def test_it_gives_what_the_formula_gives(case):
    arrays = case.draw(np.random.default_rng(0))
    copies = [array.copy() for array in arrays]
    step = case.step(arrays)
    for found, expected in zip(run_step(step), case.results(arrays), strict=True):
        assert found.poison is None
        assert found.data.shape == expected.shape
        np.testing.assert_allclose(found.data.astype(float), expected, rtol=2e-5, atol=2e-5)
    assert step.out_of_bounds == []
    assert all(np.array_equal(source.data, copy) for source, copy in zip(step.inputs, copies, strict=True))


def _changes(case):
    """For one changed input element at a time: the step, the input, the element's mask, and what changes."""
    rng = np.random.default_rng(1)
    step = case.step(case.draw(rng))
    after = run_step(step)
    for position, operand in list(enumerate(case.operands)) * TRIALS:
        source = step.inputs[position]
        element = np.arange(source.data.size).reshape(operand.shape) == rng.integers(source.data.size)
        source.data = np.where(element, operand.draw(rng), source.data)
        before, after = after, run_step(step)
        yield step, position, element, [a.data != b.data for a, b in zip(before, after, strict=True)]
        source.poison = None


@every_case
def test_whatever_an_element_changes_gets_its_poison(case):
    for step, position, element, changes in _changes(case):
        step.inputs[position].poison = element * TAG(7)
        for result, changed in zip(run_step(step), changes, strict=True):
            tags = np.zeros(changed.shape) if result.poison is None else result.poison
            assert set(np.unique(tags)) <= {0, 7}
            # A write to an unknown place could go anywhere, and poisons just one.
            is_place = "indices" in find_opcode(case.opcode).operands.inputs[min(position, 2) :][:1] and tags.any()
            assert is_place or not (changed & (tags == 0)).any()


def _allowed(step, position, element):
    record, shape = find_opcode(step.opcode), step.outputs[0].shape
    operation = Operation(0, step.opcode, attributes=step.attributes)
    read = record.dependence.reads(Layout(operation, [source.shape for source in step.inputs], shape))[position]
    # The projection gives the least that a gather can read. Here the question is the most.
    axes = tuple(axis._replace(link=Link.ANY) if axis.link is Link.PICKED else axis for axis in read.axes)
    return project(element * np.uint8(Mark.PADDING), element.shape, read._replace(axes=axes), shape) != Mark.DATA


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.operands and find_opcode(case.opcode).dependence], ids=lambda c: c.opcode
)
def test_an_element_changes_only_what_the_dependence_map_allows(case):
    seen = 0
    for step, position, element, changes in _changes(case):
        allowed = _allowed(step, position, element)
        for changed in changes:
            assert not (changed & ~allowed).any()
            seen += changed.sum()
    assert seen, "no trial changed anything"
