"""Adds `--tilescope` to pytest. It is outside the package, so that pytest imports nothing more while that is off."""

import sys

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "check each PyPTO kernel that a test calls, and compute it on the CPU"
    parser.getgroup("tilescope").addoption("--tilescope", action="store_true", help=text)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This early, because a conftest.py can import torch_npu."""
    is_under_a_command = "tilescope_child" in sys.modules  # `tilescope run FILE.py::test` does this work itself.
    if early_config.known_args_namespace.tilescope and not is_under_a_command:
        from tilescope.compile.plugin import Plugin

        early_config.pluginmanager.register(Plugin(early_config), "tilescope")
