"""Loading, inferring and simplifying a dump, against `json.load` of the same file."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.comparison import AtMost, Comparison
from benchmarks.inputs import Inputs
from benchmarks.processes import cost_of_call, in_fresh_process
from benchmarks.sampling import Sampler, megabytes
from tilescope import infer, load


def loading(size: str, inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    file = inputs.dump(size).file
    # Each repeat has a process of its own, so no cache is warm. Both sides start after this module's imports.
    ours = sampler.repeat(partial(in_fresh_process, cost_of_call, partial(_simplified_shapes, file)))
    theirs = sampler.repeat_peer(partial(in_fresh_process, cost_of_call, partial(_decoded, file)))
    work = f"Load, infer and simplify {inputs.title(size)} ({file.stat().st_size / 1e6:.1f} MB)"
    yield Comparison(work, sampler.seconds(ours), "`json.load`", sampler.seconds(theirs), AtMost(1.5))
    yield Comparison("… its peak memory", megabytes(ours), "`json.load`", megabytes(theirs), AtMost(1), "MB")


def _simplified_shapes(file: Path) -> object:
    result = infer(load(file))
    return result, [found.valid for found in result.shapes.values()]


def _decoded(file: Path) -> object:
    with file.open(encoding="utf-8") as stream:
        return json.load(stream)
