"""The kernels that are written out in `kernels/`, and numbers to call them with."""

import ast
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tilescope
from conformance.hunt.program import UNTOUCHED, Call
from conformance.reference import Array

FOLDER = Path(__file__).with_name("kernels")
CASES = ((37, (16, 5)), (21, (1,)))
"""For each call, the size of every dynamic axis and the values of `lengths`."""


class Written(NamedTuple):
    name: str
    subject: str
    """What its docstring begins with: a commit, or a bug's name."""
    source: str
    """A file of its own, in which the function is named `kernel`."""
    shapes: dict[str, list[int | None]]

    def calls_for(self, run: tilescope.Run) -> list[Call]:
        """The expected numbers are those of the run's tensor graph. Small integers keep every sum exact."""
        found = []
        for dynamic, lengths in CASES:
            rng = np.random.default_rng(dynamic)
            arguments: dict[str, Array] = {}
            for name, shape in self.shapes.items():
                sizes = [size or dynamic for size in shape]
                drawn = (
                    np.full(sizes, UNTOUCHED) if name in ("y", "z") else rng.choice((-2.0, -1.0, 1.0, 2.0, 3.0), sizes)
                )
                arguments[name] = np.array(lengths) if name == "lengths" else drawn
            found.append(Call(arguments, tilescope.run(run, arguments).outputs))
        return found


@cache
def written(file: str) -> dict[str, Written]:
    """The file is only read, so this needs no compiler."""
    text = (FOLDER / file).read_text()
    nodes = ast.parse(text).body
    head = "\n".join(ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom | ast.Assign))
    kernels = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            body = (ast.get_source_segment(text, node) or "").replace(node.name, "kernel", 1)
            shapes = {parameter.arg: _shape(parameter) for parameter in node.args.args}
            subject = (ast.get_docstring(node) or "").partition(":")[0]
            kernels[node.name] = Written(node.name, subject, f"{head}\n\n\n{body}\n", shapes)
    return kernels


def _shape(parameter: ast.arg) -> list[int | None]:
    assert isinstance(parameter.annotation, ast.Call)
    shape: list[int | None] = ast.literal_eval(ast.unparse(parameter.annotation.args[0]).replace("DYNAMIC", "None"))
    return shape
