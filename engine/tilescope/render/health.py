"""The health report as sections of words and tables, the same in the terminal and in the app."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilescope.analysis.health.contiguity import Contiguity
from tilescope.analysis.health.cores import count_cores
from tilescope.analysis.health.report import Health
from tilescope.analysis.health.topology import Fan
from tilescope.analysis.structure import MAX_PIECE
from tilescope.graph import facts
from tilescope.graph.chips import CAPACITY
from tilescope.graph.model import GraphKind, TensorId
from tilescope.render import wording

NO_MEMORIES = "This graph names no memories. PyPTO assigns them in pass 10, AssignMemoryType."
_NO_SUBGRAPHS = "This graph has no subgraph IDs. PyPTO assigns them in pass 15, GraphPartition."
_UNITS = ("KiB", "MiB", "GiB", "TiB")
_LISTED_CHARACTERS = 36


class Section(NamedTuple):
    title: str
    notes: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str | int | float | None]] = ()
    """A float is a share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def bytes_text(count: int) -> str:
    power = min((count.bit_length() - 1) // 10, len(_UNITS))
    if power < 1:
        return f"{count:,} B"
    return f"{count / 1024**power:,.2f}".rstrip("0").removesuffix(".") + f" {_UNITS[power - 1]}"


def percent_text(share: float) -> str:
    """Never 0% or 100% for a share that is only nearly so."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.001 else ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def _ids_text(ids: Sequence[int]) -> str:
    text = wording.numbers_text(sorted(set(ids)))
    return text if len(text) <= _LISTED_CHARACTERS else f"{text[:_LISTED_CHARACTERS].rpartition(', ')[0]} and more"


def summary(health: Health) -> str:
    function = health.function
    subgraphs = len({operation.subgraph for operation in function.operations if operation.subgraph >= 0})
    counts = {"operation": len(function.operations), "tensor": len(function.tensors), "subgraph": subgraphs}
    return ", ".join([function.kind, *(counted(count, noun) for noun, count in counts.items() if count)])


def opcodes_section(health: Health) -> Section:
    stated = sum(row.operations for row in health.opcodes if row.is_stated)
    inferred = len(health.function.operations) - stated
    cores = ", ".join(f"{count:,} {core}" for core, count in count_cores(health.opcodes).items())
    sources = [
        f"the file's is_cube attribute for {counted(stated, 'operation')}" * bool(stated),
        f"the opcode's family for {counted(inferred, 'operation')}" * bool(inferred),
    ]
    notes = [f"By core: {cores}.", f"The core comes from {', and from '.join(filter(None, sources))}."]
    rows = [(row.opcode, row.core.value, row.operations) for row in health.opcodes]
    return Section(
        "Operations", notes if rows else ["This graph has no operations."], ("opcode", "core", "count"), rows
    )


def fans_section(health: Health) -> Section:
    function, topology = health.function, health.topology

    def operation(node: TensorId) -> str:
        return f"{function.operation_by_id[int(node)].opcode} {node}"

    def tensor(node: TensorId) -> str:
        return wording.short_title(function.tensors[node]) if node in function.tensors else str(node)

    def others(fan: Fan) -> str:
        return f" and {len(fan.nodes) - 1:,} more" * (len(fan.nodes) > 1)

    fans = [
        ("fan-in", "inputs of an operation", topology.inputs, operation),
        ("fan-in", "writers of a tensor", topology.writers, tensor),
        ("fan-out", "outputs of an operation", topology.outputs, operation),
        ("fan-out", "readers of a tensor", topology.readers, tensor),
    ]
    rows = [(f"{side}: {what}", f.edges, title(f.nodes[0]) + others(f)) for side, what, f, title in fans if f.nodes]
    return Section("Largest fan-in and fan-out", [] if rows else ["This graph has no edges."], ("", "most", "at"), rows)


def path_section(health: Health) -> Section:
    path, width = health.topology.critical_path, health.topology.width
    call = health.inspection.result.scope.call
    note = f"The longest chain has {counted(len(path), 'operation')}. The width is {width:,}: the most at one depth."
    subgraphs = [call.subgraph if call else op.subgraph for op in path]
    rows = [
        (step, f"{op.opcode} {op.id}", str(subgraph) * (subgraph >= 0), op.label, str(op.source or ""))
        for step, (op, subgraph) in enumerate(zip(path, subgraphs, strict=True), 1)
    ]
    return Section("Critical path", [note], ("step", "operation", "subgraph", "label", "source"), rows)


def memory_section(health: Health, chip: str) -> Section:
    title, use, capacity = f"Peak use of local memory on {chip}", health.memory, CAPACITY[chip]
    lacking = [NO_MEMORIES] * (not health.has_memories) + [_NO_SUBGRAPHS] * (not facts.is_partitioned(health.function))
    if lacking:
        return Section(title, lacking)
    alike: dict[tuple[str, int, bool], list[int]] = {}
    for peak in use.peaks:
        alike.setdefault((peak.memory, peak.bytes, peak.from_addresses), []).append(peak.subgraph)
    rows = [
        (memory, _ids_text(ids), bytes_text(used), bytes_text(limit) if limit else "unknown",
         used / limit if limit else None, "addresses" if is_placed else "estimate")
        for (memory, used, is_placed), ids in alike.items() for limit in [capacity.get(memory)]
    ]  # fmt: skip
    rows.sort(key=lambda row: -(row[4] or 0))
    notes = [] if rows else ["No subgraph of this graph has a tensor of known size in a local memory."]
    if over := {peak.subgraph for peak in use.peaks if peak.bytes > capacity.get(peak.memory, peak.bytes)}:
        notes.append(f"Over capacity in {counted(len(over), 'subgraph')}: {_ids_text(list(over))}.")
    if not all(peak.from_addresses for peak in use.peaks):
        notes.append(
            "An estimate adds up the buffers that are live together. PyPTO can still reorder, reuse or spill them: "
            "the block graphs from pass 31 on have its order and addresses."
        )
    if health.function.kind is not GraphKind.LEAF and any(peak.from_addresses for peak in use.peaks):
        notes.append("The addresses are the compiler's, but the order is this file's. A block graph has both.")
    if use.unsized:
        notes.append(f"Left out, for an unknown dtype or shape: {counted(use.unsized, 'tensor')}.")
    return Section(title, notes, ("memory", "subgraphs", "peak", "capacity", "used", "basis"), rows)


def groups_section(health: Health) -> Section:
    title = "Subgraphs of the same structure"
    if not facts.is_partitioned(health.function):
        return Section(title, [_NO_SUBGRAPHS])
    call, rows = health.inspection.result.scope.call, []
    for group in health.groups:
        opcodes = Counter(operation.opcode for operation in group[0].operations)
        listed = ", ".join(opcode + f" ×{count}" * (count > 1) for opcode, count in list(opcodes.items())[:6])
        ids = _ids_text([call.subgraph if call else piece.subgraph for piece in group])
        is_part = any(piece.title != f"subgraph {piece.subgraph}" for piece in group)
        rows.append((len(group), "parts of " * is_part + ids, opcodes.total(), listed + ", …" * (len(opcodes) > 6)))
    subgraphs = len({piece.subgraph for group in health.groups for piece in group})
    notes = [f"{counted(len(rows), 'structure')} in {counted(subgraphs, 'subgraph')}."]
    if health.inspection.structure.is_exact:
        notes[0] += " Members have the same opcodes, static shapes and inner edges."
    else:
        notes.append("There were too many to tell apart, so these groups are alike only in their opcodes.")
    if any(piece.title != f"subgraph {piece.subgraph}" for group in health.groups for piece in group):
        notes.append(f"A subgraph of more than {MAX_PIECE} operations is compared in parts.")
    return Section(title, notes, ("count", "subgraphs", "operations", "opcodes"), rows)


def contiguity_section(health: Health, found: Contiguity, names: Mapping[str, str]) -> Section:
    verdict = {True: "Contiguous", False: "Not contiguous", None: "Undecided"}[found.is_contiguous]
    notes = [f"{verdict}{f' in {found.within}' if found.within else ''}: {found.reason}."]
    if found.windows and (at := wording.values_text(health.sizes.one_iteration, names)):
        notes.append(f"Whole tiles, at {at}.")
    rows = [(str(w.tensor), wording.static_text(w.offset), wording.static_text(w.shape)) for w in found.windows]
    return Section(f"Contiguity of {', '.join(map(str, found.tensors))}", notes, ("tensor", "offset", "shape"), rows)
