import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.generator import Fault, generate
from conformance.generator.compose import FEATURED

KERNELS = [generate(seed) for seed in range(len(FEATURED))]


def blamed_text(kernel):
    lines = kernel.source.splitlines()
    return "\n".join(lines[number - 1] for number in kernel.fault_lines)


def main_input(kernel):
    return re.search(r"x: pypto.Tensor\(\[(.*?)\]", kernel.source)[1].split(", ")


def test_a_seed_gives_the_same_kernel_in_another_process():
    program = "from conformance.generator import generate; print(generate(7).source + generate(7, 'matmul_k').source)"
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "PYTHONHASHSEED": "123"},
        text=True,
    )
    assert printed == generate(7).source + generate(7, Fault.MATMUL_K).source + "\n"


def test_seeds_give_different_kernels():
    assert len({kernel.source for kernel in KERNELS}) == len(KERNELS)


def test_every_name_is_defined_and_every_parameter_is_used():
    for kernel in KERNELS:
        function = ast.parse(kernel.source).body[-1]
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        parameters = {argument.arg for argument in function.args.args}
        assert read <= parameters | {"pypto"} | {name.id for name in names if isinstance(name.ctx, ast.Store)}
        assert parameters <= read


def test_one_round_of_seeds_uses_every_step():
    assert {name for kernel in KERNELS for name in kernel.steps} == {step.name for step in FEATURED}


def test_inputs_have_every_rank_and_up_to_two_dynamic_axes():
    assert {len(main_input(kernel)) for kernel in KERNELS} == {1, 2, 3, 4}
    assert {main_input(kernel).count("pypto.DYNAMIC") for kernel in KERNELS} == {0, 1, 2}


@pytest.mark.parametrize(
    "pattern",
    [
        r"for j in pypto.loop",
        r"unroll_list=",
        r"pypto.loop\(0, length_i, \d+",
        r"if pypto.is_loop_begin",
        r"if pypto.is_loop_end",
        r"lengths\[",
        r"length_i = y.shape",
        r"set_vec_tile_shapes\(\d*[13579],",
        r"a_trans=True, b_trans=True",
    ],
)
def test_some_kernel_has(pattern):
    assert any(re.search(pattern, kernel.source) for kernel in KERNELS)


def test_a_correct_kernel_blames_no_line():
    assert {(kernel.fault, kernel.fault_lines) for kernel in KERNELS} == {(None, ())}


SIGNS = {
    Fault.READ_PAST_END: r"= pypto.min\(length_\w, \d+\)\n.*pypto.view\(x,",
    Fault.WRITE_PAST_END: r"pypto.view\(x,.*\n(.*pypto.view\(p.*\n)*.*y.assemble",
    Fault.DROPPED_TAIL: r"loop\((0, )?length_\w // \d+.*\n.*y.assemble",
    Fault.UNREAD_TAIL: r"loop\((0, )?length_\w // \d+.*\n.*pypto.view\(x,",
    Fault.STUCK_OFFSET: r"y.assemble",
    Fault.LARGER_THAN_TILE: r"filled_\w = length_\w - .*\n.*pypto.view\(x,",
    Fault.RESHAPE_LOSES_TAIL: r"pypto.reshape.*\n.*pypto.sum",
    Fault.VIEW_WIDENS: r"pypto.view\(v.*\n.*pypto.sum",
    Fault.SCRATCH_LOSES_TAIL: r"pypto.tensor(.*\n)+.*pypto.sum",
    Fault.OPERANDS_DISAGREE: r"pypto.view\(p.*- 1\) \*.*\n.*pypto.(add|sub|mul|maximum)",
    Fault.MATMUL_K: r"pypto.view\(p.*pypto.min\(filled_.*\n.*pypto.matmul",
}


@pytest.mark.parametrize("fault", Fault)
def test_a_planted_fault_names_its_own_lines(fault):
    kernels = [generate(seed, fault) for seed in range(20)]
    for kernel in kernels:
        ast.parse(kernel.source)
        assert kernel.fault == fault
        assert re.search(SIGNS[fault], blamed_text(kernel))
    assert len({len(main_input(kernel)) for kernel in kernels}) > 1
    assert {"for j in" in kernel.source for kernel in kernels} == {True, False}


def test_a_stuck_offset_leaves_out_exactly_one_loop():
    for seed in range(20):
        kernel = generate(seed, Fault.STUCK_OFFSET)
        indices = set(re.findall(r"for (\w) in", kernel.source))
        assert len(indices - set(re.findall(r"\b[ij]\b", blamed_text(kernel)))) == 1


def test_an_unknown_fault_is_refused():
    with pytest.raises(ValueError, match="off_by_two"):
        generate(0, "off_by_two")
