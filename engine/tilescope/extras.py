"""Packages that may be missing: the extras of pyproject.toml, each named after its package."""

import sys
from importlib.util import find_spec

from tilescope.diagnostics import InputError, Message, Place


def require(package: str) -> None:
    """Raises InputError, with the command that installs the package, where it is missing."""
    if find_spec(package) is None:
        cause = Message("this needs the package {package}, which is not installed", package=package)
        raise InputError(Place(), cause, Message("Install it with: {command}", command=install_command(package)))


def install_command(*arguments: str, python: str | None = None) -> str:
    """It names the package and not `tilescope[…]`, since a registry's `tilescope` would be someone else's."""
    python = python or sys.executable
    if python != sys.executable or find_spec("pip"):
        words = [python, "-m", "pip", "install", *arguments]
    else:  # The environments that uv makes have no pip.
        words = ["uv", "pip", "install", "--python", python, *arguments]
    return " ".join(f'"{word}"' if " " in word else word for word in words)
