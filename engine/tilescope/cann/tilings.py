"""Tiling functions: what they are given, what they return, and how to register and run one."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

from msgspec.structs import replace

from tilescope.cann.answer import infer_case, refusals_of
from tilescope.cann.binding import find_operator
from tilescope.cann.case import Case, CaseTensor
from tilescope.diagnostics import InputError, Message, Place, Words
from tilescope.graph.dtypes import BYTES, dtype_named
from tilescope.rules.cann.core.context import Call
from tilescope.rules.families import Refusal, shape_text, the_input
from tilescope.symbolic import Shape

KIB = 1024


class Platform(NamedTuple):
    """The chip. Memory sizes are in bytes. The defaults are those of CANN's test context, and of no one chip."""

    name: str = ""
    core_count: int = 64
    ub_size: int = 256 * KIB
    l1_size: int = 512 * KIB
    l0a_size: int = 64 * KIB
    l0b_size: int = 64 * KIB
    l0c_size: int = 128 * KIB
    l2_size: int = 32 * KIB * KIB


class TilingTensor(NamedTuple):
    original_shape: tuple[int, ...]
    storage_shape: tuple[int, ...]
    dtype: str
    original_format: str
    storage_format: str

    @property
    def element_bytes(self) -> int:
        if (name := dtype_named(self.dtype)) not in BYTES:
            raise Refusal("a tensor to tile", "a dtype of a known width", self.dtype or Message("none"))
        return BYTES[name or ""]


@dataclass(frozen=True)
class TilingContext:
    op: Call
    """The attributes, constant values and instance counts, as a shape rule sees them."""
    inputs: Mapping[str, TilingTensor]
    """By name, or by `x[0]` for a tensor of a dynamic input."""
    outputs: Mapping[str, TilingTensor]
    platform: Platform
    compile_info: Any
    """What the parse function made, or the decoded JSON where there is no such function."""


@dataclass(frozen=True)
class Split:
    """`total` items in pieces of `piece`, of which the last may be short."""

    items: str
    total: int
    piece: int

    @property
    def count(self) -> int:
        return -(-self.total // self.piece)

    @property
    def tail(self) -> int:
        return self.total - (self.count - 1) * self.piece if self.total else 0


@dataclass(frozen=True)
class Tiling:
    block_count: int
    workspace_sizes: Sequence[int] = ()
    data: Mapping[str, int | float | Sequence[int]] = field(default_factory=dict)
    """The fields that the kernel reads, in order."""
    key: int = 0
    """Which variant of the kernel to run."""
    split: Split | None = None
    """How the work is shared among the cores, for the picture."""


TilingFunction: TypeAlias = Callable[[TilingContext], Tiling]
ParseFunction: TypeAlias = Callable[[Any, Platform], Any]
F = TypeVar("F", bound=TilingFunction)

TILINGS: dict[str, tuple[TilingFunction, ParseFunction | None]] = {}


def tiling(*operators: str, parse: ParseFunction | None = None) -> Callable[[F], F]:
    """Register the decorated function as these operators' tiling. `parse` makes its compile info from JSON."""
    names = [find_operator(name).definition.name for name in operators]

    def register(function: F) -> F:
        TILINGS.update(dict.fromkeys(names, (function, parse)))
        return function

    return register


def run_tiling(case: Case, platform: Platform | None = None, compile_info: str = "{}") -> Tiling:
    """Infer the case's outputs and tile it. Raises RefusedError if the operator or its tiling does not accept it."""
    operator = find_operator(case.op)
    if (name := operator.definition.name) not in TILINGS:
        hint = Message("These have one: {names}.", names=", ".join(sorted(TILINGS)))
        raise InputError(Place(), Message("{name} has no tiling function", name=name), hint)
    function, parse = TILINGS[name]
    answer, platform = infer_case(replace(case, infer="all")), platform or Platform(case.platform)
    call = answer.call
    with refusals_of(name):
        for size_name, size in zip(Platform._fields[1:], platform[1:], strict=True):
            call.require(size >= 1, Message("the platform's {name}", name=size_name), "1 or more", size)
        inputs = {
            label: _tensor(the_input(label), info.shape, info.dtype, info.format, given)
            for label, info, given in zip(
                call.input_instances.labels(), call.inputs, filter(None, case.inputs), strict=True
            )
        }
        declared = dict(enumerate(case.declared_outputs))
        outputs = {
            out.name: _tensor(
                Message("output {name}", name=out.name),
                out.shape,
                out.dtype,
                out.format,
                declared.get(k) or CaseTensor(),
            )
            for k, out in enumerate(answer.outputs)
        }
        info = _decoded(compile_info)
        result = function(TilingContext(call, inputs, outputs, platform, parse(info, platform) if parse else info))
        call.require(isinstance(result, Tiling), "its tiling function", "a Tiling", type(result).__name__)
        call.within("the block count", result.block_count, low=1)
    return result


def _decoded(compile_info: str) -> Any:
    try:
        return json.loads(compile_info.strip() or "{}")
    except ValueError as error:
        raise Refusal("the compile info", "JSON", f"{compile_info[:60]!r} ({error})") from None


def _tensor(subject: Words, shape: Shape | None, dtype: str, layout: str, given: CaseTensor) -> TilingTensor:
    sizes = tuple(size.constant for size in shape or () if size.constant is not None)
    if shape is None or len(sizes) < len(shape):
        raise Refusal(subject, "sizes that are all numbers, to be tiled", shape_text(shape))
    stored = sizes if given.storage_shape is None else tuple(given.storage_shape)
    if min(stored, default=0) < 0:
        raise Refusal(subject, "a storage shape with no negative size", list(stored))
    return TilingTensor(sizes, stored, dtype, layout, given.storage_format.upper() or layout)
