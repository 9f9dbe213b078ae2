"""Data that an edit drops. A valid shape of one row removes most findings, and is no mend."""

from collections.abc import Iterator
from typing import NamedTuple

from tilescope.checks.solving.conditions import equal, less
from tilescope.checks.solving.decide import Judge
from tilescope.diagnostics import Message
from tilescope.graph.model import DYNAMIC, Operation, TensorId
from tilescope.graph.reach import downstream
from tilescope.inference.dependence import Flow
from tilescope.inference.driver import infer_function
from tilescope.inference.flow import flow_of
from tilescope.inference.result import Policy, Result
from tilescope.kernel.site import Site
from tilescope.kernel.tails import is_tail
from tilescope.kernel.whole import Kernel
from tilescope.rules.tile.common import window
from tilescope.symbolic import Expr, Shape, all_of, clamp, integer, minimum, product, runtime, symbol, variables
from tilescope.symbolic.terms import subterms


class Drop(NamedTuple):
    operation: Operation
    message: Message


def dropped_data(kernel: Kernel, before: Site, after: Result) -> Iterator[Drop]:
    """`before` is one of the kernel's sites, and `after` the same graph with some edits."""
    was, losses = before.result, None
    for operation in before.operations:
        edited, tensor = after.specialised.operation_by_id.get(operation.id), operation.outputs[0]
        if edited is None or before.flow(operation) is Flow.PLACE:
            continue
        if index := _forgotten_index(before, operation, edited):
            cause = "{opcode} {id} no longer moves with {index}, so only its first block is read"
            yield Drop(operation, Message(cause, opcode=operation.opcode, id=operation.id, index=index))
        elif was.shapes[tensor].valid != after.shapes[tensor].valid and _is_origin(was, after, operation, edited):
            losses = losses or _Losses(kernel, before, after)
            yield from (Drop(operation, message) for message in losses.of(operation))


def _forgotten_index(site: Site, operation: Operation, edited: Operation) -> str | None:
    old, new = (set(subterms(op.expressions("offset") or ())) for op in (operation, edited))
    return next((loop.index for loop in site.result.scope.loops if symbol(loop.index) in old - new), None)


def _is_origin(was: Result, after: Result, operation: Operation, edited: Operation) -> bool:
    """Whether its shape can have changed by itself, and not only because an input's did."""
    has_same_inputs = all(was.shapes[t].valid == after.shapes[t].valid for t in operation.inputs)
    return has_same_inputs or flow_of(edited) in (Flow.WINDOW, Flow.RESHAPE)


class _Losses:
    def __init__(self, kernel: Kernel, before: Site, after: Result) -> None:
        self._kernel, self._site, self._after, self._judge = kernel, before, after, Judge(kernel)
        result = before.result
        # Policy derive gives what really holds data, where the graph takes padding for data.
        self._data = infer_function(result.specialised, result.scope, Policy.DERIVE, result.version, result.simplify)

    def of(self, operation: Operation) -> Iterator[Message]:
        site, tensor = self._site, operation.outputs[0]
        tile, new = site.static(tensor), self._after.shapes[tensor].valid or ()
        data = self._held(operation)
        if len(new) != len(data):
            return
        axes = [(Message("axis {axis}", axis=d), *sizes) for d, sizes in enumerate(zip(data, new, tile, strict=True))]
        if site.flow(operation) is Flow.RESHAPE and DYNAMIC not in tile:
            count = minimum(product(data), product(self._valid(operation.inputs[0])))
            if not self._can_lose(data, count, product(new)):
                return
        for axis, held, size, whole in axes:
            if self._can_lose(data, held, size) and not self._is_a_mask(tensor, size, whole):
                yield Message(
                    "{name} keeps {new} on {axis}, where {held} hold data", name=site.name(tensor), new=size, axis=axis,
                    held=site.result.simplify(held),
                )  # fmt: skip
                return

    def _valid(self, tensor: TensorId) -> Shape:
        """What was data before the edit, and still comes in after it."""
        site, shapes = self._site, (self._data.shapes[tensor].valid, self._after.shapes[tensor].valid)
        known = [shape for shape in shapes if shape and len(shape) == len(site.valid(tensor))]
        return tuple(minimum(*sizes) for sizes in zip(site.valid(tensor), *known, strict=True))

    def _held(self, operation: Operation) -> Shape:
        site, tensor = self._site, operation.outputs[0]
        shapes = [site.valid(tensor), self._data.shapes[tensor].valid or site.valid(tensor)]
        if site.flow(operation) is Flow.WINDOW and (offset := operation.expressions("offset")):
            source, tile = self._valid(operation.inputs[0]), tuple(map(integer, site.static(tensor)))
            shapes += [window(source, offset, tile)] if len(source) == len(offset) == len(tile) else []
        return tuple(minimum(*sizes) for sizes in zip(*shapes, strict=False))

    def _can_lose(self, data: Shape, held: Expr, size: Expr) -> bool:
        """What cannot be decided counts as a loss."""
        has_data = all_of(*(less(0, n) for n in data))
        return not self._judge.rules_out(self._site, has_data, less(size, held))

    def _is_a_mask(self, tensor: TensorId, size: Expr, tile: int) -> bool:
        """Whether it cuts at a length of the kernel's: its loop's tail, or the valid size of another of its tensors."""
        site, simplify = self._site, self._site.result.simplify
        if tile == DYNAMIC or simplify(size).constant is not None:
            return False
        if is_tail(self._kernel, site, size, tile):
            return True
        following = set(downstream(site.result.function, [tensor]))
        others = (t for op in site.operations for t in op.outputs[:1] if t not in following)
        sizes = {n for t in others for n, whole in zip(site.valid(t), site.static(t), strict=False) if whole == tile}
        is_length = any(map(runtime.indexed_tensor, variables([size])))
        fills = is_length and self._judge.can_hold(site, equal(size, tile))
        return bool(fills) and any(simplify.same(clamp(size, 0, tile), other) for other in sizes)
