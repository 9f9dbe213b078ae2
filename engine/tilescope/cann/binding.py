"""From a case to the call that a rule sees."""

from difflib import get_close_matches
from math import inf

from tilescope.cann.case import UNBOUNDED, Case, CaseTensor
from tilescope.diagnostics import InputError, Message, Place, Words
from tilescope.graph.dtypes import cann_dtype
from tilescope.graph.model import DYNAMIC, UNKNOWN_RANK
from tilescope.rules.cann.core.context import PLAIN_FORMAT, Call, TensorInfo
from tilescope.rules.cann.core.operators import Operator
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.rules.families import Refusal, shape_text, the_input
from tilescope.symbolic import Expr, ExpressionError, Shape, integer, parse, product, simplify, unknown
from tilescope.symbolic.intervals import Interval
from tilescope.symbolic.parsing import plain


def find_operator(name: str) -> Operator:
    """The operator of that name, in any letter case."""
    if name in OPERATORS:
        return OPERATORS[name]
    spellings = {known.casefold(): known for known in OPERATORS}
    if found := OPERATORS.get(spellings.get(name.strip().casefold(), "")):
        return found
    close = ", ".join(spellings[known] for known in get_close_matches(name.casefold(), spellings))
    hint = Message("Did you mean {names}?", names=close) if close else None
    raise InputError(Place(), Message("there is no rule for the operator {name}", name=name), hint)


def bind(operator: Operator, case: Case) -> Call:
    labels = iter(operator.instances(case.inputs, case.input_instances).labels())
    inputs = [_info(tensor, the_input(next(labels))) if tensor else None for tensor in case.inputs]
    call = operator.bind(inputs, case.attrs, case.input_instances, case.output_instances)
    call.declared_outputs = [
        _info(tensor or CaseTensor(), f"declared_outputs[{k}]") for k, tensor in enumerate(case.declared_outputs)
    ]
    call.platform = case.platform
    return call


def given_range(tensor: CaseTensor, label: Words = "") -> list[Interval] | None:
    """The tensor's `min` and `max`, checked against each other and against its shape."""
    low, high = tensor.min, tensor.max
    if low == high and low in (None, [UNKNOWN_RANK]):
        return None
    found = Message("min {low} and max {high}", low=_given(low), high=_given(high))
    if low is None or high is None or len(low) != len(high) or len(low) != len(tensor.shape or low):
        raise Refusal(label, "a min and a max for each axis", found)
    bounds = [Interval(a, inf if b == UNBOUNDED else b) for a, b in zip(low, high, strict=True)]
    if not all(0 <= axis.low <= axis.high for axis in bounds):
        raise Refusal(label, "0 <= min <= max, where a max of -1 is no limit", found)
    for size, axis in zip(tensor.shape or (), bounds, strict=False):
        if isinstance(size, int) and size != DYNAMIC and not axis.low <= size <= axis.high:
            raise Refusal(label, Message("sizes within {found}", found=found), tensor.shape)
    return bounds


def _given(sizes: list[int] | None) -> object:
    return Message("missing") if sizes is None else sizes


def _info(tensor: CaseTensor, label: Words) -> TensorInfo:
    if (dtype := tensor.dtype and cann_dtype(plain(tensor.dtype))) is None:
        raise Refusal(label, "a dtype such as float16 or int64", repr(tensor.dtype))
    try:
        values = [value if isinstance(value, float) else _term(value) for value in tensor.value or ()]
        shape = _shape(tensor, label)
    except ExpressionError as error:
        raise Refusal(label, "integers or expressions", Message("something else: {error}", error=error)) from None
    count = None if shape is None or tensor.value is None else product(shape).constant
    if count is not None and count != len(values):
        raise Refusal(
            label,
            Message("{count} value(s), to fill the shape {shape}", count=count, shape=shape_text(shape)),
            len(values),
        )
    layout = plain(tensor.format).upper() or PLAIN_FORMAT
    return TensorInfo(shape, dtype, layout, None if tensor.value is None else tuple(values))


def _term(value: int | str) -> Expr:
    return integer(value) if isinstance(value, int) else simplify(parse(value))


def _shape(tensor: CaseTensor, label: Words) -> Shape | None:
    bounds = given_range(tensor, label)
    if tensor.shape is None and bounds is not None:
        sizes = [integer(DYNAMIC if axis.point is None else axis.point) for axis in bounds]
    elif tensor.shape is None:
        return None if tensor.value is None else (integer(len(tensor.value)),)
    else:
        sizes = list(map(_term, tensor.shape))
    if [size.constant for size in sizes] == [UNKNOWN_RANK]:
        return None
    return tuple(unknown(f"{label}:{axis}") if size.constant == DYNAMIC else size for axis, size in enumerate(sizes))
