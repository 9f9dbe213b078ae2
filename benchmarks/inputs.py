"""The dumps and runs that are measured: those given on the command line, or else compiled from our own kernels."""

import gzip
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tilescope
from benchmarks.compiling import Compiled, compiled
from benchmarks.kernels import stages
from tilescope.graph.model import Function

DUMP_KERNELS = {"500": stages(208), "5000": stages(2080), "50000": stages(20800)}
RUN_KERNELS = {"500": stages(208), "thousands": stages(*range(16, 129, 16))}
_PASS = "InferDynShape"


class Dump(NamedTuple):
    file: Path
    """One function after InferDynShape, as plain JSON."""
    before: Path | None
    """The same function before that pass."""
    run: Path
    """The folder that also has the loop ranges, or else the file."""


@dataclass(frozen=True, eq=False)
class Inputs:
    folder: Path
    given_dumps: Mapping[str, Path]
    given_kernels: Mapping[str, Path]
    recompile: bool

    def dump(self, size: str) -> Dump:
        if size in self.given_dumps:
            given = self.given_dumps[size].resolve()
            file, before = self._unpacked(given), twin_before(given)
            return Dump(file, before and self._unpacked(before), file)
        output = compiled(DUMP_KERNELS[size], self.folder, _PASS).output
        (file,) = output.glob(f"*{_PASS}/After_*.json")
        return Dump(file, twin_before(file), output)

    def graph(self, size: str) -> Function:
        return _graph(self.dump(size).file)

    def title(self, size: str) -> str:
        return f"{len(self.graph(size).operations):,} operations"

    def run(self, name: str) -> Compiled:
        given = self.given_kernels.get(name)
        source = given.read_text(encoding="utf-8") if given else RUN_KERNELS[name]
        return compiled(source, self.folder, again=self.recompile)

    def _unpacked(self, file: Path) -> Path:
        if file.suffix != ".gz":
            return file
        packed = file.read_bytes()
        plain = self.folder / f"{hashlib.sha256(packed).hexdigest()[:12]}.json"
        if not plain.exists():
            partial = plain.with_suffix(".part")
            partial.write_bytes(gzip.decompress(packed))
            partial.rename(plain)
        return plain


def twin_before(after: Path) -> Path | None:
    """The dump from before the same pass, if it lies beside this one."""
    twin = after.with_name(after.name.replace("After", "Before", 1).replace("after", "before", 1))
    return twin if twin != after and twin.exists() else None


@cache
def _graph(file: Path) -> Function:
    return tilescope.load(file).function
