"""Whether a value holds data that is lost if the value is: data that was just loaded, and is kept nowhere else."""

from collections.abc import Collection

from tilescope.graph.model import TensorId
from tilescope.graph.scope import Loop
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import flow_of
from tilescope.kernel.site import Move, Site, VariableId
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import (
    symbol,
    variables,
)
from tilescope.symbolic.terms import subterms


def writes_new_data(kernel: Kernel, site: Site, move: Move, loop: Loop) -> bool:
    """Whether it writes what this iteration loaded, itself or through an accumulator that it started anew."""
    written = move.operation.inputs[0]
    if holds_new_data(site, written, loop, move.tensor):
        return True
    passed = {site.variable(each) for each in _sources(site, written, ()) if each in site.result.function.incasts}
    return any(_is_summed_anew(kernel, variable, loop) for variable in passed if variable and kernel.is_local(variable))


def _is_summed_anew(kernel: Kernel, variable: VariableId, loop: Loop) -> bool:
    writes, readers = kernel.writes.get(variable, []), {site for site, _ in kernel.reads.get(variable, ())}
    if not all(loop in site.result.scope.loops for site in (*readers, *(site for site, _ in writes))):
        return False
    starts = (site.result.scope.conditions for site, _ in writes if site not in readers)
    is_started = any(symbol(loop.index) not in variables(conditions) for conditions in starts)
    sums = ((site, move) for site, move in writes if site.result.scope.loops[-1] != loop and move.operation.inputs)
    return is_started and any(holds_new_data(site, move.operation.inputs[0], loop, move.tensor) for site, move in sums)


def holds_new_data(site: Site, tensor: TensorId, loop: Loop | None, target: TensorId | None = None) -> bool:
    """Whether it comes from data that was loaded, by this iteration if a loop is given, and is kept only in `target`.

    An accumulator that is also copied to an output in each iteration loses nothing. Nor does a fill.
    """
    function = site.result.function
    kept = {
        each.operation.inputs[0] for each in site.placements if each.tensor != target and site.variable(each.tensor)
    }
    # An unrolled body stores only its last copy of a state, which follows from the earlier ones.
    makers = {(op.source, op.callers, op.opcode) for each in kept for op in function.writers.get(each, ()) if op.source}
    kept.update(op.outputs[0] for op in site.live if (op.source, op.callers, op.opcode) in makers)
    sources = _sources(site, tensor, kept)
    # A scatter updates its tensor in place, so the result also holds what earlier iterations put there.
    if any(flow_of(op) is Flow.SCATTER for each in sources for op in function.writers.get(each, ())):
        return False
    if loop is None:
        return not sources.isdisjoint(function.incasts)
    views = (op for each in sources for op in function.writers.get(each, ()) if flow_of(op) is Flow.WINDOW)
    return symbol(loop.index) in set(subterms(at for op in views for at in op.expressions("offset") or ()))


def _sources(site: Site, tensor: TensorId, stops: Collection[TensorId]) -> set[TensorId]:
    found, pending = set[TensorId](), [tensor]
    while pending:
        if (tensor := pending.pop()) not in found and tensor not in stops:
            found.add(tensor)
            pending += (each for op in site.result.function.writers.get(tensor, ()) for each in op.inputs)
    return found
