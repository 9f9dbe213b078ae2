"""Times symbolic inference of one transformer by Tilescope and by two peers, and prints the result as JSON.

Each run has a process of its own, so every cache is empty. Imports and loading are not timed. All three get the same
model, with its weights as inputs and its `Constant` nodes as initializers: that is how we read any model, and
onnxruntime is several times slower with the weights left in.
"""

# The peers are installed only in the benchmark's own environment.
# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import gc
import json
import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from math import prod
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import onnx

from benchmarks.onnx_zoo import MODELS

_LARGEST_KEPT = 128
_VARIABLE = re.compile(r"\b[A-Za-z_]\w*\b(?!\()")


class Tool(NamedTuple):
    infer: Callable[[], Any]
    shapes: Callable[[Any], Mapping[Any, Iterable[object]]]
    """From the result, each tensor's sizes. One that is not known is None, or has a name of the tool's own."""


def _tilescope(path: Path) -> Tool:
    import tilescope

    import_module("tilescope.rules.onnx")
    run = tilescope.load(path)
    run.entry.load()
    return Tool(
        lambda: tilescope.infer(run),
        lambda result: {
            name: [None if size.has_unknown else size for size in found.valid or ()]
            for name, found in result.shapes.items()
        },
    )


def _onnx_shape_inference(path: Path) -> Tool:
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes, registry

    registry.collect()  # Imports its rules.
    logging.getLogger("onnx_shape_inference").setLevel(logging.ERROR)
    model = onnx_ir.load(path)
    return Tool(
        lambda: infer_symbolic_shapes(model),
        lambda result: {value.name: value.shape or () for node in result.graph for value in node.outputs},
    )


def _onnxruntime(path: Path) -> Tool:
    import onnxruntime
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    onnxruntime.disable_telemetry_events()
    model = onnx.load(path)
    return Tool(
        lambda: SymbolicShapeInference.infer_shapes(model, auto_merge=True),
        lambda result: {
            info.name: [getattr(dim, dim.WhichOneof("value") or "", None) for dim in info.type.tensor_type.shape.dim]
            for info in (*result.graph.value_info, *result.graph.output)
        },
    )


TOOLS = {"tilescope": _tilescope, "onnx-shape-inference": _onnx_shape_inference, "onnxruntime": _onnxruntime}


def _without_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    for node in [node for node in graph.node if node.op_type == "Constant" and node.attribute[0].name == "value"]:
        node.attribute[0].t.name = node.output[0]
        graph.initializer.append(node.attribute[0].t)
        graph.node.remove(node)
    for weight in [tensor for tensor in graph.initializer if prod(tensor.dims) > _LARGEST_KEPT]:
        if weight.data_type == onnx.TensorProto.FLOAT:
            graph.input.append(onnx.helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims))
            graph.initializer.remove(weight)
    # What the file says of its results would spare a tool the work.
    del graph.value_info[:]
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def _run_once(name: str, path: Path, results: list[str], variables: set[str]) -> tuple[float, int]:
    """Processor seconds, and how many of the results' dimensions are numbers or formulas in the inputs' sizes."""
    tool = TOOLS[name](path)
    gc.collect()
    start = time.process_time()
    result = tool.infer()
    seconds = time.process_time() - start
    shapes = tool.shapes(result)
    sizes = [size for tensor in results for size in shapes.get(tensor, ())]
    return seconds, sum(set(_VARIABLE.findall(str(size))) <= variables for size in sizes)


def measure(repeats: int) -> dict[str, object]:
    subject = MODELS[0]
    model = _without_weights(onnx.load(subject.file()))
    results = [name for node in model.graph.node for name in node.output]
    runs: dict[str, list[tuple[float, int]]] = {name: [] for name in TOOLS}
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        onnx.save(model, path := Path(folder) / "model.onnx")
        for name in [*TOOLS] * repeats:
            runs[name].append(pool.submit(_run_once, name, path, results, set(subject.sizes[0])).result())
    return {"model": subject.title, "nodes": len(model.graph.node)} | {
        name: {"seconds": [seconds for seconds, _ in found], "dimensions": found[0][1]} for name, found in runs.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    print(json.dumps(measure(parser.parse_args().repeats)))
