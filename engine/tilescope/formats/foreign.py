"""Names a file that Tilescope does not read, and says what to do. Its name counts only after reading has failed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PureWindowsPath

from tilescope.diagnostics import InputError, Message, Place

_OPEN_A_GRAPH = Message("Open a PyPTO output folder or dump, an ONNX model or a Tilescope graph.")
_OPEN_THE_SOURCE_MODEL = Message("Open the ONNX model that it was made from.")
_EXPORT = Message("Export the model to ONNX, and open that file.")
_OPEN_THE_RUN = Message("Open the output folder that it is in.")

_KINDS: list[tuple[str, Message, Message]] = [
    (r".*\.om", Message("an Ascend offline model"), _OPEN_THE_SOURCE_MODEL),
    (
        r"ge_proto_.*\.txt|ge_onnx_.*\.pbtxt|.*\.air",
        Message("a Graph Engine graph"),
        Message("Open the ONNX model that it was made from, or ask `tilescope op` about one of its operators."),
    ),
    (
        r"(op_summary|op_statistic|task_time|api_statistic|kernel_details|operator_details|step_trace).*\.csv"
        r"|(msprof|trace_view|.*swimlane).*\.json",
        Message("a profiler's report"),
        Message("It holds timings and no graph. Open the kernel's PyPTO output folder, or the ONNX model."),
    ),
    (r".*\.(csv|tsv|xlsx?)", Message("a table, such as a profiler's report"), _OPEN_A_GRAPH),
    (
        r".*\.toml",
        Message("a lesson or another TOML file"),
        Message("To show a lesson, run `tilescope serve --lessons DIR` with the folder that holds it."),
    ),
    (r".*\.jsonl", Message("a file of operator cases"), Message("Give it to `tilescope op --cases`.")),
    (r".*\.tifwkgr", Message("the text listing of a PyPTO graph"), _OPEN_THE_RUN),
    (r".*(health_?report|memory_trace)\.json", Message("a report of one of PyPTO's passes"), _OPEN_THE_RUN),
    (r"topo\.json", Message("the list of a PyPTO run's tasks"), _OPEN_THE_RUN),
    (
        r".*\.(py|ipynb)",
        Message("Python source"),
        Message("Only a .py file that is named on the command line is run, as in `tilescope serve FILE.py`."),
    ),
    (r".*\.onnx[._]data", Message("the weights of an ONNX model"), Message("Open the .onnx file beside it.")),
    (
        r".*\.(pt|pth|pt2|ckpt|safetensors|gguf|mindir|pb|pbtxt|h5|keras|tflite|pdmodel|caffemodel|ort)",
        Message("a model or its weights in another framework's format"),
        _EXPORT,
    ),
    (r".*\.(npy|npz|bin|pkl)", Message("saved tensors or other binary data"), _OPEN_A_GRAPH),
    (r".*\.(png|jpe?g|gif|bmp|webp|svg)", Message("a picture"), _OPEN_A_GRAPH),
    (r".*\.(pdf|docx?|pptx?|html?|md)", Message("a document"), _OPEN_A_GRAPH),
    (r".*\.log", Message("a log"), _OPEN_A_GRAPH),
    (r".*\.(o|so|cce|cpp|h)", Message("a kernel's compiled code or C++ source"), _OPEN_A_GRAPH),
    (
        r".*\.(7z|rar|zst|tzst|lz4)",
        Message("an archive of a kind other than zip and tar"),
        Message("Unpack the archive, and open its folder."),
    ),
]


@contextmanager
def named_if_foreign(file: str) -> Iterator[None]:
    """Replaces an error in reading the file, where its name says that it is of a kind that is never read."""
    try:
        yield
    except InputError:
        name = PureWindowsPath(file).name.lower().removesuffix(".gz")
        for pattern, kind, hint in _KINDS:
            if re.fullmatch(pattern, name):
                cause = Message("by its name this is {kind}, which Tilescope does not open as a graph", kind=kind)
                raise InputError(Place(file), cause, hint) from None
        raise
