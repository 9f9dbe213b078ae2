from pathlib import Path

import pytest

import tilescope


@pytest.fixture(scope="session")
def runs():
    """The folder of the runs of `kernels.py`."""
    return Path(__file__).with_name("runs")


@pytest.fixture
def load(runs):
    return lambda name: tilescope.load(runs / f"{name}.tar.xz")
