"""Commands as whole processes: against themselves on a smaller graph, the compiler, and importing pandas."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.comparison import AtMost, Comparison, Faster
from benchmarks.inputs import Dump, Inputs
from benchmarks.processes import ROOT, TILESCOPE, Cost, cost_of
from benchmarks.sampling import Sampler, megabytes

_SMALL_DUMP = ROOT / "sample_graphs" / "dense_relu.json"


def scaling(command: str, inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    small, large = (
        sampler.repeat(partial(_tilescope, command, *_arguments(command, inputs.dump(size))))
        for size in ("5000", "50000")
    )
    work, against = f"`{command}`, {inputs.title('50000')}", f"itself, {inputs.title('5000')}"
    yield Comparison(work, sampler.seconds(large), against, sampler.seconds(small), AtMost(12))
    yield Comparison("… its peak memory", megabytes(large), against, megabytes(small), AtMost(12), "MB")


def whole_run(name: str, inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    run = inputs.run(name)
    sizes = [file.stat().st_size for file in run.output.rglob("*") if file.is_file()]
    ours = sampler.seconds(sampler.repeat(partial(_tilescope, "check", run.output)))
    work = f"`check`, a run of {len(sizes):,} files ({sum(sizes) / 1e6:,.0f} MB)"
    yield Comparison(work, ours, "PyPTO making it", sampler.seconds([run.cost]), Faster(3))


def start_up(_: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    ours = sampler.seconds(sampler.repeat(partial(_tilescope, "infer", _SMALL_DUMP)))
    theirs = sampler.seconds(sampler.repeat_peer(partial(cost_of, [sys.executable, "-c", "import pandas"])))
    yield Comparison(f"`infer {_SMALL_DUMP.name}`", ours, "`import pandas`", theirs, Faster())


def _arguments(command: str, dump: Dump) -> list[Path]:
    if command != "diff":
        return [dump.run if command == "check" else dump.file]
    if dump.before is None:
        raise RuntimeError("diff needs the dump from before the pass, beside the given one")
    return [dump.before, dump.file]


def _tilescope(command: str, *paths: Path) -> Cost:
    # These two exit with 1 when they find something.
    return cost_of([*TILESCOPE, command, *paths], (0, 1) if command in ("check", "diff") else (0,))
