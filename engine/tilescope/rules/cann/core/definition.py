"""What an operator declares about itself, and the one line in which that is written.

    ReduceSum(x, axes!; keep_dims=false) -> y
    SplitV(x, size_splits!, split_dim!; num_split:int) -> y*num_split
    ArgMaxV2(x, dimension!; dtype:type=9) -> y:dtype

After an input, `?` makes it optional, `*` dynamic (repeated), and `!` says that the rule asks for its values.
An attribute has a type, a default in JSON, or both; with no default it is required.
After an output, `?` makes it optional, and `*n` dynamic, with as many tensors as the input or attribute `n` says.
After that, `:t` gives its dtype: that of the input `t`, the one that the attribute `t` names, or the dtype `t`.
Without it, an output has the first input's dtype.
"""

import json
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from tilescope.diagnostics import Message
from tilescope.graph.dtypes import CANN_NUMBERS, cann_dtype
from tilescope.rules.families import Refusal, the_attribute

MAX_INSTANCES = 4096
ATTRIBUTE_TYPES: dict[str, tuple[Any, Message]] = {
    "int": (int, Message("an integer")),
    "float": (float, Message("a number")),
    "bool": (bool, Message("true or false")),
    "str": (str, Message("text")),
    "type": (int, Message("a dtype or CANN's number for one")),
    "ints": (list[int], Message("a list of integers")),
    "floats": (list[float], Message("a list of numbers")),
    "bools": (list[bool], Message("a list of true and false")),
    "strs": (list[str], Message("a list of texts")),
    "intss": (list[list[int]], Message("a list of lists of integers")),
}
_DTYPE_NUMBERS = {name: number for number, name in CANN_NUMBERS.items()}

_SIGNATURE = re.compile(r"([\w\s]+)\(([^;]*)(?:;(.*))?\)\s*->(.*)", re.DOTALL)
_PORT = re.compile(r"(\w+)(!?)([?*]?)(!?)(\w*)(?::(\w+))?")
_ATTRIBUTE = re.compile(r"(\w+)(?::(\w+))?(?:=(.+))?", re.DOTALL)
_BETWEEN_ATTRIBUTES = re.compile(r",\s*(?=\w+[:=])")


class Presence(StrEnum):
    REQUIRED = "required"
    OPTIONAL = "optional"
    DYNAMIC = "dynamic"


_MARKS = {"": Presence.REQUIRED, "?": Presence.OPTIONAL, "*": Presence.DYNAMIC}


class Port(NamedTuple):
    """A declared input or output."""

    name: str
    presence: Presence = Presence.REQUIRED
    needs_values: bool = False
    counted_by: str = ""
    dtype_from: str = ""


class Attribute(NamedTuple):
    name: str
    type: str
    default: Any = None
    """None for a required attribute."""

    @property
    def is_required_list(self) -> bool:
        return self.default is None and self.type.endswith("s")

    def checked(self, value: object) -> Any:
        """The value as its declared type. As in C++, 0 and 1 serve for false and true, and the other way round."""
        python_type, description = ATTRIBUTE_TYPES[self.type]
        if self.type == "type" and isinstance(value, str):
            value = _DTYPE_NUMBERS.get(cann_dtype(value) or "", value)
        elif self.type in ("bool", "int") and isinstance(value, int) and value in (0, 1):
            value = python_type(value)
        try:
            return msgspec.convert(value, python_type)
        except msgspec.ValidationError:
            raise Refusal(the_attribute(self.name), description, json.dumps(value, default=str)[:60]) from None


class Definition(NamedTuple):
    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attributes: dict[str, Attribute]

    @property
    def needs_values(self) -> tuple[str, ...]:
        """The inputs whose elements, and not only shapes, the operator asks for."""
        return tuple(port.name for port in self.inputs if port.needs_values)


class Instances(NamedTuple):
    """How many tensors each declared input, or each declared output, has."""

    ports: tuple[Port, ...]
    counts: tuple[int, ...]

    @classmethod
    def checked(cls, side: str, ports: tuple[Port, ...], counts: Sequence[int], given: int | None) -> "Instances":
        """Counts that are left off the end are 0."""
        all_ports = Message("inputs" if side == "input" else "outputs")
        if len(counts) > len(ports):
            names = ", ".join(port.name for port in ports)
            raise Refusal(all_ports, Message("at most {n} ({names})", n=len(ports), names=names), len(counts))
        padded = (*counts, *[0] * (len(ports) - len(counts)))
        for port, count in zip(ports, padded, strict=True):
            low, high = (
                int(port.presence is Presence.REQUIRED),
                MAX_INSTANCES if port.presence is Presence.DYNAMIC else 1,
            )
            if not low <= count <= high:
                raise Refusal(
                    Message("input {name}" if side == "input" else "output {name}", name=port.name),
                    "1 tensor" if low else Message("0 to {high} tensors", high=high),
                    count,
                )
        if given not in (None, sum(padded)):
            raise Refusal(
                all_ports,
                Message("{n} tensors, as the instance counts {counts} say", n=sum(padded), counts=list(counts)),
                given,
            )
        return cls(ports, padded)

    def position(self, declared: int, instance: int = 0) -> int | None:
        """The flat position of one tensor of a declared input or output, or None where there is no such tensor."""
        is_there = 0 <= declared < len(self.counts) and 0 <= instance < self.counts[declared]
        return sum(self.counts[:declared]) + instance if is_there else None

    def flat(self) -> list[tuple[Port, int]]:
        """Each tensor's declaration and instance, by flat position."""
        return [(port, k) for port, count in zip(self.ports, self.counts, strict=True) for k in range(count)]

    def labels(self) -> list[str]:
        return [f"{port.name}[{k}]" if port.presence is Presence.DYNAMIC else port.name for port, k in self.flat()]


def parse_definitions(signature: str) -> list[Definition]:
    """One definition for each of the names before the bracket."""
    if not (found := _SIGNATURE.fullmatch(signature.strip())):
        raise ValueError(f"{signature!r} is not of the form Name(inputs; attributes) -> outputs")
    names, inputs, attributes, outputs = found.groups("")
    declared = [_attribute(text.strip()) for text in _BETWEEN_ATTRIBUTES.split(attributes) if text.strip()]
    by_name = {attribute.name: attribute for attribute in declared}
    definitions = [Definition(name, _ports(inputs), _ports(outputs), by_name) for name in names.split()]
    known = {"", *by_name, *(port.name for port in definitions[0].inputs)}
    for port in definitions[0].outputs:
        if port.counted_by not in known or not (port.dtype_from in known or cann_dtype(port.dtype_from)):
            raise ValueError(f"output {port.name} of {names} refers to something that is not declared")
    return definitions


def _ports(text: str) -> tuple[Port, ...]:
    ports = []
    for word in text.replace(",", " ").split():
        if not (found := _PORT.fullmatch(word)):
            raise ValueError(f"{word!r} is not an input or output")
        name, before, mark, after, counted_by, dtype_from = found.groups("")
        ports.append(Port(name, _MARKS[mark], bool(before or after), counted_by, dtype_from))
    return tuple(ports)


def _attribute(text: str) -> Attribute:
    if not (found := _ATTRIBUTE.fullmatch(text)):
        raise ValueError(f"{text!r} is not an attribute")
    default = None if found[3] is None else json.loads(found[3])
    type_name = found[2] or _type_of(default)
    if type_name not in ATTRIBUTE_TYPES:
        raise ValueError(f"attribute {found[1]} needs one of the types {', '.join(ATTRIBUTE_TYPES)}")
    return Attribute(found[1], type_name, default)


def _type_of(default: object) -> str:
    return f"{_type_of(default[0] if default else 0)}s" if isinstance(default, list) else type(default).__name__
