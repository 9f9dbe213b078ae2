"""Symbolic inference of a transformer in ONNX, as `onnx_speed` measures it."""

import json
import sys
from collections.abc import Iterator

from benchmarks.comparison import Comparison, Faster
from benchmarks.inputs import Inputs
from benchmarks.processes import run
from benchmarks.sampling import Sampler


def transformer(_: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    found = json.loads(run([sys.executable, "-m", "benchmarks.onnx_speed", "--repeats", str(sampler.repeats)]))
    ours = found["tilescope"]
    work = f"Infer {found['model']}: {found['nodes']:,} nodes, {ours['dimensions']:,} dimensions"
    for peer, target in (("onnx-shape-inference", Faster(3)), ("onnxruntime", Faster())):
        theirs = found[peer]
        if ours["dimensions"] < theirs["dimensions"]:
            raise RuntimeError(f"{peer} resolves {theirs['dimensions']} dimensions, and we only {ours['dimensions']}")
        yield Comparison(work, ours["seconds"], peer, theirs["seconds"], target)
