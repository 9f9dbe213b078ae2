"""What the compiler's `RUNTIME_…` calls mean. Some unfold to a formula; the others name a variable."""

from collections.abc import Callable
from functools import lru_cache, partial
from keyword import iskeyword

from tilescope.symbolic.terms import (
    CALL,
    MAX,
    MIN,
    SYMBOL,
    Expr,
    ExprLike,
    Kind,
    apply,
    as_expr,
    call,
    clamp,
    symbol,
)

VIEW_DIMENSION = "RUNTIME_GetViewValidShapeDim"
TERNARY = "RUNTIME_TernaryOP"
_SIZE = "RUNTIME_GetInputShapeDim"
_ELEMENT = "RUNTIME_GetInputDataInt32Dim"
_TYPED_ELEMENT = "RUNTIME_GetInputData"
_COMPUTED_ELEMENT = "RUNTIME_GetTensorDataInt32Dim"
_ARGUMENT = "RUNTIME_COA_GET_PARAM"
_PARAMETER_PREFIX = "ARG_"
_INDEX_PREFIX = "loop_idx_"


def _maybe_constant(name: str) -> Callable[..., Expr]:
    """Only in mode 1 is the constant the value. Modes 0, 2 and 3 read the call's argument."""
    return lambda mode, value, *where: apply(Kind.SELECT, apply(Kind.EQ, mode, 1), value, call(name, *where))


_DEFINITIONS: dict[tuple[str, int], Callable[..., Expr]] = {
    (VIEW_DIMENSION, 3): lambda valid, offset, size: clamp(valid - offset, 0, size),
    (TERNARY, 3): partial(apply, Kind.SELECT),
    ("RUNTIME_Select", 3): partial(apply, Kind.SELECT),
    ("RUNTIME_IsLoopBegin", 2): partial(apply, Kind.EQ),
    ("RUNTIME_IsLoopEnd", 2): partial(apply, Kind.GE),
    ("RUNTIME_Min", 2): partial(apply, MIN),
    ("RUNTIME_Max", 2): partial(apply, MAX),
    ("RUNTIME_And", 2): lambda a, b: apply(Kind.NE, a, 0) * apply(Kind.NE, b, 0),
    (f"{_ARGUMENT}_MAYBE_CONST", 3): _maybe_constant(_ARGUMENT),
    (f"{_ARGUMENT}_OFFSET_MAYBE_CONST", 5): _maybe_constant(f"{_ARGUMENT}_OFFSET"),
    (f"{_ARGUMENT}_RAW_SHAPE_MAYBE_CONST", 5): _maybe_constant(f"{_ARGUMENT}_RAW_SHAPE"),
    (f"{_ARGUMENT}_VALID_SHAPE_MAYBE_CONST", 5): _maybe_constant(f"{_ARGUMENT}_VALID_SHAPE"),
}


def definition(term: Expr) -> Expr | None:
    """The formula that a known call stands for."""
    formula = _DEFINITIONS.get((term.name, len(term.args))) if term.kind is CALL else None
    return formula(*term.args) if formula else None


def is_defined(term: Expr) -> bool:
    return term.kind is CALL and (term.name, len(term.args)) in _DEFINITIONS


def is_view_dimension(term: Expr) -> bool:
    return term.name == VIEW_DIMENSION and len(term.args) == 3


def view_dimension(valid: ExprLike, offset: ExprLike, size: ExprLike) -> Expr:
    """How much of a window of `size` at `offset` lies inside `valid`, spelled as the compiler spells it."""
    term = call(VIEW_DIMENSION, valid, offset, size)
    if any(arg.constant is None for arg in term.args):
        return term
    return clamp(as_expr(valid) - offset, 0, size)


def size_of(tensor: str, axis: int) -> Expr:
    """`tensor.shape[axis]`"""
    return call(_SIZE, symbol(_PARAMETER_PREFIX + tensor), axis)


def element_of(tensor: str, *indices: ExprLike) -> Expr:
    """`tensor[indices]`"""
    return call(f"{_ELEMENT}{len(indices)}", symbol(_PARAMETER_PREFIX + tensor), *indices)


def typed_element(tensor: Expr, element_type: Expr, *indices: Expr) -> Expr:
    """`tensor[indices]`, as PyPTO writes it from 9.1.0 on."""
    return call(_TYPED_ELEMENT, tensor, element_type, *indices)


def without_element_type(term: Expr) -> Expr:
    """A `typed_element` as `element_of` gives it, and any other term as it is."""
    if term.name != _TYPED_ELEMENT or len(term.args) < 3 or not is_parameter(term.args[0]):
        return term
    return call(f"{_ELEMENT}{len(term.args) - 2}", term.args[0], *term.args[2:])


def index_name(written: str) -> str:
    """The kernel's `i`, which PyPTO writes as `loop_idx_i` from 9.1.0 on. An unnamed loop keeps its `loop_idx_3`."""
    name = written.removeprefix(_INDEX_PREFIX)
    is_reserved = iskeyword(name) or name.startswith((_PARAMETER_PREFIX, _INDEX_PREFIX, "sym_"))
    return name if name.isidentifier() and not is_reserved else written


def argument(position: int) -> Expr:
    """`args[position]` of a call to a leaf, counted from 1."""
    return call(_ARGUMENT, position)


def is_parameter(term: Expr) -> bool:
    """Whether the term names a whole tensor of the kernel, and so is no number."""
    return term.kind is SYMBOL and term.name.startswith(_PARAMETER_PREFIX)


def _parameter_name(term: Expr) -> str | None:
    if term.kind is CALL and term.args and is_parameter(term.args[0]):
        return term.args[0].name.removeprefix(_PARAMETER_PREFIX) or "unnamed"
    return None


def sized_tensor(term: Expr) -> str | None:
    """The `x` of `x.shape[k]`."""
    return _parameter_name(term) if term.name == _SIZE and len(term.args) == 2 else None


@lru_cache(maxsize=4096)
def indexed_tensor(term: Expr) -> str | None:
    """The `x` of `x[i, …]`."""
    return _parameter_name(term) if term.name == f"{_ELEMENT}{len(term.args) - 1}" else None


def is_computed_element(term: Expr) -> bool:
    """Whether the term reads an element of a tensor that the kernel computed."""
    return term.kind is CALL and term.name.startswith(_COMPUTED_ELEMENT) and bool(term.args)


def argument_position(term: Expr) -> int | None:
    """The `n` of `args[n]`. A tensor's arguments are a zero, then its offset, shape, raw shape and valid shape."""
    if term.kind is not CALL or not term.name.startswith(_ARGUMENT):
        return None
    match term.name.removeprefix(_ARGUMENT), [arg.constant for arg in term.args]:
        case "", [int(position)]:
            return position
        case "_OFFSET", [int(), int(base), int(axis)]:
            return base + 1 + axis
        case "_RAW_SHAPE", [int(rank), int(base), int(axis)]:
            return base + 1 + 2 * rank + axis
        case "_VALID_SHAPE", [int(rank), int(base), int(axis)]:
            return base + 1 + 3 * rank + axis
    return None


def is_leaf_size(term: Expr) -> bool:
    """Whether the term is one of the `sym_M_dim_K` names that a leaf gives its sizes."""
    return term.kind is SYMBOL and term.name.startswith("sym_") and "_dim_" in term.name


def owner_of_leaf_size(term: Expr) -> int | None:
    """The M of `sym_M_dim_K`."""
    number = term.name.split("_")[1] if is_leaf_size(term) else ""
    return int(number) if number.isdecimal() and len(number) < 20 else None


def is_call_parameter(term: Expr) -> bool:
    """Whether the term means something only in one call of a leaf."""
    return is_leaf_size(term) or argument_position(term) is not None
