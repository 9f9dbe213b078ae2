"""The operands of one operation have different valid sizes."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.solving.conditions import equal, less, negated
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import Operation, TensorId
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Site
from tilescope.symbolic import Evaluator, Expr, product

_AGREE = Message("Give both operands the same valid size on this axis.")


def _suspicions(site: Site) -> Iterator[Suspicion]:
    """An operand that is valid in full agrees with any other, since it has every element that is asked of it."""
    for op in site.operations:
        flow = site.flow(op)
        if flow is Flow.MATMUL:
            (left, right), (a, b) = op.inputs[:2], site.inner_axes(op)
            if site.valid(right)[b].constant != site.static(right)[b]:
                yield _disagreement(site, op, right, site.valid(left)[a], site.valid(right)[b], "K")
        elif op.opcode == "INDEX_OUTCAST" and len(op.inputs) == 3:
            # Each valid index takes one row of the values, so none may be left without one.
            shapes = site.valid(op.inputs[0])[:-1], site.valid(op.inputs[1])
            rows, indices = site.result.simplify.shape(map(product, shapes))
            if prod(site.static(op.inputs[0])[:-1]) == prod(site.static(op.inputs[1])):
                found = _disagreement(site, op, op.inputs[1], rows, indices, Message("axis {axis}", axis=0))
                yield replace(found, condition=less(rows, indices))
        elif flow in (Flow.ELEMENTWISE, Flow.CHOICE) and len(op.inputs) > 1:
            tile, result = site.static(op.outputs[0]), site.valid(op.outputs[0])
            for tensor in op.inputs:
                sizes = zip(site.static(tensor), site.valid(tensor), tile, result, strict=False)
                for axis, (static, size, whole, wanted) in enumerate(sizes):
                    # Only a static size of 1 broadcasts. A valid size that happens to be 1 does not.
                    if static == whole and size.constant != static and size is not wanted:
                        yield _disagreement(site, op, tensor, wanted, size, Message("axis {axis}", axis=axis))


def _disagreement(site: Site, op: Operation, tensor: TensorId, a: Expr, b: Expr, axis: Message | str) -> Suspicion:
    def describe(value: Evaluator) -> Message:
        cause = "the operands of {opcode} disagree on {axis}: {a} is {x}, and {b} is {y}"
        return Message(cause, opcode=op.opcode, axis=axis, a=a, b=b, x=value(a), y=value(b))

    return Suspicion(Code.OPERANDS_DISAGREE, site, op, tensor, negated(equal(a, b)), describe, _AGREE)


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}, "c": {"shape": [16]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}},
-    {"op": "VEC_DUP", "in": [], "out": ["c"], "attrs": {"valid_shape": ["min(n, 16)"]}},
+    {"op": "VEC_DUP", "in": [], "out": ["c"], "attrs": {"valid_shape": ["min(n - 16*i, 16)"]}},
     {"op": "ADD", "in": ["v", "c"], "out": ["sum"]}]}
"""

CHECK = Check(
    Code.OPERANDS_DISAGREE,
    Severity.ERROR,
    Message(
        "The operands of an elementwise operation, or the two K of a matmul, can have different valid sizes. An "
        "operand that is valid in full agrees with any other; in a matmul, only the right operand does. Only a "
        "static size of 1 is broadcast."
    ),
    _EXAMPLE,
    suspect=in_each_site(_suspicions),
)
