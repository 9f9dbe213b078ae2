"""Sets and finds the valid-shape rule in an opcode's record."""

from collections.abc import Callable
from typing import TypeVar

from tilescope.graph.model import Version
from tilescope.inference.opcodes import Rule, RuleFunction, all_opcodes, find_opcode, set_parts
from tilescope.inference.opcodes import temporary_opcodes as temporary_rules

__all__ = ["Rule", "RuleFunction", "all_rules", "find_rule", "rule", "temporary_rules"]

F = TypeVar("F", bound=RuleFunction)


def rule(*opcodes: str, version: str | None = None, tiled: bool = True) -> Callable[[F], F]:
    """Register the decorated function as the rule for these opcodes, in place of any that they had.

    With `version`, "0.2.0", "9.1.0" or "master", it replaces only that version's rule. 9.1.0 takes master's rule where
    it has none of its own. Without `tiled`, the rule gives a tensor's whole shape, as for a CANN operator, and not the
    valid part of a tile. All else that is known of the opcode stays.
    """
    if not opcodes or not all(isinstance(opcode, str) for opcode in opcodes):
        raise TypeError('rule needs opcodes, as in @rule("EXP")')
    only = None if version is None else Version(version)

    def register(function: F) -> F:
        for opcode in opcodes:
            # Finding the opcode loads its dialect, which would otherwise replace this rule later.
            others = [known for known in find_opcode(opcode).rules if only and known.version is not only]
            set_parts(opcode, rules=(*others, Rule(function, only, tiled)))
        return function

    return register


def find_rule(opcode: str, version: Version) -> Rule | None:
    """That version's rule. An opcode that only another version has still gets its rule."""
    known = find_opcode(opcode).rules
    wanted = (version, Version.MASTER) if version is Version.CANN_9_1 else (version,)
    return next((found for one in wanted for found in known if found.version is one), known[0] if known else None)


def all_rules() -> dict[str, tuple[Rule, ...]]:
    return {name: opcode.rules for name, opcode in all_opcodes().items() if opcode.rules}
