"""Compiles one kernel, and compares its graphs with NumPy's exact numbers."""

import tempfile
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np

import tilescope
from conformance.hunt.program import Call
from conformance.hunt.quick_compiler import QuickCompiler
from tilescope.diagnostics import Severity

ENDS = ("RemoveRedundantReshape", "InferDynShape", "SubgraphToFunction", "CodegenPreproc")
"""The passes whose dumps it takes to run the tensor graph and the last graph."""
CANNOT_RUN = "it cannot be run: "


@contextmanager
def compiled(compiler: QuickCompiler, source: str, passes: tuple[str, ...] | None = ENDS) -> Iterator[tilescope.Run]:
    """The run, which is deleted after the block. Raises RefusedError."""
    with tempfile.TemporaryDirectory(prefix="hunt-") as folder:
        file = Path(folder, "kernel.py")
        file.write_text(source)
        yield tilescope.load(compiler.compile(file, passes))


def wrong(run: tilescope.Run, stage: str | None, calls: Sequence[Call]) -> str:
    """The first thing that is wrong with a stage's results, or an empty text. None is the tensor graph."""
    for call in calls:
        try:
            execution = tilescope.run(run, call.arguments, pass_name=stage)
        except tilescope.InputError as error:
            return f"{CANNOT_RUN}{error}"
        if errors := [problem for problem in execution.problems if problem.severity is Severity.ERROR]:
            return str(errors[0].message)
        for name, expected in call.expected.items():
            found = {**call.arguments, **execution.outputs}[name]
            if (differs := found != expected).any():
                at = tuple(np.argwhere(differs)[0].tolist())
                return f"{name}{list(at)} is {found[at]:g}, and should be {expected[at]:g}"
    return ""


def _passes(run: tilescope.Run) -> list[str]:
    return [stage.name for stage in run.stages if stage.name.startswith("After") and "LoopUnroll" not in stage.name]


def guilty_pass(run: tilescope.Run, calls: Sequence[Call]) -> str:
    """The pass from which the results stay wrong, in a run that has all passes and a wrong last graph.

    It walks back from the end, and so shares no method with the search of `tilescope check`.
    """
    *_, guilty = takewhile(lambda stage: wrong(run, stage, calls), reversed(_passes(run)))
    return guilty.rpartition("_")[2]


def breaking_pass(run: tilescope.Run, calls: Sequence[Call]) -> str:
    """A pass that turns right results into wrong ones. It is found much sooner, but a later pass may repair it."""
    stages = _passes(run)
    return stages[bisect_left(stages, True, key=lambda stage: bool(wrong(run, stage, calls)))].rpartition("_")[2]
