"""A small picture of what leads to one tensor, and of what reads it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

import graphviz

from tilescope.compare.diff import Verb
from tilescope.graph.model import Function, Operation, Tensor, TensorId
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.diff.changes import node_title
from tilescope.render.diff.picture import FILLS, blank
from tilescope.render.text import printable

_STEPS_BACK, _WRITERS, _MOST = 2, 3, 6
_PLAIN = "#f4f5f8"
_SELECTED = {False: "#1a9e6e", True: "#e5484d"}


def neighbourhood_dot(
    function: Function, selected: TensorId, sizes: Mapping[TensorId, Sequence[int]],
    changed: Collection[tuple[object, Verb]], *, is_wrong: bool,
) -> str:  # fmt: skip
    """`sizes` are the valid shapes that are known. The `changed` operations and tensors get a colour and a word."""
    operations = list(islice(_around(function, selected), _MOST))
    marked = {(type(node), node.id): verb for node, verb in changed if isinstance(node, Operation | Tensor)}
    picture = blank()
    picture.graph_attr["rankdir"] = "LR"

    def add(name: str, node: Operation | Tensor, lines: list[str], **look: str) -> None:
        verb = marked.get((type(node), node.id))
        texts = (graphviz.escape(printable(wording.tail(text, 24))) for text in (*lines, *([_(verb)] if verb else [])))
        picture.node(name, graphviz.nohtml("\\n".join(texts)), fillcolor=FILLS[verb] if verb else _PLAIN, **look)

    ends = dict.fromkeys([selected, *(tensor for op in operations for tensor in (*op.inputs[:3], *op.outputs[:1]))])
    names = {tensor: f"t{number}" for number, tensor in enumerate(ends) if tensor in function.tensors}
    for id, name in names.items():
        tensor = function.tensors[id]
        shape = wording.sizes_text(sizes[id]) if id in sizes else ""
        frame = {"color": _SELECTED[is_wrong], "penwidth": "3"} if id == selected else {}
        add(name, tensor, [node_title(tensor), *filter(None, [shape])], style="filled", **frame)
    for number, operation in enumerate(operations):
        add(f"o{number}", operation, [operation.opcode, str(operation.id)], style="filled,rounded")
        picture.edges((names[tensor], f"o{number}") for tensor in dict.fromkeys(operation.inputs) if tensor in names)
        picture.edges((f"o{number}", names[tensor]) for tensor in operation.outputs if tensor in names)
    return str(picture.source)


def _around(function: Function, selected: TensorId) -> Iterator[Operation]:
    """The nearest first."""
    tensors, seen = [selected], set[int]()
    for step in range(_STEPS_BACK):
        writers = [op for tensor in tensors for op in function.writers.get(tensor, ())[:_WRITERS]]
        for operation in (*writers, *function.readers.get(selected, ())[: int(step == 0)]):
            if operation.id not in seen:
                seen.add(operation.id)
                yield operation
        tensors = [tensor for operation in writers for tensor in operation.inputs]
