"""An attention on its tensor graph, against the same mathematics in plain NumPy."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import tilescope
from benchmarks.comparison import AtMost, Comparison
from benchmarks.compiling import compiled
from benchmarks.inputs import Inputs
from benchmarks.kernels import ATTENTION
from benchmarks.processes import cost_of_call
from benchmarks.sampling import Sampler
from tilescope.rules.tile.numeric.interface import Array

ROWS = 4096


def _arrays(rows: int) -> dict[str, Array]:
    random = np.random.default_rng(0)
    q, k, v = (random.standard_normal((height, 64)).astype(np.float16) for height in (rows, 256, 256))
    return {"q": q, "k": k, "v": v, "y": np.zeros((rows, 64), np.float32)}


def _in_numpy(arrays: dict[str, Array]) -> Array:
    """In float32, with the kernel's one cast to FP16."""
    q, k, v = (arrays[name].astype(np.float32) for name in "qkv")
    scores = q @ k.T * np.float32(0.125)
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    result: Array = (powers / powers.sum(-1, keepdims=True)).astype(np.float16).astype(np.float32) @ v
    return result


def _peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def attention(inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    """Our time includes preparing the functions, converting the arrays and finding the problems."""
    run = tilescope.load(compiled(ATTENTION, inputs.folder).output)
    small, large = _arrays(ROWS), _arrays(10 * ROWS)
    (comparison,) = tilescope.run(run, small).compare({"y": _in_numpy(small)})
    if comparison.count:
        raise RuntimeError(str(comparison.summary))

    def ours(arrays: dict[str, Array]) -> object:
        return tilescope.run(run, arrays).problems

    def seconds(work: Callable[[], object]) -> list[float]:
        return sampler.seconds(sampler.repeat(partial(cost_of_call, work)))

    first, second = seconds(partial(ours, small)), seconds(partial(ours, large))
    yield Comparison(
        f"Run an attention of {ROWS:,} rows", first, "NumPy", seconds(partial(_in_numpy, small)), AtMost(5)
    )
    yield Comparison(f"Run an attention of {10 * ROWS:,} rows", second, f"itself, {ROWS:,} rows", first, AtMost(12))
    needed = sum(array.nbytes for array in large.values()) / 1e6
    yield Comparison(
        "… its peak memory", [_peak_megabytes(partial(ours, large))], "its arrays", [needed], AtMost(1), "MB"
    )
