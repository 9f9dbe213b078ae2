"""A case: one question about one operator. These classes define the lines of a case file."""

import json
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, to_builtins

from tilescope.formats.io.limits import MAX_RANK

UNBOUNDED = -1

Integer: TypeAlias = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Numbers: TypeAlias = Annotated[list[Integer], Meta(max_length=MAX_RANK)]
Inference: TypeAlias = Literal["shape", "dtype", "range", "all"]


class CaseTensor(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    shape: Annotated[list[Integer | str], Meta(max_length=MAX_RANK)] | None = None
    """-1 is an unknown size, [-2] an unknown rank, and text a name or an expression."""
    min: Numbers | None = None
    max: Numbers | None = None
    dtype: str = ""
    format: str = ""
    value: list[int | float | str] | None = None
    storage_shape: Numbers | None = None
    """How it lies in memory, where that is not `shape`. Only tiling reads this and `storage_format`."""
    storage_format: str = ""


class Case(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    op: str
    infer: Inference = "all"
    inputs: list[CaseTensor | None] = []
    input_instances: list[int] | None = None
    output_instances: list[int] | None = None
    attrs: dict[str, Any] = {}
    declared_outputs: list[CaseTensor | None] = []
    platform: str = ""
    id: Any = None
    expect: Any = None

    def line(self) -> str:
        return json.dumps(to_builtins(self), ensure_ascii=False)
