import pytest

import tilescope
from graphs import op, run_of, tile
from tilescope.render.listing import Wanted, listing
from tilescope.render.table import TensorTable
from tilescope.shapes.inspection import Inspection

RUN = run_of(
    {"a": tile([16], "min(n, 16)"), "b": tile([16], "min(n, 9)"), "c": tile([-1], "n")},
    [op("EXP", "a", "x"), op("ABS", "b", "y")],
)


@pytest.mark.parametrize(
    ("wanted", "listed", "follows_sizes"),
    [
        (Wanted(("exp", "MIN")), "x", False),
        (Wanted(("12",)), "axc", True),
        (Wanted(column="value"), "byaxc", True),
        (Wanted(column="share", descends=True), "axbyc", True),
        (Wanted(column="tensor", descends=True), "yxcba", False),
    ],
)
def test_rows_are_filtered_and_sorted(wanted, listed, follows_sizes):
    table = TensorTable(Inspection(tilescope.infer(RUN)), {"n": 12})
    assert ("".join(listing(table, wanted)), wanted.follows_sizes) == (listed, follows_sizes)
