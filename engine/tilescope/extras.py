"""Packages that a plain install leaves out. Each has an extra of its own name in pyproject.toml."""

import sys
from importlib.util import find_spec

from tilescope.diagnostics import InputError, Message, Place


def require(package: str) -> None:
    """Raises InputError, with the command that installs the package, where it is missing."""
    if find_spec(package) is None:
        cause = Message("this needs the package {package}, which is not installed", package=package)
        raise InputError(Place(), cause, Message("Install it with: {command}", command=_install_command(package)))


def _install_command(package: str) -> str:
    """It names the package and not `tilescope[…]`, since a registry's `tilescope` would be someone else's."""
    if find_spec("pip"):
        words = [sys.executable, "-m", "pip", "install", package]
    else:  # The environments that uv makes have no pip.
        words = ["uv", "pip", "install", "--python", sys.executable, package]
    return " ".join(f'"{word}"' if " " in word else word for word in words)
