"""Compares every shape that we infer in public models with what onnxruntime produces, and with onnx-shape-inference.

`make models` runs it. It exits with 1 if a shape is wrong, if we refuse sizes at which the model runs, or if the peer
resolves more than we do. Arguments choose the models whose titles hold them.
"""

# The peers and PyTorch are installed only in the benchmark's own environment.
# mypy: disable-error-code="import-not-found, import-untyped"

import logging
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx_ir
import onnxruntime
from onnx_shape_inference import infer_symbolic_shapes

import tilescope
from benchmarks.onnx_zoo import MODELS, Model
from tilescope.inference.bodies import body_results
from tilescope.render.text import aligned
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator, evaluate, parse

Sizes = Mapping[str, int]
Shapes = Mapping[str, Sequence[int | None] | None]
"""By tensor. None is a rank or a size that was not resolved."""


class Score(NamedTuple):
    tensors: int
    """Those with every size right at every run."""
    dimensions: int
    wrong: list[str]


def _role(subject: Model) -> str:
    """The attribute that holds the branch which runs."""
    return "" if subject.switch is None else "then_branch" if subject.switch[1] else "else_branch"


def _inline_branch(graph: onnx.GraphProto, role: str) -> None:
    """A runtime shows no tensor of a branch, so the branch takes its If's place."""
    choice = next(node for node in graph.node if node.op_type == "If")
    branch = onnx.helper.get_node_attr_value(choice, role)
    graph.node.extend(branch.node)
    graph.initializer.extend(branch.initializer)
    pairs = zip((info.name for info in branch.output), choice.output, strict=True)
    graph.node.extend([onnx.helper.make_node("Identity", [inner], [outer]) for inner, outer in pairs if inner != outer])
    graph.node.remove(choice)


def real_shapes(subject: Model) -> list[Shapes]:
    """Runs the model, unoptimised, with every node's results among its outputs."""
    model = onnx.load(subject.file())
    if subject.switch:
        _inline_branch(model.graph, _role(subject))
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:], model.graph.value_info[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # It would warn of each weight that only the other branch uses.
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    found: list[Shapes] = []
    for sizes in subject.sizes:
        results = session.run(names, {info.name: _ones(info, sizes) for info in model.graph.input})
        found.append({name: result.shape for name, result in zip(names, results, strict=True)})
    return found


def _ones(info: onnx.ValueInfoProto, sizes: Sizes) -> Any:
    tensor = info.type.tensor_type
    shape = [evaluate(parse(dim.dim_param), sizes) if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
    return np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))


def our_shapes(subject: Model) -> tuple[list[Shapes], list[str]]:
    """From the file as it is, with what we report at those sizes. An If's results are those of the main graph."""
    main = tilescope.infer(tilescope.load(subject.file()))
    taken = [x for x in body_results(main) if x.scope.entrance and x.scope.entrance.body.role == _role(subject)]
    shapes = {str(name): found.valid for result in (*taken, main) for name, found in result.shapes.items()}
    switch = {f"{subject.switch[0]}[0]": int(subject.switch[1])} if subject.switch else {}
    runs = [{**sizes, **switch} for sizes in subject.sizes]
    reported = [str(found) for sizes in runs for found in Inspection(main).at(sizes).result.diagnostics]
    return [{name: at.shape(shape) for name, shape in shapes.items()} for at in map(Evaluator, runs)], reported


def _for_peer(path: Path) -> Any:
    """The peer raises on the placeholder names that tracing gives the outputs' sizes. It keeps every other shape."""
    model = onnx_ir.load(path)
    for output in [output for graph in model.graphs() for output in graph.outputs]:
        output.shape = None
    return model


def peer_shapes(subject: Model) -> list[Shapes]:
    model = infer_symbolic_shapes(_for_peer(subject.file()))
    branches = [node.attributes[_role(subject)].as_graph() for node in model.graph if node.op_type == "If"]
    nodes = [node for graph in (*branches, model.graph) for node in graph]
    shapes = {value.name: value.shape for node in nodes for value in node.outputs}

    def size(dim: Any, sizes: Sizes) -> int | None:
        value = dim if isinstance(dim, int) else dim.evaluate(sizes)
        return value if isinstance(value, int) else None

    return [
        {name: None if shape is None else [size(dim, sizes) for dim in shape] for name, shape in shapes.items()}
        for sizes in subject.sizes
    ]


def score(inferred: Sequence[Shapes], real: Sequence[Shapes]) -> Score:
    tensors, dimensions, wrong = 0, 0, []
    for name in real[0]:
        pairs = [(ours[name], theirs[name] or ()) for ours, theirs in zip(inferred, real, strict=True)]
        known = [(shape, actual) for shape, actual in pairs if shape is not None]
        if any(_contradicts(*pair) for pair in known):
            wrong.append(f"{name}: inferred and real shapes are {pairs}")
        elif len(known) == len(pairs):
            resolved = [None not in sizes for sizes in zip(*(shape for shape, _ in known), strict=True)]
            tensors, dimensions = tensors + all(resolved), dimensions + sum(resolved)
    return Score(tensors, dimensions, wrong)


def _contradicts(shape: Sequence[int | None], actual: Sequence[int | None]) -> bool:
    return len(shape) != len(actual) or any(a not in (None, b) for a, b in zip(shape, actual, strict=True))


def measure(model: Model) -> tuple[list[object], list[str]]:
    """The model's row in the table, and its failures."""
    real, (shapes, reported) = real_shapes(model), our_shapes(model)
    ours, peer = score(shapes, real), score(peer_shapes(model), real)
    falls_short = ours.tensors < peer.tensors or ours.dimensions < peer.dimensions
    row: list[object] = [model.title, f"{len(real[0])} ({sum(len(shape or ()) for shape in real[0].values())})"]
    for found in (ours, peer):
        row += [f"{found.tensors} ({found.dimensions})", len(found.wrong)]
    failures = ours.wrong + reported + ["the peer resolves more"] * falls_short
    return row, [f"{model.title}: {failure}" for failure in failures]


def main() -> int:
    logging.getLogger("onnx_shape_inference").setLevel(logging.ERROR)
    onnxruntime.disable_telemetry_events()
    outcomes = [measure(model) for model in MODELS if any(word in model.title for word in sys.argv[1:] or [""])]
    header = ("model", "tensors (dimensions)", "we resolve", "wrong", "the peer resolves", "its wrong")
    failures = [failure for _, found in outcomes for failure in found]
    print(aligned(header, [[str(cell) for cell in row] for row, _ in outcomes]), *failures, sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
