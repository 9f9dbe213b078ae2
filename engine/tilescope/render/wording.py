"""Shapes, iterations and assumptions in words, the same in every table and picture."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import groupby

from tilescope.diagnostics import Message, Plural, phrases, with_and, with_or
from tilescope.graph.bodies import entrances
from tilescope.graph.model import LOST, Body, Operation, Tensor
from tilescope.graph.onnx_terms import FUNCTION
from tilescope.graph.scope import Scope
from tilescope.language import N_, _
from tilescope.shapes.inspection import Inspection
from tilescope.shapes.iterations import Outcome, flattened
from tilescope.shapes.preconditions import Precondition
from tilescope.symbolic import Expr, Kind, Printer, Simplifier

DOES_NOT_RUN = N_("does not run")
_LISTED_GROUPS = 24
_COUNTS: dict[str, Callable[[int], Message]] = {
    "branch": lambda n: Plural("{n:,} branch", "{n:,} branches", n),
    "error": lambda n: Plural("{n:,} error", "{n:,} errors", n),
    "function": lambda n: Plural("{n:,} function", "{n:,} functions", n),
    "loop": lambda n: Plural("{n:,} loop", "{n:,} loops", n),
    "note": lambda n: Plural("{n:,} note", "{n:,} notes", n),
    "operation": lambda n: Plural("{n:,} operation", "{n:,} operations", n),
    "pass": lambda n: Plural("{n:,} pass", "{n:,} passes", n),
    "subgraph": lambda n: Plural("{n:,} subgraph", "{n:,} subgraphs", n),
    "tensor": lambda n: Plural("{n:,} tensor", "{n:,} tensors", n),
    "warning": lambda n: Plural("{n:,} warning", "{n:,} warnings", n),
}


def short_title(tensor: Tensor) -> str:
    return f"#{tensor.id}" if tensor.name and not tensor.has_own_name else tensor.title


def tail(text: str, limit: int = 36) -> str:
    """The end of a long name: a model's names are paths, which differ at their ends."""
    return text if len(text) <= limit else "…" + text[1 - limit :]


def opcode_text(opcode: str) -> str:
    return opcode.removeprefix("onnx::")


def operation_title(operation: Operation) -> str:
    return f"{opcode_text(operation.opcode)} #{operation.id}"


def counted(number: int, noun: str) -> str:
    """For a count that stands alone. One in a sentence needs a `Plural` of the whole sentence."""
    return str(_COUNTS[noun](number))


def static_text(shape: Sequence[int] | None) -> str:
    return "[-2]" if shape is None else f"[{', '.join(map(str, shape))}]"


def sizes_text(values: Sequence[int | None] | None) -> str:
    if values is None:
        return ""
    return " × ".join("?" if value is None else str(value) for value in values) or _("scalar")


def directions_text(down: int | None, across: int | None) -> str:
    """Which axis runs which way in a picture."""
    return phrases(
        down is not None and Message("axis {axis} down", axis=down),
        across is not None and Message("axis {axis} across", axis=across),
    )


def share_text(share: float | None) -> str:
    """Never 0% or 100% for a tile that is only nearly empty or full."""
    if share is None:
        return ""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def iterations_text(outcome: Outcome) -> str:
    """`i = 0…1: 16 × 128; i = 2: 6 × 128`"""
    groups = [
        ": ".join(filter(None, (", ".join(map(str, spans)), sizes_text(sizes)))) for spans, sizes in flattened(outcome)
    ]
    if len(groups) > _LISTED_GROUPS:
        groups[_LISTED_GROUPS:] = [_("and {n:,} more").format(n=len(groups) - _LISTED_GROUPS)]
    return "; ".join(groups) or _(DOES_NOT_RUN)


def values_text(values: Mapping[str, int], names: Mapping[str, str]) -> str:
    return ", ".join(f"{names.get(name, name)} = {value}" for name, value in values.items())


def assumptions(inspection: Inspection, printer: Printer, names: Mapping[str, str]) -> list[str]:
    """Everything that simplification took for granted."""
    lines = []
    for loop in inspection.iterations.loops:
        if not loop.runs_once:
            begin, end, step = map(printer, loop.limits)
            index = names.get(loop.index, loop.index)
            span = f"{begin} >= {index} > {end}" if loop.descends else f"{begin} <= {index} < {end}"
            lines.append(span if step == "1" else _("{span}, step {step}").format(span=span, step=step))
    return lines + [printer(condition) for condition in inspection.iterations.conditions if condition.constant is None]


def condition_text(holds: Expr, printer: Printer) -> str:
    """`batch = 1 or n <= 4`"""
    if holds.kind not in (Kind.AND, Kind.OR):
        return printer(holds).replace(" == ", " = ")
    parts = [
        f"({condition_text(part, printer)})" if part.kind in (Kind.AND, Kind.OR) else condition_text(part, printer)
        for part in holds.args
    ]
    return str(with_and(parts) if holds.kind is Kind.AND else reduce(lambda a, b: str(with_or([a, b])), parts))


def precondition_text(found: Precondition, printer: Printer) -> str:
    holds = condition_text(found.holds, printer)
    if found.guard.constant is None:
        holds = _("{holds}, if {guard}").format(holds=holds, guard=condition_text(found.guard, printer))
    return _("{holds} (for {operation})").format(holds=holds, operation=operation_title(found.operation))


def role_text(body: Body) -> str:
    return _("function") if body.role == FUNCTION else body.role


def entrance_text(scope: Scope) -> str:
    """`If #0 of main › Loop #3 of step`"""
    steps = [
        _("{operation} of {caller}").format(operation=operation_title(step.operation), caller=step.caller.name)
        for step in entrances(scope)
    ]
    return " › ".join(steps)


def call_text(inspection: Inspection) -> str:
    if inspection.result.scope.entrance:
        return entrance_text(inspection.result.scope)
    call = inspection.result.scope.call
    if not call:
        return ""
    return _("subgraph {id} of {caller} (CALL {call})").format(
        id=call.subgraph, caller=call.caller, call=call.operation
    )


def attributes(operation: Operation, simplify: Simplifier, printer: Printer) -> dict[str, str]:
    def text(name: str, value: object) -> str:
        if shape := operation.expressions(name):
            return printer.shape(simplify.shape(shape))
        return _(LOST.value) if value is LOST else str(value)

    return {name: text(name, value) for name, value in operation.attributes.items()}


def numbers_text(numbers: Sequence[int]) -> str:
    """Sorted numbers with their runs shortened: `0…3, 7`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}…{run[-1]}" if len(run) > 3 else ", ".join(map(str, run)) for run in runs)
