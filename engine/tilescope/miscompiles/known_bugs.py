"""The bugs of PyPTO 0.2.0's passes that we know, and which of them a miscompile is.

`conformance/hunt/kernels/bugs.py` has a kernel for each, and the same kernel with the workaround.
"""

from typing import NamedTuple

from tilescope.diagnostics import Message
from tilescope.execute.problems import Location
from tilescope.graph.model import Version
from tilescope.graph.run import Stage
from tilescope.miscompiles import signatures
from tilescope.miscompiles.blame import entry_at
from tilescope.miscompiles.chain import Link
from tilescope.miscompiles.divergence import Divergence
from tilescope.miscompiles.signatures import Graph, Signature


class KnownBug(NamedTuple):
    name: str
    passes: tuple[str, ...]
    """Those after which it can first show."""
    signature: Signature
    what: Message
    workaround: Message
    commit: str | None = None
    """The commit of PyPTO's repository that mends it. None if we know of none."""


KNOWN_BUGS = (
    KnownBug(
        "window-measured-short",
        ("InferParamIndex",),
        signatures.window_is_measured_from_the_corner,
        Message("a view of a tile that lies inside a larger buffer gets too short a valid shape"),
        Message("Use the same tile shape for the operation that makes the tensor and for the one that reads it."),
        "5a7410b46",
    ),
    KnownBug(
        "view-measured-again",
        ("InferParamIndex",),
        signatures.view_is_measured_again,
        Message("a view of a computed tile loses the valid shape that it was given"),
        Message(
            "Give the valid shape to the view that reads the parameter. Or write the tile to a pypto.tensor in one "
            "`for _ in pypto.loop(1)`, and take the view in a second such loop."
        ),
        "5a7410b46",
    ),
    KnownBug(
        "view-takes-outer-shape",
        ("SplitLargeFanoutTensor",),
        signatures.view_takes_outer_shape,
        Message("two views are merged, and the inner one loses its valid shape"),
        Message(
            "If a tensor is made of views, give each of them its own valid shape. If a view is stored as it is, store "
            "the view times 1."
        ),
        "6d0f7055e",
    ),
    KnownBug(
        "symbolic-offset-lost",
        ("SplitReshape",),
        signatures.symbolic_offset_is_lost,
        Message("a view of a reshape's result loses the part of its offset that is not constant"),
        Message("Multiply the reshape's result by 1, and take the view of that."),
    ),
    KnownBug(
        "fill-dropped",
        ("RemoveRedundantOp",),
        signatures.fill_is_dropped,
        Message("a tensor that is made of a fill and of views of one other tensor is taken for that other tensor"),
        Message("Multiply each view by 1 before you write it into the tensor."),
        "f5d8ca0d8",
    ),
    KnownBug(
        "input-piece-dropped",
        ("RemoveRedundantOp",),
        signatures.input_piece_is_dropped,
        Message("an input that is written whole into a local tensor is left out of it"),
        Message("Multiply each piece by 1 before you write it into the tensor."),
    ),
    KnownBug(
        "stored-view-widened",
        ("RemoveRedundantOp",),
        signatures.output_takes_wider_tensor,
        Message("a view that is stored as it is gives way to the whole tensor, which does not fit the output"),
        Message("Multiply the view by 1, and store that result."),
        "f5d8ca0d8",
    ),
    KnownBug(
        "second-offset-lost",
        ("SplitLargeFanoutTensor",),
        signatures.second_offset_is_lost,
        Message("a tile that goes into one tensor twice gets the same offset both times"),
        Message("Multiply the tile by 1 for its second place, as in concat([t, t * 1.0])."),
    ),
    KnownBug(
        "tile-in-two-places",
        ("ReplaceTensor",),
        signatures.tile_has_two_places,
        Message("a tile that goes into one tensor twice is written only once"),
        Message("Multiply the tile by 1 for its second place, as in concat([t, t * 1.0])."),
    ),
    KnownBug(
        "local-tensor-in-an-input",
        ("ReplaceTensor",),
        signatures.local_tensor_is_an_input,
        Message("a local tensor that holds a view of an input is put in that input's memory"),
        Message("Multiply each view by 1 before you write it into the tensor."),
        "a1e49881b",
    ),
    KnownBug(
        "view-keeps-old-offset",
        ("ReplaceTensor",),
        signatures.view_keeps_old_offset,
        Message("a tile is moved into a larger buffer, and a view of it still counts from that buffer's start"),
        Message("Use the same tile shape before the view and after it."),
    ),
    KnownBug(
        "window-reshaped",
        ("ReplaceTensor", "SubgraphToFunction"),
        signatures.window_is_reshaped,
        Message("a reshape of a tile that lies inside a larger buffer reads from that buffer's start"),
        Message("Multiply the tile by 1, and reshape that result."),
        "db4aac09c",
    ),
    KnownBug(
        "copy-ignores-gaps",
        ("ReplaceTensor", "SubgraphToFunction"),
        signatures.copy_ignores_gaps,
        Message("a local tensor that is just one view of an input is read as if its rows were adjacent"),
        Message("Multiply each view by 1 before you write it into the tensor."),
    ),
    KnownBug(
        "retyped-tiles-overlap",
        ("ReplaceTensor", "PreGraphProcess", "SubgraphToFunction"),
        signatures.retyped_tiles_overlap,
        Message("tiles that are viewed as another dtype are all copied to one place"),
        Message("Before the view, set a tile shape that does not split the tensor."),
    ),
    KnownBug(
        "buffer-too-small",
        ("ReplaceTensor",),
        signatures.buffer_is_too_small,
        Message("a result is put in the padded buffer of a comparison's operand, which is too narrow for it"),
        Message("Use the same tile shape for the comparison and for the operation that makes its operand."),
    ),
)


def known_bug(right: Link, wrong: Link, found: Divergence | None) -> KnownBug | None:
    """The pass's name is never enough: the first wrong operation must also show the bug's signature."""
    candidates = [bug for bug in KNOWN_BUGS if wrong.pass_name in bug.passes]
    if not candidates or found is None or not wrong.follows(right):
        return None
    after = _graph(wrong.stage, found.location)
    before = _graph(right.stage, found.before.location if found.before else found.location)
    if before is None or after is None:
        return None
    # A later PyPTO can hold the commit, and then the cause is another.
    is_release = after.function.version is Version.RELEASE
    return next((bug for bug in candidates if (is_release or not bug.commit) and bug.signature(before, after)), None)


def _graph(stage: Stage, location: Location) -> Graph | None:
    place = location.place
    entry = entry_at(stage, place.file, place.function)
    if entry is None or place.operation is None:
        return None
    function = entry.load()
    operation = function.operation_by_id.get(place.operation)
    return Graph(function, operation) if operation else None
