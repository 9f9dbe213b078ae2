"""The folder in which each stage leaves its results, so that a later one can be repeated alone.

KERNEL/origin.json                 the test that called it; written last
KERNEL/arguments/NAME.bin          the bytes of that call's tensors
KERNEL/original/run/               its tensor graphs, which any command opens
KERNEL/MUTANT/run/, FILE.py        the mutant's graphs and source
KERNEL/MUTANT/slip.json            what was changed
KERNEL/MUTANT/execution.json       what executing it showed
KERNEL/*/findings.json             what `check` said
"""

from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from conformance.slips.edits import Kind

T = TypeVar("T")

ORIGINAL, RUN, ARGUMENTS, REFUSAL = "original", "run", "arguments", "refusal.txt"
ORIGIN, SLIP, EXECUTION, FINDINGS = "origin.json", "slip.json", "execution.json", "findings.json"


class Origin(msgspec.Struct, frozen=True):
    test: str
    sites: int
    """The places at which a slip could be made."""
    version: Literal[1] = 1


class Slip(msgspec.Struct, frozen=True):
    kind: Kind
    file: str
    line: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: `{self.old}` to `{self.new}`"


def save(file: Path, value: object) -> None:
    """Whole or not at all, since another stage can read it meanwhile."""
    draft = file.with_suffix(".draft")
    draft.write_bytes(msgspec.json.format(msgspec.json.encode(value)))
    draft.replace(file)


def load(file: Path, kind: type[T]) -> T | None:
    return msgspec.json.decode(file.read_bytes(), type=kind) if file.exists() else None


def kernels(store: Path) -> list[Path]:
    return sorted(file.parent for file in store.glob(f"*/{ORIGIN}"))


def mutants(kernel: Path) -> list[Path]:
    return sorted(file.parent for file in kernel.glob(f"*/{SLIP}"))
