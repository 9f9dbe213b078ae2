"""A run on numbers, as text and as JSON."""

from collections.abc import Iterator, Sequence

import numpy as np

from tilescope.diagnostics import Message, Plural, Severity, labelled, phrases
from tilescope.execute.comparison import Comparison
from tilescope.execute.execution import Execution
from tilescope.execute.problems import Location, Problem
from tilescope.language import _
from tilescope.rules.tile.numeric.interface import Array

JSON_VERSION = 1


def as_text(execution: Execution, comparisons: Sequence[Comparison], seed: int | None) -> str:
    """`seed` is that of the inputs, where they were seeded."""
    ran = Message("Ran {name}", name=execution.pass_name) if execution.pass_name else Message("Ran the graph")
    inputs = Message("inputs from seed {seed}", seed=seed) if seed is not None else ""
    heading = phrases(ran, inputs, execution.is_exact and _("in float64"))
    blocks = ["\n".join([f"{heading}:", *_parameter_lines(execution)])]
    blocks += ["\n".join(_problem_lines(problem)) for problem in execution.problems]
    blocks += ["\n".join(_comparison_lines(comparison)) for comparison in comparisons]
    if not comparisons and not execution.problems:
        blocks.append(_("No access lay outside a tensor, and no output depends on padding or unwritten memory."))
    return "\n\n".join(blocks)


def _parameter_lines(execution: Execution) -> Iterator[str]:
    arrays = execution.inputs | execution.outputs
    rows = [
        (_("output") if name in execution.outputs else _("input"), name, execution.parameters[name].dtype,
         str(list(array.shape)), _range_of(array) if execution.parameters[name].dtype else "")
        for name, array in arrays.items()
    ]  # fmt: skip
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip()


def _range_of(array: Array) -> str:
    numbers = array if array.dtype.kind in "iuf" else array.astype(np.float32)
    is_finite = np.isfinite(numbers)
    others = array.size - int(is_finite.sum())
    finite = numbers[is_finite] if others else numbers
    span = finite.size and Message("{first} to {last}", first=number(finite.min()), last=number(finite.max()))
    return phrases(span, others and Message("{n:,} not finite", n=others))


def number(value: np.generic) -> str:
    return str(int(value.item())) if value.dtype.kind in "biu" else f"{float(value.item()):.6g}"


def _problem_lines(problem: Problem) -> Iterator[str]:
    yield f"{problem.severity}[{problem.code}]: {problem.message}"
    if problem.cause:
        yield "  " + labelled(_("cause"), labelled(problem.cause.location, problem.cause.what))
    if problem.location:
        more = problem.times > 1 and Plural("and {n:,} more time", "and {n:,} more times", problem.times - 1)
        yield "  " + labelled(_("written at") if problem.element else _("at"), phrases(problem.location, more))


def _comparison_lines(found: Comparison) -> Iterator[str]:
    relative, absolute = found.tolerance
    tolerance = f"rtol {relative:.3g}, atol {absolute:.3g}"
    if found.element is None:
        yield f"{found.summary} ({tolerance})"
        return
    yield f"{Severity.ERROR}[differs]: {found.summary}"
    worst = Message(
        "{name}{index} is {got}, and {expected} is expected",
        name=found.name, index=list(found.element), got=number(found.got[found.element]),
        expected=number(found.expected[found.element]),
    )  # fmt: skip
    yield f"  {labelled(_('largest error'), worst)} ({tolerance})"
    for writer in found.writers:
        yield "  " + labelled(_("written at"), writer)
    if found.unwritten:
        yield f"  {Plural('{n:,} of them was never written', '{n:,} of them were never written', found.unwritten)}"


def as_json(execution: Execution, comparisons: Sequence[Comparison], seed: int | None) -> dict[str, object]:
    return {
        "version": JSON_VERSION,
        "pass": execution.pass_name,
        "seed": seed,
        "exact": execution.is_exact,
        "parameters": [
            {"name": name, "dtype": execution.parameters[name].dtype, "shape": array.shape,
             "is_output": name in execution.outputs}
            for name, array in execution.inputs.items()
        ],
        "problems": list(map(_problem_json, execution.problems)),
        "comparisons": list(map(_comparison_json, comparisons)),
    }  # fmt: skip


def _location_json(location: Location | None) -> dict[str, object] | None:
    if location is None:
        return None
    place, source = location.place, location.source
    return {
        "function": place.function, "operation": place.operation, "opcode": place.opcode, "call": location.call,
        "file": source and source.file, "line": source and source.line, "iteration": dict(location.iteration),
    }  # fmt: skip


def _problem_json(problem: Problem) -> dict[str, object]:
    cause = problem.cause
    return {
        "code": problem.code, "severity": problem.severity, "message": str(problem.message), "tensor": problem.tensor,
        "element": problem.element, "times": problem.times, "location": _location_json(problem.location),
        "cause": cause and {"message": str(cause.what), "location": _location_json(cause.location)},
    }  # fmt: skip


def _comparison_json(found: Comparison) -> dict[str, object]:
    return {
        "name": found.name, "differing": found.count, "elements": found.differs.size, "message": str(found.summary),
        "rtol": found.tolerance.relative, "atol": found.tolerance.absolute, "element": found.element,
        "writers": list(map(_location_json, found.writers)), "unwritten": found.unwritten,
    }  # fmt: skip
