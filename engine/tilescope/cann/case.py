"""A case: one question about one operator. These classes define the lines of a case file."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from tilescope.formats.limits import MAX_RANK

UNKNOWN_RANK = -2
UNBOUNDED = -1

Integer: TypeAlias = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Inference: TypeAlias = Literal["shape", "dtype", "range", "all"]


class CaseTensor(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    shape: Annotated[list[Integer | str], Meta(max_length=MAX_RANK)] | None = None
    """-1 is an unknown size, [-2] an unknown rank, and text a name or an expression."""
    min: Annotated[list[Integer], Meta(max_length=MAX_RANK)] | None = None
    max: Annotated[list[Integer], Meta(max_length=MAX_RANK)] | None = None
    dtype: str = ""
    format: str = ""
    value: list[int | float | str] | None = None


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
