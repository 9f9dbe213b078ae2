"""What is compiled and recorded when a kernel's file runs."""

import json
import shutil

import pytest

import tilescope
from sources import DOUBLE, line_of
from tilescope.graph.record import RECORD_FILE, Argument, Call, Parameter, Record

LENGTHS = """
@pypto.frontend.jit
def head(x: T([DYN, 32], F32), lengths: T([DYN], I32), y: T([DYN, 32], F32)):
    pypto.set_vec_tile_shapes(8, 32)
    for b in pypto.loop(lengths.shape[0], idx_name="b"):
        part = pypto.view(x, [8, 32], [b * 8, 0], valid_shape=[lengths[b], 32])
        part += 1.0
        y.assemble(pypto.sigmoid(part), [b * 8, 0])
"""

OLDER = """
def older(scale):
    pypto.runtime._device_init()
    x, y = pypto.tensor([16, 32], F32, "x"), pypto.tensor([16, 32], F32, "y")
    with pypto.function("older", x, y):
        for i in pypto.loop(2, name="halves", idx_name="half"):
            pypto.set_vec_tile_shapes(*scale)
            pypto.assemble(pypto.view(x, [8, 32], [i * 8, 0]) + 1.0, [i * 8, 0], y)
    data = [torch.ones(16, 32), torch.zeros(16, 32)]
    pypto.runtime._device_run_once_data_from_host(*map(pypto.from_torch, data))
    pypto.runtime._device_fini()
"""


def test_a_call_is_recorded_in_the_run(compiled, tmp_path):
    call = "head(torch.ones(24, 32), torch.tensor([8, 3, 5], dtype=torch.int32), torch.ones(24, 32))"
    (kernel,) = compiled(LENGTHS, call).kernels
    record, file = tilescope.load(kernel.folder).record, tmp_path / "kernel.py"
    assert (record.version, record.kernel, record.at.line) == (1, "head", line_of(file, "def head"))
    assert [(each.name, each.dtype, each.shape) for each in record.parameters[:2]] == [
        ("x", "FP32", (None, 32)), ("lengths", "INT32", (None,)),
    ]  # fmt: skip
    assert [record.slots[slots[0]] for slots in kernel.run.function.slots.values()] == ["x", "y"]
    assert record.calls[0].at.line == line_of(file, call)
    assert record.calls[0].arguments[:2] == (Argument((24, 32), "FP32"), Argument((3,), "INT32", (8, 3, 5)))
    assert (record.loops[-1].index, record.loops[-1].at.line) == ("b", line_of(file, "pypto.loop"))
    assert [(each.target, each.at.line) for each in record.assembles] == [("y", line_of(file, "y.assemble"))]


def test_every_operation_has_the_users_line(compiled, tmp_path):
    call = "head(torch.ones(8, 32), torch.ones(1, dtype=torch.int32), torch.ones(8, 32))"
    (kernel,) = compiled(LENGTHS, call).kernels
    file = tmp_path / "kernel.py"
    lines = {(op.opcode, op.source) for op in kernel.run.function.operations if op.source}
    assert {source.file for _, source in lines} == {str(file)}
    assert ("ADDS", (str(file), line_of(file, "+= 1.0"))) in lines
    assert ("EXP", (str(file), line_of(file, "sigmoid"))) in lines
    assert ("ASSEMBLE", (str(file), line_of(file, "y.assemble"))) in lines


def test_a_kernel_is_compiled_once_for_each_signature(compiled):
    session = compiled(
        DOUBLE, "run_double(32); run_double(50); run_double(32); run_double(width=128); run_double(factor=3.0)"
    )
    assert [kernel.name for kernel in session.kernels] == ["double", "double-2", "double-3"]
    assert [call.arguments[0].shape for call in session.kernels[0].record.calls] == [(32, 64), (50, 64)]
    assert session.kernels[2].record.constants == {"factor": "3.0"}
    assert session.stop is None


def test_closures_with_other_values_are_other_kernels(compiled):
    factory = """
    def make(step):
        @pypto.frontend.jit
        def add(x: T([8, 32], F32), y: T([8, 32], F32)):
            pypto.set_vec_tile_shapes(8, 32)
            y[:] = x + step
        return add
    for step in (1.0, 2.0, 1.0):
        make(step)(torch.ones(8, 32), torch.ones(8, 32))
    """
    assert [kernel.name for kernel in compiled(factory).called] == ["add", "add-2", "add"]


def test_both_front_ends_work_in_one_file_even_after_a_refusal(compiled):
    refused = "try:\n    older([])\nexcept Exception:\n    pass"
    session = compiled(DOUBLE, OLDER, "older([8, 32]); run_double()", refused, "older([8, 32]); run_double(width=128)")
    assert [(kernel.name, bool(kernel.refusal)) for kernel in session.kernels] == [
        ("older", False), ("double", False), ("older-2", True), ("older-3", False), ("double-2", False),
    ]  # fmt: skip
    assert session.kernels[0].record.calls[0].arguments[0].shape == (16, 32)


@pytest.mark.parametrize(
    ("annotation", "weight"),
    [
        ("T([32, 32], pypto.DT_FP16, format=pypto.TileOpFormat.TILEOP_NZ)", "w"),
        ("T([], pypto.DT_FP16)", "torch_npu.npu_format_cast(w, 29)"),
    ],
)
def test_the_nz_format_reaches_the_compiler(compiled, annotation, weight):
    source = f"""
    @pypto.frontend.jit
    def product(x: T([32, 32], pypto.DT_FP16), w: {annotation}, y: T([32, 32], pypto.DT_FP16)):
        pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32])
        y[:] = x @ w
    w = torch.ones(32, 32).half().npu()
    product(w, {weight}, w.clone())
    """
    (kernel,) = compiled(source).kernels
    assert [parameter.format for parameter in kernel.record.parameters] == ["ND", "NZ", "ND"]
    program = json.loads((kernel.folder / "program.json").read_text())
    raw = [tensor for function in program["functions"] for tensor in function["rawtensors"]]
    assert {tensor["format"] for tensor in raw if tensor.get("symbol") == "w"} == {1}


def test_a_call_gives_values_under_the_names_that_shapes_use():
    parameters = (Parameter("x", "FP32", (None, 4)), Parameter("table", "INT32", (2, 2)))
    call = Call(None, (Argument((70, 4), "FP32"), Argument((2, 2), "INT32", (5, 6, 7, 8))))
    values = Record(kernel="k", parameters=parameters).values(call)
    assert (values["x.shape[0]"], values["table[1, 0]"]) == (70, 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2, "kernel": []}', "its version is 2"),
        ('{"version": 1, "kernel": "k", "calls": [{"at": null, "arguments": [{"shape": [-1]}]}]}', "calls[0]"),
        ('{"version": 1, ', "cut off"),
    ],
)
def test_a_bad_record_is_named(ragged_folder, tmp_path, text, cause):
    folder = shutil.copytree(ragged_folder, tmp_path / "run")
    (folder / RECORD_FILE).write_text(text)
    with pytest.raises(tilescope.InputError, match=RECORD_FILE) as raised:
        assert tilescope.load(folder).record
    assert cause in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_record_is_read_from_an_archive(ragged_folder, tmp_path, encoding):
    folder = shutil.copytree(ragged_folder, tmp_path / "run")
    (folder / RECORD_FILE).write_text('{"version": 1,\r\n"kernel": "求和"}', encoding=encoding)
    archive = shutil.make_archive(tmp_path / "kept", "zip", tmp_path, "run")
    assert tilescope.load(archive).record.kernel == "求和"
    assert tilescope.load(ragged_folder).record is None
