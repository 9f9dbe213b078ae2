"""Which operations of a graph each finding is about. IDs do not survive tiling, but source lines do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tilescope.graph.model import Function, Operation

if TYPE_CHECKING:
    from tilescope.checks.findings import Finding


def findings_by_operation(function: Function, stage: str, findings: Sequence["Finding"]) -> dict[int, list["Finding"]]:
    blamed: dict[int, list[Finding]] = {}
    for finding in findings:
        for operation in _operations(function, stage, finding):
            blamed.setdefault(operation.id, []).append(finding)
    return blamed


def _operations(function: Function, stage: str, finding: "Finding") -> Sequence[Operation]:
    place = finding.place
    if (finding.pass_name, place.function) == (stage, function.name):
        if place.operation is not None and place.operation in function.operation_by_id:
            return [function.operation_by_id[place.operation]]
        return () if place.tensor is None else function.writers.get(place.tensor, ())
    on_line = [op for op in function.operations if op.source and op.source == (finding.seen_at or finding.source)]
    return [op for op in on_line if op.opcode == place.opcode] or on_line
