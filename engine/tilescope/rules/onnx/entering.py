"""Infers a body on the tensors that its operation passes, and brings its results back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilescope.graph.model import DYNAMIC, Body, Elements, Tensor
from tilescope.graph.scope import Loop, Scope
from tilescope.inference.context import NotInferableError, Operand, RuleError
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy, Result
from tilescope.rules.onnx.node import Node
from tilescope.symbolic import Expr, Kind, Shape, unknown
from tilescope.symbolic.terms import fold, with_args


class Value(NamedTuple):
    """What is known of a tensor that enters or leaves a body."""

    shape: Shape | None
    dtype: str
    elements: Elements | None = None

    @classmethod
    def of(cls, operand: Operand) -> "Value":
        return cls(operand.valid, operand.dtype, operand.values)

    def mapped(self, change: Callable[[Expr], Expr]) -> "Value":
        elements = self.elements and tuple(change(x) if isinstance(x, Expr) else x for x in self.elements)
        return Value(self.shape and tuple(map(change, self.shape)), self.dtype, elements)


def body_of(node: Node, role: str) -> Body:
    if not isinstance(body := node.op.attribute(role), Body):
        raise NotInferableError("its {role} was not saved with this graph", role=role)
    return body


def listed_inputs(node: Node, body: Body) -> int:
    """How many of the node's inputs the file lists. The tensors that its body captures follow them."""
    return min(body.captured, default=len(node.op.inputs))


def enter(
    node: Node, body: Body, arguments: Sequence[Value], guard: Expr | None = None, loop: Loop | None = None
) -> tuple[Result, list[Value]]:
    """The body's result and its outputs, where `guard` holds.

    An unknown size is named after a tensor, and a body can use the caller's names again. So the unknown sizes get
    neutral names on the way in, and those that the body makes get names of this node on the way out.
    """
    function = body.function
    if len(arguments) != (wanted := len(function.incasts) - len(body.captured)):
        raise RuleError(
            "its {role} takes {wanted} input(s), and gets {n}", role=body.role, wanted=wanted, n=len(arguments)
        )
    given = [*arguments, *(Value.of(node.op.input(position)) for position in body.captured)]
    neutral: dict[Expr, Expr] = {}
    inward = _renaming(lambda term: neutral.setdefault(term, unknown(f"#{len(neutral)}")))
    passed = {
        name: _tensor(function.tensors[name], value.mapped(inward))
        for name, value in zip(function.incasts, given, strict=True)
    }
    guards = () if guard is None or guard.constant is not None else (guard,)
    conditions = (*node.simplify.assumptions.conditions, *guards)
    scope = Scope((loop,) if loop else (), conditions, has_ranges=True, passed=passed)
    policy = Policy.DERIVE if node.op.deriving else Policy.KEEP
    result = infer_function(function, scope, policy, node.op.version, None if guards or loop else node.simplify)
    original = {name: term for term, name in neutral.items()}
    outward = _renaming(lambda term: original.get(term) or node.unknown(f"{body.name}:{term.name}"))
    found = map(result.shapes.get, function.outcasts)
    return result, [Value(x.valid, x.dtype, x.values).mapped(outward) if x else Value(None, "") for x in found]


def _renaming(rename: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    memo: dict[Expr, Expr] = {}

    def visit(term: Expr, args: list[Expr]) -> Expr:
        return rename(term) if term.kind is Kind.UNKNOWN else with_args(term, args)

    return lambda term: fold(term, visit, memo) if term.has_unknown else term


def _tensor(formal: Tensor, value: Value) -> Tensor:
    sizes = [DYNAMIC if size.constant is None else size.constant for size in value.shape or ()]
    static = None if value.shape is None else tuple(sizes)
    declared = value.shape if DYNAMIC in sizes else None
    return Tensor(formal.id, static, declared, dtype=value.dtype or formal.dtype, values=value.elements)
