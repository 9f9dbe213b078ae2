"""Operators that do the same to every tensor of a list."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.definition import Presence
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.registry import operator


def _row(names: str, lists: str, scalars: str = "", attribute: str = "") -> str:
    """A definition and an example in which each list has two tensors."""
    inputs = ", ".join([f"{name}*" for name in lists.split()] + scalars.split())
    example = [f"{name}=[2,3] {name}=[5]" for name in lists.split()]
    example += [f"{name}=[{2 if name == 'scalars' else 1}]" for name in scalars.split()]
    example += [f"{attribute}=0"] if attribute else []
    full_names = " ".join(f"Foreach{name}" for name in names.split())
    return f"{full_names}({inputs}; {attribute and f'{attribute}:int'}) -> y*{lists.split()[0]} | {' '.join(example)}"


@operator(
    _row("Acos Asin Atan Cos Cosh Sin Sinh Tan Tanh", "x"),
    _row("Abs Copy Erf Erfc Exp Expm1 Log Log10 Log1p Log2 Neg Reciprocal Sigmoid Sign Sqrt", "x"),
    _row("AddScalar DivScalar MaximumScalar MinimumScalar MulScalar PowScalar SubScalar", "x", "scalar"),
    _row("DivList MulList", "x1 x2"),
    _row("AddList SubList", "x1 x2", "alpha"),
    _row("BinaryOp", "x1 x2", attribute="op_code"),
    _row("LerpScalar", "x1 x2", "weight"),
    _row("LerpList", "x1 x2 weight"),
    _row("AddcdivScalar AddcmulScalar", "x1 x2 x3", "scalar"),
    _row("AddcdivList AddcdivScalarList AddcmulList AddcmulScalarList", "x1 x2 x3", "scalars"),
    "ForeachPowScalarAndTensor(scalar, x*) -> y*x:x | scalar=[1] x=[2,3] x=[5]",
)
def like_each(op: Call) -> Shapes:
    """y[i] = the shape of tensor i of the first list"""
    first = next(port.name for port in op.definition.inputs if port.presence is Presence.DYNAMIC)
    op.equal(
        "the instance count of y", op.output_count("y"), len(op.tensors(first)), Message("that of {name}", name=first)
    )
    return [tensor.shape for tensor in op.tensors(first)]


@operator(_row("Norm", "x", "scalar"))
def one_for_each(op: Call) -> Shapes:
    """y[i] = [1], for each tensor of x"""
    return [(1,) for _ in op.tensors("x")]
