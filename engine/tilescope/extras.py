"""Packages that may be missing: the extras of pyproject.toml, each named after its package, and z3's own library."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from tilescope.diagnostics import InputError, Message, Place


def require(package: str) -> None:
    """Raises InputError, with the command that installs the package, where it is missing."""
    if find_spec(package) is None:
        cause = Message("this needs the package {package}, which is not installed", package=package)
        raise InputError(Place(), cause, Message("Install it with: {command}", command=install_command(package)))


@contextmanager
def explaining_the_solver() -> Iterator[None]:
    """Raises InputError where z3 is installed but cannot load its library.

    Its wheel for Arm Linux is marked for glibc 2.17, so pip installs it, but the library in it needs 2.34.
    """
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "Z3Exception" or "z3" in sys.modules:
            raise
        from importlib.metadata import version

        command = install_command("--force-reinstall", "--no-binary", "z3-solver", f"z3-solver=={version('z3-solver')}")
        cause = Message("the solver z3 cannot load its library here. On Arm Linux, its wheel needs glibc 2.34")
        hint = Message("Build it for this machine, with a C++ compiler: {command}", command=command)
        raise InputError(Place(), cause, hint) from error


def install_command(*arguments: str, python: str | None = None) -> str:
    """It names the package and not `tilescope[…]`, since a registry's `tilescope` would be someone else's."""
    python = python or sys.executable
    if python != sys.executable or find_spec("pip"):
        words = [python, "-m", "pip", "install", *arguments]
    else:  # The environments that uv makes have no pip.
        words = ["uv", "pip", "install", "--python", python, *arguments]
    return " ".join(f'"{word}"' if " " in word else word for word in words)
