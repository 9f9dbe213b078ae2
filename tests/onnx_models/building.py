"""Small ONNX models, for tests."""

import onnx.parser

import tilescope
from graphs import shapes
from tilescope.formats.runs import open_graph


def model_of(inputs, body, *, opset=18, outputs=""):
    """A model in ONNX's text syntax: `model_of("float[n, 4] x", "y = Relu(x)")`."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "custom" : 1]>'
    return onnx.parser.parse_model(f"{header} test ({inputs}) => ({outputs}) {{ {body} }}")


def opened(model):
    return open_graph(model.SerializeToString(), "test.onnx")


def inferred(model):
    return tilescope.infer(opened(model))


def clean_shapes(model):
    result = inferred(model)
    assert not result.diagnostics, [str(found) for found in result.diagnostics]
    return shapes(result)
