"""An operator: its definition with its rules for shapes, dtypes and ranges."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from tilescope.diagnostics import Message
from tilescope.graph.dtypes import cann_dtype
from tilescope.graph.model import DYNAMIC, attribute_name
from tilescope.inference.context import Output
from tilescope.rules.cann.core.context import PLAIN_FORMAT, Call, TensorInfo, UnknownRankError
from tilescope.rules.cann.core.definition import Definition, Instances, Port, Presence
from tilescope.rules.families import Refusal, shape_text, the_input
from tilescope.symbolic import Expr, ExprLike, as_expr
from tilescope.symbolic.intervals import Interval

OneShape: TypeAlias = Sequence[ExprLike] | Output | None
Shapes: TypeAlias = OneShape | Sequence[OneShape]
"""One shape for every output, or a flat list with one for each, absent optional ones too. None is an unknown rank."""
Dtypes: TypeAlias = str | Sequence[str]
Range: TypeAlias = Sequence[Interval] | None
"""Bounds on each axis of one tensor. None where even the rank is not sure."""

ShapeRule: TypeAlias = Callable[[Call], Shapes]
DtypeRule: TypeAlias = Callable[[Call], Dtypes]
RangeRule: TypeAlias = Callable[[Call], Sequence[Range]]
T = TypeVar("T")


class Operator(NamedTuple):
    definition: Definition
    shape_rule: ShapeRule
    dtype_rule: DtypeRule | None
    """None where the definition says it all."""
    range_rule: RangeRule | None
    """None where the ranges follow from the shape rule."""
    example: str

    @property
    def formula(self) -> str:
        return " ".join((inspect.getdoc(self.shape_rule) or "").split("\n\n")[0].split())

    def instances(self, inputs: Sequence[object], counts: Sequence[int] | None) -> Instances:
        """Without counts, None among the inputs is an absent optional one."""
        ports, given = self.definition.inputs, sum(tensor is not None for tensor in inputs)
        return Instances.checked("input", ports, _implied_counts(ports, inputs) if counts is None else counts, given)

    def bind(
        self,
        inputs: Sequence[TensorInfo | None],
        attributes: Mapping[str, object],
        input_counts: Sequence[int] | None = None,
        output_counts: Sequence[int] | None = None,
    ) -> Call:
        """Match tensors and attributes with the definition."""
        definition, given = self.definition, [tensor for tensor in inputs if tensor is not None]
        instances = self.instances(inputs, input_counts)
        for label, tensor in zip(instances.labels(), given, strict=True):
            if any((size.constant or 0) < 0 for size in tensor.shape or ()):
                raise Refusal(the_input(label), "sizes of 0 or more, -1, or [-2] alone", shape_text(tensor.shape))
        call = Call(definition, given, instances, Instances((), ()), self._typed(attributes))
        if output_counts is None:
            output_counts = [_output_count(call, port) for port in definition.outputs]
        call.output_instances = Instances.checked("output", definition.outputs, output_counts, None)
        return call

    def _typed(self, attributes: Mapping[str, object]) -> dict[str, object]:
        declared = self.definition.attributes
        # A graph's reader has changed the spelling of names such as N.
        known = {attribute_name(name): attribute for name, attribute in declared.items()} | declared
        for name in attributes:
            if name not in known:
                raise Refusal(
                    Message("attributes"),
                    Message("only {names}", names=", ".join(declared)) if declared else Message("none"),
                    name,
                )
        return {known[name].name: known[name].checked(value) for name, value in attributes.items()}

    def shapes(self, call: Call) -> list[TensorInfo]:
        """Each output's shape, with its format and values where the rule gives them."""
        try:
            result = self.shape_rule(call)
        except UnknownRankError:
            result = None
        if isinstance(result, Sequence) and result and not isinstance(result[0], Expr | int):
            return [_output(call, shape) for shape in _present(call, list(result))]
        return [_output(call, result) for _ in call.output_instances.flat()]

    def dtypes(self, call: Call) -> list[str]:
        """Each output's dtype. It is empty where it depends on one that is not given."""
        if self.dtype_rule is None:
            return [_declared_dtype(call, port, instance) for port, instance in call.output_instances.flat()]
        result = self.dtype_rule(call)
        return [result] * sum(call.output_instances.counts) if isinstance(result, str) else _present(call, result)


def _implied_counts(ports: Sequence[Port], inputs: Sequence[object]) -> list[int]:
    kinds = [port.presence for port in ports]
    if Presence.DYNAMIC not in kinds:
        return [int(tensor is not None) for tensor in inputs]
    if len(kinds) - kinds.count(Presence.REQUIRED) > 1:
        raise Refusal(
            "input_instances",
            Message("a count for each of {names}", names=", ".join(port.name for port in ports)),
            Message("none"),
        )
    return [max(len(inputs) - len(ports) + 1, 0) if kind is Presence.DYNAMIC else 1 for kind in kinds]


def _output_count(call: Call, port: Port) -> int:
    if not port.counted_by:
        return 1
    is_attribute = port.counted_by in call.definition.attributes
    return call.integer(port.counted_by) if is_attribute else len(call.tensors(port.counted_by))


def _present(call: Call, results: Sequence[T]) -> list[T]:
    """The results without those of absent optional outputs."""
    ports, counts = call.output_instances
    wanted = [bool(n) for port, n in zip(ports, counts, strict=True) for _ in range(n or port.presence != "dynamic")]
    if len(results) != len(wanted):
        raise Refusal(
            Message("output {names}", names=", ".join(port.name for port in ports)),
            Message("{n} tensors", n=len(results)),
            len(wanted),
        )
    return [result for result, is_wanted in zip(results, wanted, strict=True) if is_wanted]


def _output(call: Call, result: object) -> TensorInfo:
    shape, rest = (result.shape, result) if isinstance(result, Output) else (result, Output(None))
    if shape is None:
        return TensorInfo(None, format=rest.format or PLAIN_FORMAT)
    if not isinstance(shape, Sequence):
        raise TypeError(f"the rule returned {shape!r}, which is no shape")
    # A constant input or an attribute may hold -1 for a size that is not known yet.
    sizes = tuple(call.unknown() if size.constant == DYNAMIC else size for size in map(as_expr, shape))
    return TensorInfo(sizes, format=rest.format or PLAIN_FORMAT, values=rest.values)


def _declared_dtype(call: Call, port: Port, instance: int) -> str:
    source, definition = port.dtype_from, call.definition
    if source in definition.attributes:
        return call.named_dtype(source)
    if source and all(source != given.name for given in definition.inputs):
        return cann_dtype(source) or ""
    tensors = call.tensors(source or 0) if definition.inputs else ()
    return tensors[instance if instance < len(tensors) else 0].dtype if tensors else ""
