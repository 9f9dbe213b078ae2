"""Read valid shapes from a dump, and erase those that the compiler's pass would compute again."""

import json
from collections.abc import Iterator
from typing import Any

from conformance.scalars import Scalar

Json = dict[str, Any]
TensorKey = tuple[int, int]
"""The magics of a function and of a tensor in it."""
Shape = tuple[Scalar, ...]

# Their rules return the declared shape, or build on it.
READS_DECLARED_SHAPE = frozenset(
    {"COPY_OUT", "ASSEMBLE", "TRANSPOSE_MOVEOUT", "L0C_COPY_L1", "L1_TO_BT", "FIX_COPY_IN_QUANT_PRE"}
)
# PyPTO 0.2.0 has no rule for these: the pass keeps a declared shape, and else takes the static one.
HAS_NO_RULE = frozenset({"RESHAPE_COPY_IN", "RESHAPE_COPY_OUT"})
# Their rules read a symbolic attribute, for which a dump holds only a placeholder.
READS_LOST_ATTRIBUTE = frozenset({"EXPAND", "RESHAPE", "VEC_DUP", "IMG2COL", "LOAD2D", "L0C_COPY_OUT_CONV"})


def operations(dump: Json) -> Iterator[tuple[int, Json]]:
    """Each operation, with the magic of its function."""
    return ((function["funcmagic"], op) for function in dump["functions"] for op in function["operations"])


def tensors(dump: Json) -> dict[TensorKey, Json]:
    return {
        (function["funcmagic"], tensor["magic"]): tensor
        for function in dump["functions"]
        for tensor in function["tensors"]
    }


def valid_shapes(dump: Json) -> dict[TensorKey, Shape]:
    return {key: tuple(map(tuple, tensor.get("dynvalidshape", ()))) for key, tensor in tensors(dump).items()}


def writers(dump: Json) -> dict[TensorKey, list[Json]]:
    """The operations that write each tensor, in the order of the dump."""
    found: dict[TensorKey, list[Json]] = {}
    for function, op in operations(dump):
        for magic in op["ooperands"]:
            found.setdefault((function, magic), []).append(op)
    return found


def strip(dump: Json) -> Json:
    """A copy of a dump from before the pass, without the valid shapes that do not bear on the pass's result."""
    stripped: Json = json.loads(json.dumps(dump))
    by_key = tensors(stripped)
    stand_ins = _stand_ins(stripped)
    for key, ops in writers(stripped).items():
        if key not in stand_ins and all(_is_recomputed(op, by_key[key]) for op in ops):
            by_key[key].pop("dynvalidshape", None)
    return stripped


def _stand_ins(dump: Json) -> set[TensorKey]:
    """An EXPAND that a pass inserted declares nothing. Its lost request survives only in its reader's other operand."""
    by_key = tensors(dump)
    bare = {
        key
        for key, ops in writers(dump).items()
        if ops[0]["opcode"] == "EXPAND" and not by_key[key].get("dynvalidshape")
    }
    inputs = ([(function, magic) for magic in op["ioperands"]] for function, op in operations(dump))
    return {key for operands in inputs if bare.intersection(operands) for key in operands}


def _is_recomputed(op: Json, output: Json) -> bool:
    opcode = op["opcode"]
    if opcode == "COPY_IN":
        # The declared shape wins over the one in the attributes, so it can go only if it is a copy of it.
        return _valid_shape_of_copy(op) == output.get("dynvalidshape")
    if opcode in ("EXPAND", "RESHAPE"):
        return "op_attr_validShape" not in op.get("op_attr", {})
    return opcode not in READS_DECLARED_SHAPE | HAS_NO_RULE | READS_LOST_ATTRIBUTE


def _valid_shape_of_copy(op: Json) -> list[Any]:
    """A copy's `attr` has three header slots, three lists with two slots for each axis, and a counted list."""
    rank = op["attr"][2]
    counted: list[Any] = op["attr"][3 + 6 * rank :]
    return counted[2::2]
