"""Inferred preconditions on compiled kernels, in the forms that production kernels have."""

import json

import pytest

from sources import write_source

ADD = """
@pypto.frontend.jit
def add(x: T([DYN, 64], F32), z: T([DYN, 64], F32), y: T([DYN, 64], F32)):
    pypto.set_vec_tile_shapes(16, 64)
    for i in pypto.loop((x.shape[0] + 15) // 16, idx_name="i"):
        y.assemble(pypto.view(x, [16, 64], [16 * i, 0]) + pypto.view(z, [16, 64], [16 * i, 0]), [16 * i, 0])
add(torch.ones(20, 64), torch.ones({}, 64), torch.ones({}, 64))
"""
HEADS = """
@pypto.frontend.jit
def heads(x: T([DYN, 64], F32), lengths: T([DYN], I32), y: T([DYN, 8, 64], F32)):
    pypto.set_vec_tile_shapes(8, 64)
    batch = lengths.shape[0]
    rows = x.shape[0] // batch
    flat = pypto.tensor([batch * rows, 64], F32, "flat")
    for b in pypto.loop(batch, idx_name="b"):
        for t in pypto.loop(rows // 8, idx_name="t"):
            block = pypto.view(x, [8, 64], [b * rows + 8 * t, 0], valid_shape=[8, 64])
            pypto.assemble(block * 2.0, [b * rows + {} * t, 0], flat)
            y[:] = pypto.reshape(flat, [y.shape[0], 8, 64], inplace=True)
heads(torch.ones({}, 64), torch.ones(2, dtype=torch.int32), torch.ones(4, 8, 64))
"""
NARROWED = """
@pypto.frontend.jit
def narrowed(x: T([DYN, 64], F32), y: T([DYN, 2, 32], F32)):
    for i in pypto.loop((x.shape[0] + 7) // 8, idx_name="i"):
        pypto.set_vec_tile_shapes(8, 64)
        used = (x.shape[0] - 8 * i).min(8)
        block = pypto.view(x, [8, 64], [8 * i, 0], valid_shape=[used, 64]) * 2.0
        split = pypto.reshape(block, [8, 2, 32], valid_shape=[used, 2, 32], inplace=True)
        pypto.set_vec_tile_shapes(8, 2, 32)
        y.assemble({} + 1.0, [8 * i, 0, 0])
narrowed(torch.ones(16, 64), torch.ones(16, 2, 32))
"""


@pytest.fixture
def check(warm_cli, tmp_path):
    """The messages of the findings, by code."""

    def run(source, *options):
        _, out, _ = warm_cli("check", write_source(tmp_path, source), "--format", "json", "--pass", "tensor", *options)
        found = {}
        for each in json.loads(out)["findings"]:
            found.setdefault(each["code"], []).append(each["message"])
        return found

    return run


def test_a_call_is_blamed_only_where_breaking_a_precondition_does_harm(check):
    assert check(ADD.format(20, 24)).keys() == {"needs"}
    (short,) = check(ADD.format(20, 19))["broken-precondition"]
    assert "y.shape[0] >= x.shape[0]: the kernel reaches position 19 of 19" in short
    (unequal,) = check(ADD.format(18, 20))["broken-precondition"]
    assert "z.shape[0] == x.shape[0]: the operands of ADD disagree" in unequal


def test_a_tensor_that_is_reshaped_into_the_output_is_checked_as_the_output(check):
    assume = ("--assume", "x.shape[0] % (8 * batch) == 0")
    assert check(HEADS.format(8, 32), *assume) == {"needs": ["needs 8*y.shape[0] >= x.shape[0]"]}
    assert "output-gap" in check(HEADS.format(16, 32), *assume)


def test_a_precondition_that_is_not_stated_is_an_error_once_a_call_breaks_it(check):
    assert check(HEADS.format(8, 32)).keys() == {"needs", "unstated-precondition"}
    assert "output-gap" in check(HEADS.format(8, 24))


def test_a_dropped_valid_shape_is_reported_only_where_its_padding_does_harm(check):
    view = "pypto.view(split, [8, 2, 32], [0, 0, 0], valid_shape=[used, 2, 32])"
    assert check(NARROWED.format(view)).keys() == {"needs"}
    assert check(NARROWED.format("split")).keys() >= {"padding-leak", "dropped-valid-shape"}


PAGES = """
@pypto.frontend.jit
def pages(pool: T([DYN, 32], F32), table: T([DYN], I32), y: T([DYN, 32], F32)):
    pypto.set_vec_tile_shapes(8, 32)
    for i in pypto.loop(table.shape[0], idx_name="i", unroll_list=[2, 1]):
        y.assemble(pypto.view(pool, [8, 32], [8 * table[i], 0], valid_shape=[8, 32]) + 1.0, [8 * i, 0])
pages(torch.ones(32, 32), torch.tensor({}, dtype=torch.int32), torch.ones(24, 32))
"""


@pytest.mark.parametrize("table", [[-1, 0, 1], [0, -1, 1], [0, 1, -1]])
def test_a_call_is_compared_with_a_precondition_in_whichever_unrolled_form_reads_the_element(check, table):
    (message,) = check(PAGES.format(table))["broken-precondition"]
    assert "table[i] >= 0: VIEW reads positions -8 to -1" in message


ROUNDS_DOWN = """
@pypto.frontend.jit
def chunks(x: T([DYN, 32], F32), lengths: T([DYN], I32), y: T([DYN, 32], F32)):
    pypto.set_vec_tile_shapes(8, 32)
    for s in pypto.loop(lengths.shape[0], idx_name="s"):
        for i in pypto.loop(lengths[s] // 8, idx_name="i"):
            y.assemble(pypto.view(x, [8, 32], [32 * s + 8 * i, 0], valid_shape=[8, 32]) + 1.0, [32 * s + 8 * i, 0])
chunks(torch.ones(64, 32), torch.tensor({}, dtype=torch.int32), torch.ones(64, 32))
"""


def test_a_length_for_which_the_loop_never_turns_is_compared_too(check):
    assert check(ROUNDS_DOWN.format([8, 16])).keys() == {"needs", "unstated-precondition"}
    assert check(ROUNDS_DOWN.format([8, 5])).keys() == {"needs", "length-mismatch"}
