"""Every operation of a graph that is too large for one layout, piece by piece. It needs no inference."""

from tilescope.graph.folding import Piece, structure_of
from tilescope.graph.model import Function, Operation, TensorId
from tilescope.graph.scope import Scope
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.graph.colours import Colouring
from tilescope.render.graph.scene import (
    MAX_JOINED,
    Node,
    NodeKind,
    Patch,
    Scene,
    Subject,
    operation_tip,
    undrawn_remark,
)


def unfolded_scene(function: Function, scope: Scope) -> Scene:
    colouring = Colouring(function, scope)
    pieces = [piece for fold in structure_of(function).folds for piece in fold]
    drawn = [operation for piece in pieces for operation in piece.operations]
    scene = Scene(legend=colouring.legend(drawn))
    scene.remarks = [
        colouring.remark,
        _("Hover over an operation for its valid shape."),
        undrawn_remark(len(function.operations) - len(drawn)),
    ]
    # Inputs come first, so that the picture opens on one.
    for tensor in dict.fromkeys(tensor for tensor in function.incasts if tensor in function.tensors):
        _add_tensor(scene, function, tensor)
    for piece in pieces:
        _add_piece(scene, function, piece, colouring)
    for tensor in {**function.readers, **function.writers}:
        _connect(scene, function, tensor)
    return scene


def _add_piece(scene: Scene, function: Function, piece: Piece, colouring: Colouring) -> None:
    scene.patches.append(Patch(len(piece.operations), piece.title, colouring.colour(piece.operations[0])))
    for operation in piece.operations:
        scene.add(
            Node(
                _subject(operation),
                wording.opcode_text(operation.opcode),
                wording.tail(operation.label, 32),
                colour=colouring.colour(operation),
                valued=next((tensor for tensor in operation.outputs if tensor in function.tensors), None),
                held=(operation,),
                tip=operation_tip(operation, colouring.subgraph(operation)),
            )
        )


def _add_tensor(scene: Scene, function: Function, tensor: TensorId) -> None:
    record = function.tensors[tensor]
    title = wording.tail(wording.short_title(record), 44)
    scene.patches.append(Patch(1))
    scene.add(Node(Subject(NodeKind.TENSOR, tensor), title, record.memory, valued=tensor, tip=(record.title,)))


def _connect(scene: Scene, function: Function, tensor: TensorId) -> None:
    writers = [_subject(operation) for operation in function.writers.get(tensor, ())]
    readers = [_subject(operation) for operation in function.readers.get(tensor, ()) if not operation.is_bookkeeping]
    if tensor in function.tensors and (tensor in function.boundary or len(writers) * len(readers) > MAX_JOINED):
        subject = Subject(NodeKind.TENSOR, tensor)
        if subject not in scene.nodes:
            _add_tensor(scene, function, tensor)
        scene.edges |= {(writer, subject): "" for writer in writers} | {(subject, reader): "" for reader in readers}
    else:
        scene.edges |= {(writer, reader): "" for writer in writers for reader in readers}


def _subject(operation: Operation) -> Subject:
    return Subject(NodeKind.OPERATION, operation.id)
