"""Answers a case with the three inferences."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

from tilescope.cann.axes import Link, trace_axes
from tilescope.cann.binding import bind, find_operator, given_range
from tilescope.cann.case import UNBOUNDED, Case
from tilescope.cann.ranges import output_ranges
from tilescope.diagnostics import Message, labelled
from tilescope.graph.model import DYNAMIC, UNKNOWN_RANK
from tilescope.inference.context import RuleError
from tilescope.rules.cann.core.context import PLAIN_FORMAT, Call, TensorInfo
from tilescope.rules.cann.core.operators import Operator, Range
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.symbolic import Expr, ExpressionError, Shape


class RefusedError(Exception):
    """The operator does not accept the case. The text names the operator, the input, the expected and the found."""


class Inferred(NamedTuple):
    """One output. What the case did not ask for is None or empty, like what cannot be known."""

    name: str
    shape: Shape | None
    range: Range
    dtype: str
    format: str


@dataclass(frozen=True)
class Answer:
    operator: Operator
    call: Call
    outputs: Sequence[Inferred]

    def links(self) -> list[Link]:
        with refusals_of(self.call.name):
            return trace_axes(self.operator, self.call)


@contextmanager
def refusals_of(name: str) -> Iterator[None]:
    try:
        yield
    except (RuleError, ExpressionError) as error:
        raise RefusedError(labelled(name, error)) from None
    except Exception as error:  # A user's rule can raise anything, and must not end a file of cases.
        cause = Message("its rule raised {kind}: {e}", kind=type(error).__name__, e=error)
        raise RefusedError(labelled(name, cause)) from error


def infer_case(case: Case) -> Answer:
    """Raises RefusedError, or InputError where there is no such operator."""
    operator = find_operator(case.op)
    with refusals_of(operator.definition.name):
        call = bind(operator, case)
        names = call.output_instances.labels()
        tensors, dtypes = [TensorInfo()] * len(names), [""] * len(names)
        ranges: Sequence[Range] = [None] * len(names)
        if case.infer in ("shape", "all"):
            tensors = operator.shapes(replace(call))
        if case.infer in ("range", "all"):
            ranges = output_ranges(operator, call, [given_range(tensor) for tensor in case.inputs if tensor])
        if case.infer in ("dtype", "all"):
            dtypes = operator.dtypes(call)
        outputs = [
            Inferred(name, tensor.shape and call.simplify.shape(tensor.shape), bounds, dtype, tensor.format)
            for name, tensor, bounds, dtype in zip(names, tensors, ranges, dtypes, strict=True)
        ]
    return Answer(operator, call, outputs)


def answer_json(case: Case) -> dict[str, Any]:
    """The line that `tilescope op --cases` prints."""
    named = {} if case.id is None else {"id": case.id}
    if case.op not in OPERATORS:
        return named | {"status": "unsupported"}
    try:
        outputs = infer_case(case).outputs
    except RefusedError as error:
        return named | {"status": "error", "message": str(error)}
    return named | {"status": "ok", "outputs": [_output_json(output, case) for output in outputs]}


def _output_json(output: Inferred, case: Case) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": output.name}
    if case.infer in ("shape", "all"):
        fields["shape"] = sizes_json(output.shape)
    if case.infer in ("range", "all") and output.range is None:
        fields["min"] = fields["max"] = [UNKNOWN_RANK]
    elif output.range is not None:
        fields["min"] = [axis.low for axis in output.range]
        fields["max"] = [UNBOUNDED if axis.high == inf else axis.high for axis in output.range]
    if case.infer in ("dtype", "all"):
        fields["dtype"] = output.dtype or None
    return fields | ({} if output.format == PLAIN_FORMAT else {"format": output.format})


def sizes_json(shape: Shape | None) -> list[int | str]:
    def size(term: Expr) -> int | str:
        return term.constant if term.constant is not None else DYNAMIC if term.has_unknown else str(term)

    return [UNKNOWN_RANK] if shape is None else list(map(size, shape))
