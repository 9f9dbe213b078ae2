"""The sizes and lengths of a recorded call, as a graph's first values."""

from collections.abc import Mapping
from contextlib import suppress

from tilescope.graph.record import Record
from tilescope.shapes.bindings import Role
from tilescope.shapes.defaults import settle_indices
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator, ExpressionError, parse


def first_values(inspection: Inspection, record: Record | None, typed: Mapping[str, int]) -> dict[str, int]:
    """For each variable: what was typed, or else its value in the first call, or else its default."""
    recorded = record.values(record.calls[0]) if record and record.calls else {}
    values = {
        v.name: typed.get(v.name, recorded.get(v.name, inspection.defaults[v.name])) for v in inspection.variables
    }
    elements = [v.name for v in inspection.variables if v.role is Role.DATA and v.name not in typed]
    # `lengths[b]` depends on the index b, and the range of the next loop depends on `lengths[b]`.
    for _ in range(len(inspection.iterations.loops) if recorded and elements else 0):
        held = settle_indices(inspection.iterations, values, typed)[0]
        evaluate = Evaluator({name: n for name, n in (values | held).items() if name not in elements} | recorded)
        for name in elements:
            with suppress(ExpressionError):
                values[name] = evaluate(parse(name))
    return values
