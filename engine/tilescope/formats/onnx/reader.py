"""Reads an ONNX model: its main graph, and one function for each branch, loop body and local function.

External weights are never opened.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from msgspec import structs
from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, OperatorSetIdProto

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.limits import MAX_NESTING, MAX_NODES, MAX_RANK
from tilescope.formats.onnx import functions, values
from tilescope.formats.onnx.dimensions import Dimensions
from tilescope.formats.onnx.names import module_labels, text
from tilescope.graph.document import Document, Header
from tilescope.graph.model import Body, Function, GraphKind, Operation, Provenance, Tensor, TensorId, attribute_name
from tilescope.graph.onnx_terms import DOMAIN, FUNCTION, MICROSOFT, NODE, OMITTED_INPUTS, OMITTED_OUTPUTS, OPSET
from tilescope.graph.scope import Scope
from tilescope.symbolic import Kind, Shape, apply, runtime

_CUT_OFF = Message("The file may be cut off.")
_LOOPS = ("Loop", "Scan")
_PASSES_PER_LOOP = 3
"""About how often a loop's body is inferred."""


def read_onnx(data: bytes) -> Document:
    try:
        proto = onnx.ModelProto.FromString(data)
    except DecodeError:
        raise InputError(Place(), Message("it starts like an ONNX model, but cannot be decoded"), _CUT_OFF) from None
    if not proto.HasField("graph"):
        raise InputError(Place(), Message("it starts like an ONNX model, but holds no graph"), _CUT_OFF)
    model = _Model(proto)
    graphs = model.read()
    headers = [Header(name, GraphKind.MODEL, k, weight=graphs[name].weight) for k, name in enumerate(model.names)]
    scope = Scope(conditions=model.dimensions.assumptions())
    # With the file's bytes as its content, the document would keep every weight in memory.
    return Document(headers, lambda header: graphs[header.name].function, b"", scope=scope)


class _Graph(NamedTuple):
    function: Function
    weight: int
    """How many operations inference meets in it and in its bodies."""
    levels: int
    """How deep its bodies are nested."""


class _Model:
    """What all graphs of one file share."""

    def __init__(self, proto: onnx.ModelProto) -> None:
        self._proto = proto
        self.opsets = _opsets(proto.opset_import)
        if proto.ir_version < 3:  # Before operator sets had versions.
            self.opsets.setdefault(DOMAIN, 1)
        self.dimensions = Dimensions(_inputs(proto.graph))
        self.functions = {(_domain(f.domain), f.name, f.overload): f for f in proto.functions}
        self.graphs: dict[str, _Graph] = {}
        self.names: dict[str, None] = {}
        """Of the graphs, each before those in it."""
        self._uses: Counter[str] = Counter()
        self._variants: dict[Hashable, str] = {}

    def read(self) -> dict[str, _Graph]:
        producer = f"{text(self._proto.producer_name)} {text(self._proto.producer_version)}".strip()
        opsets = ", ".join(f"{domain} {version}" for domain, version in self.opsets.items())
        about = "Operator sets: {opsets}. Written by {producer}." if producer else "Operator sets: {opsets}."
        reader = _GraphReader(self, self._proto.graph, self.opsets, None, 0)
        reader.read(text(self._proto.graph.name) or "main", Message(about, opsets=opsets, producer=producer))
        return self.graphs

    def new_name(self, wanted: str) -> str:
        name = wanted
        while name in self.names:
            self._uses[wanted] += 1
            name = f"{wanted} {self._uses[wanted] + 1}"
        self.names[name] = None
        return name

    def called(self, function: FunctionProto, call: NodeProto, depth: int) -> Function:
        if (key := functions.variant(function, call)) not in self._variants:
            opsets = {**self.opsets, **_opsets(function.opset_import)}
            reader = _GraphReader(self, functions.as_graph(function, call), opsets, None, depth)
            about = Message("A local function of the domain {domain}.", domain=_domain(function.domain))
            self._variants[key] = reader.read(text(function.name), about).name
        return self.graphs[self._variants[key]].function


class _GraphReader:
    def __init__(
        self, model: _Model, graph: GraphProto, opsets: Mapping[str, int], outer: "_GraphReader | None", depth: int
    ) -> None:
        """`outer` reads the graph whose tensors this one can use. A local function has none."""
        _check_nesting(depth)
        self._model, self._graph, self._opsets, self._outer, self._depth = model, graph, opsets, outer, depth
        self._described = {text(info.name): info for info in (*graph.value_info, *graph.output)}
        self._inputs = _inputs(graph)
        self._results = {text(name) for node in graph.node for name in node.output}
        self._tensors: dict[TensorId, Tensor] = {}
        self._stated: dict[TensorId, Shape] = {}
        self._weight, self._levels = 1, 0
        self.captured: list[str] = []
        """The outer tensors that it reads, other than constants."""

    def read(self, wanted_name: str, about: Message) -> Function:
        name, graph = self._model.new_name(wanted_name), self._graph
        self._add_inputs()
        for proto in graph.initializer:
            self._add(values.constant(text(proto.name), proto))
        for sparse in graph.sparse_initializer:
            self._add(values.sparse_constant(text(sparse.values.name), sparse))
        nodes = [(number, node) for number, node in enumerate(graph.node) if not self._take_constant(node)]
        labels = module_labels([node for _, node in nodes])
        operations = [self._operation(*numbered, label) for numbered, label in zip(nodes, labels, strict=True)]
        outputs = tuple(text(info.name) for info in graph.output)
        self._capture(outputs)
        function = Function(
            name, self._tensors, operations, (*self._inputs, *self.captured), outputs, GraphKind.MODEL, about=about,
            stated=self._stated, provenance=Provenance.MODEL,
        )  # fmt: skip
        self._model.graphs[name] = _Graph(function, self._weight + len(operations), self._levels)
        return function

    def _add_inputs(self) -> None:
        dimensions = self._model.dimensions
        trip_counts = {text(node.input[0]) for node in self._graph.node if node.op_type == "Loop" and node.input}
        for name, info in self._inputs.items():
            if self._depth:
                self._add(values.typed_tensor(name, info, dimensions.of_result(name, info)))
                continue
            tensor = values.typed_tensor(name, info, dimensions.of_inputs[name])
            # A switch or a trip count decides shapes as a size does, so it can be set as one.
            if tensor.shape in ((), (1,)) and (tensor.dtype == "BOOL" or name in trip_counts):
                value = runtime.element_of(name, 0)
                tensor = structs.replace(
                    tensor, values=(apply(Kind.NE, value, 0) if tensor.dtype == "BOOL" else value,)
                )
            self._add(tensor)

    def _add(self, tensor: Tensor) -> None:
        if tensor.id in self._tensors:
            raise InputError(Place(tensor=tensor.id), Message("the model defines it twice"))
        if len(tensor.shape or ()) > MAX_RANK:
            raise InputError(Place(tensor=tensor.id), Message("its rank is above the limit of {n}", n=MAX_RANK))
        self._tensors[tensor.id] = tensor

    def _take_constant(self, node: NodeProto) -> bool:
        """A Constant node is an initializer by another name, and a quarter of a traced model's nodes."""
        if node.op_type != "Constant" or _domain(node.domain) != DOMAIN:
            return False
        if len(node.output) != 1 or len(node.attribute) != 1:
            cause = Message("a Constant needs one attribute and one output")
            raise InputError(Place(within=Message("node {name}", name=text(node.name))), cause)
        name = text(node.output[0])
        self._add(values.constant_of_attribute(name, node.attribute[0]))
        self._results.discard(name)
        return True

    def _capture(self, names: Iterable[str]) -> None:
        """Take the tensors that this graph does not define from the graphs around it. A constant is copied."""
        if (outer := self._outer) is None:
            return
        for name in names:
            if name and name not in self._tensors and name not in self._results:
                outer._capture([name])
                if name in outer._results or name in outer._inputs or name in outer.captured:
                    self.captured.append(name)
                    self._add(Tensor(name))
                elif name in outer._tensors:
                    self._add(outer._tensors[name])

    def _operation(self, number: int, node: NodeProto, label: str) -> Operation:
        domain = _domain(node.domain)
        if domain == DOMAIN and domain not in self._opsets:
            cause = Message("the model does not say which version of the standard operators it uses")
            raise InputError(Place(within="opset_import"), cause, _CUT_OFF)
        inputs, outputs = list(map(text, node.input)), list(map(text, node.output))
        self._capture(inputs)
        operands = list(filter(None, inputs))
        attributes = {
            attribute_name(text(found.name)): self._body(node, found, operands)
            if found.type == AttributeProto.GRAPH
            else values.attribute_value(found)
            for found in node.attribute
        }
        for key, names in ((OMITTED_INPUTS, inputs), (OMITTED_OUTPUTS, outputs)):
            if "" in names:
                attributes[key] = [position for position, name in enumerate(names) if not name]
        if domain in self._opsets:
            attributes[OPSET] = self._opsets[domain]
        if node.name:
            attributes[NODE] = text(node.name)
        if self._model.functions and (local := self._model.functions.get((domain, node.op_type, node.overload))):
            function = self._model.called(local, node, self._depth + 1)
            attributes[FUNCTION] = Body(FUNCTION, function.name, function)
            self._count(function, 1)
        for name in filter(None, outputs):
            self._add_result(name, is_foreign=domain not in (DOMAIN, MICROSOFT) and FUNCTION not in attributes)
        opcode = f"{domain}::{text(node.op_type)}"
        return Operation(number, opcode, tuple(operands), tuple(filter(None, outputs)), attributes, label=label)

    def _add_result(self, name: str, *, is_foreign: bool) -> None:
        info = self._described.get(name)
        shape = self._model.dimensions.of_result(name, info) if info else None
        if shape is not None and len(shape) <= MAX_RANK:
            self._stated[name] = shape
        # What a file says of a result is often stale or a placeholder, and under policy keep it would beat the rule.
        self._add(values.typed_tensor(name, info, shape if is_foreign else None))

    def _body(self, node: NodeProto, attribute: AttributeProto, operands: list[str]) -> Body:
        """Adds to `operands` the outer tensors that the body reads, which the node does not list."""
        graph, role = attribute.g, attribute_name(text(attribute.name))
        reader = _GraphReader(self._model, graph, self._opsets, self, self._depth + 1)
        about = Message("The {role} of {opcode}.", role=role, opcode=text(node.op_type))
        function = reader.read(f"{text(graph.name)} ({role})" if graph.name else role, about)
        self._count(function, _PASSES_PER_LOOP if node.op_type in _LOOPS else 1)
        listed = len(list(filter(None, node.input)))
        operands += [name for name in reader.captured if name not in operands[listed:]]
        captured = tuple(operands.index(name, listed) for name in reader.captured)
        has_index = node.op_type == "Loop" and graph.input
        index = self._model.dimensions.new_index(text(graph.input[0].name)) if has_index else ""
        return Body(role, function.name, function, captured, index)

    def _count(self, body: Function, passes: int) -> None:
        """A few functions that call each other many times can stand for any number of operations."""
        _, weight, levels = self._model.graphs[body.name]
        self._weight, self._levels = self._weight + passes * weight, max(self._levels, levels + 1)
        _check_nesting(self._levels)
        if self._weight > MAX_NODES:
            cause = Message("with its bodies written out, it has more than {limit:,} operations", limit=MAX_NODES)
            raise InputError(Place(), cause)


def _check_nesting(levels: int) -> None:
    if levels > MAX_NESTING:
        cause = Message("a function calls itself, or bodies are nested more than {limit} deep", limit=MAX_NESTING)
        raise InputError(Place(), cause)


def _domain(name: str) -> str:
    return DOMAIN if name in ("", "ai.onnx") else text(name)


def _opsets(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in imports}


def _inputs(graph: GraphProto) -> dict[str, onnx.ValueInfoProto]:
    """Older exporters list every weight as an input too."""
    weights = {proto.name for proto in (*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer))}
    return {text(info.name): info for info in graph.input if info.name not in weights}
