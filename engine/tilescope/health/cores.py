"""Which core runs each operation, and how many operations of each opcode a graph has."""

from collections import Counter
from typing import NamedTuple

from tilescope.graph.model import Function, Operation
from tilescope.inference.opcodes import Core, find_opcode


class OpcodeCount(NamedTuple):
    opcode: str
    core: Core
    operations: int
    is_stated: bool
    """Whether the file's `is_cube` gave the core, and not the opcode's record."""


def stated_core(operation: Operation) -> Core | None:
    is_cube = operation.attributes.get("is_cube")
    return (Core.CUBE if is_cube else Core.VECTOR) if isinstance(is_cube, int) else None


def core_of(operation: Operation) -> Core:
    return stated_core(operation) or find_opcode(operation.opcode).core or Core.NEITHER


def count_opcodes(function: Function) -> list[OpcodeCount]:
    """The most frequent first. An opcode that both cores run, such as COPY_IN, comes once for each."""
    counts = Counter((op.opcode, core_of(op), stated_core(op) is not None) for op in function.operations)
    rows = [OpcodeCount(opcode, core, count, is_stated) for (opcode, core, is_stated), count in counts.items()]
    return sorted(rows, key=lambda row: (-row.operations, row.opcode, row.core))


def count_cores(opcodes: list[OpcodeCount]) -> dict[Core, int]:
    return {core: sum(row.operations for row in opcodes if row.core is core) for core in Core}
