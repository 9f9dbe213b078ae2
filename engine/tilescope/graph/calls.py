"""Follows a function's `sym_…` names and call parameters back to the kernel's inputs and loop indices."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from tilescope.graph.bodies import body_scopes
from tilescope.graph.model import Function, GraphKind, Operation, TensorId
from tilescope.graph.parameters import Parameters
from tilescope.graph.run import PROGRAM, Entry, Run
from tilescope.graph.scope import CallSite, Scope
from tilescope.symbolic import Expr, Shape, name_of, runtime, variables

_PARTITIONED = "After_SubgraphToFunction"


class _Call(NamedTuple):
    root: Function
    operation: Operation


def scopes_of(run: Run, function: Function) -> list[Scope]:
    """One scope for each place where the function runs. There is always at least one."""
    if run.is_single_file and (stated := run.stages[0].entries[0].read().scope):
        main = run.stages[0].entries[0]
        if function.kind is not GraphKind.MODEL or function.name == main.name:
            return [stated]
        return run.memo.get(body_scopes, lambda: body_scopes(main.load(), stated)).get(function.name, [stated])
    if function.kind is GraphKind.LEAF:
        return list(_leaf_scopes(run, function)) or [Scope()]
    scopes = _loop_scopes(run, function)
    if not uses_call_parameters(function):
        return scopes
    root = _root_of(run, function)
    arguments: dict[int | None, Mapping[str, Expr]] = {
        op.subgraph: _arguments(op) for op in (root.operations if root else ()) if op.is_call
    }
    sizes = _leaf_sizes(function, _as_partitioned(run, function), run.parameters)
    return [replace(scope, arguments=arguments, leaf_sizes=sizes) for scope in scopes]


def uses_call_parameters(function: Function) -> bool:
    shapes = {tensor.declared for tensor in function.tensors.values() if tensor.declared}
    return any(map(runtime.is_call_parameter, variables(size for shape in shapes for size in shape)))


def _loop_scopes(run: Run, function: Function) -> list[Scope]:
    return (run.program.scopes(function.magic) if run.program else []) or [Scope()]


def _leaf_scopes(run: Run, leaf: Function) -> Iterator[Scope]:
    calls = run.memo.get(_calls_by_callee, lambda: _calls_by_callee(run)).get(leaf.hash, [])
    sizes = _leaf_sizes(leaf, _as_partitioned(run, leaf), None) if calls else {}
    for root, operation in calls:
        for scope in _loop_scopes(run, root):
            yield replace(
                scope,
                call=CallSite(root.name, operation.id, operation.subgraph),
                arguments={None: _arguments(operation)},
                leaf_sizes=sizes,
                operands=dict(_operand_shapes(leaf, root, operation)),
            )


def _root_entries(run: Run) -> list[Entry]:
    """The execute graphs, as early as the run has them: only then are their tensors in the kernel's terms."""
    stages = run.stages[:1] if run.is_single_file else filter(None, map(run.find_stage, (_PARTITIONED, PROGRAM)))
    return next(filter(None, ([e for e in stage.entries if e.kind is GraphKind.ROOT] for stage in stages)), [])


def _calls_by_callee(run: Run) -> dict[str, list[_Call]]:
    """A root can call a leaf that was made for another function, so every root is searched."""
    found: dict[str, list[_Call]] = {}
    for root in (entry.load() for entry in _root_entries(run)):
        for operation in sorted(root.operations, key=lambda op: op.subgraph):
            found.setdefault(str(operation.attributes.get("callee")), []).append(_Call(root, operation))
    return found


def _root_of(run: Run, function: Function) -> Function | None:
    header = run.program.document.by_magic.get(function.magic) if run.program else None
    for entry in _root_entries(run):
        if entry.name == f"{function.name}_ROOT" or (entry.header and header and entry.header.magic == header.root):
            return entry.load()
    return None


def _as_partitioned(run: Run, function: Function) -> Function | None:
    """The same function before its sizes became `sym_…` names."""
    stage = None if run.is_single_file else run.find_stage(_PARTITIONED, "Begin_BlockGraph")
    # A leaf's or a root's file is named after the tile graph that it came from.
    family = function.name.rsplit("_", 2)[0] if function.kind in (GraphKind.LEAF, GraphKind.ROOT) else function.name
    entries = [entry for entry in (stage.entries if stage else ()) if entry.name.startswith(family)]
    for entry in sorted(entries, key=lambda entry: not entry.name.endswith(function.hash)):
        if (entry.kind or GraphKind.TILE) is function.kind and (earlier := entry.load()).magic == function.magic:
            return earlier
    return None


def _arguments(call: Operation) -> dict[str, Expr]:
    values = call.expressions("arguments") or ()
    return {name_of(runtime.argument(position)): value for position, value in enumerate(values, 1)}


def _leaf_sizes(function: Function, earlier: Function | None, parameters: Parameters | None) -> dict[str, Expr]:
    """`sym_M_dim_K` is axis K of tensor M as it was before, which a copy also keeps in its attributes."""
    sizes, whole = {}, {found.slot: found.tensor.declared for found in (parameters.tensors if parameters else ())}
    for tensor, writers in function.writers.items():
        before = earlier.tensors.get(tensor) if earlier else None
        shape = writers[0].expressions("valid_shape") or ()
        if function.kind is not GraphKind.LEAF and writers[0].attributes.get("is_copy_out"):
            # A copy out knows only the tile that it moves, and not the tensor that receives it.
            shape = whole.get(min(function.slots.get(tensor) or (-1,))) or ()
        shape = (before.declared if before else None) or shape
        sizes.update({f"sym_{tensor}_dim_{axis}": size for axis, size in enumerate(shape)})
    return sizes_of_dropped_loads(function) | sizes


def sizes_of_dropped_loads(leaf: Function) -> dict[str, Expr]:
    """To free memory, the scheduler can drop a load and make it again later. The new tile has the old one's sizes."""
    sizes = {}
    for load in (op for op in leaf.operations if op.opcode == "COPY_IN" and op.outputs):
        tile = leaf.tensors.get(load.outputs[0])
        for name, size in zip((tile and tile.declared) or (), load.expressions("valid_shape") or (), strict=False):
            owner = runtime.owner_of_leaf_size(name)
            if owner is not None and owner not in leaf.tensors and name not in variables([size]):
                sizes[name.name] = size
    return sizes


def _operand_shapes(leaf: Function, root: Function, call: Operation) -> Iterator[tuple[TensorId, Shape]]:
    """A leaf's incasts and outcasts describe its first call only. The root knows those of every call."""
    for formal, actual in ((leaf.incasts, call.inputs), (leaf.outcasts, call.outputs)):
        for inner, outer in zip(formal, actual, strict=True) if len(formal) == len(actual) else ():
            shape = root.tensors[outer].declared if outer in root.tensors else None
            if shape and not any(map(runtime.is_call_parameter, variables(shape))):
                yield inner, shape
