"""Runs a kernel at a finding's witness, and finds the number that goes wrong."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tilescope.checks.findings import Code, Finding
from tilescope.diagnostics import Message, Place
from tilescope.execute.probing.experiment import PADDING, Experiment, Report, Settings
from tilescope.execute.probing.sources import results_of
from tilescope.execute.probing.tracing import Trace, trace_output
from tilescope.execute.probing.without_padding import combined_axes
from tilescope.execute.problems import Cause
from tilescope.execute.regions import first_element
from tilescope.execute.variables import slots_of
from tilescope.explain.effects.effect import Effect, Reduction, Reference
from tilescope.explain.effects.references import from_data_alone, from_round_sizes
from tilescope.explain.effects.writes import effect_of_write
from tilescope.graph.model import Function
from tilescope.graph.reach import consumers
from tilescope.graph.run import Run
from tilescope.rules.tile.numeric.interface import Sizes
from tilescope.rules.tile.numeric.rounding import is_float

_ELEMENTS_TRIED = 4096


def effect_of(run: Run, finding: Finding, report: Report | None = None) -> Effect:
    """Raises InputError for a kernel that cannot be run, or that is too large."""
    run = replace(run, chosen_pass=finding.pass_name or None)
    experiment = Experiment(run, finding.witness)
    execution, sizes = experiment.execution(report), finding.witness
    if finding.code in (Code.WRITE_OUTSIDE, Code.WRITE_COLLISION):
        found = effect_of_write(experiment, finding, report)
    elif finding.code in (Code.OUTPUT_GAP, Code.UNREAD_TAIL):
        found = _of_gap(experiment, finding, report)
    else:
        found = _of_poison(experiment, finding, report)
    if found:
        return found
    if finding.code is Code.UNREAD_TAIL:
        story = Message(
            "No output depends on the elements that are never read. No right number can be known, since the graph "
            "does not say what should be done with them."
        )
    elif finding.code is Code.EXCEEDS_TILE:
        story = Message(
            "The extra elements land in whatever lies beside the tile on the chip. The run does not model that, and "
            "stops at the tile's end. So neither the wrong number nor the right one can be known."
        )
    elif problem := next((problem for problem in execution.problems if problem.code.value == finding.code), None):
        story = Message(
            "The run confirms it: {problem}. At these sizes no number of an output depends on that, so there is no "
            "wrong number to show. On the chip, an access outside a tensor can still stop the kernel.",
            problem=problem,
        )
    else:
        story = Message("In a run on seeded inputs at these sizes, no number of an output is seen to go wrong.")
    return Effect(sizes, story)


def _of_poison(experiment: Experiment, finding: Finding, report: Report | None) -> Effect | None:
    execution = experiment.execution()
    if (poisoned := next(_poisoned_by(experiment, finding), None)) is None:
        return None
    name, element = poisoned
    cause = execution.cause(name, element)
    # Two operands that disagree both claim to be right, so skipping the difference could drop real data.
    right = None if finding.code is Code.OPERANDS_DISAGREE else from_data_alone(experiment, name, element, report)
    right = right or from_round_sizes(experiment, name, element, report)
    if right and right.number == float(execution.outputs[name][element]):
        # A large number never wins a minimum, nor survives every activation.
        experiment = Experiment(experiment.run, finding.witness, settings=Settings(padding=-PADDING))
    dtype = _dtype_read(experiment, cause) or execution.parameters[name].dtype
    story = Message(
        "{location}: {cause}. Such memory can hold any stale number. In this run it holds {padding:g}.",
        location=cause.location if cause else finding.place.opcode,
        cause=cause.what if cause else finding.message, padding=experiment.settings.padding if is_float(dtype) else 0,
    )  # fmt: skip
    reduction = _reduction(trace_output(experiment, name, element, report))
    unknown = Message("No right number can be known: the graph does not say which data was meant to be there.")
    wrong = float(experiment.execution().outputs[name][element])
    return Effect(finding.witness, story, name, element, wrong, right or Reference(None, unknown), reduction)


def _dtype_read(experiment: Experiment, cause: Cause | None) -> str:
    """Only floating-point padding holds the chosen number."""
    function = cause and _function(experiment, cause.location.place)
    operation = cause and function and function.operation_by_id.get(cause.location.place.operation or 0)
    return function.tensors[operation.inputs[0]].dtype if function and operation and operation.inputs else ""


def _function(experiment: Experiment, place: Place) -> Function | None:
    return next((p.function for p in experiment.executable.plans.values() if p.function.name == place.function), None)


def _poisoned_by(experiment: Experiment, finding: Finding) -> Iterator[tuple[str, Sizes]]:
    """The elements whose poison arose at the finding's operation or after it. Another fault has other elements."""
    execution, place = experiment.execution(), finding.place
    function = _function(experiment, place)
    operation = function and function.operation_by_id.get(place.operation or 0)
    after = set(consumers(function, operation)) if function and operation else None
    for name in execution.outputs:
        poisoned = np.argwhere(execution.poison(name))
        for element in map(tuple, poisoned[:: len(poisoned) // _ELEMENTS_TRIED + 1].tolist()):
            cause = execution.cause(name, element)
            at = cause and cause.location.place
            if not at or after is None or at.function != place.function or at.operation in after:
                yield name, element


def _reduction(trace: Trace) -> Reduction | None:
    if trace.mixture is None:
        return None
    event, element = trace.mixture
    axes = combined_axes(event.function, event.operation)
    if not event.step or not axes or len(axes[0]) != 1 or (block := event.step.read()).poison is None:
        return None
    line = tuple(slice(None) if axis in axes[0] else at for axis, at in enumerate(element))
    result = results_of(event.step)[0].data[tuple(0 if axis in axes[0] else at for axis, at in enumerate(element))]
    numbers, opcode = block.data[line].astype(np.float64), event.operation.opcode
    winner = int(numbers.argmax()) if "MAX" in opcode else int(numbers.argmin()) if "MIN" in opcode else None
    return Reduction(event.location, numbers.tolist(), (block.poison[line] != 0).tolist(), float(result), winner)


def _of_gap(experiment: Experiment, finding: Finding, report: Report | None) -> Effect | None:
    execution = experiment.execution()
    names = _written_parameters(experiment, finding) or [n for n, p in execution.parameters.items() if not p.is_read]
    gaps = ((name, ~execution.written(name)) for name in names if name in execution.outputs)
    if (gap := next(((name, mask) for name, mask in gaps if mask.any()), None)) is None:
        return None
    name, element = gap[0], first_element(gap[1])
    story = Message("Nothing writes this element, so it keeps whatever it held before the run.")
    unknown = Message("No right number can be known: the graph does not say what belongs there.")
    right = from_round_sizes(experiment, name, element, report) or Reference(None, unknown)
    return Effect(finding.witness, story, name, element, float(execution.outputs[name][element]), right)


def _written_parameters(experiment: Experiment, finding: Finding) -> list[str]:
    """The output that the finding names, if it names one."""
    function, tensor = _function(experiment, finding.place), finding.place.tensor
    slots = slots_of(function, tensor) if function and tensor is not None and tensor in function.outcasts else ()
    return [name for name, parameter in experiment.executable.parameters.items() if parameter.slot in slots]
