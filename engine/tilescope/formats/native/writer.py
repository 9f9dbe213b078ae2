"""Writes any function in our own format, one tensor or operation to a line, so that a dump can be edited."""

import json
from collections import Counter

import msgspec

from tilescope.formats.native.schema import GraphRecord, LoopRecord, OperationRecord, TensorRecord
from tilescope.graph.model import LOST, Body, Function, Operation, Tensor, TensorId
from tilescope.graph.scope import Scope
from tilescope.symbolic import Expr, Printer, Shape, Simplifier


def write_native(function: Function, scope: Scope) -> str:
    function = scope.specialise(function)
    simplify, printer = Simplifier(), Printer()
    uses = Counter(tensor.name for tensor in function.tensors.values())

    def size(term: Expr) -> int | str:
        simple = simplify(term)
        return printer(simple) if simple.constant is None else simple.constant

    def sizes(shape: Shape | None) -> list[int | str] | None:
        return None if shape is None else list(map(size, shape))

    def name(tensor: TensorId) -> str:
        given = function.tensors[tensor].name if tensor in function.tensors else ""
        return given if uses[given] == 1 and given and tensor in function.boundary else _numbered(tensor)

    def tensor_record(tensor: Tensor) -> TensorRecord:
        shape: list[int | str] | None = None if tensor.shape is None else list(tensor.shape)
        unpadded = list(tensor.unpadded) if tensor.unpadded and tensor.unpadded != tensor.shape else None
        numbers = [value if isinstance(value, float) else value.constant for value in tensor.values or ()]
        values = None if tensor.values is None or None in numbers else [n for n in numbers if n is not None]
        return TensorRecord(shape, sizes(tensor.declared), tensor.dtype, tensor.memory, unpadded, tensor.format, values)

    def operation_record(op: Operation) -> OperationRecord:
        attrs = {key: sizes(op.expressions(key)) or (None if v is LOST else v) for key, v in op.attributes.items()}
        attrs |= {key: value.name for key, value in attrs.items() if isinstance(value, Body)}
        line = op.source.line if op.source and op.source.file == source else None
        inputs, outputs = list(map(name, op.inputs)), list(map(name, op.outputs))
        return OperationRecord(op.opcode, inputs, outputs, attrs, op.subgraph, op.label, line)

    files = Counter(op.source.file for op in function.operations if op.source)
    source = files.most_common(1)[0][0] if files else ""
    record = GraphRecord(
        tilescope=1,
        name=function.name,
        about=str(function.about),
        pypto=function.version.value,
        source=source,
        loops=[LoopRecord(p.index, size(p.end), size(p.begin), size(p.step)) for p in scope.loops if not p.runs_once],
        assume=[printer(simplify(condition)) for condition in scope.conditions],
        inputs=list(dict.fromkeys(map(name, function.incasts))),
        outputs=list(dict.fromkeys(map(name, function.outcasts))),
        tensors={name(tensor.id): tensor_record(tensor) for tensor in function.tensors.values()},
        operations=list(map(operation_record, function.operations)),
    )
    return _laid_out(msgspec.to_builtins(record))


def _numbered(tensor: TensorId) -> str:
    return tensor if isinstance(tensor, str) else f"#{tensor}"


def _laid_out(graph: dict[str, object]) -> str:
    def flat(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def field(key: str, value: object) -> str:
        if isinstance(value, dict) and value:
            return "{\n" + ",\n".join(f"    {flat(name)}: {flat(item)}" for name, item in value.items()) + "\n  }"
        if isinstance(value, list) and value and key == "operations":
            return "[\n" + ",\n".join(f"    {flat(item)}" for item in value) + "\n  ]"
        return flat(value)

    return "{\n" + ",\n".join(f"  {flat(key)}: {field(key, value)}" for key, value in graph.items()) + "\n}\n"
