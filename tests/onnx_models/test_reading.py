import gc
import gzip
import random
import subprocess
import sys
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import tilescope
from graphs import shapes
from onnx_models.building import ATTENTION, clean_shapes, inferred, model_of, opened
from tilescope.cli import main
from tilescope.diagnostics import InputError
from tilescope.formats.onnx.names import module_labels
from tilescope.formats.runs import open_graph
from tilescope.graph.model import GraphKind
from tilescope.inference.registry import rule, temporary_rules
from tilescope.inference.result import Origin


def with_weights(rows=4):
    model = model_of("float[n, 4] x, float[4, 8] w", "k = Constant<value_ints = [1, 2]>()  y = MatMul(x, w)")
    model.graph.initializer.append(numpy_helper.from_array(np.ones((rows, 1024), np.float32), "w"))
    return model


def test_weights_and_constants_are_neither_inputs_nor_operations():
    function = opened(with_weights()).function
    assert function.kind is GraphKind.MODEL
    assert function.incasts == ("x",)
    assert [operation.opcode for operation in function.operations] == ["onnx::MatMul"]
    assert (function.tensors["w"].shape, function.tensors["w"].values) == ((4, 1024), None)
    assert [value.constant for value in function.tensors["k"].values] == [1, 2]


def test_the_bytes_of_the_file_are_not_kept():
    model = with_weights(rows=2048)
    opened(model)
    tracemalloc.start()
    run = opened(model)
    gc.collect()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert run.function.tensors["w"].shape == (2048, 1024)
    assert held < 2**20 < 8 * 2**20 < peak


def test_external_weights_are_not_opened(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(with_weights(), path, save_as_external_data=True, location="weights", size_threshold=0)
    (tmp_path / "weights").unlink()
    assert shapes(tilescope.infer(tilescope.load(path)))["y"] == "[n, 1024]"


def test_a_model_may_be_gzipped():
    assert open_graph(gzip.compress(with_weights().SerializeToString()), "m.gz").function.incasts == ("x",)


def test_the_onnx_library_is_imported_only_for_a_model():
    code = "import sys, tilescope.inference.registry as r; r.all_rules(); sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("dims", "expected"),
    [
        (["past", "past + 1", "2*past"], "[past, past + 1, 2*past]"),
        (["a", "b", "a-b"], "[a, b, a - b]"),
        (["batch-size", "batch size", "批量"], "[batch_size, batch_size_, 批量]"),
        ([None, "?", -1, 0], "[x.shape[0], x.shape[1], x.shape[2], 0]"),
        (["h", "h//2", "(h - 3)//2", "floor(h/2)"], "[h, h / 2, _h_3_2, floor_h_2_]"),
    ],
)
def test_input_dimensions(dims, expected):
    model = model_of("", "y = Relu(x)")
    model.graph.input.append(helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, dims))
    assert clean_shapes(model)["y"] == expected


def test_sizes_are_at_least_one_except_those_of_a_cache():
    result = inferred(model_of("float[batch, past_length] x", "y = Relu(x)"))
    assert list(map(str, result.scope.conditions)) == ["batch >= 1"]


def test_what_the_file_says_of_a_result_does_not_hide_the_rule():
    result = inferred(model_of("float[n, 4] x", "y = Relu(x)", outputs="float[1, unk__12] y"))
    assert (shapes(result)["y"], result.shapes["y"].origin) == ("[n, 4]", Origin.RULE)


def test_an_operator_with_no_rule_is_named_and_keeps_what_is_declared():
    body = "y = custom.Relu(x)  z = Transpose(y)  u = custom.Relu(x)  v = Relu(u)"
    model = model_of("float[n, 4] x", body, outputs="float[n, unk__1, 7] y")
    result = inferred(model)
    assert [(found.code, found.place.opcode) for found in result.diagnostics] == [("no-rule", "custom::Relu")]
    assert [shapes(result)[name] for name in "yzuv"] == ["[n, -1, 7]", "[7, -1, n]", "[-2]", "[-2]"]
    with temporary_rules():
        rule("custom::Relu", tiled=False)(lambda op: op.valid(0))
        assert shapes(inferred(model))["v"] == "[n, 4]"


def test_a_branch_depends_on_what_it_reads():
    branches = "then_branch = t () => (float[] a) { a = Relu(h) }, else_branch = e () => (float[] b) { b = Neg(x) }"
    result = inferred(model_of("bool c, float[n] x", f"h = Exp(x)  y = If<{branches}>(c)"))
    assert result.order[-1].inputs == ("c", "h", "x")
    assert shapes(result)["y"] == "[n]"


@pytest.mark.parametrize(
    "labels",
    [
        {
            "/Cast": "",
            "/embeddings/words/Gather": "embeddings",
            "/encoder/layer.0/Add": "encoder.layer.0",
            "/encoder/layer.0/attention/self/query/MatMul": "encoder.layer.0.attention",
            "/encoder/norm/Mul": "encoder.norm",
        },
        {"net/stem/conv/Conv2D": "net.stem", "net/head/dense/MatMul": "net.head"},
        {"Conv_0": "", "": ""},
    ],
)
def test_labels_come_from_node_names(labels):
    assert module_labels([onnx.NodeProto(name=name) for name in labels]) == list(labels.values())


def test_labels_come_from_the_exporter_s_metadata():
    node = onnx.NodeProto(name="node_addmm")
    node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value="['', 'h.0', 'h.0.mlp', 'h.0.mlp.fc', 'addmm']")
    assert module_labels([node, onnx.NodeProto(name="/head/Gemm")]) == ["h.0.mlp", "head"]


def test_the_command_line_gives_values_at_chosen_sizes(tmp_path, capsys):
    onnx.save(ATTENTION, tmp_path / "model.onnx")
    sizes = ["--bind", "batch=2", "--bind", "seq=3", "--bind", "past=0"]
    assert main(["infer", str(tmp_path / "model.onnx"), *sizes]) == 0
    (row,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("scores ")]
    assert "[batch, 4, seq, past + seq]" in row
    assert "2 × 4 × 3 × 3" in row


def damaged(change):
    model = with_weights()
    change(model)
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (with_weights().SerializeToString()[:900], "starts like an ONNX model, but cannot be decoded"),
        (b"\x08\x07", "holds no graph"),
        (damaged(lambda model: model.ClearField("opset_import")), "which version of the standard operators"),
        (damaged(lambda model: model.graph.node.append(model.graph.node[1])), "tensor y: the model defines it twice"),
        (damaged(lambda model: model.graph.initializer[0].dims.pop()), "tensor w: its data does not fit its shape"),
        (damaged(lambda model: model.graph.initializer[0].dims.append(-3)), "cannot have the shape"),
        (damaged(lambda model: model.graph.initializer[0].dims.extend([1] * 40)), "rank is above the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(InputError, match=f"^m.onnx.*{cause}"):
        open_graph(data, "m.onnx")


def test_random_damage_gives_a_result_or_a_clear_error():
    rng, whole, opened_count = random.Random(0), ATTENTION.SerializeToString(), 0
    for _ in range(400):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(1, len(data))] = rng.choice([0, 1, 2, 255, rng.randrange(256)])
        try:
            result = tilescope.infer(open_graph(bytes(data), "m.onnx"))
        except InputError:
            continue
        opened_count += 1
        assert [str(found) for found in result.diagnostics if found.code == "bad-rule"] == []
    assert opened_count > 50
