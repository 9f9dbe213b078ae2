"""Valid sizes that leave their tile, disagree between operands, or are not what the rules derive."""

from collections.abc import Iterator
from functools import cache

from tilescope.checks.findings import Code, Suspicion
from tilescope.checks.solving.conditions import at_least, equal, less, negated
from tilescope.diagnostics import Message
from tilescope.graph.model import DYNAMIC, Operation, StaticShape, TensorId
from tilescope.inference.context import same_size
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Site
from tilescope.shapes.comparison import Comparer
from tilescope.symbolic import Evaluator, Expr, Shape, all_of, any_of, maximum

_CAP = Message("Cap the valid size at the tile's: min(size - offset, tile).")
_FLOOR = Message("Keep the valid size from falling below zero: max(size - offset, 0).")
_AGREE = Message("Give both operands the same valid size on this axis.")
_REQUESTS = (Flow.WINDOW, Flow.PLACE, Flow.RESHAPE)


def out_of_range(site: Site) -> Iterator[Suspicion]:
    """Tiling clamps each tile that it cuts, so a size in a tensor graph is wrong only if a tile's still is."""
    for code in (Code.EXCEEDS_TILE, Code.NEGATIVE_SIZE):
        if not (faults := list(_faulty_sizes(site, code))):
            continue
        tiles = site.tiled or site
        remains = dict.fromkeys(fault for op, _, fault in _faulty_sizes(tiles, code) if _reaches_hardware(tiles, op))
        in_some_tile = any_of(*remains)
        inherited = {(op.outputs[0], fault) for op, _, fault in faults}
        for operation, axis, fault in faults:
            if not any((tensor, fault) in inherited for tensor in operation.inputs):
                condition = fault if fault in remains else all_of(fault, in_some_tile)
                yield _range_suspicion(site, code, operation, axis, condition)


def _faulty_sizes(site: Site, code: Code) -> Iterator[tuple[Operation, int, Expr]]:
    @cache
    def faults(valid: Shape, static: StaticShape) -> list[tuple[int, Expr]]:
        found = [
            (axis, site.result.simplify(less(tile, size) if code is Code.EXCEEDS_TILE else less(size, 0)))
            for axis, (size, tile) in enumerate(zip(valid, static, strict=True))
            if tile != DYNAMIC
        ]
        return [(axis, condition) for axis, condition in found if condition.constant != 0]

    for operation in site.operations:
        tensor = operation.outputs[0]
        for axis, condition in faults(site.result.occupied(tensor) or (), site.result.shapes[tensor].static or ()):
            yield operation, axis, condition


def _reaches_hardware(site: Site, operation: Operation) -> bool:
    """A view that only feeds other views does not, since they clamp what they take from it."""
    tensor = operation.outputs[0]
    if site.flow(operation) is Flow.PLACE:
        return False
    return tensor not in site.windows or site.is_loaded(tensor)


def _range_suspicion(site: Site, code: Code, operation: Operation, axis: int, condition: Expr) -> Suspicion:
    tensor = operation.outputs[0]
    found = site.result.shapes[tensor]
    size, tile = (found.valid or ())[axis], (found.static or ())[axis]

    def describe(value: Evaluator) -> Message:
        cause = "the valid size {size} on axis {axis} is {value}, in a tile of {tile}"
        return Message(cause, size=size, axis=axis, value=value(size), tile=tile)

    fix, needs = (_CAP, at_least(tile, size)) if code is Code.EXCEEDS_TILE else (_FLOOR, at_least(size, 0))
    return Suspicion(code, site, operation, tensor, condition, describe, fix, needs)


def disagreements(site: Site) -> Iterator[Suspicion]:
    """An operand that is valid in full agrees with any other, since it has every element that is asked of it."""
    for op in site.operations:
        flow = site.flow(op)
        if flow is Flow.MATMUL:
            (left, right), (a, b) = op.inputs[:2], site.inner_axes(op)
            if site.valid(right)[b].constant != site.static(right)[b]:
                yield _disagreement(site, op, right, site.valid(left)[a], site.valid(right)[b], "K")
        elif flow in (Flow.ELEMENTWISE, Flow.CHOICE) and len(op.inputs) > 1:
            tile, result = site.static(op.outputs[0]), site.valid(op.outputs[0])
            for tensor in op.inputs:
                sizes = zip(site.static(tensor), site.valid(tensor), tile, result, strict=False)
                for axis, (static, size, whole, wanted) in enumerate(sizes):
                    # Only a static size of 1 broadcasts. A valid size that happens to be 1 does not.
                    if static == whole and size.constant != static and size is not wanted:
                        yield _disagreement(site, op, tensor, wanted, size, Message("axis {axis}", axis=axis))


def _disagreement(site: Site, op: Operation, tensor: TensorId, a: Expr, b: Expr, axis: Message | str) -> Suspicion:
    def describe(value: Evaluator) -> Message:
        cause = "the operands of {opcode} disagree on {axis}: {a} is {x}, and {b} is {y}"
        return Message(cause, opcode=op.opcode, axis=axis, a=a, b=b, x=value(a), y=value(b))

    return Suspicion(Code.OPERANDS_DISAGREE, site, op, tensor, negated(equal(a, b)), describe, _AGREE, equal(a, b))


def stale_declarations(site: Site) -> Iterator[Suspicion]:
    """Only where the difference starts. In a dump, what a view, a write or a reshape declares is the kernel's wish."""
    result = site.result
    if not any(result.shapes[op.outputs[0]].declared for op in site.operations if site.flow(op) is not Flow.PLACE):
        return
    derived, is_dump = Comparer(result).derived.shapes, result.function.is_dump

    @cache
    def differences(declared: Shape, valid: Shape) -> list[tuple[int, Expr, Expr]]:
        pairs = enumerate(zip(declared, valid, strict=False))
        return [(axis, a, b) for axis, (a, b) in pairs if not same_size(result.simplify, a, b)]

    def differing(tensor: TensorId) -> list[tuple[int, Expr, Expr]]:
        return differences(derived[tensor].declared or (), derived[tensor].valid or ())

    for op in site.operations:
        flow, tensor = site.flow(op), op.outputs[0]
        if flow is Flow.PLACE or (is_dump and flow in _REQUESTS) or any(map(differing, op.inputs)):
            continue
        for axis, declared, worked_out in differing(tensor):
            # Before InferDynShape, a dump has the front end's first guess: full, for the pass to narrow.
            if not (is_dump and declared.constant == site.static(tensor)[axis] and result.policy == "overwrite"):
                yield _stale(site, op, axis, declared, worked_out)


def _stale(site: Site, op: Operation, axis: int, declared: Expr, derived: Expr) -> Suspicion:
    def describe(value: Evaluator) -> Message:
        cause = "{name} declares {declared} on axis {axis}, which is {x}, but {opcode} gives {derived}, which is {y}"
        values = {"declared": declared, "derived": derived, "x": value(declared), "y": value(derived)}
        return Message(cause, name=site.name(op.outputs[0]), axis=axis, opcode=op.opcode, **values)

    agree = equal(maximum(declared, 0), maximum(derived, 0))
    fix = Message("Declare {derived}, or declare nothing and let it be inferred.", derived=derived)
    return Suspicion(Code.DECLARED_DIFFERS, site, op, op.outputs[0], negated(agree), describe, fix, agree)
