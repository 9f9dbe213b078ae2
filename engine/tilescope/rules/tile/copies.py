"""Views and copies that take a tile out of a tensor, and assembles and copies that put one in."""

from tilescope.diagnostics import Message
from tilescope.graph.model import DYNAMIC, Version
from tilescope.inference.context import NotInferableError, Output, RuleContext, RuleResult
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import COPY, LOAD_L0, STORE
from tilescope.rules.tile.common import HANDED_BACK, changed_axes, declared_only, offset_of, swapped, window
from tilescope.rules.tile.dependences import (
    ALIGNED,
    PLACE,
    WINDOW,
)
from tilescope.symbolic import Expr, Kind, Shape, apply, integer, maximum, minimum, runtime, variables

_NO_RULE_IN_RELEASE = "PyPTO 0.2.0 has no rule for this opcode"
_PER_CALL = Message("the place that it writes is a parameter of a call")


declare("VIEW SLICE COPY_IN", "source -> tile", WINDOW, Core.NEITHER, f"{COPY} {LOAD_L0}")
declare(
    "L1_TO_L0A L1_TO_L0B L1_TO_L0At L1_TO_L0Bt L1_TO_L0A_SCALE L1_TO_L0B_SCALE L1_TO_BT FIX_COPY_IN_QUANT_PRE",
    "source -> tile", WINDOW, Core.NEITHER, f"{COPY} {LOAD_L0} fix_buffer_addr_space",
)  # fmt: skip
declare("ASSEMBLE CONTRACT ATOMIC_RMW", "tile -> target", PLACE, Core.NEITHER, STORE)
declare("COPY_OUT L0C_COPY_L1 L0C_COPY_UB UB_COPY_L1", "tile scales? -> target", PLACE, Core.NEITHER, STORE)
declare("UB_COPY_ND2NZ", "x -> out", ALIGNED, Core.NEITHER, COPY)
declare(
    "RESHAPE_COPY_IN L1_RESHAPE_COPY_IN RESHAPE_COPY_OUT L0C_RESHAPE_COPY_OUT", "x scales? -> out", None, Core.NEITHER,
    STORE,
)  # fmt: skip
declare(
    "SHMEM_GET_GM2UB SHMEM_GET SHMEM_PUT SHMEM_LOAD SHMEM_STORE", "tensors* -> out | scratch", None, Core.NEITHER,
    f"{STORE} dist_op_attr dist_tiling_info owner_rank",
)  # fmt: skip


def _tile(op: RuleContext) -> Shape:
    return op.sizes("tile") or op.output().full(unpadded=True)


def _window_of(op: RuleContext, source: Shape) -> Shape:
    """The offset follows the source's axes, and the tile the result's."""
    tile = _tile(op)
    op.valid(0, rank=len(tile))
    if op.flag("l1_to_l0_transpose") or op.opcode in ("L1_TO_L0At", "L1_TO_L0Bt"):
        op.valid(0, rank=2)
        return swapped(window(source, offset_of(op, 2), swapped(tile, 0, 1)), 0, 1)
    return window(source, offset_of(op, len(tile)), tile)


def _carried(op: RuleContext, request: Shape) -> Shape:
    """A request, brought up to date where it only repeated what the source used to be.

    A dump does not say whether the kernel asked for a view's valid shape or the compiler worked it out from the
    source. If it equals that working, it follows the source. If not, it is the kernel's own, and stands.
    """
    source = op.input(0)
    if not op.deriving or source.declared is None or len(op.valid(0)) != len(request):
        return request
    is_local = bool(source.writers) and DYNAMIC not in (source.static or ())
    if not is_local and not any(changed_axes(op)):
        return request

    def carry(asked: Expr, was: Expr, now: Expr) -> Expr:
        follows_a_tile = is_local and asked.name == runtime.VIEW_DIMENSION
        if asked is now or (was is now and not follows_a_tile):
            return asked
        if op.same(asked, was):
            return asked if op.same(was, now) else now
        return minimum(asked, now) if follows_a_tile else asked

    before = _window_of(op, source.declared)
    after = before if op.valid(0) == source.declared else _window_of(op, op.valid(0))
    return tuple(map(carry, request, before, after))


@rule("VIEW")
@rule("SLICE", version="master")
def view(op: RuleContext) -> Shape:
    """out = valid_shape if given; else out[d] = clamp(in[d] - offset[d], 0, tile[d])"""
    request = op.sizes("valid_shape")
    return _carried(op, request) if request else _window_of(op, op.valid(0))


@rule("COPY_IN")
def copy_in(op: RuleContext) -> RuleResult:
    """out = the declared shape; else valid_shape; else the whole tile, from a source that nothing writes; else
    out[d] = clamp(in[d] - offset[d], 0, tile[d])"""
    declared = op.output().declared
    if declared and not op.deriving:
        return Output(declared, kept=HANDED_BACK)
    if request := op.sizes("valid_shape"):
        return _carried(op, request)
    if op.input(0).writers:
        return _window_of(op, op.valid(0))
    if declared:
        return _carried(op, declared)
    return _window_of(op, op.valid(0)) if op.deriving else _tile(op)


@rule("L1_TO_L0A", "L1_TO_L0B", "L1_TO_L0At", "L1_TO_L0Bt", "L1_TO_L0A_SCALE", "L1_TO_L0B_SCALE")
def load_l0(op: RuleContext) -> Shape:
    """out[d] = clamp(in[d] - offset[d], 0, tile[d]), or in[d] with no offset; the `t` forms then swap the two axes"""
    # The attribute l1_to_l0_offset is lost in a dump, but the copy's own offset and tile repeat it.
    is_window = op.has("l1_to_l0_offset") or (op.has("offset") and not op.has("raw_shape"))
    if is_window or op.opcode.endswith("_SCALE"):
        return _window_of(op, op.valid(0))
    return swapped(op.valid(0, rank=2), 0, 1) if op.opcode.endswith("t") else op.valid(0)


def _end(size: Expr, offset: Expr, relation: Kind = Kind.NE) -> Expr:
    """Where a tile's data ends in its target. An empty tile reaches nowhere."""
    return (size + offset) * apply(relation, size, 0)


def _so_far(op: RuleContext, rank: int) -> Shape:
    current = op.output().valid
    return current if current and len(current) == rank else (integer(0),) * rank


def extent(op: RuleContext, tile: Shape, offset: Shape) -> Shape:
    """The target's valid shape once it also holds this tile."""
    relation = Kind.GT if op.deriving else Kind.NE
    sizes = zip(_so_far(op, len(tile)), tile, offset, strict=True)
    return tuple(maximum(old, size if at.constant == 0 else _end(size, at, relation)) for old, size, at in sizes)


def derived_target(op: RuleContext, tile: Shape) -> RuleResult:
    offset = offset_of(op, len(tile))
    if op.output().declared and any(map(runtime.is_call_parameter, variables(offset))):
        return op.keep(_PER_CALL)
    return extent(op, tile, offset)


@rule("ASSEMBLE")
@rule("CONTRACT", "ATOMIC_RMW", version="master")
def assemble(op: RuleContext) -> RuleResult:
    """out[d] = max(out[d] so far, in[d] + offset[d] if in[d] != 0 else 0), by the offset's constant part"""
    tile = op.valid(0)
    if op.deriving:
        return derived_target(op, tile)
    return extent(op, tile, op.sizes("static_offset", rank=len(tile)) or offset_of(op, len(tile)))


@rule("COPY_OUT")
@rule("UB_COPY_L1", "L0C_COPY_UB", version="master")
def copy_out(op: RuleContext) -> RuleResult:
    """out = the declared shape; else as ASSEMBLE, but on an axis that the tile spans whole the last writer sets
    max(in[d] + offset[d], 0)"""
    target, tile = op.output(), op.valid(0)
    ranks_differ = target.static is not None and len(target.static) != len(tile)
    if target.declared and (not op.deriving or ranks_differ):
        return Output(target.declared, kept=HANDED_BACK)
    if op.deriving:
        return derived_target(op, tile)
    if target.valid and target.first_writer != op.opcode:
        # The compiler takes a shape that another opcode has just written for a declared one.
        return target.valid
    offset, spans = offset_of(op, len(tile)), op.input(0).static or ()
    whole_axes = {d for d, (a, b) in enumerate(zip(spans, target.static or (), strict=False)) if a == b}
    return tuple(
        maximum(0, size + at) if d in whole_axes else maximum(old, _end(size, at))
        for d, (old, size, at) in enumerate(zip(_so_far(op, len(tile)), tile, offset, strict=True))
    )


@rule("L0C_COPY_L1")
def copy_to_l1(op: RuleContext) -> RuleResult:
    """out[d] = max(out[d] so far, v[d] + offset[d] if v[d] != 0 else 0), for the moved tile's valid shape v"""
    if not op.has("offset"):
        return op.valid(0)
    if op.has("raw_shape") and op.output().declared:
        raise NotInferableError("the dump holds only one of this copy's two offsets and valid shapes")
    tile = op.sizes("valid_shape") or op.valid(0)
    return extent(op, tile, offset_of(op, len(tile)))


@rule("UB_COPY_ND2NZ")
@rule("UB_COPY_L1", "L0C_COPY_UB", version="0.2.0")
@rule("INTERLEAVE", "DEINTERLEAVE", "DEQUANTIZE", version="master")
def same_as_input(op: RuleContext) -> Shape:
    """out = in0"""
    return op.valid(0)


def _only_on_master(op: RuleContext) -> None:
    """These opcodes occur in dumps of 0.2.0 too, where the pass leaves them alone."""
    if op.version is Version.RELEASE and op.output().declared:
        raise NotInferableError(_NO_RULE_IN_RELEASE)


@rule("RESHAPE_COPY_IN", "L1_RESHAPE_COPY_IN", version="master")
def reshape_copy_in(op: RuleContext) -> Shape:
    """out = in"""
    _only_on_master(op)
    if len(op.valid(0)) != len(op.output().static or op.valid(0)):
        raise NotInferableError("the compiler's rule gives the input's shape, which has another rank")
    return op.valid(0)


@rule("L1_TO_BT", "FIX_COPY_IN_QUANT_PRE")
@rule("RESHAPE_COPY_OUT", "L0C_RESHAPE_COPY_OUT", version="master")
@rule("L1_COPY_IN_A_SCALE", "L1_COPY_IN_B_SCALE", "L0C_COPY_OUT_CONV", version="master")
def as_declared(op: RuleContext) -> Output:
    """out = the declared shape"""
    return declared_only(op)


@rule("SHMEM_GET_GM2UB", version="0.2.0")
@rule("SHMEM_GET", "SHMEM_PUT", "SHMEM_LOAD", "SHMEM_STORE", version="master")
def shared_memory_copy(op: RuleContext) -> RuleResult:
    """out = the copy's valid_shape; the scratch output of a GET or a PUT is valid in full"""
    has_own_scratch = op.opcode in ("SHMEM_GET", "SHMEM_PUT")
    if has_own_scratch:
        _only_on_master(op)
    # A dump holds the source's valid shape for a copy out, and the target's for a copy in.
    reads_source_side = op.opcode not in ("SHMEM_LOAD", "SHMEM_GET_GM2UB")
    moved = op.sizes("valid_shape")
    if not moved or (op.has("raw_shape") and op.flag("is_copy_out") != reads_source_side):
        raise NotInferableError("the dump does not hold the valid shape of the copy that the rule reads")
    return [moved, *(scratch.full() for scratch in op.outputs[1:])] if has_own_scratch else moved
