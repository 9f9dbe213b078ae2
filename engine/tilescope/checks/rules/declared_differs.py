"""A declared valid shape is not the one that its rule gives."""

from collections.abc import Iterator
from functools import cache

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import equal, negated
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import Operation, TensorId
from tilescope.graph.reach import downstream
from tilescope.inference.context import same_size
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Site
from tilescope.shapes.comparison import Comparer
from tilescope.symbolic import Evaluator, Expr, Shape, maximum

_REQUESTS = (Flow.WINDOW, Flow.PLACE, Flow.RESHAPE)


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for site in (site.tiled or site for site in kernel.sites):
        function = site.result.function
        # A tile that an outer loop made arrives as full, while the front end still declares the part that holds data.
        widened = [t for t in function.incasts if function.is_dump and kernel.may_hold_padding(site.variable(t))]
        yield from _in_site(site, set(downstream(function, widened)) if widened else set())


def _in_site(site: Site, widened: set[TensorId]) -> Iterator[Suspicion]:
    """Only where the difference starts. In a dump, what a view, a write or a reshape declares is the kernel's wish."""
    result = site.result
    if not any(result.shapes[op.outputs[0]].declared for op in site.operations if site.flow(op) is not Flow.PLACE):
        return
    derived, is_dump = Comparer(result).derived.shapes, result.function.is_dump

    @cache
    def differences(declared: Shape, valid: Shape) -> list[tuple[int, Expr, Expr]]:
        pairs = enumerate(zip(declared, valid, strict=False))
        return [(axis, a, b) for axis, (a, b) in pairs if not same_size(result.simplify, a, b)]

    def differing(tensor: TensorId) -> list[tuple[int, Expr, Expr]]:
        return differences(derived[tensor].declared or (), derived[tensor].valid or ())

    for op in site.operations:
        flow, tensor = site.flow(op), op.outputs[0]
        if flow is Flow.PLACE or (is_dump and flow in _REQUESTS) or tensor in widened or any(map(differing, op.inputs)):
            continue
        for axis, declared, worked_out in differing(tensor):
            # Before InferDynShape, a dump has the front end's first guess: full, for the pass to narrow.
            if not (is_dump and declared.constant == site.static(tensor)[axis] and result.policy == "overwrite"):
                yield _stale(site, op, axis, declared, worked_out)


def _stale(site: Site, op: Operation, axis: int, declared: Expr, derived: Expr) -> Suspicion:
    def describe(value: Evaluator) -> Message:
        cause = "{name} declares {declared} on axis {axis}, which is {x}, but {opcode} gives {derived}, which is {y}"
        values = {"declared": declared, "derived": derived, "x": value(declared), "y": value(derived)}
        return Message(cause, name=site.name(op.outputs[0]), axis=axis, opcode=op.opcode, **values)

    agree = equal(maximum(declared, 0), maximum(derived, 0))
    fix = Message("Declare {derived}, or declare nothing and let it be inferred.", derived=derived)
    return Suspicion(Code.DECLARED_DIFFERS, site, op, op.outputs[0], negated(agree), describe, fix)


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]},
-    "e": {"shape": [16], "valid": [16]}},
+    "e": {"shape": [16], "valid": ["min(n - 16*i, 16)"]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}},
     {"op": "EXP", "in": ["v"], "out": ["e"]}]}
"""

CHECK = Check(
    Code.DECLARED_DIFFERS,
    Severity.WARNING,
    Message(
        "A declared valid shape can differ from the one that the opcode's rule gives. It is reported where the "
        "difference starts."
    ),
    _EXAMPLE,
    suspect=_suspicions,
)
