"""Our own graph format. These classes are its definition, and the published JSON Schema is made from them."""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from tilescope.formats.io.limits import MAX_RANK

VERSION = 1
EXPRESSION_ATTRIBUTES = frozenset(
    {"offset", "static_offset", "base_offset", "tile", "raw_shape", "valid_shape", "arguments"}
)

Size: TypeAlias = Annotated[int | str, Meta(description="An integer, or an expression such as min(n - 16*i, 16).")]
Sizes: TypeAlias = Annotated[list[Size], Meta(max_length=MAX_RANK)]


class _Record(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class TensorRecord(_Record):
    """A tensor. `shape` is its static shape, with -1 for an unknown size and [-2] for an unknown rank."""

    shape: Sizes | None = None
    valid: Sizes | None = None
    dtype: str = ""
    memory: str = ""
    unpadded: list[int] | None = None
    format: str = ""
    value: list[int | float] | None = None


class OperationRecord(_Record, rename={"inputs": "in", "outputs": "out"}):
    """An operation. An output that `tensors` does not list gets its static shape from the rule."""

    op: Annotated[str, Meta(min_length=1)]
    inputs: list[str] = []
    outputs: list[str] = []
    attrs: dict[str, Any] = {}
    subgraph: int = -1
    label: str = ""
    line: Annotated[int, Meta(ge=1)] | None = None


class LoopRecord(_Record):
    """A loop around the whole graph: for index in range(begin, end, step)."""

    index: str
    end: Size
    begin: Size = 0
    step: Size = 1


class GraphRecord(_Record, kw_only=True, rename={"schema": "$schema"}):
    """A Tilescope graph."""

    schema: str = ""
    tilescope: Literal[1]
    name: str = ""
    about: str = ""
    pypto: Literal["0.2.0", "9.1.0", "master"] = "0.2.0"
    source: str = ""
    loops: list[LoopRecord] = []
    assume: list[str] = []
    inputs: list[str] | None = None
    outputs: list[str] | None = None
    tensors: dict[str, TensorRecord]
    operations: list[OperationRecord]


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(GraphRecord)}
