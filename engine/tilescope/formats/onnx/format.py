"""ONNX models. The `onnx` package is imported when the first is read."""

from tilescope.diagnostics import Message
from tilescope.extras import require
from tilescope.formats.io import sizing
from tilescope.formats.registry import BinaryFormat
from tilescope.graph.document import Document


def _read(data: bytes) -> Document:
    sizing.check_model_nodes(data)
    require("onnx")
    from tilescope.formats.onnx.reader import read_onnx

    return read_onnx(data)


FORMAT = BinaryFormat(
    start=b"\x08",  # The tag of a model's first field, ir_version. No JSON starts with it.
    read=_read,
    suffix=".onnx",
    damaged=Message("by its name this is an ONNX model, but it is damaged and does not start like one"),
)
