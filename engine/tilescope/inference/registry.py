"""Opcode → rule."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple, TypeAlias, TypeVar

from tilescope.graph.model import Version
from tilescope.inference.context import RuleContext, RuleResult

RuleFunction: TypeAlias = Callable[[RuleContext], RuleResult]
F = TypeVar("F", bound=RuleFunction)


class Rule(NamedTuple):
    function: RuleFunction
    version: Version | None
    """The one version of PyPTO that has this formula, or None where all agree."""
    is_tiled: bool

    @property
    def formula(self) -> str:
        """The first paragraph of the docstring."""
        return " ".join((inspect.getdoc(self.function) or "").split("\n\n")[0].split())


_rules: dict[str, tuple[Rule, ...]] = {}
_dialects: dict[str, Callable[[str], bool]] = {}


def add_dialect(module: str, may_have: Callable[[str], bool]) -> None:
    """Name a module of rules, to be imported when an opcode that it may have is first met."""
    _dialects[module] = may_have


def _load_dialect(opcode: str) -> None:
    for module, may_have in _dialects.items():
        if may_have(opcode):
            import_module(module)


def rule(*opcodes: str, version: str | None = None, tiled: bool = True) -> Callable[[F], F]:
    """Register the decorated function as the rule for these opcodes, in place of any that they had.

    With `version`, "0.2.0" or "master", it replaces only that version's rule. Without `tiled`, the rule gives
    a tensor's whole shape, as for a CANN operator, and not the valid part of a tile.
    """
    if not opcodes or not all(isinstance(opcode, str) for opcode in opcodes):
        raise TypeError('rule needs opcodes, as in @rule("EXP")')
    only = None if version is None else Version(version)

    def register(function: F) -> F:
        for opcode in opcodes:
            _load_dialect(opcode)  # First, or it would later replace this rule.
            others = [known for known in _rules.get(opcode, ()) if only and known.version is not only]
            _rules[opcode] = (*others, Rule(function, only, tiled))
        return function

    return register


def find_rule(opcode: str, version: Version) -> Rule | None:
    """That version's rule. An opcode that only the other version has still gets its rule."""
    if opcode not in _rules:
        _load_dialect(opcode)
    known = _rules.get(opcode, ())
    return next((found for found in known if found.version is version), known[0] if known else None)


def all_rules() -> dict[str, tuple[Rule, ...]]:
    for module in _dialects:
        import_module(module)
    return dict(_rules)


@contextmanager
def temporary_rules() -> Iterator[None]:
    """Forget, at the end of the block, the rules that were registered in it."""
    before = all_rules()
    try:
        yield
    finally:
        _rules.clear()
        _rules.update(before)
