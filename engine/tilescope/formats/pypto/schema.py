"""The fields of a PyPTO dump that are read. Large, repeated values stay `Raw`, to be decoded once each."""

from typing import Annotated, Any, TypeAlias

from msgspec import Meta, Raw, Struct, field

VERSION = "2.0"
NOTHING = Raw()

Sizes: TypeAlias = tuple[Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)], ...]


class LoopRecord(Struct):
    itername: str
    begin: list[Any]
    end: list[Any]
    step: list[Any]
    unroll: int = field(default=1, name="unrollTimes")
    paths: list[tuple[int, list[tuple[list[Any], bool]]]] = []


class FunctionRecord(Struct):
    funcmagic: int
    func_magicname: str
    operations: Raw
    tensors: Raw
    rawtensors: Raw
    hash: str | int = ""
    graphtype: int | None = None
    functype: int | None = None
    parent_funcmagic: int | None = None
    root_func_magic: int | None = None
    incasts: list[int | tuple[int, list[int]]] = []
    outcasts: list[int | tuple[int, list[int]]] = []
    dynamic: LoopRecord | None = None
    file: str = ""
    line: int | str = ""
    partition_algorithm: Raw = field(default=NOTHING, name="_sg_partition_algorithm")
    """Read only because 0.2.0 lacks it."""


class RawTensorRecord(Struct, gc=False):
    rawmagic: int
    datatype: int
    rawshape: Sizes
    symbol: str = ""
    actual_rawmagic: int | None = None


class MemoryRecord(Struct, gc=False):
    asis: int


class TensorRecord(Struct, gc=False):
    magic: int
    rawtensor: int
    shape: Sizes
    offset: tuple[int, ...] = ()
    validshape: Sizes | None = None
    dynvalidshape: Raw = NOTHING
    dynoffset: Raw = NOTHING
    mem_type: MemoryRecord | None = None
    mem_range: tuple[int, int] | None = None
    subgraphid: int = -1


class LabelRecord(Struct, gc=False):
    label: str = ""


class OperationRecord(Struct, gc=False):
    opmagic: int
    opcode: str
    ioperands: tuple[int, ...]
    ooperands: tuple[int, ...]
    subgraphid: int = -1
    semantic_label: LabelRecord | str | None = None
    file: str = ""
    line: int | None = None
    backtrace: str = ""
    attr: Raw = NOTHING
    op_attr: Raw = NOTHING
