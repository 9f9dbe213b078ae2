"""The tensors that pass between a kernel's functions, and which of them are its parameters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from tilescope.graph.model import DYNAMIC, Elements, Function, GraphKind, Operation, Tensor, TensorId
from tilescope.graph.parameters import Parameters
from tilescope.symbolic import Expr, Shape, integer, runtime, unknown
from tilescope.symbolic.terms import subterms

Slot: TypeAlias = int | str
"""Names one variable in all functions of a kernel."""

UPDATED_INPUT = {"INDEX_OUTCAST": 2, "INDEX_PUT": 0}
"""The opcodes whose output is one of their inputs, updated in place, and that input's position."""
_COMPUTED_INDEX = "op_emuop_get_tensor_data_index"


@dataclass(frozen=True)
class Parameter:
    name: str
    shape: Shape | None
    """None where the kernel never says its rank."""
    dtype: str
    slot: Slot | None = None
    """None for one of which the kernel uses only sizes or single elements."""
    is_read: bool = True
    is_written: bool = False
    values: Elements | None = None
    """Its elements, where the graph states them."""


@dataclass
class Variables:
    parameters: dict[str, Parameter] = field(default_factory=dict)
    doubtful: dict[str, Parameter] = field(default_factory=dict)
    """Tensors that are read and written, and that the dump does not show to be parameters. An array makes one so."""
    replaced: set[tuple[str, Slot]] = field(default_factory=set)
    """By function: the variables that it assigns as a whole, and which so get new memory each time."""
    shapes: dict[tuple[str, Slot], Shape] = field(default_factory=dict)
    """By function: the sizes of its incasts and outcasts."""
    computed: dict[int, Slot] = field(default_factory=dict)
    """For each scalar that is read from a computed tensor, the variable whose first element holds it."""


def slots_of(function: Function, tensor: TensorId) -> tuple[Slot, ...]:
    return function.slots.get(tensor) or (function.tensors[tensor].name or str(tensor),)


def whole_shape(tensor: Tensor, declared: Shape | None = None) -> Shape:
    """Its static shape, with the size that it declares where that is dynamic."""
    declared = declared or tensor.declared or ()
    return tuple(
        integer(n) if n != DYNAMIC else declared[axis] if axis < len(declared) else unknown(f"{tensor.id}:{axis}")
        for axis, n in enumerate(tensor.unpadded or tensor.shape or ())
    )


def terms_of(function: Function, operations: Iterable[Operation] | None = None) -> set[Expr]:
    """Every term in the operations' attributes and in their operands' valid shapes."""
    found: set[Expr] = set()
    for operation in function.operations if operations is None else operations:
        for name, value in operation.attributes.items():
            found.update((value,) if isinstance(value, Expr) else operation.expressions(name) or ())
        for tensor in (*operation.inputs, *operation.outputs):
            found.update(function.tensors[tensor].declared or () if tensor in function.tensors else ())
    return found


def find_variables(
    functions: Sequence[Function], control_terms: Iterable[Expr], stated: Parameters | None
) -> Variables:
    """From a kernel's earliest graphs, and from the limits and conditions of its loops."""
    found = Variables()
    terms = list(subterms({*control_terms, *(term for function in functions for term in terms_of(function))}))
    named = {name for term in terms if (name := runtime.sized_tensor(term) or runtime.indexed_tensor(term))}
    for function in functions:
        _note_outcasts(function, found)
    candidates = list(_candidates(functions, set(found.computed.values())))
    candidates = [p for p in candidates if not (stated and p.slot is not None and stated.is_local(p.slot))]
    if stated and stated.names:
        candidates = [replace(p, name=stated.names[p.slot]) for p in candidates if isinstance(p.slot, int)]
        named.update(p.name for p in candidates)
    certain = [p for p in candidates if p.name in named or p.is_read != p.is_written or not isinstance(p.slot, int)]
    # The compiler numbers the parameters before the kernel's own tensors.
    last = max((p.slot for p in certain if isinstance(p.slot, int)), default=-1)
    for parameter in candidates:
        is_parameter = parameter in certain or (isinstance(parameter.slot, int) and parameter.slot < last)
        (found.parameters if is_parameter else found.doubtful).setdefault(parameter.name, parameter)
    ranks = {name: len(term.args) - 1 for term in terms if (name := runtime.indexed_tensor(term))}
    for name in sorted(named.difference(found.parameters)):
        shape = tuple(runtime.size_of(name, axis) for axis in range(ranks[name])) if name in ranks else None
        found.parameters[name] = Parameter(name, shape, "INT32" if name in ranks else "", is_read=name in ranks)
    return found


def _candidates(functions: Sequence[Function], excluded: set[Slot]) -> Iterator[Parameter]:
    tensors: dict[Slot, tuple[Tensor, Shape]] = {}
    read: set[Slot] = set()
    written: set[Slot] = set()
    for function in functions:
        for ids, used in ((function.incasts, read), (function.outcasts, written)):
            for tensor in (function.tensors[id] for id in ids if id in function.tensors):
                used.update(slots := slots_of(function, tensor.id))
                tensors.setdefault(min(slots), (tensor, whole_shape(tensor)))
    for slot in sorted(
        (slot for slot in tensors if slot not in excluded), key=lambda s: s if isinstance(s, int) else 0
    ):
        tensor, shape = tensors[slot]
        name = tensor.name or (tensor.id if isinstance(tensor.id, str) else f"tensor_{slot}")
        yield Parameter(name, shape, tensor.dtype, slot, slot in read, slot in written, tensor.values)


def _note_outcasts(function: Function, found: Variables) -> None:
    for tensor in function.boundary.keys() & function.tensors.keys():
        for slot in slots_of(function, tensor):
            found.shapes[function.name, slot] = whole_shape(function.tensors[tensor])
    for tensor in function.outcasts if function.kind is GraphKind.TENSOR else ():
        writers, slots = function.writers.get(tensor, ()), slots_of(function, tensor)
        sources = [
            source for writer in writers for t in writer.inputs[:1] for source in function.writers.get(t, ())
        ]  # fmt: skip
        numbers = [n for op in (*writers, *sources) if isinstance(n := op.attributes.get(_COMPUTED_INDEX), int)]
        if numbers:
            found.computed[numbers[0]] = min(slots)
        elif not any(writer.attributes.get("dassemble") or writer.opcode != "ASSEMBLE" for writer in writers):
            found.replaced.update((function.name, slot) for slot in slots)
