"""If, and calls of a model's local functions."""

from tilescope.diagnostics import Message
from tilescope.graph.onnx_terms import FUNCTION, FUNCTION_CALL
from tilescope.inference.context import Output, RuleError
from tilescope.inference.result import Visit
from tilescope.rules.geometry.sizes import ONE
from tilescope.rules.onnx.elements import NOT_KNOWN, Element, whole_number
from tilescope.rules.onnx.entering import Value, body_of, enter
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Expr, Kind, apply

_NO_RANK = Message("its body does not decide the rank")


def as_output(value: Value) -> Output:
    return Output(value.shape, value.dtype, _NO_RANK if value.shape is None else None, values=value.elements)


def truth(node: Node, value: Value) -> Expr | None:
    """When a tensor of one boolean is true. None where data decides."""
    term = whole_number(value.elements[0]) if value.elements else None
    return node.simplify(apply(Kind.AND, term, 1)) if term and not term.has_unknown else None


@operator(FUNCTION_CALL.partition("::")[2])
def call(node: Node) -> list[Result]:
    """out = what the model's local function gives for these inputs"""
    body = body_of(node, FUNCTION)
    result, outputs = enter(node, body, list(map(Value.of, node.op.inputs)))
    node.visits.append(Visit(body, result, ONE))
    return list(map(as_output, outputs))


@operator("If")
def branch(node: Node) -> list[Result]:
    """out = select(condition, then_branch, else_branch); where data decides, a size on which they differ is unknown"""
    condition = truth(node, Value.of(node.input()))
    opposite = condition and node.simplify(apply(Kind.NOT, condition))
    sides = []
    for role, guard in (("then_branch", condition), ("else_branch", opposite)):
        body = body_of(node, role)
        result, outputs = enter(node, body, (), guard)
        node.visits.append(Visit(body, result, guard))
        sides.append(outputs)
    if len(sides[0]) != len(sides[1]):
        raise RuleError("its branches have {first} and {second} outputs", first=len(sides[0]), second=len(sides[1]))
    if condition and condition.constant is not None:
        return list(map(as_output, sides[not condition.constant]))
    return [as_output(_merged(node, condition, k, *pair)) for k, pair in enumerate(zip(*sides, strict=True))]


def _merged(node: Node, condition: Expr | None, position: int, yes: Value, no: Value) -> Value:
    dtype = yes.dtype or no.dtype
    if yes.shape is None or no.shape is None or len(yes.shape) != len(no.shape):
        return Value(None, dtype)
    in_then, in_else = (visit.result.simplify for visit in node.visits)

    def either(a: Expr, b: Expr) -> Expr | None:
        """If the two are equal in one branch, the other branch's formula holds in both."""
        if in_else.same(a, b):
            return a
        return b if in_then.same(a, b) else condition and apply(Kind.SELECT, condition, a, b)

    def element(a: Element, b: Element) -> Element:
        first, second = whole_number(a), whole_number(b)
        return a if a == b else (first and second and either(first, second)) or NOT_KNOWN

    sizes = map(either, yes.shape, no.shape)
    shape = tuple(size or node.unknown(f"{position}:{axis}") for axis, size in enumerate(sizes))
    has_elements = yes.elements and no.elements and yes.shape == no.shape
    return Value(shape, dtype, tuple(map(element, yes.elements or (), no.elements or ())) if has_elements else None)
