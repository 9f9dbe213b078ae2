"""The health report as sections of words and tables, the same in the terminal and in the app."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilescope.diagnostics import Message, listed, phrases, sentences
from tilescope.graph import facts
from tilescope.graph.chips import CAPACITY
from tilescope.graph.folding import MAX_PIECE
from tilescope.graph.model import GraphKind, TensorId
from tilescope.health.contiguity import BoundingBox, Contiguity
from tilescope.health.cores import count_cores
from tilescope.health.overflow import Tiles
from tilescope.health.report import Health
from tilescope.health.topology import Fan
from tilescope.language import _, ngettext
from tilescope.render import wording
from tilescope.render.wording import counted

NO_MEMORIES = Message("This graph names no memories. PyPTO assigns them in the pass AssignMemoryType.")
_NO_SUBGRAPHS = Message("This graph has no subgraph IDs. PyPTO assigns them in the pass GraphPartition.")
_UNITS = ("KiB", "MiB", "GiB", "TiB")
_LISTED_CHARACTERS = 36


class Section(NamedTuple):
    title: str
    notes: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str | int | float | None]] = ()
    """A float is a share."""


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
    if len(text) <= _LISTED_CHARACTERS:
        return text
    return _("{some} and more").format(some=text[:_LISTED_CHARACTERS].rpartition(", ")[0])


def left_out_text(things: object) -> str:
    return _("Left out, for an unknown dtype or shape: {things}.").format(things=things)


def summary(health: Health) -> str:
    function = health.function
    subgraphs = len({operation.subgraph for operation in function.operations if operation.subgraph >= 0})
    counts = {"operation": len(function.operations), "tensor": len(function.tensors), "subgraph": subgraphs}
    return phrases(_(function.kind), *(counted(count, noun) for noun, count in counts.items() if count))


def opcodes_section(health: Health) -> Section:
    stated = sum(row.operations for row in health.opcodes if row.is_stated)
    inferred = len(health.function.operations) - stated
    cores = phrases(*(Message("{n:,} {core}", n=n, core=_(core)) for core, n in count_cores(health.opcodes).items()))
    if stated and inferred:
        basis = (
            "The core comes from the file's is_cube attribute for {stated}, and from the opcode's family for {others}."
        )
    elif stated:
        basis = "The core comes from the file's is_cube attribute for {stated}."
    else:
        basis = "The core comes from the opcode's family for {others}."
    notes = [
        _("By core: {cores}.").format(cores=cores),
        _(basis).format(stated=counted(stated, "operation"), others=counted(inferred, "operation")),
    ]
    rows = [(row.opcode, _(row.core.value), row.operations) for row in health.opcodes]
    header = (_("opcode"), _("core"), _("count"))
    return Section(_("Operations"), notes if rows else [_("This graph has no operations.")], header, rows)


def fans_section(health: Health) -> Section:
    function, topology = health.function, health.topology

    def operation(node: TensorId) -> str:
        return f"{function.operation_by_id[int(node)].opcode} {node}"

    def tensor(node: TensorId) -> str:
        return wording.short_title(function.tensors[node]) if node in function.tensors else str(node)

    def with_others(first: str, fan: Fan) -> str:
        return _("{first} and {n:,} more").format(first=first, n=len(fan.nodes) - 1) if fan.nodes[1:] else first

    fans = [
        (_("fan-in: inputs of an operation"), topology.inputs, operation),
        (_("fan-in: writers of a tensor"), topology.writers, tensor),
        (_("fan-out: outputs of an operation"), topology.outputs, operation),
        (_("fan-out: readers of a tensor"), topology.readers, tensor),
    ]
    rows = [(what, fan.edges, with_others(title(fan.nodes[0]), fan)) for what, fan, title in fans if fan.nodes]
    notes = [] if rows else [_("This graph has no edges.")]
    return Section(_("Largest fan-in and fan-out"), notes, ("", _("most"), _("at")), rows)


def path_section(health: Health) -> Section:
    path, width = health.topology.critical_path, health.topology.width
    call = health.inspection.result.scope.call
    note = _("The longest chain has {operations}. The width is {width:,}: the most at one depth.").format(
        operations=counted(len(path), "operation"), width=width
    )
    subgraphs = [call.subgraph if call else op.subgraph for op in path]
    rows = [
        (step, f"{op.opcode} {op.id}", str(subgraph) * (subgraph >= 0), op.label, str(op.source or ""))
        for step, (op, subgraph) in enumerate(zip(path, subgraphs, strict=True), 1)
    ]
    return Section(
        _("Critical path"), [note], (_("step"), _("operation"), _("subgraph"), _("label"), _("source")), rows
    )


def memory_section(health: Health, chip: str) -> Section:
    title, use, capacity = _("Peak use of local memory on {chip}").format(chip=chip), health.memory, CAPACITY[chip]
    lacking = [NO_MEMORIES] * (not health.has_memories) + [_NO_SUBGRAPHS] * (not facts.is_partitioned(health.function))
    if lacking:
        return Section(title, list(map(str, lacking)))
    alike: dict[tuple[str, int, bool], list[int]] = {}
    for peak in use.peaks:
        alike.setdefault((peak.memory, peak.bytes, peak.from_addresses), []).append(peak.subgraph)
    rows = [
        (memory, _ids_text(ids), bytes_text(used), bytes_text(limit) if limit else _("unknown"),
         used / limit if limit else None, _("addresses" if is_placed else "estimate"))
        for (memory, used, is_placed), ids in alike.items() for limit in [capacity.get(memory)]
    ]  # fmt: skip
    rows.sort(key=lambda row: -(row[4] or 0))
    notes = [] if rows else [_("No subgraph of this graph has a tensor of known size in a local memory.")]
    if over := {peak.subgraph for peak in health.overflows(chip)}:
        text = _("Over capacity in {subgraphs}: {ids}.")
        notes.append(text.format(subgraphs=counted(len(over), "subgraph"), ids=_ids_text(list(over))))
    if not all(peak.from_addresses for peak in use.peaks):
        notes.append(
            _(
                "An estimate adds up the buffers that are live together. PyPTO can still reorder, reuse or spill them: "
                "the block graphs from OoOSchedule on have its order and addresses."
            )
        )
    if health.function.kind is not GraphKind.LEAF and any(peak.from_addresses for peak in use.peaks):
        notes.append(_("The addresses are the compiler's, but the order is this file's. A block graph has both."))
    if use.unsized:
        notes.append(left_out_text(counted(use.unsized, "tensor")))
    return Section(title, notes, (_("memory"), _("subgraphs"), _("peak"), _("capacity"), _("used"), _("basis")), rows)


def overflow_sections(health: Health, chip: str) -> list[Section]:
    """One for each memory that overflows. Subgraphs that hold the same tiles share their rows."""
    by_memory: dict[str, dict[tuple[Tiles, ...], list[int]]] = {}
    for peak, held in health.overflows(chip).items():
        by_memory.setdefault(peak.memory, {}).setdefault(tuple(held), []).append(peak.subgraph)
    header = (_("subgraphs"), _("source"), _("tile"), _("count"), _("bytes"))
    sections = []
    for memory, alike in by_memory.items():
        rows = [
            (_ids_text(ids), _line_text(tiles), _tile_text(tiles), tiles.number, bytes_text(tiles.bytes))
            for held, ids in alike.items()
            for tiles in held
        ]
        most = next(iter(alike))[0]
        text = _(
            "At the highest peak, tiles of {tile} take the most ({line})."
            if most.source
            else "At the highest peak, tiles of {tile} take the most."
        )
        note = text.format(tile=_tile_text(most), line=_line_text(most))
        if health.function.is_dump:
            setter = "set_vec_tile_shapes" if memory == "UB" else "set_cube_tile_shapes"
            fix = _("Choose smaller tiles with {setter}, leaving room for the other operands.")
            note = sentences(note, fix.format(setter=setter))
        sections.append(Section(_("What overflows {memory}").format(memory=memory), [note], header, rows))
    return sections


def _line_text(tiles: Tiles) -> str:
    if tiles.source is None:
        return _("unknown")
    line = str(tiles.source) if tiles.source.file else _("line {line}").format(line=tiles.source.line)
    return line if tiles.is_own_line else _("near {line}").format(line=line)


def _tile_text(tiles: Tiles) -> str:
    return f"{wording.static_text(tiles.shape)} {tiles.dtype}"


def groups_section(health: Health) -> Section:
    title = _("Subgraphs of the same structure")
    if not facts.is_partitioned(health.function):
        return Section(title, [str(_NO_SUBGRAPHS)])
    call, rows = health.inspection.result.scope.call, []
    for group in health.groups:
        opcodes = Counter(operation.opcode for operation in group[0].operations)
        first = ", ".join(opcode + f" ×{count}" * (count > 1) for opcode, count in list(opcodes.items())[:6])
        ids = _ids_text([call.subgraph if call else piece.subgraph for piece in group])
        is_part = not all(piece.is_whole_subgraph for piece in group)
        ids = _("parts of {ids}").format(ids=ids) if is_part else ids
        rows.append((len(group), ids, opcodes.total(), first + ", …" * (len(opcodes) > 6)))
    subgraphs = len({piece.subgraph for group in health.groups for piece in group})
    text = ngettext("{n:,} structure in {subgraphs}.", "{n:,} structures in {subgraphs}.", len(rows))
    notes = [text.format(n=len(rows), subgraphs=counted(subgraphs, "subgraph"))]
    if health.inspection.structure.is_exact:
        notes[0] = sentences(notes[0], _("Members have the same opcodes, static shapes and inner edges."))
    else:
        notes.append(_("There were too many to tell apart, so these groups are alike only in their opcodes."))
    if not all(piece.is_whole_subgraph for group in health.groups for piece in group):
        notes.append(_("A subgraph of more than {n} operations is compared in parts.").format(n=MAX_PIECE))
    return Section(title, notes, (_("count"), _("subgraphs"), _("operations"), _("opcodes")), rows)


def _box_text(box: BoundingBox) -> str:
    if box.is_filled is None:
        return _("Their bounding box (PyPTO's IsContinuous) is undecided: {reason}.").format(reason=box.reason)
    text = _(
        "They fill their bounding box (PyPTO's IsContinuous), {shape} at {offset}: {reason}."
        if box.is_filled
        else "They do not fill their bounding box exactly (PyPTO's IsContinuous), {shape} at {offset}: {reason}."
    )
    return text.format(shape=wording.static_text(box.shape), offset=wording.static_text(box.offset), reason=box.reason)


def contiguity_section(health: Health, found: Contiguity, names: Mapping[str, str]) -> Section:
    verdict = _({True: "Contiguous", False: "Not contiguous", None: "Undecided"}[found.is_contiguous])
    text = _("{verdict} in {tensor}: {reason}." if found.within else "{verdict}: {reason}.")
    notes = [text.format(verdict=verdict, tensor=found.within, reason=found.reason), _box_text(found.box)]
    if found.windows and (at := wording.values_text(health.sizes.one_iteration, names)):
        notes.append(_("Whole tiles, at {sizes}.").format(sizes=at))
    rows = [(str(w.tensor), wording.static_text(w.offset), wording.static_text(w.shape)) for w in found.windows]
    title = _("Contiguity of {tensors}").format(tensors=listed(found.tensors))
    return Section(title, notes, (_("tensor"), _("offset"), _("shape")), rows)
