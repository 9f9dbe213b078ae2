"""The constants of a `where` with two of them are read from the kernel's source."""

import math

import pytest

from tilescope.formats.pypto.where_constants import with_where_constants
from tilescope.graph.model import LOST, Function, Operation, SourceLine


@pytest.mark.parametrize(
    ("before", "line", "expected"),
    [
        ("", "y = pypto.where(pypto.gt(x, 0.5), 1.0, -2)", [1, -2]),
        ("", "y = mask.where(0.0, float('-inf'))", [0, -math.inf]),
        ("", "y = pypto.where(mask, other=-math.inf, input=pypto.Element(pypto.DT_FP32, 3))", [3, -math.inf]),
        ("LOW = -1e9", "y = pypto.where(\n    mask, 0.0, LOW\n)", [0, -1e9]),
        ("LOW = 1; LOW = 2", "y = pypto.where(mask, 0.0, LOW)", LOST),
        ("low = 1", "def kernel(low): return pypto.where(mask, 0.0, low)", LOST),
        ("", "y = pypto.where(a, 1.0, 0.0) + pypto.where(b, 2.0, 0.0)", LOST),
        ("", "y = pypto.where(mask, 1.0, limit())", LOST),
        ("y = pypto.where(mask, 1.0, 0.0)", "z = y", LOST),
        ("def (", "y = pypto.where(mask, 1.0, 0.0)", LOST),
    ],
)
def test_they_are_read_only_where_the_line_leaves_no_doubt(before, line, expected):
    operation = Operation(1, "WHERE_SS", attributes={"vectorscalar": LOST}, source=SourceLine("kernel.py", 2))
    function = with_where_constants(Function("f", {}, [operation]), {"kernel.py": [before, *line.split("\n")]}.get)
    assert function.operations[0].attributes["vectorscalar"] == expected


def test_they_stay_lost_without_the_file():
    operation = Operation(1, "WHERE_SS", attributes={"vectorscalar": LOST}, source=SourceLine("kernel.py", 2))
    assert with_where_constants(Function("f", {}, [operation]), {}.get).operations == [operation]
