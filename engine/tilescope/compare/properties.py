"""What differs between two paired operations, tensors or functions, besides their wiring."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache

from tilescope.compare.sides import Expressions, Side, Written
from tilescope.compare.values import VALID_SHAPE, Detail, Text
from tilescope.diagnostics import NONE, Message
from tilescope.formats.pypto import fields
from tilescope.formats.pypto.fields import Record
from tilescope.graph import facts
from tilescope.graph.model import LOST, Function, Operation, Tensor

_SUBGRAPH, _LABEL, _LOST = Message("subgraph"), Message("label"), Message("not in the dump")
_ID, _OPCODE, _ORDER = Message("ID"), Message("opcode"), Message("order of operations")
_SHARES, _SHARES_MEMORY = Message("shares storage with"), Message("shares memory with")
_DYNAMIC_OFFSET, _WORKSPACE = Message("dynamic offset"), Message("bytes of workspace")
_PROPERTIES = (
    Message("name"), Message("role"), Message("static shape"), Message("dtype"), Message("format"), Message("memory"),
    _SUBGRAPH, Message("raw shape"), Message("offset"), Message("address"), Message("elements"),
)  # fmt: skip
_word = cache(Message)
"""One message for each word, so that equal words compare equal."""

_ATTRIBUTES = frozenset({"attr", "op_attr", "calleehash"})
_COMPARED_IN_THE_MODEL = frozenset(
    {"opmagic", "opcode", "ioperands", "ooperands", "subgraphid", "semantic_label.label", "magic", "shape", "offset",
     "dynvalidshape", "dynoffset", "mem_type.asis", "mem_range", "rawmagic", "rawshape", "datatype"}
)  # fmt: skip
_COUNTERS = frozenset({"_funcid", "_opseed", "_rawid"})
"""The next free IDs."""
_FREE_OF_IDS = frozenset({"tile", "format"})
"""The other fields that mean the same in two compilations."""
_SHOWN_IDS = 4


class Properties:
    """`share_ids` says that the sides are one function at two passes. Then every field of the two files counts."""

    def __init__(self, first: Side, second: Side, *, share_ids: bool) -> None:
        self.expressions = Expressions(first, second, share_ids=share_ids)
        self._first, self._second, self.share_ids = first, second, share_ids
        is_one_layout = first.function.version is second.function.version
        self._dumps = (first.dump, second.dump) if first.dump and second.dump and is_one_layout else None
        self._buffers, self._memories = _Sharing(_SHARES), _Sharing(_SHARES_MEMORY)

    def of_function(self) -> Iterator[Detail]:
        if self._dumps and self.share_ids:
            yield from _reordering(self._first.function, self._second.function)
            yield from self._other_fields(self._dumps[0].own, self._dumps[1].own, _COUNTERS)

    def of_operation(self, a: Operation, b: Operation) -> Iterator[Detail]:
        if self.share_ids:
            yield from plain_details((_ID, a.id, b.id), (_OPCODE, a.opcode, b.opcode))
        are_alike = a.attributes == b.attributes
        # In two runs, equal call parameters can stand for different values.
        if not are_alike or (self.expressions.has_parameters and not self.share_ids):
            yield from self._attributes(a, b)
        if (a.subgraph, a.label) != (b.subgraph, b.label):
            yield from plain_details(
                (_SUBGRAPH, _subgraph(a.subgraph), _subgraph(b.subgraph)), (_LABEL, a.label or None, b.label or None)
            )
        if self._dumps:
            records = self._dumps[0].operation(a.id), self._dumps[1].operation(b.id)
            if self.share_ids and are_alike:  # Such as an integer offset that became a scalar of the same value.
                self.expressions.respelled += bool(fields.differences(*records, ["attr"]))
            yield from self._other_fields(*records, {"attr"} if are_alike else _ATTRIBUTES)

    def _attributes(self, a: Operation, b: Operation) -> Iterator[Detail]:
        for name in {**a.attributes, **b.attributes}:
            ours, theirs = a.expressions(name), b.expressions(name)
            if not (ours or theirs):
                yield from plain_details((name, a.attributes.get(name), b.attributes.get(name)))
            elif detail := self.expressions.detail(name, Written(ours, a.subgraph), Written(theirs, b.subgraph)):
                yield detail

    def of_tensor(self, a: Tensor, b: Tensor) -> Iterator[Detail]:
        """Ask in the first side's order: a buffer goes by the first tensor that lies in it."""
        first, second, compare = self._first, self._second, self.expressions.detail
        if self.share_ids:
            yield from plain_details((_ID, a.id, b.id))
        if valid := compare(VALID_SHAPE, first.valid_shape(a.id), second.valid_shape(b.id)):
            yield valid
        yield from tensor_details(first.function, a, second.function, b)
        if a.buffer is not None and b.buffer is not None:
            yield from self._buffers.details(a, a.buffer, b.buffer)
        if not self._dumps:
            return
        if offset := compare(
            _DYNAMIC_OFFSET, first.about(a.id, a.dynamic_offset), second.about(b.id, b.dynamic_offset)
        ):
            yield offset
        ours, theirs = self._dumps[0].tensor(a.id), self._dumps[1].tensor(b.id)
        yield from self._memories.details(a, fields.memory_id(ours), fields.memory_id(theirs))
        placed = plain_details((_WORKSPACE, fields.workspace(ours), fields.workspace(theirs)))
        yield from placed
        yield from self._other_fields(ours, theirs, {"storage"} if placed else ())
        is_named = a.has_own_name or b.has_own_name
        raws = self._dumps[0].raw_tensor(a.buffer), self._dumps[1].raw_tensor(b.buffer)
        yield from self._other_fields(*raws, {"symbol"} if is_named else ())

    def _other_fields(self, ours: Record, theirs: Record, told: Iterable[str]) -> list[Detail]:
        """Under their names in the file."""
        if ours == theirs:
            return []
        names = ({*ours, *theirs} if self.share_ids else _FREE_OF_IDS).difference(_COMPARED_IN_THE_MODEL, told)
        found = fields.differences(ours, theirs, sorted(names))
        return plain_details(*(field for field in found if field.name not in _COMPARED_IN_THE_MODEL))


class _Sharing:
    """The IDs of buffers mean nothing across runs, so each buffer goes by the first tensor that lies in it."""

    def __init__(self, name: Message) -> None:
        self._name = name
        self._owners: tuple[dict[Hashable, Tensor], ...] = ({}, {})

    def details(self, tensor: Tensor, *buffers: Hashable) -> list[Detail]:
        x, y = (
            tensor if buffer is None else owners.setdefault(buffer, tensor)
            for owners, buffer in zip(self._owners, buffers, strict=True)
        )
        if x is y:
            return []
        names = [None if owner is tensor else owner.title if owner.has_own_name else f"#{owner.id}" for owner in (x, y)]
        return plain_details((self._name, names[0], names[1]))


def _reordering(first: Function, second: Function) -> list[Detail]:
    """From the first place at which the operations that both have stand in another order."""
    ours, theirs = (
        [op.id for op in own.operations if op.id in other.operation_by_id]
        for own, other in ((first, second), (second, first))
    )
    start = next((k for k, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b), None)
    if start is None:
        return []
    stop = start + _SHOWN_IDS
    before, after = (
        ", ".join(["…"] * (start > 0) + list(map(str, ids[start:stop])) + ["…"] * (stop < len(ids)))
        for ids in (ours, theirs)
    )
    return [Detail(_ORDER, before, after)]


def _subgraph(number: int) -> int | None:
    return number if number >= 0 else None


def plain_details(*properties: tuple[Text, object, object]) -> list[Detail]:
    """Each property is a name and its two values."""
    found = [Detail(name, _text(before), _text(after)) for name, before, after in properties if before != after]
    # By text too, since NaN does not equal itself.
    return [detail for detail in found if detail.before != detail.after]


def _text(value: object) -> Text:
    if isinstance(value, tuple | list):
        return f"[{', '.join(str(_text(part)) for part in value)}]"
    return NONE if value is None else _LOST if value is LOST else value if isinstance(value, Message) else str(value)


def _properties(function: Function, tensor: Tensor) -> tuple[object, ...]:
    """What is compared of a tensor, besides its valid shape."""
    return (
        tensor.name if tensor.has_own_name else None,
        _word(facts.tensor_role(function, tensor.id)),
        tensor.shape,
        tensor.dtype or None,
        tensor.format or None,
        tensor.memory or None,
        _subgraph(tensor.subgraph),
        tensor.buffer_shape,
        tensor.offset if any(tensor.offset) else None,
        tensor.address,
        tensor.values,
    )


def tensor_details(a: Function, ours: Tensor, b: Function, theirs: Tensor) -> list[Detail]:
    before, after = _properties(a, ours), _properties(b, theirs)
    return [] if before == after else plain_details(*zip(_PROPERTIES, before, after, strict=True))
