"""Holds a typed or edited graph to its opcodes' records. The compiler has done that for the graphs that it dumps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from math import prod

from tilescope.diagnostics import Diagnostic, Message, Plural, Severity
from tilescope.graph.model import DYNAMIC, LOST, Function, Operation, StaticShape, TensorId
from tilescope.inference.dependence import Flow, Read
from tilescope.inference.flow import flow_of, mixed_axes, reads_of
from tilescope.inference.opcodes import Opcode, find_opcode
from tilescope.inference.result import Inferred
from tilescope.inference.signature import SCHEDULING

UNKNOWN_ATTRIBUTE, SHAPE_MISMATCH, BAD_OPERANDS = "unknown-attribute", "shape-mismatch", "bad-input"
_MOST = 100
_Found = tuple[str, Message, Message | None]


def validate(function: Function, shapes: Mapping[TensorId, Inferred], failed: set[int | None]) -> list[Diagnostic]:
    """They are warnings, since every shape has still been inferred. `failed` operations have been reported."""

    def static(tensor: TensorId) -> StaticShape:
        return function.tensors[tensor].unpadded or shapes[tensor].static or ()

    def problems(op: Operation) -> Iterator[_Found]:
        opcode = find_opcode(op.opcode)
        if not function.is_dump:
            yield from _attributes(op, opcode, is_reported=op.id in failed)
        if op.id not in failed:
            yield from _input_count(op, opcode)
            if all(tensor in shapes and static(tensor) for tensor in (*op.inputs, *op.outputs[:1])):
                yield from ((SHAPE_MISMATCH, cause, None) for cause in islice(_misfits(function, op, static), 1))

    found = (
        Diagnostic(code, Severity.WARNING, function.place(op), cause, hint)
        for op in function.operations
        if not function.is_dump or op.id in function.edited
        for code, cause, hint in problems(op)
    )
    return list(islice(found, _MOST))


def _attributes(op: Operation, opcode: Opcode, *, is_reported: bool) -> Iterator[_Found]:
    if opcode.attributes is None:
        return
    for name, value in op.attributes.items():
        if name in opcode.attributes:
            if not opcode.attributes[name].accepts(value) and not is_reported:
                kind = Message(opcode.attributes[name])
                cause = Message(
                    "the attribute {name} must be {kind}, and is {value}", name=name, kind=kind, value=value
                )
                yield BAD_OPERANDS, cause, None
        # A user's rule can read attributes that the built-in one does not.
        elif name not in SCHEDULING and value is not LOST and opcode.has_built_in_rules:
            cause = Message("{opcode} has no attribute {name}, so it has no effect", opcode=op.opcode, name=name)
            yield UNKNOWN_ATTRIBUTE, cause, _nearest(name, opcode.attributes)


def _nearest(name: str, known: Mapping[str, object]) -> Message | None:
    if close := get_close_matches(name, known, 1, 0.5):
        return Message("Did you mean {name}?", name=close[0])
    return Message("It has: {names}", names=", ".join(known)) if known else None


def _input_count(op: Operation, opcode: Opcode) -> Iterator[_Found]:
    operands, n = opcode.operands, len(op.inputs)
    if operands and not operands.least_inputs <= n <= operands.most_inputs:
        cause = Plural(
            "it has {n} input, but its operands are {operands}", "it has {n} inputs, but its operands are {operands}",
            n, operands=operands,
        )  # fmt: skip
        yield BAD_OPERANDS, cause, None


def _misfits(function: Function, op: Operation, static: Callable[[TensorId], StaticShape]) -> Iterator[Message]:
    flow, opcode = flow_of(op), find_opcode(op.opcode)
    # The last passes can turn a column into a row, and say so only in this attribute.
    if flow not in _FITS or "input_combine_axis" in op.attributes or (reads := reads_of(function, op, static)) is None:
        return
    if flow is not Flow.MATMUL and function.tensors[op.outputs[0]].shape is None and not opcode.has_built_in_rules:
        return  # The result's shape comes from the user's rule.
    # A BRCB stands for one value, in a block of any width.
    inputs = [(*static(t)[:-1], 1) if _is_repeated(function, t) else static(t) for t in op.inputs]
    yield from _FITS[flow](inputs, static(op.outputs[0]), reads)


def _is_repeated(function: Function, tensor: TensorId) -> bool:
    return any(writer.opcode == "BRCB" for writer in function.writers.get(tensor, ()))


def _differ(a: int, b: int) -> bool:
    return a != b and DYNAMIC not in (a, b)


def _element_count(inputs: Sequence[StaticShape], output: StaticShape, _: Sequence[Read]) -> Iterator[Message]:
    if DYNAMIC not in (*inputs[0], *output) and prod(inputs[0]) != prod(output):
        yield Message(
            "it reshapes {before:,} elements, in {source}, to {after:,}, in {target}",
            before=prod(inputs[0]), after=prod(output), source=list(inputs[0]), target=list(output),
        )  # fmt: skip


def _following(inputs: Sequence[StaticShape], output: StaticShape, reads: Sequence[Read]) -> Iterator[Message]:
    for shape, read in zip(inputs, reads, strict=True):
        for n, axis in zip(shape, read.axes or (), strict=True):
            if axis.is_one_to_one and axis.to is not None and n != 1 and _differ(n, output[axis.to]):
                yield Message(
                    "the static shapes differ on axis {axis}: the operands are {inputs}, and the result is {output}",
                    axis=axis.to, inputs=", ".join(str(list(each)) for each in inputs), output=list(output),
                )  # fmt: skip


def _product(inputs: Sequence[StaticShape], output: StaticShape, reads: Sequence[Read]) -> Iterator[Message]:
    left, right = (inputs[k][mixed_axes(reads[k])[0]] for k in (0, 1))
    if _differ(left, right):
        yield Message("K is {left} in the left factor, and {right} in the right", left=left, right=right)
    yield from _following(inputs[:2], output, reads[:2])


_FITS = {Flow.RESHAPE: _element_count, Flow.MATMUL: _product, Flow.ELEMENTWISE: _following, Flow.CHOICE: _following}
