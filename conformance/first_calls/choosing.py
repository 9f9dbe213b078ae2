"""Finds the tests that call the same kernels, and starts one of them under a driver."""

import ast
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

from conformance.suite import find_tests
from tilescope.compile.source import Source


class Test(msgspec.Struct, frozen=True):
    file: str
    name: str
    kernels: tuple[str, ...]
    """Those that its source names. It need not call them all."""

    def __str__(self) -> str:
        return f"{self.file}::{self.name}"

    def under(self, driver: Path, settings: object) -> Source:
        """The driver is a script that calls `driving.drive`."""
        return Source(driver, arguments=tuple(msgspec.json.encode(each).decode() for each in (self, settings)))


def root_of(folder: Path) -> Path:
    return (folder.parent if folder.is_file() else folder).resolve()


def tests_by_kernel(folder: Path, only: re.Pattern[str]) -> list[list[Test]]:
    """The tests in a group are in one file and name the same kernels, so the first that works stands for all."""
    files = root_of(folder).rglob("*.py")
    kernels = {name for file in files for name, node in _definitions(file).items() if _has_kernel(node)}
    groups: dict[object, list[Test]] = {}
    for source, needs_several_devices in find_tests(folder.resolve()):
        if only.search(str(source)) and not needs_several_devices:
            named = tuple(sorted(_reachable(source.test, _definitions(source.file)) & kernels))
            groups.setdefault((source.file, named), []).append(Test(str(source.file), source.test, named))
    return list(groups.values())


@cache
def _definitions(file: Path) -> dict[str, ast.AST]:
    try:
        body = ast.parse(file.read_bytes()).body
    except (SyntaxError, ValueError):  # `find_tests` says so.
        return {}
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def _has_kernel(definition: ast.AST) -> bool:
    """Also true of a function that makes a kernel and returns it."""
    functions = (node for node in ast.walk(definition) if isinstance(node, ast.FunctionDef))
    return any(re.match(r"[\w.]*\bjit\b", ast.unparse(each)) for node in functions for each in node.decorator_list)


def _reachable(test: str, definitions: Mapping[str, ast.AST]) -> set[str]:
    """The names that a test uses, directly or through other functions of its file."""
    names = [test.partition("::")[0]]
    for name in names:
        for node in ast.walk(definitions[name]) if name in definitions else ():
            used = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None
            names += [used] if used and used not in names else []
    return set(names)
