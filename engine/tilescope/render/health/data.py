"""The health report as data. What the graph lacks the facts for is null, never zero."""

from collections.abc import Sequence

from tilescope.graph import facts
from tilescope.graph.chips import CAPACITY
from tilescope.health.contiguity import Contiguity
from tilescope.health.cores import count_cores
from tilescope.health.overflow import Tiles
from tilescope.health.report import Health
from tilescope.health.sweep import PLOTTED, Sweep
from tilescope.health.topology import Fan
from tilescope.health.totals import Amount
from tilescope.health.work import Measure
from tilescope.render.json_parts import call_json

_VERSION = 1


def report_json(health: Health, chip: str, sweep: Sweep | None, contiguity: Sequence[Contiguity]) -> dict[str, object]:
    topology, call = health.topology, health.inspection.result.scope.call
    is_partitioned = facts.is_partitioned(health.function)
    return {
        "version": _VERSION,
        "function": health.function.name,
        "kind": health.function.kind,
        "call": call_json(call),
        "chip": chip,
        "cores": {core.value: count for core, count in count_cores(health.opcodes).items()},
        "opcodes": [
            {"opcode": opcode, "core": core, "count": count, "core_from": "is_cube" if is_stated else "family"}
            for opcode, core, count, is_stated in health.opcodes
        ],
        "fan_in": {"operation": _fan(topology.inputs), "tensor": _fan(topology.writers)},
        "fan_out": {"operation": _fan(topology.outputs), "tensor": _fan(topology.readers)},
        "critical_path": [{"id": op.id, "opcode": op.opcode} for op in topology.critical_path],
        "width": topology.width,
        "structures": _structures(health) if is_partitioned else None,
        "memory": _memory(health, chip) if is_partitioned and health.has_memories else None,
        "sums": _sums(health),
        "sweep": sweep and _sweep(sweep),
        "contiguity": list(map(_contiguity, contiguity)),
    }


def _fan(fan: Fan) -> dict[str, object]:
    return {"edges": fan.edges, "nodes": fan.nodes}


def _structures(health: Health) -> dict[str, object]:
    call = health.inspection.result.scope.call
    groups = [
        {
            "subgraphs": [call.subgraph if call else piece.subgraph for piece in group],
            "opcodes": [operation.opcode for operation in group[0].operations],
        }
        for group in health.groups
    ]
    return {"is_exact": health.inspection.structure.is_exact, "groups": groups}


def _memory(health: Health, chip: str) -> dict[str, object]:
    overflows = health.overflows(chip)
    peaks = [
        {
            "subgraph": peak.subgraph,
            "memory": peak.memory,
            "bytes": peak.bytes,
            "from_addresses": peak.from_addresses,
            "capacity": CAPACITY[chip].get(peak.memory),
            "overflow": list(map(_tiles, overflows[peak])) if peak in overflows else None,
        }
        for peak in health.memory.peaks
    ]
    return {"peaks": peaks, "left_out": health.memory.unsized}


def _tiles(tiles: Tiles) -> dict[str, object]:
    source = tiles.source and {"file": tiles.source.file, "line": tiles.source.line, "own": tiles.is_own_line}
    return {"source": source, "shape": tiles.shape, "dtype": tiles.dtype, "count": tiles.number, "bytes": tiles.bytes}


def _amount(amount: Amount) -> dict[str, object] | None:
    return {"static": amount.static, "valid": amount.valid, "padding": amount.padding} if amount.static else None


def _sums(health: Health) -> dict[str, object]:
    coverage, totals = health.coverage, health.totals
    moved = [
        {"from": account.memories[0], "to": account.memories[1], "static": amount.static, "valid": amount.valid}
        for account, amount in totals.amounts.items()
        if account.measure is Measure.MOVED
    ]
    return {
        "extent": coverage.extent,
        "functions": coverage.functions,
        "unreached": coverage.unreached,
        "has_loop_ranges": coverage.has_ranges,
        "values": health.sizes.values,
        "runs": None if totals.problem else totals.runs,
        "problem": str(totals.problem) if totals.problem else None,
        "moved": moved if health.has_memories and not totals.problem else None,
        **{measure.value: _amount(totals.of(measure)) for measure in PLOTTED},
        "left_out": {measure.value: count for measure, count in health.left_out.items()},
    }


def _sweep(sweep: Sweep) -> dict[str, object]:
    shares = {measure.value: series for measure, series in sweep.shares.items()}
    return {"size": sweep.range.name, "with": sweep.companions, "points": sweep.points, "padding": shares}


def _contiguity(found: Contiguity) -> dict[str, object]:
    return {
        "tensors": found.tensors,
        "contiguous": found.is_contiguous,
        "within": found.within and str(found.within),
        "reason": str(found.reason),
        "bounding_box": {
            "filled": found.box.is_filled,
            "reason": str(found.box.reason),
            "offset": found.box.offset,
            "shape": found.box.shape,
        },
        "windows": [{"tensor": at.tensor, "offset": at.offset, "shape": at.shape} for at in found.windows],
    }
