import pytest

import tilescope
from graphs import op, run_of, tile
from tilescope.render.listing import Wanted, filter_terms, listing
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


SIZES = {"t9": (6, 64), "t10": (16, 64), "t11": (134, 64), "t100": (6, 640)}
SIZED = run_of({name: tile(list(sizes), "; ".join(map(str, sizes))) for name, sizes in SIZES.items()}, [])


def names(wanted):
    return " ".join(listing(TensorTable(Inspection(tilescope.infer(SIZED)), {}), wanted))


@pytest.mark.parametrize(
    "typed", ["6 × 64", "6×64", " 6 x 64 ", "6*64", "６×６４", "[6, 64]", "[6,64]", "6 64", "【6，64】"]
)
def test_a_filter_finds_whole_numbers(typed):
    assert names(Wanted(filter_terms(typed))) == "t9"


@pytest.mark.parametrize(("typed", "found"), [("6 ×", "t9 t100"), ("t1 64", "t10 t11"), ("(", ""), ("4 × 64", "")])
def test_a_filter_that_is_typed_in_part(typed, found):
    assert names(Wanted(filter_terms(typed))) == found


@pytest.mark.parametrize(
    ("column", "order"),
    [("tensor", "t9 t10 t11 t100"), *((c, "t9 t100 t10 t11") for c in ("value", "static", "inferred"))],
)
def test_numbers_sort_as_numbers_in_every_column(column, order):
    assert names(Wanted(column=column)) == order
