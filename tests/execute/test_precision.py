"""A dump can give a tensor a narrower dtype than the chip keeps it in."""

from pathlib import Path

import numpy as np
import pytest

import tilescope


def result(name, pass_name):
    run = tilescope.load(Path(__file__).with_name("precision") / f"{name}.tar.xz")
    return tilescope.run(run, pass_name=pass_name).outputs["y"].astype(float)


@pytest.mark.parametrize("pass_name", ["4", "19", "last"])
def test_the_partial_sums_of_a_product_are_not_rounded(pass_name):
    np.testing.assert_array_equal(result("long_product", pass_name), result("long_product", "tensor"))


def test_a_spilled_tile_keeps_its_dtype():
    np.testing.assert_array_equal(result("spills_two_dtypes", "last"), result("spills_two_dtypes", "tensor"))
