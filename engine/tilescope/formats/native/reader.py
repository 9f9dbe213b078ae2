"""Reads our own graph format."""

import json
from collections.abc import Sequence

import msgspec

from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.formats.io import json_text
from tilescope.formats.native.schema import EXPRESSION_ATTRIBUTES, GraphRecord, OperationRecord, TensorRecord
from tilescope.formats.native.spellings import opcodes_meant, with_one_name_for_each_size
from tilescope.graph import dtypes
from tilescope.graph.document import Document, Header
from tilescope.graph.model import (
    DYNAMIC,
    LOST,
    UNKNOWN_RANK,
    Elements,
    Function,
    GraphKind,
    Operation,
    SourceLine,
    Tensor,
    TensorId,
    Version,
    attribute_name,
)
from tilescope.graph.scope import Loop, Scope
from tilescope.language import N_
from tilescope.symbolic import Expr, ExpressionError, Kind, Shape, integer, parse, simplify, unknown


def read_native(content: bytes) -> Document:
    record = _graph_record(content)
    function = _GraphReader(record).read()
    loops = []
    for number, loop in enumerate(record.loops):
        index, begin, end, step = _expressions(
            [loop.index, loop.begin, loop.end, loop.step], Place(within=f"loops[{number}]")
        )
        if index.kind is not Kind.SYMBOL or step.constant == 0:
            raise InputError(Place(within=f"loops[{number}]"), Message("a loop needs a name and a step that is not 0"))
        loops.append(Loop(index.name, begin, end, step))
    scope = Scope(tuple(loops), _expressions(record.assume, Place(within="assume")), has_ranges=bool(loops))
    function, scope = with_one_name_for_each_size(function, scope)
    return Document([Header(function.name, GraphKind.OTHER)], lambda _: function, content, scope=scope)


def _graph_record(content: bytes) -> GraphRecord:
    data = json_text.read_typed(content.decode(), Place())
    root = ""
    try:
        # msgspec's paths leave out the keys of an object, and a tensor's name is what a person needs.
        for name, tensor in data["tensors"].items() if isinstance(data.get("tensors"), dict) else ():
            root = f"tensors.{name}"
            msgspec.convert(tensor, TensorRecord)
        root = ""
        return msgspec.convert(data, GraphRecord)
    except msgspec.ValidationError as error:
        within, cause = json_text.mismatch(error, root)
        raise InputError(Place(within=within), cause) from None


def _expression(value: object) -> Expr:
    if isinstance(value, bool) or not isinstance(value, int | str):
        shown = json.dumps(value)[:40]
        raise ExpressionError(N_("{value} is neither an integer nor an expression in quotes"), value=shown)
    return integer(value) if isinstance(value, int) else parse(value)


def _expressions(values: Sequence[object], place: Place) -> Shape:
    try:
        return tuple(map(_expression, values))
    except ExpressionError as error:
        raise InputError(place, Message("{cause}", cause=error)) from None


def _elements(values: Sequence[int | float], place: Place) -> Elements:
    return tuple(value if isinstance(value, float) else _expressions([value], place)[0] for value in values)


class _GraphReader:
    def __init__(self, record: GraphRecord) -> None:
        self._record = record
        self._name = record.name or "main"
        self._opcodes = opcodes_meant(operation.op.strip() for operation in record.operations)
        self._problems: list[Diagnostic] = []

    def read(self) -> Function:
        record = self._record
        operations = [self._operation(number, operation) for number, operation in enumerate(record.operations)]
        tensors: dict[TensorId, Tensor] = {name: self._tensor(name, tensor) for name, tensor in record.tensors.items()}
        written = {tensor for operation in operations for tensor in operation.outputs}
        read = {tensor for operation in operations for tensor in operation.inputs}
        tensors |= {t: Tensor(t) for operation in operations for t in operation.outputs if t not in tensors}
        last = dict.fromkeys(op.outputs[0] for op in operations if op.outputs and op.outputs[0] not in read)
        return Function(
            name=self._name,
            tensors=tensors,
            operations=operations,
            incasts=tuple([t for t in tensors if t not in written] if record.inputs is None else record.inputs),
            outcasts=tuple(last if record.outputs is None else record.outputs),
            version=Version(record.pypto),
            about=record.about,
            problems=tuple(self._problems),
        )

    def _report(self, place: Place, cause: Message, severity: Severity = Severity.ERROR) -> None:
        self._problems.append(Diagnostic("bad-record", severity, place._replace(function=self._name), cause))

    def _sizes(self, name: str, field: str, values: Sequence[int | str] | None) -> Shape | None:
        if values is None:
            return None
        place = Place(function=self._name, tensor=name, within=field)
        sizes = _expressions(values, place)
        if [size.constant for size in sizes] == [UNKNOWN_RANK]:
            return None
        if any((size.constant or 0) < DYNAMIC for size in sizes):
            raise InputError(place, Message("a size is negative; only -1, or [-2] alone, has a meaning"))
        return tuple(unknown(f"{name}:{axis}") if s.constant == DYNAMIC else s for axis, s in enumerate(sizes))

    def _tensor(self, name: str, record: TensorRecord) -> Tensor:
        sizes = self._sizes(name, "shape", record.shape)
        numbers = [simplify(size).constant for size in sizes or ()]
        is_symbolic = any(n is None and not size.has_unknown for n, size in zip(numbers, sizes or (), strict=True))
        dtype, memory = dtypes.dtype_named(record.dtype), dtypes.memory_named(record.memory)
        for field, typed, known in (("dtype", record.dtype, dtype), ("memory", record.memory, memory)):
            if typed and not known:
                cause = Message("`{field}` has the unknown value {typed}", field=field, typed=typed)
                self._report(Place(tensor=name), cause, Severity.WARNING)
        place = Place(function=self._name, tensor=name, within="unpadded")
        if record.unpadded is not None and len(_expressions(record.unpadded, place)) != len(numbers):
            raise InputError(place, Message("its rank is not that of `shape`"))
        return Tensor(
            id=name,
            shape=None if sizes is None else tuple(DYNAMIC if number is None else number for number in numbers),
            declared=self._sizes(name, "valid", record.valid) or (sizes if is_symbolic else None),
            dtype=dtype or record.dtype,
            memory=memory or record.memory,
            unpadded=tuple(record.unpadded) if record.unpadded else None,
            format="" if record.format.upper() == "ND" else record.format.upper(),
            values=None if record.value is None else _elements(record.value, Place(tensor=name, within="value")),
        )

    def _operation(self, number: int, record: OperationRecord) -> Operation:
        attributes: dict[str, object] = {}
        for spelling, value in record.attrs.items():
            name = attribute_name(spelling)
            if value is None:
                attributes[name] = LOST
            elif name in EXPRESSION_ATTRIBUTES and isinstance(value, list):
                attributes[name] = _expressions(value, Place("", self._name, number, record.op, within=f"attrs.{name}"))
            else:
                attributes[name] = value
        source = SourceLine(self._record.source, record.line) if record.line else None
        inputs, outputs = tuple(record.inputs), tuple(record.outputs)
        return Operation(
            number, self._opcodes[record.op.strip()], inputs, outputs, attributes, record.subgraph, record.label, source
        )
