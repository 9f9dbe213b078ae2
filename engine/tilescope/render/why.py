"""A step of a derivation as text: its formula over the operands, with their expressions, and with numbers."""

from collections.abc import Mapping
from typing import NamedTuple

from tilescope.diagnostics import Message, clauses, listed
from tilescope.explain.why import Dimension, Step
from tilescope.inference.result import Result
from tilescope.language import _
from tilescope.symbolic import Evaluator, Expr, ExpressionError, Printer, Simplifier, name_of, substitute, variables


class StepText(NamedTuple):
    title: str
    rule: str
    subject: str
    equals: list[str]
    """What the subject equals, from the formula to the number, with no form twice."""
    remark: str


def dimension_text(result: Result, dimension: Dimension) -> str:
    tensor = result.function.tensors[dimension.tensor]
    is_parameter = tensor.has_own_name and tensor.id in result.function.boundary
    title = tensor.name if is_parameter else tensor.id if isinstance(tensor.id, str) else f"#{tensor.id}"
    return f"{title}.{'value' if dimension.is_element else 'valid'}[{dimension.axis}]"


def step_text(result: Result, step: Step, names: Mapping[str, str], evaluate: Evaluator | None) -> StepText:
    """`names` are the short names of sizes. Without `evaluate` there are no numbers."""
    try:
        equals = _forms(result, step, names, evaluate)
    except ExpressionError as error:
        equals = [str(error)]
    present = variables([step.term])
    hidden = [dimension_text(result, used) for marker, (used, _) in step.operands.items() if marker not in present]
    remarks = [step.reason, hidden and Message("the rule also works on {sizes}", sizes=listed(hidden))]
    if step.operation and not step.operands and not step.reason:
        asked = step.operation.expressions("valid_shape")
        remarks.append(
            Message("from the operation's own valid_shape" if asked else "it follows no input's valid shape")
        )
    role = "output" if step.dimension.tensor in result.function.writers else "input"
    title = f"{step.operation.opcode} {step.operation.id}" if step.operation else _(role)
    return StepText(title, _(step.rule), dimension_text(result, step.dimension), equals, clauses(*remarks))


def _forms(result: Result, step: Step, names: Mapping[str, str], evaluate: Evaluator | None) -> list[str]:
    simplify, known = result.simplify, result.scope.assumptions
    signed = {marker for marker, (_, size) in step.operands.items() if simplify.bounds(size).low < 0}
    term = Simplifier(known._replace(signed=known.signed | signed))(step.term)
    labels = {
        marker.name: _("{size}" if used.writer is None else "{size} so far").format(size=dimension_text(result, used))
        for marker, (used, _size) in step.operands.items()
    }
    sizes = {marker.name: simplify(size) for marker, (_, size) in step.operands.items()}
    printer = Printer(names)
    forms = [Printer({**names, **labels})(term), printer(substitute(term, sizes)), printer(simplify(step.size))]
    if evaluate and (value := evaluate.attempt(step.size)) is not None:
        forms += [_with_numbers(term, sizes, evaluate), str(value)]
    # The last of equal forms stays, so that the number always ends the line.
    return list(dict.fromkeys(forms[::-1]))[::-1]


def _with_numbers(term: Expr, sizes: Mapping[str, Expr], evaluate: Evaluator) -> str:
    values = {name_of(part): evaluate.attempt(sizes.get(part.name, part)) for part in variables([term])}
    is_bare = term.name in sizes
    numbers = {name: f"({n})" if n < 0 and not is_bare else str(n) for name, n in values.items() if n is not None}
    return Printer(numbers)(term)
