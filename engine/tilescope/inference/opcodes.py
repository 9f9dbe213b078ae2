"""One record for each opcode, and the table that holds them."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from functools import cache
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tilescope.graph.model import Version
from tilescope.inference.context import RuleContext, RuleResult
from tilescope.inference.dependence import Dependence
from tilescope.inference.signature import Operands, Type, parse_attributes, parse_operands
from tilescope.language import N_

RuleFunction: TypeAlias = Callable[[RuleContext], RuleResult]
Computation: TypeAlias = Callable[..., Any]
"""Takes and returns what `rules/tile/numeric` defines, which needs NumPy."""
C = TypeVar("C", bound=Computation)

_BUILT_IN = "tilescope.rules."
_COMPUTATIONS = "tilescope.rules.tile.numeric"


class Core(StrEnum):
    CUBE = N_("cube")
    VECTOR = N_("vector")
    NEITHER = N_("neither")
    """It moves or relabels data, and computes nothing."""


class Rule(NamedTuple):
    function: RuleFunction
    version: Version | None
    """The one version of PyPTO that has this formula, or None where all agree."""
    is_tiled: bool

    @property
    def formula(self) -> str:
        """The first paragraph of the docstring."""
        return " ".join((inspect.getdoc(self.function) or "").split("\n\n")[0].split())


class Opcode(NamedTuple):
    """What an opcode means. A part that is missing leaves undecided whatever needs it."""

    name: str
    operands: Operands | None = None
    attributes: Mapping[str, Type] | None = None
    rules: tuple[Rule, ...] = ()
    """For its valid shapes."""
    dependence: Dependence | None = None
    core: Core | None = None
    compute: Computation | None = None

    @property
    def has_built_in_rules(self) -> bool:
        return all(rule.function.__module__.startswith(_BUILT_IN) for rule in self.rules)

    @property
    def is_operator(self) -> bool:
        """Whether it works on whole tensors, as CANN's and ONNX's operators do, and so meets no padding."""
        return self.operands is None and bool(self.rules) and not self.rules[0].is_tiled


_opcodes: dict[str, Opcode] = {}
_dialects: dict[str, Callable[[str], bool]] = {}
LOADED: Mapping[str, Opcode] = MappingProxyType(_opcodes)
"""Without the dialects that no graph has needed yet."""


def declare(names: str, operands: str, dependence: Dependence | None, core: Core, attributes: str = "") -> None:
    """Declare tile opcodes. `signature.py` has the notation. `@rule` and `@computes` give the other two parts."""
    parts = {"operands": parse_operands(operands), "attributes": parse_attributes(attributes)}
    for name in names.split():
        if name in _opcodes and _opcodes[name].operands:
            raise ValueError(f"{name} is declared twice")
        set_parts(name, dependence=dependence, core=core, **parts)


def computes(*names: str) -> Callable[[C], C]:
    """Make the decorated function what these opcodes compute on arrays."""

    def register(function: C) -> C:
        for name in names:
            set_parts(name, compute=function)
        return function

    return register


def set_parts(name: str, **parts: Any) -> None:
    """The record's other parts stay."""
    _opcodes[name] = _opcodes.get(name, Opcode(name))._replace(**parts)


def add_dialect(module: str, may_have: Callable[[str], bool]) -> None:
    """Name a module of rules, to be imported when an opcode that it may have is first met."""
    _dialects[module] = may_have


def find_opcode(name: str) -> Opcode:
    """The record of an unknown opcode has no parts."""
    if name not in _opcodes:
        for module, may_have in _dialects.items():
            if may_have(name):
                import_module(module)
    return _opcodes.get(name) or Opcode(name)


def find_computation(name: str) -> Computation | None:
    _load_computations()
    return _opcodes[name].compute if name in _opcodes else None


@cache
def _load_computations() -> None:
    import_module(_COMPUTATIONS)


def all_opcodes() -> dict[str, Opcode]:
    for module in _dialects:
        import_module(module)
    return dict(_opcodes)


@contextmanager
def temporary_opcodes() -> Iterator[None]:
    """Forget, at the end of the block, the parts that were set in it."""
    _load_computations()
    before = all_opcodes()
    try:
        yield
    finally:
        _opcodes.clear()
        _opcodes.update(before)
