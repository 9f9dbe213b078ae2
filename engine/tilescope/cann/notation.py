"""Tensors and attributes as people type them: `float16[1..8, n, -1]@NCHW`, `{0, 2}`, `[1, 1]`, `true`."""

import json
import re
from typing import Any

import msgspec

from tilescope.cann.case import UNBOUNDED, CaseTensor
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import json_text
from tilescope.formats.io.limits import MAX_RANK
from tilescope.graph.dtypes import CANN_NUMBERS, cann_dtype
from tilescope.graph.model import DYNAMIC
from tilescope.rules.cann.core.definition import Attribute
from tilescope.rules.families import Refusal
from tilescope.symbolic import ExpressionError, parse
from tilescope.symbolic.parsing import MAX_LENGTH, plain

_TENSOR = re.compile(
    r"(?P<dtype>[A-Za-z]\w*)? ?(?:[\[(](?P<shape>[^@{}]*)[\])])? ?(?:@ ?(?P<format>\w+))? ?(?:\{(?P<value>[^{}]*)\})?"
)
_BARE_SIZES = re.compile(r"[^\[\]@{},]*,[^\[\]@{}]*|[-\d][^\[\]@{}×*]*")
_RANGE = re.compile(r"(?:(.+?) ?: ?)?(\d{0,19}) ?(?:\.{2,3}|~) ?(\d{0,19}|-1)")
_INTEGER = re.compile(r"[-+]?\d{1,30}")


def _typed(text: str, subject: str) -> str:
    if len(text) > MAX_LENGTH:
        raise Refusal(subject, Message("at most {limit:,} characters", limit=MAX_LENGTH), f"{len(text):,}")
    return plain(text)


def read_tensor(text: str, subject: str) -> CaseTensor:
    typed = _typed(text, subject)
    found = _TENSOR.fullmatch(typed) or (_BARE_SIZES.fullmatch(typed) and _TENSOR.fullmatch(f"[{typed}]"))
    if not found:
        raise Refusal(subject, Message("a tensor such as float16[2, -1, n]@NCHW or {{0, 2}}"), repr(text[:60]))
    if (dtype := cann_dtype(found["dtype"]) if found["dtype"] else "") is None:
        raise Refusal(subject, Message("a dtype such as float16, or sizes in brackets"), repr(found["dtype"]))
    if re.fullmatch(r"[\d ]+(?:[×*][\d ]+)+", found["shape"] or ""):
        raise Refusal(subject, Message("commas between sizes, or their product worked out"), repr(text[:60]))
    fields: dict[str, Any] = {"dtype": dtype, "format": (found["format"] or "").upper()}
    if len(sizes := _items(found["shape"] or "")) > MAX_RANK:
        raise Refusal(subject, Message("a rank of at most {limit}", limit=MAX_RANK), len(sizes))
    try:
        if found["shape"] is not None:
            fields |= _shape_fields(sizes)
        if found["value"] is not None:
            fields["value"] = values = [_element(item) for item in _items(found["value"])]
            fields.setdefault("shape", [len(values)])
        return msgspec.convert(fields, CaseTensor)
    except (ExpressionError, msgspec.ValidationError) as error:
        raise Refusal(subject, Message("numbers, ranges such as 1..8, or names"), f"{text[:60]!r} ({error})") from None


def _items(text: str) -> list[str]:
    """Split at the commas that are outside brackets. A last comma is allowed, as in Python's (3,)."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    items = [item.strip() for item in items]
    return items if items[-1] else items[:-1]


def _size(text: str) -> int | str:
    if text == "?":
        return DYNAMIC
    constant = int(text) if _INTEGER.fullmatch(text) else parse(text).constant
    return text if constant is None else constant


def _element(text: str) -> int | float | str:
    try:
        return int(text) if _INTEGER.fullmatch(text) else float(text)
    except ValueError:
        return int(text.lower() == "true") if text.lower() in ("true", "false") else _size(text)


def _shape_fields(items: list[str]) -> dict[str, object]:
    shape, low, high = [], [], []
    ranges = [_RANGE.fullmatch(item) for item in items]
    for item, found in zip(items, ranges, strict=True):
        size = _size(found[1] or "?" if found else item)
        least, most = (size, size) if isinstance(size, int) and size >= 0 else (0, UNBOUNDED)
        shape.append(size)
        low.append(int(found[2] or 0) if found else least)
        high.append(int(found[3] or UNBOUNDED) if found else most)
    return {"shape": shape, "min": low, "max": high} if any(ranges) else {"shape": shape}


def tensor_text(tensor: CaseTensor) -> str:
    sizes = None if tensor.shape is None else list(map(str, tensor.shape))
    if tensor.min is not None and tensor.max is not None:
        named = sizes or [str(DYNAMIC)] * len(tensor.min)
        sizes = [_range_text(*axis) for axis in zip(named, tensor.min, tensor.max, strict=False)]
    shape = "" if sizes is None else f"[{', '.join(sizes)}]"
    if tensor.value is not None and sizes == [str(len(tensor.value))]:
        shape = ""
    values = "" if tensor.value is None else f"{{{', '.join(map(str, tensor.value))}}}"
    return f"{tensor.dtype}{shape}{tensor.format and f'@{tensor.format}'}{values}"


def _range_text(size: str, low: int, high: int) -> str:
    if size.isdecimal() or (low, high) == (0, UNBOUNDED):
        return size
    if size == str(DYNAMIC) and low == high:
        return str(low)
    return f"{'' if size == str(DYNAMIC) else f'{size}:'}{low}..{'' if high == UNBOUNDED else high}"


def read_attribute(attribute: Attribute, text: str) -> Any:
    typed = _typed(text, attribute.name)
    if attribute.type == "str":
        return typed.strip("\"'")
    typed = typed.translate(str.maketrans("(){}", "[][]"))
    if attribute.type.endswith("s") and not typed.startswith("["):
        typed = f"[{typed}]"
    try:
        value = json_text.read_typed(
            re.sub(r", ?\]", "]", typed.lower() if "bool" in attribute.type else typed), Place()
        )
    except InputError:
        value = typed
    return attribute.checked(value)


def attribute_text(attribute: Attribute, value: Any) -> str:
    if attribute.type == "type" and isinstance(value, int):
        return CANN_NUMBERS.get(value, str(value))
    return (value or '""') if isinstance(value, str) else json.dumps(value)


def read_counts(text: str, subject: str) -> list[int]:
    items = _items(_typed(text, subject).strip("[]"))
    if not all(map(_INTEGER.fullmatch, items)):
        raise Refusal(subject, Message("counts such as 2,1"), repr(text[:60]))
    return list(map(int, items))
