"""Which core runs each operation, and how many operations of each opcode a graph has."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from tilescope.graph.model import Function, Operation, Version
from tilescope.inference.registry import find_rule
from tilescope.language import N_

_TILE_RULES = "tilescope.rules.tile."
PASSIVE_FAMILIES = ("copies", "reshape")
"""These move or relabel data and compute nothing."""


class Core(StrEnum):
    CUBE = N_("cube")
    VECTOR = N_("vector")
    NEITHER = N_("neither")


class OpcodeCount(NamedTuple):
    opcode: str
    core: Core
    operations: int
    is_stated: bool
    """Whether the file's `is_cube` gave the core, and not the opcode's family."""


def family_of(operation: Operation, version: Version) -> str:
    """The module of PyPTO rules that has the opcode. Empty for any other opcode."""
    rule = find_rule(operation.opcode, version)
    module = rule.function.__module__ if rule else ""
    return module.removeprefix(_TILE_RULES) if module.startswith(_TILE_RULES) else ""


def stated_core(operation: Operation) -> Core | None:
    is_cube = operation.attributes.get("is_cube")
    return (Core.CUBE if is_cube else Core.VECTOR) if isinstance(is_cube, int) else None


def core_of(operation: Operation, version: Version) -> Core:
    if stated := stated_core(operation):
        return stated
    family = family_of(operation, version)
    if family == "cube" or operation.opcode == "CONV":
        return Core.CUBE
    return Core.VECTOR if family and family not in PASSIVE_FAMILIES else Core.NEITHER


def count_opcodes(function: Function, version: Version) -> list[OpcodeCount]:
    """The most frequent first. An opcode that both cores run, such as COPY_IN, comes once for each."""
    counts = Counter((op.opcode, core_of(op, version), stated_core(op) is not None) for op in function.operations)
    rows = [OpcodeCount(opcode, core, count, is_stated) for (opcode, core, is_stated), count in counts.items()]
    return sorted(rows, key=lambda row: (-row.operations, row.opcode, row.core))


def count_cores(opcodes: list[OpcodeCount]) -> dict[Core, int]:
    return {core: sum(row.operations for row in opcodes if row.core is core) for core in Core}
