"""Reads PyPTO's JSON dumps. A record that cannot be used becomes a diagnostic, and the rest is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.formats import dump_attributes, json_text, scalars
from tilescope.formats.dump_repairs import repaired_operations
from tilescope.formats.dump_schema import FunctionRecord, OperationRecord, RawTensorRecord, TensorRecord
from tilescope.graph.document import Document, Header
from tilescope.graph.model import Function, GraphKind, Operation, SourceLine, Tensor, TensorId, Version
from tilescope.graph.scope import Loop
from tilescope.symbolic import Expr, ExpressionError, Kind, Shape, apply, integer

T = TypeVar("T")

_KINDS = {0: GraphKind.TENSOR, 1: GraphKind.TILE, 2: GraphKind.ROOT, 3: GraphKind.LEAF, 4: GraphKind.LEAF,
          5: GraphKind.CONTROL}  # fmt: skip
_KERNEL, _LOOP = 2, 3
_DTYPES = (
    "INT4", "INT8", "INT16", "INT32", "INT64", "FP8", "FP16", "FP32", "BF16", "HF4", "HF8", "UINT8", "UINT16",
    "UINT32", "UINT64", "BOOL", "DOUBLE", "FP8E5M2", "FP8E4M3", "FP8E8M0", "FP4_E2M1X2", "FP4_E1M2X2",
)  # fmt: skip
_DTYPES_BY_VERSION = {
    Version.RELEASE: dict(enumerate(_DTYPES)),
    Version.MASTER: dict(enumerate(_DTYPES)) | {17: "FP8E4M3", 18: "FP8E5M2", 22: "FP4_E2M1", 23: "FP4_E1M2"},
}


def read_dump(records: Sequence[FunctionRecord], content: bytes) -> Document:
    by_magic = {record.funcmagic: record for record in records}
    if len(by_magic) < len(records):
        raise InputError(Place(within="functions"), Message("two functions have the same funcmagic"))
    has_loops = any(record.dynamic for record in records)
    headers = [_header(record, has_loops) for record in records]
    return Document(headers, lambda header: _FunctionReader(by_magic[header.magic], header).read(), content)


def _header(record: FunctionRecord, in_program: bool) -> Header:
    kind = _KINDS.get(-1 if record.graphtype is None else record.graphtype, GraphKind.OTHER)
    # In a finished program every function that computes has been tiled, so the untiled ones only call.
    if kind is GraphKind.TENSOR and (in_program or record.functype in (_KERNEL, _LOOP)):
        kind = GraphKind.CONTROL
    loop, branches = None, {}
    if dynamic := record.dynamic:
        try:
            begin, end, step = map(scalars.decode, (dynamic.begin, dynamic.end, dynamic.step))
            loop = Loop(dynamic.itername, begin, end, step, dynamic.unroll)
            branches = {call: tuple(_condition(*test) for test in tests) for call, tests in dynamic.paths}
        except ExpressionError as error:
            place = Place(function=record.func_magicname, within="dynamic")
            raise InputError(place, Message("{cause}", cause=error)) from None
    return Header(
        record.func_magicname, kind, record.funcmagic, str(record.hash), record.parent_funcmagic,
        record.root_func_magic, loop, branches, len(record.operations),
    )  # fmt: skip


def _condition(scalar: list[Any], holds: bool) -> Expr:
    condition = scalars.decode(scalar)
    return condition if holds else apply(Kind.NOT, condition)


class _FunctionReader:
    def __init__(self, record: FunctionRecord, header: Header) -> None:
        self._record, self._header = record, header
        self._problems: list[Diagnostic] = []
        self._scalars: dict[bytes, Expr] = {}
        self._shapes: dict[bytes, Shape | None] = {b"": None}
        self._attributes: dict[tuple[str, bytes, bytes], dict[str, object]] = {}

    def read(self) -> Function:
        record, header = self._record, self._header
        tensors = self._records("tensors", TensorRecord)
        operations = self._records("operations", OperationRecord)
        version = _version(tensors, operations)
        casts = [[cast if isinstance(cast, tuple) else (cast, []) for cast in side]
                 for side in (record.incasts, record.outcasts)]  # fmt: skip
        function = Function(
            name=header.name,
            tensors={tensor.id: tensor for tensor in self._tensors(tensors, version)},
            operations=list(self._operations(operations)),
            incasts=tuple(magic for magic, _ in casts[0]),
            outcasts=tuple(magic for magic, _ in casts[1]),
            kind=header.kind,
            version=version,
            magic=header.magic,
            hash=header.hash,
            slots={magic: tuple(slots) for side in casts for magic, slots in side},
            problems=tuple(self._problems),
        )
        return replace(function, operations=repaired_operations(function))

    def _report(self, cause: Message, operation: OperationRecord | None = None, **where: Any) -> None:
        if operation:
            where |= {"operation": operation.opmagic, "opcode": operation.opcode}
        place = Place(function=self._header.name, **where)
        self._problems.append(Diagnostic("bad-record", Severity.ERROR, place, cause))

    def _records(self, field: str, kind: type[T]) -> list[T]:
        text = getattr(self._record, field)
        try:
            return msgspec.json.decode(text, type=list[kind])  # type: ignore[valid-type]
        except msgspec.ValidationError:
            pass  # Take them one at a time, to keep the good ones.
        try:
            items = msgspec.json.decode(text, type=list[msgspec.Raw])
        except msgspec.ValidationError as error:
            within, cause = json_text.mismatch(error, field)
            raise InputError(Place(function=self._header.name, within=within), cause) from None
        records = []
        for number, item in enumerate(items):
            try:
                records.append(msgspec.json.decode(item, type=kind))
            except msgspec.ValidationError as error:
                within, cause = json_text.mismatch(error, f"{field}[{number}]")
                self._report(cause, within=within)
        return records

    def _scalar(self, tokens: object) -> Expr:
        if isinstance(tokens, int):
            return integer(scalars.signed(tokens))
        if not isinstance(tokens, list):
            raise ExpressionError(f"{str(tokens)[:40]!r} is not a scalar")
        key = msgspec.json.encode(tokens)
        if key not in self._scalars:
            self._scalars[key] = scalars.decode(tokens)
        return self._scalars[key]

    def _tensors(self, records: list[TensorRecord], version: Version) -> Iterator[Tensor]:
        buffers = {raw.rawmagic: raw for raw in self._records("rawtensors", RawTensorRecord)}
        dtypes = _DTYPES_BY_VERSION[version]
        for record in records:
            if (raw := buffers.get(record.rawtensor)) is None:
                self._report(Message("its raw tensor {raw} is missing", raw=record.rawtensor), tensor=record.magic)
            yield Tensor(
                id=record.magic,
                shape=record.shape,
                declared=self._valid_shape(record),
                name=raw.symbol if raw else "",
                dtype=dtypes.get(raw.datatype) or f"unknown ({raw.datatype})" if raw else "",
                memory=dump_attributes.memory_name(record.mem_type.asis) if record.mem_type else "",
                unpadded=record.validshape if len(record.validshape or ()) == len(record.shape) else None,
                subgraph=record.subgraphid,
                buffer=record.rawtensor,
                buffer_shape=raw.rawshape if raw else None,
                offset=record.offset,
                address=record.mem_range,
            )

    def _valid_shape(self, record: TensorRecord) -> Shape | None:
        text = bytes(record.dynvalidshape)
        if text not in self._shapes:
            try:
                sizes = msgspec.json.decode(text, type=list[Any] | None)
                self._shapes[text] = tuple(map(self._scalar, sizes)) if sizes else None
            except (ExpressionError, msgspec.ValidationError) as error:
                self._report(Message("{cause}", cause=error), tensor=record.magic, within="dynvalidshape")
        return self._shapes.get(text)

    def _operations(self, records: list[OperationRecord]) -> Iterator[Operation]:
        seen: set[int] = set()
        for record in records:
            if record.opmagic in seen:
                self._report(Message("an earlier operation has the same opmagic"), record)
                continue
            seen.add(record.opmagic)
            label = record.semantic_label or ""
            inputs: tuple[TensorId, ...] = record.ioperands
            yield Operation(
                id=record.opmagic,
                opcode=record.opcode,
                inputs=inputs,
                outputs=record.ooperands,
                attributes=self._named_attributes(record),
                subgraph=record.subgraphid,
                label=label if isinstance(label, str) else label.label,
                source=SourceLine(record.file, record.line) if record.file and record.line else None,
            )

    def _named_attributes(self, record: OperationRecord) -> dict[str, object]:
        key = opcode, attr, op_attr = record.opcode, bytes(record.attr), bytes(record.op_attr)
        if key not in self._attributes:
            try:
                values = msgspec.json.decode(op_attr or b"null", type=dict[str, Any] | None)
                items = msgspec.json.decode(attr or b"null", type=list[Any] | None)
                found = dump_attributes.positional(opcode, items, self._scalar) if items else {}
                self._attributes[key] = dump_attributes.named(opcode, values or {}) | found
            except (ExpressionError, msgspec.ValidationError) as error:
                self._report(Message("its attributes cannot be read: {cause}", cause=error), record)
        return self._attributes.get(key, {})


def _version(tensors: list[TensorRecord], operations: list[OperationRecord]) -> Version:
    """Every version writes "2.0", so only the fields tell them apart."""
    if any(len(operation.itokens) or len(operation.otokens) for operation in operations):
        return Version.MASTER
    lost_fields = tensors and all(tensor.subgraph_boundary is None for tensor in tensors)
    return Version.MASTER if lost_fields else Version.RELEASE
