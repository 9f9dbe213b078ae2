"""Pictures in which one box stands for many operations: folds of like subgraphs, and collapsed subgraphs."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from tilescope.diagnostics import Severity
from tilescope.graph.folding import Piece, structure_of, subgraph_title
from tilescope.graph.model import Function, Operation, SourceLine
from tilescope.graph.scope import Scope
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.graph import colours
from tilescope.render.graph.colours import Colouring, LegendEntry
from tilescope.render.graph.painting import with_results
from tilescope.render.graph.scene import Node, NodeKind, Scene, Subject
from tilescope.shapes.inspection import Inspection

_LISTED_OPCODES = 8
_LISTED_FILES = 3
_LINES_WIDTH = 34


def overview_scene(inspection: Inspection) -> Scene:
    return with_results(folds_scene(inspection.function, inspection.result.scope), inspection.result)


def folds_scene(function: Function, scope: Scope) -> Scene:
    """One node for all subgraphs of each structure. It needs no inference."""
    structure, colouring = structure_of(function), Colouring(function, scope)
    scene = Scene(remarks=[colouring.remark])
    if not structure.is_exact:
        scene.remarks.append(_("There are too many structures to draw, so pieces are folded by their opcodes alone."))
    for position, fold in enumerate(structure.folds):
        held = [operation for piece in fold for operation in piece.operations]
        labels = ", ".join(dict.fromkeys(operation.label for operation in held if operation.label))
        colour, title = colouring.colour(held[0]), fold_title(fold)
        lines = _contents(fold[0].operations, is_repeated=len(fold) > 1) + _source_lines(held)
        scene.add(Node(Subject(NodeKind.FOLD, position), title, "", lines, colour, held=held))
        scene.legend.append(LegendEntry(colour, title, labels if colouring.by_subgraph else ""))
    scene.legend = colours.shortened(scene.legend)
    scene.edges = {
        (Subject(NodeKind.FOLD, source), Subject(NodeKind.FOLD, target)): f"{count:,}"
        for (source, target), count in structure.flows.items()
    }
    return scene


def collapse(scene: Scene, subgraphs: Collection[int]) -> Scene:
    """The scene with one box in place of each of these subgraphs."""
    inside: dict[Subject, list[Node]] = {}
    for node in scene.nodes.values():
        is_hidden = node.group is not None and node.group in subgraphs
        inside.setdefault(Subject(NodeKind.SUBGRAPH, node.group or 0) if is_hidden else node.subject, []).append(node)
    box = {node.subject: subject for subject, nodes in inside.items() for node in nodes}
    return replace(
        scene,
        nodes={s: _box(s, nodes) if s.kind is NodeKind.SUBGRAPH else nodes[0] for s, nodes in inside.items()},
        edges={(box[a], box[b]): label for (a, b), label in scene.edges.items() if box[a] != box[b] or box[a] == a},
    )


def fold_title(fold: Sequence[Piece]) -> str:
    """Its name, and its first few subgraphs."""
    if len(fold) == 1 or not _are_subgraphs(fold):
        return fold_name(fold)
    return f"{fold_name(fold)}: {', '.join([str(piece.subgraph) for piece in fold[:3]] + ['…'] * (len(fold) > 3))}"


def fold_name(fold: Sequence[Piece]) -> str:
    if len(fold) == 1:
        return fold[0].title
    if _are_subgraphs(fold):
        return wording.counted(len(fold), "subgraph")
    return _("{count:,} × like {first}").format(count=len(fold), first=wording.tail(fold[0].title, 32))


def _are_subgraphs(fold: Sequence[Piece]) -> bool:
    return all(piece.is_whole_subgraph for piece in fold[:4])


def _box(subject: Subject, nodes: Sequence[Node]) -> Node:
    held = [operation for node in nodes for operation in node.held]
    alarms = {node.alarm for node in nodes}
    alarm = next((severity for severity in (Severity.ERROR, Severity.WARNING) if severity in alarms), None)
    colour = colours.subgraph_colour(int(subject.id))
    lines = _contents(held) + _source_lines(held)
    return Node(subject, subgraph_title(int(subject.id)), "", lines, colour, alarm=alarm, held=held)


def _contents(operations: Sequence[Operation], *, is_repeated: bool = False) -> tuple[str, ...]:
    counts = Counter(wording.opcode_text(operation.opcode) for operation in operations).most_common()
    opcodes = [opcode if count == 1 else f"{opcode} × {count}" for opcode, count in counts]
    pairs = [", ".join(opcodes[k : k + 2]) for k in range(0, min(len(opcodes), _LISTED_OPCODES), 2)]
    more = ["…"] * (len(opcodes) > _LISTED_OPCODES)
    total = wording.counted(len(operations), "operation")
    return (_("{operations} each").format(operations=total) if is_repeated else total, *pairs, *more)


def _source_lines(operations: Sequence[Operation]) -> tuple[str, ...]:
    """`kernels.py:12, 14…18`, or only the first and the last of many lines. A merged COPY_IN's line can be wrong."""
    sources = {op.source for op in operations if op.opcode != "COPY_IN"} or {op.source for op in operations}
    by_file: dict[str, list[int]] = {}
    for source in sorted(source for source in sources if source and not source.is_in_compiler):
        by_file.setdefault(source.file, []).append(source.line)
    texts = []
    for file, numbers in sorted(by_file.items(), key=lambda item: -len(item[1]))[:_LISTED_FILES]:
        name = wording.tail(str(SourceLine(file, 0)).rpartition(":")[0])
        every = wording.numbers_text(numbers)
        span = _("{first} to {last}").format(first=numbers[0], last=numbers[-1])
        texts.append(f"{name}:{every if len(name) + len(every) < _LINES_WIDTH or len(numbers) < 3 else span}")
    return (*texts, *["…"] * (len(by_file) > _LISTED_FILES))
