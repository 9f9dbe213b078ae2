"""The sizes and lengths of a recorded call, as a graph's first values."""

from collections.abc import Mapping
from contextlib import suppress

from tilescope.graph.record import Record
from tilescope.shapes.bindings import Role
from tilescope.shapes.defaults import settle_indices
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator, ExpressionError, name_of, parse, variables


def first_values(inspection: Inspection, record: Record | None, typed: Mapping[str, int]) -> dict[str, int]:
    """For each variable: what was typed, or else its value in the first call, or else its default."""
    if not (record and record.calls):
        return {v.name: typed.get(v.name, inspection.defaults[v.name]) for v in inspection.variables}
    recorded = record.values(record.calls[0])
    # An element that was not recorded, and that bounds no loop, is most often a page's number.
    rest = (
        dict.fromkeys((v.name for v in inspection.variables), 0)
        if is_recorded(inspection, record)
        else inspection.defaults
    )
    values = {v.name: typed.get(v.name, recorded.get(v.name, rest[v.name])) for v in inspection.variables}
    elements = [v.name for v in inspection.variables if v.role is Role.DATA and v.name not in typed]
    indices = {loop.index for loop in inspection.iterations.loops}
    # `lengths[b]` depends on the index b, and the range of the next loop depends on `lengths[b]`.
    held = dict.fromkeys(indices, 0)
    for _ in range(len(indices) + 1 if elements else 0):
        evaluate = Evaluator({name: n for name, n in (values | held).items() if name not in elements} | recorded)
        for name in elements:
            with suppress(ExpressionError):
                values[name] = evaluate(parse(name))
        held = settle_indices(inspection.iterations, values, typed)[0]
    return values


def is_recorded(inspection: Inspection, record: Record | None) -> bool:
    """Whether the first call gives every size of the graph, and every element that it uses as a length."""
    if not (record and record.calls and inspection.result.scope.has_ranges):
        return False
    arguments = dict(zip((each.name for each in record.parameters), record.calls[0].arguments, strict=False))
    limits = [limit for loop in inspection.iterations.loops for limit in loop.limits]
    bounding = set(map(name_of, variables([*limits, *inspection.iterations.conditions])))

    def is_given(name: str, role: Role) -> bool:
        argument = arguments.get(name.partition(".shape[" if role is Role.SIZE else "[")[0])
        return role is Role.INDEX or bool(argument and (role is Role.SIZE or argument.values or name not in bounding))

    return all(is_given(name, role) for name, role, _ in inspection.variables)
