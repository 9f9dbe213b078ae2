"""Reads PyPTO's JSON dumps. A record that cannot be used becomes a diagnostic, and the rest is kept."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, TypeVar

import msgspec

from tilescope.caching import shared
from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.formats.io import json_text
from tilescope.formats.io.limits import MAX_BAD_RECORDS
from tilescope.formats.pypto import attributes as dump_attributes
from tilescope.formats.pypto import scalars
from tilescope.formats.pypto.parameters import KERNEL, read_parameters
from tilescope.formats.pypto.repairs import repaired_operations
from tilescope.formats.pypto.schema import FunctionRecord, OperationRecord, RawTensorRecord, TensorRecord
from tilescope.formats.pypto.spelling import Spelling
from tilescope.graph.document import Document, Header
from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.model import Function, GraphKind, Operation, Provenance, SourceLine, Tensor, TensorId, Version
from tilescope.graph.parameters import Parameters
from tilescope.graph.scope import Loop
from tilescope.language import N_
from tilescope.symbolic import Expr, ExpressionError, Kind, Shape, apply, integer

T = TypeVar("T")

_KINDS = {0: GraphKind.TENSOR, 1: GraphKind.TILE, 2: GraphKind.ROOT, 3: GraphKind.LEAF, 4: GraphKind.LEAF,
          5: GraphKind.CONTROL}  # fmt: skip
_LINE = re.compile(r"[0-9]{1,9}")
_LOOP, _BODY = 3, 4
_DTYPES = (
    "INT4", "INT8", "INT16", "INT32", "INT64", "FP8", "FP16", "FP32", "BF16", "HF4", "HF8", "UINT8", "UINT16",
    "UINT32", "UINT64", "BOOL", "DOUBLE", "FP8E5M2", "FP8E4M3", "FP8E8M0", "FP4_E2M1X2", "FP4_E1M2X2",
)  # fmt: skip
_RELEASE_DTYPES = dict(enumerate(_DTYPES))
_LATER_DTYPES = _RELEASE_DTYPES | {17: "FP8E4M3", 18: "FP8E5M2", 22: "FP4_E2M1", 23: "FP4_E1M2"}
_TOKENS, _BOUNDARY, _TENSOR = map(re.compile, (rb'"itokens"', rb'"subgraph_boundary"', rb'"magic"'))
_OPCODE, _CALL = map(re.compile, (rb'"opcode"', rb'"calleehash"'))
_ARRAY = msgspec.json.Decoder(list[Any] | None)
_OBJECT = msgspec.json.Decoder(dict[str, Any] | None)


def read_dump(records: Sequence[FunctionRecord], content: bytes) -> Document:
    by_magic = {record.funcmagic: record for record in records}
    if len(by_magic) < len(records):
        raise InputError(Place(within="functions"), Message("two functions have the same funcmagic"))
    has_loops = any(record.dynamic for record in records)
    version = _version(records)
    # The older front end puts a loop around every kernel, so a program of its own always has one.
    omits_loops = version is Version.MASTER and not has_loops and {KERNEL, _BODY} <= {r.functype for r in records}
    spelling = shared((Spelling, version), lambda: Spelling(version))

    def build(header: Header) -> Function:
        return _FunctionReader(by_magic[header.magic], header, version, spelling).read()

    def parameters(document: Document) -> Parameters | None:
        return read_parameters(records, content, lambda magic: document.function(document.by_magic[magic]))

    headers = [_header(record, has_loops or omits_loops, spelling) for record in records]
    return Document(headers, build, content, parameters, omits_loops=omits_loops)


def _header(record: FunctionRecord, in_program: bool, spelling: Spelling) -> Header:
    kind = _KINDS.get(-1 if record.graphtype is None else record.graphtype, GraphKind.OTHER)
    # A program can be written before tiling, and then its functions that compute are tensor graphs too.
    only_calls = in_program and kind is GraphKind.TENSOR and not _only_computes(record)
    if kind is GraphKind.TENSOR and (only_calls or record.functype in (KERNEL, _LOOP)):
        kind = GraphKind.CONTROL
    loop, branches = None, {}
    source = _source_line(record.file, int(record.line) if _LINE.fullmatch(str(record.line)) else None)
    if dynamic := record.dynamic:
        try:
            begin, end, step = (scalars.decode(limit, spelling) for limit in (dynamic.begin, dynamic.end, dynamic.step))
            loop = Loop(spelling.read_symbol(dynamic.itername).name, begin, end, step, dynamic.unroll, source)
            branches = {call: tuple(_condition(*test, spelling) for test in tests) for call, tests in dynamic.paths}
        except ExpressionError as error:
            place = Place(function=record.func_magicname, within="dynamic")
            raise InputError(place, Message("{cause}", cause=error)) from None
    return Header(
        record.func_magicname, kind, record.funcmagic, str(record.hash), record.parent_funcmagic,
        record.root_func_magic, loop, branches, len(record.operations), source,
    )  # fmt: skip


def _only_computes(record: FunctionRecord) -> bool:
    return bool(_OPCODE.search(record.operations)) and not _CALL.search(record.operations)


def _condition(scalar: list[Any], holds: bool, spelling: Spelling) -> Expr:
    condition = scalars.decode(scalar, spelling)
    return condition if holds else apply(Kind.NOT, condition)


class _Taken:
    """A type that msgspec does not know, and so asks a hook for at each item: a long list need not be held whole."""


class _Decoded(NamedTuple):
    """By their text. The functions and passes of a run repeat most of it."""

    scalars: dict[bytes, Expr]
    shapes: dict[bytes, Shape | None]
    attributes: dict[tuple[str, bytes, bytes], dict[str, object]]


class _FunctionReader:
    def __init__(self, record: FunctionRecord, header: Header, version: Version, spelling: Spelling) -> None:
        self._record, self._header, self._version, self._spelling = record, header, version, spelling
        self._problems: list[Diagnostic] = []
        self._scalars, self._shapes, self._attributes = shared(
            (_Decoded, spelling), lambda: _Decoded({}, {b"": None}, {})
        )

    def read(self) -> Function:
        record, header = self._record, self._header
        tensors = self._records("tensors", TensorRecord)
        operations = self._records("operations", OperationRecord)
        casts = [[cast if isinstance(cast, tuple) else (cast, []) for cast in side]
                 for side in (record.incasts, record.outcasts)]  # fmt: skip
        function = Function(
            name=header.name,
            tensors=self._tensors(tensors),
            operations=self._operations(operations),
            incasts=tuple(magic for magic, _ in casts[0]),
            outcasts=tuple(magic for magic, _ in casts[1]),
            kind=header.kind,
            version=self._version,
            magic=header.magic,
            hash=header.hash,
            slots={magic: tuple(slots) for side in casts for magic, slots in side},
            problems=tuple(self._problems),
            provenance=Provenance.COMPILER,
            as_written=self._spelling.as_written,
        )
        repaired = repaired_operations(function)
        unrepaired = {op.id: op for op, new in zip(function.operations, repaired, strict=True) if new is not op}
        return replace(function, operations=repaired, unrepaired=unrepaired)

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
        records: list[T] = []
        numbers = count()

        def take(placeholder: type[object], item: object) -> object:
            root = f"{field}[{next(numbers)}]"
            try:
                records.append(msgspec.json.decode(msgspec.json.encode(item), type=kind))
            except msgspec.ValidationError as error:
                within, cause = json_text.mismatch(error, root)
                self._report(cause, within=within)
            if len(self._problems) > MAX_BAD_RECORDS:
                first = self._problems[0]
                hint = Message("More than {limit:,} records of this function cannot be read.", limit=MAX_BAD_RECORDS)
                raise InputError(first.place, first.message, hint)
            return placeholder()

        try:
            msgspec.json.decode(text, type=list[_Taken], dec_hook=take)
        except msgspec.ValidationError as error:
            within, cause = json_text.mismatch(error, field)
            raise InputError(Place(function=self._header.name, within=within), cause) from None
        return records

    def _scalar(self, tokens: object) -> Expr:
        if not isinstance(tokens, list):
            if isinstance(tokens, int):
                return integer(scalars.signed(tokens))
            raise ExpressionError(N_("{text} is not a scalar"), text=repr(str(tokens)[:40]))
        key = msgspec.json.encode(tokens)
        return self._scalars.get(key) or self._scalars.setdefault(key, scalars.decode(tokens, self._spelling))

    def _tensors(self, records: list[TensorRecord]) -> dict[TensorId, Tensor]:
        buffers = {raw.rawmagic: raw for raw in self._records("rawtensors", RawTensorRecord)}
        dtypes = _RELEASE_DTYPES if self._version is Version.RELEASE else _LATER_DTYPES
        tensors: dict[TensorId, Tensor] = {}
        for record in records:
            if (raw := buffers.get(record.rawtensor)) is None:
                self._report(Message("its raw tensor {raw} is missing", raw=record.rawtensor), tensor=record.magic)
            memory = dump_attributes.memory_name(record.mem_type.asis) if record.mem_type else ""
            # Only a local memory is padded. In global memory, a pass can grow a tensor and leave this field stale.
            unpadded = record.shape if memory == GLOBAL_MEMORY else record.validshape
            # By position, since keywords cost as much as all the rest.
            tensors[record.magic] = Tensor(
                record.magic,
                record.shape,
                self._shapes.get(bytes(record.dynvalidshape)) or self._sizes(record, "dynvalidshape"),
                raw.symbol if raw else "",
                dtypes.get(raw.datatype) or f"unknown ({raw.datatype})" if raw else "",
                memory,
                unpadded if unpadded is not None and len(unpadded) == len(record.shape) else None,
                record.subgraphid,
                record.rawtensor,
                raw.rawshape if raw else None,
                record.offset,
                record.mem_range,
                "",
                None,
                self._shapes.get(bytes(record.dynoffset)) or self._sizes(record, "dynoffset"),
                raw.actual_rawmagic if raw else None,
            )
        return tensors

    def _sizes(self, record: TensorRecord, field: str) -> Shape | None:
        text = bytes(getattr(record, field))
        if text not in self._shapes:
            try:
                sizes = _ARRAY.decode(text)
                self._shapes[text] = tuple(map(self._scalar, sizes)) if sizes else None
            except (ExpressionError, msgspec.ValidationError) as error:
                self._report(Message("{cause}", cause=error), tensor=record.magic, within=field)
        return self._shapes.get(text)

    def _operations(self, records: list[OperationRecord]) -> list[Operation]:
        operations: dict[int, Operation] = {}
        for record in records:
            if record.opmagic in operations:
                self._report(Message("an earlier operation has the same opmagic"), record)
                continue
            label = record.semantic_label or ""
            operations[record.opmagic] = Operation(
                record.opmagic,
                record.opcode,
                record.ioperands,
                record.ooperands,
                self._named_attributes(record),
                record.subgraphid,
                label if isinstance(label, str) else label.label,
                _source_line(record.file, record.line),
                _callers(record.backtrace),
            )
        return list(operations.values())

    def _named_attributes(self, record: OperationRecord) -> dict[str, object]:
        key = opcode, attr, op_attr = record.opcode, bytes(record.attr), bytes(record.op_attr)
        if (known := self._attributes.get(key)) is not None:
            return known
        try:
            values = _OBJECT.decode(op_attr or b"null")
            items = _ARRAY.decode(attr or b"null")
            found = dump_attributes.positional(opcode, items, self._scalar) if items else {}
        except (ExpressionError, msgspec.ValidationError) as error:
            self._report(Message("its attributes cannot be read: {cause}", cause=error), record)
            return {}
        return self._attributes.setdefault(key, dump_attributes.named(opcode, values or {}) | found)


@lru_cache(maxsize=1024)
def _source_line(file: str, line: int | None) -> SourceLine | None:
    return SourceLine(file, line) if file and line else None


@lru_cache(maxsize=1024)
def _callers(backtrace: str) -> tuple[SourceLine, ...]:
    """Tilescope writes them there as JSON when it compiles a kernel. Any other backtrace is of no use."""
    try:
        return msgspec.json.decode(backtrace or "[]", type=tuple[SourceLine, ...])
    except (msgspec.DecodeError, RecursionError):
        return ()


def _version(records: Sequence[FunctionRecord]) -> Version:
    """Every version writes "2.0", so only the fields tell them apart."""
    if any(_TOKENS.search(record.operations) for record in records):
        return Version.MASTER
    if any(_BOUNDARY.search(record.tensors) for record in records):
        return Version.RELEASE
    is_later = any(len(record.partition_algorithm) or _TENSOR.search(record.tensors) for record in records)
    return Version.CANN_9_1 if is_later else Version.RELEASE
