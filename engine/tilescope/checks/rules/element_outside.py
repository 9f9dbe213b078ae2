"""An offset, a size or a loop bound is read from an element that its tensor does not have."""

from collections.abc import Iterable, Iterator, Sequence

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import at_least, less
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator, Expr, Kind, any_of, runtime, variables
from tilescope.symbolic.terms import subterms

_FIX = Message("Correct the index or the loop's count. A list of n + 1 starts describes only n sequences.")


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    """A dump gives the size of such a tensor only where the kernel uses it, as in the bound of a loop."""
    for site in subject.kernel.sites:
        limits = [limit for loop in site.result.scope.loops for limit in loop.limits]
        seen: set[Expr] = set()
        for move in (*site.windows.values(), *site.placements):
            terms = frozenset((*move.offset, *move.size, *limits)) - seen
            seen |= terms
            for element in _elements(terms):
                yield from _outside(subject, site, move, element)


def _elements(terms: Iterable[Expr]) -> list[Expr]:
    """Those that are surely read: a choice reads only one of its two values."""

    def operands(term: Expr) -> Sequence[Expr]:
        formula = runtime.definition(term)
        return [formula] if formula else term.args[:1] if term.kind in (Kind.SELECT, Kind.AND, Kind.OR) else term.args

    return sorted((term for term in subterms(terms, operands) if runtime.indexed_tensor(term)), key=str)


def _outside(subject: Subject, site: Site, move: Move, element: Expr) -> Iterator[Suspicion]:
    name = runtime.indexed_tensor(element) or ""
    for axis, index in enumerate(element.args[1:]):
        if any(map(subject.judge.is_promised, variables([index]))):
            continue
        size = runtime.size_of(name, axis)
        condition = any_of(less(index, 0), at_least(index, size) if size in subject.kernel.free_sizes else 0)

        def describe(value: Evaluator, index: Expr = index, axis: int = axis) -> Message:
            cause = "{element} reads position {position} on axis {axis} of {name}, which does not exist"
            return Message(cause, element=element, position=value(index), axis=axis, name=name)

        yield Suspicion(Code.ELEMENT_OUTSIDE, site, move.operation, move.tensor, condition, describe, _FIX)


_EXAMPLE = """\
 {"tilescope": 1,
-  "loops": [{"index": "s", "end": "starts.shape[0]"}],
+  "loops": [{"index": "s", "end": "starts.shape[0] - 1"}],
   "tensors": {"v": {"shape": [16]}, "y": {"shape": ["m"]}},
   "operations": [
     {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["clamp(starts[s + 1] - starts[s], 0, 16)"]}},
     {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["starts[s]"]}}]}
"""

CHECK = Check(
    Code.ELEMENT_OUTSIDE,
    Severity.ERROR,
    Message(
        "The kernel reads an offset, a size or a loop bound from an element that its tensor does not have. The end of "
        "the tensor is checked only where its size bounds a loop."
    ),
    _EXAMPLE,
    suspect=_suspicions,
)
