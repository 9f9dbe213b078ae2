"""Output dtypes that a definition cannot state, because they depend on which dtypes come in."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call

FLOATS = ("float16", "bfloat16", "float32")
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_COMPLEX = {part: whole for whole, part in _PARTS.items()} | {"bfloat16": "complex64"}
_BY_WIDTH = (
    "bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64", *_PARTS,
)  # fmt: skip
_NEITHER_HOLDS_THE_OTHER = {("uint8", "int8"): "int16", ("float16", "bfloat16"): "float32"}


def promoted(op: Call) -> str:
    """The narrowest dtype that holds both inputs', where any float outranks any integer."""
    a, b = op.dtype(0), op.dtype(1)
    if a == b or not (a and b):
        return a and b
    if {a, b} <= set(_BY_WIDTH):
        if a in _PARTS or b in _PARTS:
            a, b = _COMPLEX.get(a, a), _COMPLEX.get(b, b)
        narrow, wide = sorted((a, b), key=_BY_WIDTH.index)
        return _NEITHER_HOLDS_THE_OTHER.get((narrow, wide), wide)
    unsigned, other = (a, b) if b in _BY_WIDTH else (b, a)
    combine = unsigned in ("uint16", "uint32", "uint64") and other in ("complex64", "complex128")
    op.require(combine, op.subject(1), Message("a dtype that can be combined with {a}", a=a), b)
    return "complex128" if unsigned == "uint64" else other


def shared(op: Call) -> str:
    """The dtype that the first two inputs must both have."""
    first = op.dtype(0)
    return op.dtype(1, among=[first] if first else None) or first


def magnitude(op: Call) -> str:
    # CANN leaves complex128 as it is.
    return op.dtype() if op.dtype() == "complex128" else _PARTS.get(op.dtype(), op.dtype())


def real_part(op: Call) -> str:
    dtype = op.dtype(among=("float16", "float32", *_PARTS))
    return _PARTS.get(dtype, dtype)


def complex_of(op: Call) -> str:
    return _COMPLEX.get(op.dtype(), "")


def angle(op: Call) -> str:
    return op.dtype() if op.dtype() in ("", *FLOATS) else "float32"


def quotient(op: Call) -> str:
    return "float32" if op.dtype() == "bool" else op.dtype()


def all_floats(op: Call) -> str:
    for port in op.definition.inputs:
        op.dtype(port.name, among=FLOATS)
    return op.dtype()


def softmax(op: Call) -> str:
    return "float32" if op.flag("half_to_float") and op.dtype() == "float16" else op.dtype()


def bucket_index(op: Call) -> str:
    return "int32" if op.flag("out_int32") else "int64"
