"""A case as one of our own graphs, with one operation."""

import msgspec

from tilescope.cann.answer import sizes_json
from tilescope.cann.case import Case
from tilescope.diagnostics import Message
from tilescope.formats.native.schema import GraphRecord, OperationRecord, TensorRecord
from tilescope.rules.cann.core.context import Call, TensorInfo
from tilescope.rules.cann.core.definition import Presence
from tilescope.rules.families import Refusal, the_input


def graph_text(case: Case, call: Call) -> str:
    """A graph has no ranges, so a size that has only a range is -1 there."""
    inputs = call.input_instances.labels()
    outputs = [f"{label} (new)" if label in inputs else label for label in call.output_instances.labels()]
    tensors = {label: _input(label, tensor) for label, tensor in zip(inputs, call.inputs, strict=True)}
    for label, declared in zip(outputs, call.declared_outputs, strict=False):
        tensors[label] = TensorRecord(dtype=declared.dtype, format=declared.graph_format)
    attributes = dict(case.attrs) | ({"platform": case.platform} if case.platform else {})
    for name, instances in (("input_instances", call.input_instances), ("output_instances", call.output_instances)):
        if any(port.presence is not Presence.REQUIRED for port in instances.ports):
            attributes[name] = list(instances.counts)
    operation = OperationRecord(call.name, inputs, outputs, attributes)
    graph = GraphRecord(tilescope=1, name=call.name, outputs=outputs, tensors=tensors, operations=[operation])
    return msgspec.json.format(msgspec.json.encode(graph)).decode() + "\n"


def _input(label: str, tensor: TensorInfo) -> TensorRecord:
    values = [value if isinstance(value, float) else value.constant for value in tensor.values or ()]
    if None in values:
        raise Refusal(the_input(label), "values that are numbers, since a graph holds no others", Message("names"))
    numbers = None if tensor.values is None else [value for value in values if value is not None]
    return TensorRecord(sizes_json(tensor.shape), dtype=tensor.dtype, format=tensor.graph_format, value=numbers)
