"""From a case to the call that a rule sees."""

from difflib import get_close_matches

from tilescope.cann.case import UNKNOWN_RANK, Case, CaseTensor
from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.dtypes import cann_dtype
from tilescope.graph.model import DYNAMIC
from tilescope.rules.cann.context import PLAIN_FORMAT, Call, TensorInfo
from tilescope.rules.cann.operators import Operator
from tilescope.rules.cann.registry import OPERATORS
from tilescope.rules.families import Refusal
from tilescope.symbolic import Expr, ExpressionError, Shape, integer, parse, simplify, unknown


def find_operator(name: str) -> Operator:
    """The operator of that name, in any letter case."""
    spellings = {known.casefold(): known for known in OPERATORS}
    if found := OPERATORS.get(name) or OPERATORS.get(spellings.get(name.strip().casefold(), "")):
        return found
    close = ", ".join(spellings[known] for known in get_close_matches(name.casefold(), spellings))
    hint = Message("Did you mean {names}?", names=close) if close else None
    raise InputError(Place(), Message("there is no rule for the operator {name}", name=name), hint)


def bind(operator: Operator, case: Case) -> Call:
    inputs = [tensor and _info(tensor, f"inputs[{k}]") for k, tensor in enumerate(case.inputs)]
    call = operator.bind(inputs, case.attrs, case.input_instances, case.output_instances)
    call.declared_outputs = [
        _info(tensor or CaseTensor(), f"declared_outputs[{k}]") for k, tensor in enumerate(case.declared_outputs)
    ]
    call.platform = case.platform
    return call


def _info(tensor: CaseTensor, label: str) -> TensorInfo:
    if (dtype := tensor.dtype and cann_dtype(tensor.dtype)) is None:
        raise Refusal(label, "a dtype such as float16 or int64", repr(tensor.dtype))
    try:
        values = [value if isinstance(value, float) else _term(value) for value in tensor.value or ()]
        shape = _shape(tensor, label)
    except ExpressionError as error:
        raise Refusal(label, "integers or expressions", f"something else: {error}") from None
    layout = tensor.format.strip().upper() or PLAIN_FORMAT
    return TensorInfo(shape, dtype, layout, None if tensor.value is None else tuple(values))


def _term(value: int | str) -> Expr:
    return integer(value) if isinstance(value, int) else simplify(parse(value))


def _shape(tensor: CaseTensor, label: str) -> Shape | None:
    if tensor.shape is None and tensor.min is not None and tensor.max is not None:
        sizes = [integer(low if low == high else DYNAMIC) for low, high in zip(tensor.min, tensor.max, strict=False)]
    elif tensor.shape is None:
        return None if tensor.value is None else (integer(len(tensor.value)),)
    else:
        sizes = list(map(_term, tensor.shape))
    if [size.constant for size in sizes] == [UNKNOWN_RANK]:
        return None
    return tuple(unknown(f"{label}:{axis}") if size.constant == DYNAMIC else size for axis, size in enumerate(sizes))
