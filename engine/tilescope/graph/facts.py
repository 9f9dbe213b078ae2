"""Small facts about a graph and its shapes."""

from collections.abc import Sequence
from math import prod

from tilescope.graph.model import DYNAMIC, NO_SUBGRAPH, Function, GraphKind, TensorId
from tilescope.language import N_

INT64_MAX = 2**63 - 1


def subgraphs_by_label(function: Function) -> dict[str, list[int]]:
    """Each semantic label's subgraph IDs, sorted. Empty labels and negative IDs are left out."""
    found: dict[str, set[int]] = {}
    for operation in function.operations:
        if operation.label and operation.subgraph >= 0:
            found.setdefault(operation.label, set()).add(operation.subgraph)
    return {label: sorted(ids) for label, ids in found.items()}


def is_partitioned(function: Function) -> bool:
    return any(operation.subgraph >= 0 for operation in function.operations)


def tensor_subgraph(function: Function, tensor: TensorId) -> int:
    """The ID that the file gives the tensor, else its first writer's, else its first reader's, else -1."""
    if function.tensors[tensor].subgraph >= 0:
        return function.tensors[tensor].subgraph
    for users in (function.writers, function.readers):
        for operation in users.get(tensor, ()):
            if operation.subgraph >= 0:
                return operation.subgraph
    return NO_SUBGRAPH


def tensor_role(function: Function, tensor: TensorId) -> str:
    """`incast`, `outcast` or `local`, by the function's own lists: a dump's `nodetype` is often stale."""
    return function.boundary.get(tensor, N_("local"))


def is_scratch(function: Function, tensor: TensorId) -> bool:
    """Whether the tensor is an operation's working space: a later output that nothing reads."""
    writers = function.writers.get(tensor)
    is_later = bool(writers and writers[0].outputs[0] != tensor)
    return is_later and function.kind is not GraphKind.MODEL and is_unread(function, tensor)


def is_unread(function: Function, tensor: TensorId) -> bool:
    return tensor not in function.readers and tensor not in function.boundary


def has_unknown_dimension(shape: Sequence[int]) -> bool:
    return DYNAMIC in shape


def size_product(sizes: Sequence[int]) -> int:
    """The product of the sizes. Raises OverflowError where an int64 would wrap."""
    total = prod(sizes)
    if not -INT64_MAX - 1 <= total <= INT64_MAX:
        raise OverflowError(f"the product of {list(sizes)} does not fit in an int64")
    return total


def element_count(shape: Sequence[int]) -> int:
    """0 for an empty shape, as in PyPTO, and -1 where a dimension or the rank is unknown."""
    if not shape:
        return 0
    return DYNAMIC if min(shape) < 0 else size_product(shape)
