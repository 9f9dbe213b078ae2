"""How each known bug of the compiler looks in the graphs before and after its pass.

A signature is asked only about the first wrong operation and the moves that feed it. The same pattern elsewhere in the
graph explains nothing.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from tilescope.graph.model import Function, Operation, StaticShape, Tensor, TensorId
from tilescope.symbolic import Shape, name_of, variables

_MOVES = ("VIEW", "VIEW_TYPE", "ASSEMBLE", "RESHAPE", "COPY_IN", "COPY_OUT")
_PADS_ROWS = ("CMP", "CMPS", "PRELU")


class Graph(NamedTuple):
    """A function, and its first wrong operation or the one that stood in its place."""

    function: Function
    operation: Operation

    def ends(self, operation: Operation) -> tuple[Tensor, Tensor]:
        return self.function.tensors[operation.inputs[0]], self.function.tensors[operation.outputs[0]]

    def writers(self, tensor: Tensor) -> list[Operation]:
        return list(self.function.writers.get(tensor.id, ()))

    def moves(self, *opcodes: str) -> Iterator[Operation]:
        """Those with one of the opcodes, among the operation itself and the moves that bring it its inputs."""
        found = {self.operation.id: self.operation}
        pending = [self.operation]
        for operation in pending:
            if operation.opcode in opcodes and operation.inputs and operation.outputs:
                yield operation
            for writer in (writer for tensor in operation.inputs for writer in self.function.writers.get(tensor, ())):
                if writer.opcode in _MOVES and writer.id not in found:
                    found[writer.id] = writer
                    pending.append(writer)


Signature: TypeAlias = Callable[[Graph, Graph], bool]


def _asked(view: Operation) -> Shape:
    return (view.expressions("valid_shape") or ()) if view.opcode == "VIEW" and view.inputs else ()


def _names(shape: Shape | None) -> set[str]:
    return set(map(name_of, variables(shape or ())))


def _static_offset(operation: Operation) -> StaticShape:
    return tuple(
        at.constant or 0 for at in operation.expressions("static_offset") or operation.expressions("offset") or ()
    )


def view_is_measured_again(before: Graph, after: Graph) -> bool:
    """A view's symbolic valid shape gives way to one that is worked out from the valid shape of its input."""
    old, new = before.operation, after.operation
    if not (_names(_asked(old)) and _asked(new)) or (old.inputs, old.outputs) != (new.inputs, new.outputs):
        return False
    source, _ = after.ends(new)
    offset = new.expressions("offset")
    is_derived = _names(source.declared) <= _names(_asked(new)) <= _names(source.declared) | _names(offset)
    return is_derived and _asked(old) != _asked(new) and old.expressions("offset") == offset


def window_is_measured_from_the_corner(before: Graph, after: Graph) -> bool:
    """The same for a view of a window, whose offset counts from the start of the whole buffer."""
    return view_is_measured_again(before, after) and any(after.ends(after.operation)[0].offset)


def symbolic_offset_is_lost(before: Graph, after: Graph) -> bool:
    """A view of a reshape's result now reads a piece of that result, at an offset with no variable."""
    old, new = before.operation, after.operation
    if not (old.opcode == new.opcode == "VIEW" and any(before.moves("RESHAPE")) and old.inputs != new.inputs):
        return False
    return bool(_names(old.expressions("offset"))) and not _names(new.expressions("offset"))


def view_takes_outer_shape(before: Graph, after: Graph) -> bool:
    """A view now reads what an earlier view read, and has lost a variable of its own valid shape."""
    old, new = before.operation, after.operation
    if not _names(_asked(old)) - _names(_asked(new)) or not _asked(new) or old.inputs == new.inputs:
        return False
    return any(view is not old and view.inputs == new.inputs for view in before.moves("VIEW"))


def fill_is_dropped(before: Graph, after: Graph) -> bool:
    """A tensor was made of fills and of pieces of one other tensor, and its readers now read that other tensor."""
    read_now = {tensor for move in after.moves(*_MOVES) for tensor in move.inputs} | set(after.operation.inputs)
    for join in before.moves("ASSEMBLE"):
        _, joined = before.ends(join)
        pieces = (before.ends(each)[0] for each in before.writers(joined) if each.inputs)
        makers = [maker for piece in pieces for maker in before.writers(piece)]
        sources = {maker.inputs[0] for maker in makers if maker.inputs}
        has_fill = any(not maker.inputs for maker in makers)
        if has_fill and len(sources) == 1 and sources <= read_now and joined.id not in read_now:
            return True
    return False


def tile_has_two_places(before: Graph, after: Graph) -> bool:
    """One tile is assembled into a buffer at two offsets, and lies in that buffer itself."""
    places: dict[object, set[StaticShape]] = {}
    for join in after.moves("ASSEMBLE"):
        tile, joined = after.ends(join)
        if tile.buffer == joined.buffer:
            places.setdefault((tile.id, joined.id), set()).add(_static_offset(join))
    return any(len(offsets) > 1 for offsets in places.values())


def local_tensor_is_an_input(before: Graph, after: Graph) -> bool:
    """A tensor that is written in pieces has moved into the buffer of one of the function's inputs."""
    inputs = {after.function.tensors[id].buffer for id in after.function.incasts}
    joined = (after.ends(join)[1] for join in after.moves("ASSEMBLE"))
    return any(
        tensor.buffer in inputs and before.function.tensors.get(tensor.id, tensor).buffer not in inputs
        for tensor in joined
        if len(after.writers(tensor)) > 1
    )


def reshapes_from_the_corner(function: Function, operation: Operation) -> bool:
    if operation.opcode != "RESHAPE":
        return False
    tile, result = Graph(function, operation).ends(operation)
    has_gaps = (tile.shape or ())[1:] != (tile.buffer_shape or ())[1:]
    is_window = any(tile.offset) or (has_gaps and tile.memory == "UB")
    return is_window and not any(result.offset) and result.storage == tile.buffer


def window_is_reshaped(before: Graph, after: Graph) -> bool:
    """A reshape's result shares the buffer of a window, but has neither its offset nor its gaps."""
    return any(reshapes_from_the_corner(after.function, reshape) for reshape in after.moves("RESHAPE"))


def retyped_tiles_overlap(before: Graph, after: Graph) -> bool:
    """A tile is copied out for a view as another dtype, and the copy leaves out the tile's offset."""
    for graph in (before, after):
        for view in graph.moves("VIEW_TYPE", "VIEW"):
            tile, target = graph.ends(view)
            copies = [writer for writer in graph.writers(tile) if writer.opcode == "COPY_OUT"]
            if tile.dtype != target.dtype and any(tile.offset) and any(not any(_static_offset(c)) for c in copies):
                return True
    return False


def buffer_is_too_small(before: Graph, after: Graph) -> bool:
    """A result is wider than its new buffer, which is that of a padded operand of a comparison or a PReLU."""
    tensors = after.function.tensors
    padded = (tensors[id] for each in after.function.operations if each.opcode in _PADS_ROWS for id in each.inputs)
    buffers = {tensor.buffer for tensor in padded if tensor.shape != tensor.unpadded}
    for tensor in (tensors[id] for id in (*after.operation.outputs, *after.operation.inputs)):
        sizes = zip(tensor.offset, tensor.unpadded or (), tensor.buffer_shape or (), strict=False)
        if tensor.buffer in buffers and any(start + size > room for start, size, room in sizes):
            return True
    return False


def input_piece_is_dropped(before: Graph, after: Graph) -> bool:
    """A tensor is still read, but has lost a piece that was a copy of a whole input, and its other pieces are there."""
    for joined in (tensor for move in after.moves(*_MOVES) for tensor in after.ends(move)):
        kept = {_static_offset(join) for join in after.writers(joined)}
        removed = (join for join in before.writers(joined) if join.id not in after.function.operation_by_id)
        lost = [join for join in removed if join.opcode == "ASSEMBLE" and _static_offset(join) not in kept]
        if kept and lost and all(_copies_whole_input(Graph(before.function, join)) for join in lost):
            return True
    return False


def _copies_whole_input(join: Graph) -> bool:
    views = map(join.ends, join.moves("VIEW"))
    return any(source.id in join.function.incasts and source.shape == piece.shape for source, piece in views)


def second_offset_is_lost(before: Graph, after: Graph) -> bool:
    """A tile was assembled into a tensor at two offsets, and each part of that tensor now uses the first one.

    So the tile goes into a part twice at one offset, or it lands before the part's start.
    """
    earlier: dict[TensorId, set[StaticShape]] = {}
    for join in before.moves("ASSEMBLE"):
        earlier.setdefault(join.inputs[0], set()).add(_static_offset(join))
    for tile in (tile for tile, offsets in earlier.items() if len(offsets) > 1):
        joins = (reader for reader in after.function.readers.get(tile, ()) if reader.opcode == "ASSEMBLE")
        places = [(join.outputs, _static_offset(join)) for join in joins]
        if len(set(places)) < len(places) or any(at < 0 for _, offset in places for at in offset):
            return True
    return False


def output_takes_wider_tensor(before: Graph, after: Graph) -> bool:
    """A piece of a local tensor now goes straight to an output, which was to get only a view of that tensor."""
    new = after.operation
    old = before.function.operation_by_id.get(new.id)
    if new.opcode != "ASSEMBLE" or old is None or old.opcode != "ASSEMBLE":
        return False
    (_, local), (_, output) = before.ends(old), after.ends(new)
    is_narrower = any(0 < room < size for room, size in zip(output.shape or (), local.shape or (), strict=False))
    return is_narrower and output.id in after.function.outcasts and local.id not in before.function.outcasts


def copy_ignores_gaps(before: Graph, after: Graph) -> bool:
    """A copy reads a view in global memory as if the view's rows had no gaps between them."""
    copy = before.operation
    if copy.opcode != "COPY_IN" or not copy.inputs:
        return False
    window, _ = before.ends(copy)
    assumed = tuple(size.constant for size in copy.expressions("raw_shape") or ())
    is_view = [writer.opcode for writer in before.writers(window)] == ["VIEW"]
    return is_view and assumed == window.shape and assumed[1:] != (window.buffer_shape or ())[1:]


def view_keeps_old_offset(before: Graph, after: Graph) -> bool:
    """A view's input has moved into a larger buffer. Its static offset follows, and the one that is used does not."""
    old, new = before.operation, after.operation
    if new.opcode != "VIEW" or not new.inputs or old.expressions("offset") != new.expressions("offset"):
        return False
    source, view = after.ends(new)
    used = [at.constant or 0 for at in new.expressions("offset") or ()]
    moved = tuple(start + at for start, at in zip(source.offset, used, strict=False))
    return any(source.offset) and source.buffer == view.buffer and view.offset == moved == _static_offset(new)
