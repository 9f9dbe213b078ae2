"""What an operator declares about itself, apart from its shape rule."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

from tilescope.inference.context import RuleContext, RuleError, RuleResult
from tilescope.inference.registry import RuleFunction, rule


class Definition(NamedTuple):
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    needs_values: tuple[str, ...] = ()
    """The inputs whose elements, and not only shapes, the operator asks for."""

    def check(self, op: RuleContext) -> None:
        for side, names, given in (("inputs", self.inputs, op.inputs), ("outputs", self.outputs, op.outputs)):
            if len(given) > len(names) or (side == "inputs" and len(given) < len(names)):
                cause = "its {side} are {names}, but it is given {count}"
                raise RuleError(cause, side=side, names=", ".join(names), count=len(given))
        for name in op.attributes.keys() - self.attributes:
            known = ", ".join(self.attributes) or "none"
            raise RuleError("it has no attribute {name}; it has {known}", name=name, known=known)


DEFINITIONS: dict[str, Definition] = {}


def operator(definition: Definition) -> Callable[[RuleFunction], RuleFunction]:
    """Register an operator's rule, to be run once its operands match its definition."""

    def register(function: RuleFunction) -> RuleFunction:
        @wraps(function)
        def checked(op: RuleContext) -> RuleResult:
            definition.check(op)
            return function(op)

        DEFINITIONS[definition.name] = definition
        return rule(definition.name, tiled=False)(checked)

    return register
