"""Finds what a wrong element should be. A graph does not say what its author meant, so this is often not possible."""

from collections.abc import Iterator, Mapping

from tilescope.diagnostics import InputError, Message, listed
from tilescope.execute.probing.experiment import Experiment, Report
from tilescope.execute.probing.tracing import Trace, trace_output
from tilescope.execute.probing.without_padding import without_padding
from tilescope.execute.problems import Code
from tilescope.explain.effects.effect import Reference
from tilescope.rules.tile.numeric.interface import Array, Sizes
from tilescope.symbolic import Expr, name_of, runtime, variables
from tilescope.symbolic.terms import subterms

_ROUND_SIZES_TRIED = 4


def from_data_alone(experiment: Experiment, name: str, element: Sizes, report: Report | None) -> Reference | None:
    execution = experiment.execute(None, report, without_padding(experiment.executable))
    if execution.poison(name)[element]:
        return None
    reason = Message(
        "The right number comes from a second run, whose reductions skip all that holds no data. It assumes that the "
        "kernel has no other mistake."
    )
    return Reference(float(execution.outputs[name][element]), reason)


def from_round_sizes(experiment: Experiment, name: str, element: Sizes, report: Report | None) -> Reference | None:
    """A fault of the tail goes away at sizes that fill the last block.

    The element's number there counts only if it is made of input elements that exist at the witness too.
    """
    for sizes in _round_sizes(experiment):
        try:
            larger = Experiment(experiment.run, sizes, settings=experiment.settings)
        except InputError:
            continue
        if not all(_embed(array, larger.arrays[known]) for known, array in experiment.arrays.items()):
            continue
        execution = larger.execution(report)
        is_sound = all(problem.code is Code.OUTPUT_GAP for problem in execution.problems)
        is_sound = is_sound and execution.written(name)[element]
        if is_sound and _is_within(trace_output(larger, name, element, report), experiment.arrays):
            reason = Message(
                "The right number comes from a second run at {sizes}, where the kernel makes this element of the "
                "same input elements, with no fault.",
                sizes=listed(f"{size} = {n}" for size, n in sizes.items() if n != experiment.sizes[size]),
            )
            return Reference(float(execution.outputs[name][element]), reason)
    return None


def _round_sizes(experiment: Experiment) -> Iterator[dict[str, int]]:
    """The sizes that bound a loop, rounded up to a multiple of each constant in the loops' limits."""
    terms = experiment.executable.control_terms
    bounding = {name_of(term) for term in variables(terms) if not runtime.indexed_tensor(term)} & set(experiment.sizes)
    blocks = sorted({term.constant for term in subterms(terms) if term.constant and term.constant > 1}, reverse=True)
    for block in blocks[:_ROUND_SIZES_TRIED]:
        rounded = {experiment.sizes[name]: -(-experiment.sizes[name] // block) * block for name in bounding}
        # A size that equals one of them most likely has to stay equal.
        dynamic = (name for name in experiment.sizes if name in bounding or _is_dynamic(experiment, name))
        if any(before != after for before, after in rounded.items()):
            yield {name: rounded.get(experiment.sizes[name], experiment.sizes[name]) for name in dynamic}


def _is_dynamic(experiment: Experiment, name: str) -> bool:
    shapes = (parameter.shape or () for parameter in experiment.executable.parameters.values())
    return name in map(name_of, variables(size for shape in shapes for size in shape))


def _embed(small: Array, large: Array) -> bool:
    if fits := small.ndim == large.ndim and all(map(int.__le__, small.shape, large.shape)):
        large[tuple(map(slice, small.shape))] = small
    return fits


def _is_within(trace: Trace, arrays: Mapping[str, Array]) -> bool:
    """An operation that takes a size as a number, as a mean does, gives another result at other sizes."""
    computing = (found.event.operation for found in trace.contributions if found.event.step)
    if any(isinstance(value, Expr) and value.constant is None for op in computing for value in op.attributes.values()):
        return False
    return all(mask[tuple(map(slice, arrays[name].shape))].sum() == mask.sum() for name, mask in trace.inputs.items())
