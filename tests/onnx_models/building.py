"""Small ONNX models, for tests."""

import onnx.parser

import tilescope
from graphs import shapes
from tilescope.formats.runs import open_graph


def model_of(inputs, body, *, opset=18, outputs="", functions=""):
    """A model in ONNX's text syntax: `model_of("float[n, 4] x", "y = Relu(x)")`."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "custom" : 1, "com.microsoft" : 1]>'
    return onnx.parser.parse_model(f"{header} test ({inputs}) => ({outputs}) {{ {body} }} {functions}")


def local(definition):
    """A function of the domain `custom`, for `model_of`."""
    return f'<domain: "custom", opset_import: ["" : 18, "custom" : 1]> {definition} '


def branches(then, otherwise):
    """An If's attributes. One branch computes `p`, and the other `q`."""
    return f"<then_branch = yes () => (p) {{ {then} }}, else_branch = no () => (q) {{ {otherwise} }}>"


def opened(model):
    return open_graph(model.SerializeToString(), "test.onnx")


def inferred(model):
    return tilescope.infer(opened(model))


def clean_shapes(model):
    result = inferred(model)
    assert not result.diagnostics, [str(found) for found in result.diagnostics]
    return shapes(result)


def constants(**lists):
    """`constants(axes=[0], k=2)` as Constant nodes."""

    def kind(value):
        first = value[0] if isinstance(value, list) else value
        return type(first).__name__ + "s" * isinstance(value, list)

    return " ".join(f"{name} = Constant<value_{kind(value)} = {value}>()" for name, value in lists.items()) + " "


ATTENTION = model_of(
    "float[batch, seq, 32] x, float[batch, 4, past, 8] cache",
    constants(zero=0, one=1, front=[0], heads=[4, -1], rest=[-1])
    + """
    ["/layer.0/attention/Shape"] shape = Shape(x)
    ["/layer.0/attention/Gather"] b = Gather(shape, zero)
    ["/layer.0/attention/Gather_1"] s = Gather(shape, one)
    ["/layer.0/attention/Unsqueeze"] bs = Unsqueeze(b, front)
    ["/layer.0/attention/Unsqueeze_1"] ss = Unsqueeze(s, front)
    ["/layer.0/attention/Concat"] target = Concat<axis = 0>(bs, ss, heads)
    ["/layer.0/attention/Reshape"] split = Reshape(x, target)
    ["/layer.0/attention/Transpose"] q = Transpose<perm = [0, 2, 1, 3]>(split)
    ["/layer.0/attention/Concat_1"] keys = Concat<axis = 2>(cache, q)
    ["/layer.0/attention/Transpose_1"] kt = Transpose<perm = [0, 1, 3, 2]>(keys)
    ["/layer.0/attention/MatMul"] scores = MatMul(q, kt)
    ["/head/Concat"] rows = Concat<axis = 0>(bs, rest)
    ["/head/Reshape"] flat = Reshape(scores, rows)
    """,
    outputs="float[batch, unk__1] flat",
)
"""Scores over a key cache, with its shapes computed as an exporter computes them."""
