"""Turns an operation's positional `attr` and its `op_attr` into named attributes, once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tilescope.formats.pypto import scalars
from tilescope.graph.dtypes import MEMORIES
from tilescope.graph.model import LOST, attribute_name
from tilescope.language import N_
from tilescope.symbolic import Expr, ExpressionError, Shape, integer, runtime

_LOST_TEXT = "Unsupported type"
_NO_MEMORY = len(MEMORIES)
_WINDOWS = {"VIEW", "SLICE", "VIEW_TYPE", "ASSEMBLE", "ASSEMBLE_SSA", "CONTRACT", "ATOMIC_RMW"}
_SPECIFIED, _PARAMETER = 1, 2


def memory_name(number: int) -> str:
    return MEMORIES[number] if 0 <= number < _NO_MEMORY else "" if number == _NO_MEMORY else f"unknown ({number})"


def named(opcode: str, values: Mapping[str, Any]) -> dict[str, object]:
    attributes: dict[str, object] = {}
    for spelling, value in values.items():
        name = attribute_name(spelling)
        if isinstance(value, dict) and "value" in value:
            value = value["value"]
        attributes["axes" if name == "shape" and opcode.startswith("TRANSPOSE") else name] = (
            LOST if value == _LOST_TEXT else value
        )
    if opcode == "ATOMIC_RMW" and attributes.get("rmw_mode") == 0:
        attributes["atomic_add"] = True  # As on the copy that replaces it.
    return attributes


def positional(opcode: str, items: Sequence[Any], scalar: Callable[[Any], Expr]) -> dict[str, object]:
    """Raises ExpressionError where the items do not have the layout that the opcode calls for."""
    reader = _Items(items, scalar)
    if opcode in _WINDOWS:
        found = _window(reader)
    elif opcode == "CALL":
        found = _call(reader)
    elif opcode == "CONVERT":
        found = {"from_memory": memory_name(reader.number()), "memory": memory_name(reader.number())}
    else:
        try:
            found = _copy(reader)
        except ExpressionError:
            if opcode in ("COPY_IN", "COPY_OUT"):
                raise
            return {"attr": list(items)}
    return {name: value for name, value in found.items() if value}


class _Items:
    def __init__(self, items: Sequence[Any], scalar: Callable[[Any], Expr]) -> None:
        self.items, self.position, self._scalar = items, 0, scalar

    def take(self) -> Any:
        if self.position >= len(self.items):
            raise ExpressionError(N_("attr ends early, after {count} items"), count=len(self.items))
        self.position += 1
        return self.items[self.position - 1]

    def number(self) -> int:
        if not isinstance(value := self.take(), int):
            raise ExpressionError(N_("item {n} of attr should be an integer"), n=self.position - 1)
        return value

    def scalars(self) -> Shape:
        """A count and that many scalars. Older dumps stop before the last lists."""
        count = self.number() if self.position < len(self.items) else 0
        return tuple([self._scalar(self.take()) for _ in range(count)])

    def immediates(self, count: int) -> Shape:
        pairs = self.items[self.position : self.position + 2 * count]
        if count > 0 and len(pairs) == 2 * count and pairs[::2] == [_SPECIFIED] * count:
            self.position += 2 * count
            return tuple(map(self._scalar, pairs[1::2]))
        return tuple([self._immediate() for _ in range(count)])

    def _immediate(self) -> Expr:
        tag = self.number()
        if tag not in (_SPECIFIED, _PARAMETER):
            raise ExpressionError(N_("item {n} of attr should be 1 or 2, and is {tag}"), n=self.position - 1, tag=tag)
        return self._scalar(self.take()) if tag == _SPECIFIED else runtime.argument(self.number())


def _window(items: _Items) -> dict[str, object]:
    memory = memory_name(items.number())
    static = tuple([integer(scalars.signed(items.number())) for _ in range(items.number())])
    offset = items.scalars() or static
    return {
        "memory": memory,
        "offset": offset,
        "static_offset": static if static != offset else None,
        "valid_shape": items.scalars(),
    }


def _call(items: _Items) -> dict[str, object]:
    callee = str(items.number())
    arguments = [value for _ in range(min(items.number(), len(items.items))) for value in items.scalars()]
    return {"callee": callee, "arguments": tuple(arguments) or items.scalars()}


def _copy(items: _Items) -> dict[str, object]:
    is_out, memory, rank = items.number(), memory_name(items.number()), items.number()
    offset = items.immediates(rank)
    # The tile and the raw shape have no count, and their ranks can differ, so find the last list from the end.
    pairs = (len(items.items) - items.position) // 2
    valid_rank = next((n for n in range(pairs + 1) if items.items[-1 - 2 * n] == n), None)
    if valid_rank is None:
        raise ExpressionError(N_("attr does not end with a valid shape"))
    shapes = items.immediates(pairs - valid_rank)
    tile_rank = len(shapes) - rank if len(shapes) > rank else len(shapes)
    return {
        "memory": memory,
        "is_copy_out": bool(is_out),
        "offset": offset,
        "tile": shapes[:tile_rank],
        "raw_shape": shapes[tile_rank:],
        "valid_shape": items.immediates(items.number()),
    }
