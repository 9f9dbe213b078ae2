"""Which extents a kernel is meant to cover, and whether it marks where one ends."""

from tilescope.caching import once_per_object
from tilescope.graph.reach import producers
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import flow_of
from tilescope.kernel.elements import elements_in
from tilescope.kernel.site import VariableId
from tilescope.kernel.whole import Kernel, Use
from tilescope.symbolic import Expr, variables


def walked_axes(kernel: Kernel, variable: VariableId) -> list[tuple[int, Expr]]:
    """The axes of an input, or of a reshape of one, whose size bounds a loop. Each must be read to its end."""
    reads, is_input = kernel.reads[variable], kernel.use(variable) is Use.INPUT
    site, move = reads[-1]
    if 0 in site.static(move.tensor) or not (is_input or _is_reshaped_input(kernel, variable)):
        return []
    found = []
    for axis, size in enumerate(site.limit(move.tensor)):
        terms = [size] if is_input else variables([size])
        # Where elements say what is read, the rest may be unused on purpose.
        is_fixed = not elements_in(read.end[axis] for _, read in reads if axis < len(read.size))
        if terms and kernel.free_sizes.issuperset(terms) and is_fixed:
            found.append((axis, size))
    return found


def _is_reshaped_input(kernel: Kernel, variable: VariableId) -> bool:
    (site, move), *others = kernel.writes[variable]
    function = site.result.function
    steps = [function.operation_by_id[each] for each in producers(function, move.operation)]
    sources = [site.variable(tensor) for op in steps for tensor in op.inputs if tensor in function.incasts]
    is_moved = all(op.opcode in ("VIEW", "RESHAPE", "ASSEMBLE") for op in steps)
    is_whole = any(op.attributes.get("is_inplace") for op in steps)
    return not others and is_moved and is_whole and all(each and kernel.use(each) is Use.INPUT for each in sources)


def ignores_tail_of(kernel: Kernel, length: Expr) -> bool:
    """Whether its elements only count the turns of loops, so that nothing marks where it ends in a block.

    A `where` may mask the tail, with a number that the dump does not hold.
    """
    named = set(elements_in([length]))
    used, has_mask = _in_operations(kernel)
    return not has_mask and used.isdisjoint(named - kernel.positions or named.intersection(kernel.element_before))


@once_per_object
def _in_operations(kernel: Kernel) -> tuple[frozenset[Expr], bool]:
    operations = [(site, op) for site in kernel.sites for op in site.live]
    sizes = {n for site, op in operations for n in site.result.shapes[op.outputs[0]].raw or ()}
    stated = {n for _, op in operations for name in op.attributes for n in op.expressions(name) or ()}
    return frozenset(variables([*sizes, *stated])), any(flow_of(op) is Flow.CHOICE for _, op in operations)
