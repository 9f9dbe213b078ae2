"""The executor against each kernel's NumPy, on PyPTO 0.2.0's runs of a few generated kernels."""

import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tilescope
from conformance import compiler_faults
from conformance.generator import generate, generate_suite
from conformance.reference import CASES, arguments, expected
from conformance.values import LAST, TENSOR, ValueTally, calls_of, disagreement
from tilescope.formats.runs import open_path
from tilescope.inference.opcodes import computes, find_computation, temporary_opcodes
from tilescope.rules.tile.numeric.interface import Block

RIGHT = {
    2: "log1p compares with an infinite constant",
    20: "force_combine_axis stores columns as rows",
    45: "where has two constants",
    51: "a product goes from L0C to L1 in two pieces, and a parameter has no name",
    123: "an operand's valid shape is too small, and the memory beyond it is written",
    241: "calls of one leaf gather from different parts of a table",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For each seed, a folder as in the harness's cache, with only the files that these tests read."""
    folder = tmp_path_factory.mktemp("runs")
    with tarfile.open(Path(__file__).with_name("runs.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    (folder / "45" / "kernel.py").write_text(generate(45).source)
    return folder


def tally_of(folder, kernel, name=None):
    tally = ValueTally()
    tally.add(kernel, folder / str(name or kernel.seed) / "output")
    return tally


@pytest.mark.parametrize("seed", RIGHT, ids=RIGHT.values())
def test_both_graphs_agree_with_numpy(folder, seed):
    tally = tally_of(folder, generate(seed))
    assert (tally.unexplained, tally.agreeing) == ([], {TENSOR: 1, LAST: 1})
    assert tally.compared > tally.written / 4


@pytest.mark.parametrize(
    ("seed", "fault", "agreeing"),
    [
        (307, compiler_faults.SHAPES_IN_LEAVES, 1),
        (77, "a tile lies at two different offsets in one buffer", 1),
        (171, "a repeated gather into L1 loses its page size", 1),
        (233, "a split-K matmul reads the padding of a partial K", 0),
    ],
)
def test_a_known_fault_of_the_compiler_is_named_and_fails_nothing(folder, seed, fault, agreeing):
    tally = tally_of(folder, generate(seed))
    assert (dict(tally.miscompiled), tally.agreeing) == ({fault: {seed: None}}, {TENSOR: agreeing, LAST: 0})
    assert not list(tally.failures(full_size=False))
    assert f"compiler's fault in 1: {fault}; seeds {seed}" in "\n".join(tally.lines())


def test_a_wrong_numeric_function_fails_the_run(folder):
    right = find_computation("SUBS")
    with temporary_opcodes():
        computes("SUBS")(lambda step: Block(right(step).data * 1.001))
        tally = tally_of(folder, generate(123))
    assert len(tally.unexplained) == 2
    assert list(tally.failures(full_size=False))


def test_a_planted_fault_shows_and_a_missing_one_fails_the_run(folder):
    assert not tally_of(folder, generate(0, "view_widens"), "planted").hidden
    pretended = tally_of(folder, replace(generate(123), fault="view_widens"))
    assert list(pretended.failures(full_size=True)) == ["a planted fault does not show on numbers"]


def test_the_constants_of_a_where_need_the_source_and_a_server_reads_it_only_under_its_root(folder):
    output, calls = folder / "45" / "output", calls_of(generate(45))
    (confined,) = open_path(output, within=output).values()
    assert "two constants of a where" in disagreement(confined, TENSOR, calls)
    (allowed,) = open_path(output, within=folder).values()
    assert not disagreement(allowed, TENSOR, calls)


def test_a_place_in_l1_that_no_graph_gives_is_not_guessed(folder, tmp_path):
    shutil.copytree(folder / "51", tmp_path / "run", ignore=shutil.ignore_patterns("Begin_TileGraph.json"))
    found = disagreement(tilescope.load(tmp_path / "run" / "output"), LAST, calls_of(generate(51)))
    assert "it cannot be run" in found
    assert "lost the place in L1" in found


def test_two_spare_arrays_for_a_parameter_with_no_name_are_refused(folder):
    arrays = arguments(generate(51), CASES[0])
    with pytest.raises(tilescope.InputError, match="no array for INCAST_SYMBOL"):
        tilescope.run(tilescope.load(folder / "51" / "output"), arrays | {"other": arrays["p4"]})


def test_the_numpy_of_every_kind_of_fault_and_many_steps_writes_its_output():
    for kernel in generate_suite(60):
        assert expected(kernel, arguments(kernel, CASES[1]))["y"].is_written.any(), kernel.reference


def test_an_element_at_a_jump_is_not_compared():
    reference = 'def kernel(x, y):\n    y[:] = held(np.floor(held(noisy(x * 10), "F32")), "F32")\n'
    parameters = tuple(replace(generate(2).parameters[-1], name=name) for name in "xy")
    kernel = replace(generate(2), parameters=parameters, reference=reference)
    found = expected(kernel, {"x": np.float32([0.5, 0.55, np.inf]), "y": np.zeros(3, np.float32)})["y"]
    assert found.is_compared.tolist() == [False, True, False]
    assert found.differs(np.float32([4, 4, 4])).tolist() == [False, True, False]
