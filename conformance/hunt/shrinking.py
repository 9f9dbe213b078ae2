"""Makes a failing program smaller, one change at a time, for as long as it still fails."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace

from conformance.generator.builder import InapplicableError
from conformance.hunt.program import Program
from conformance.hunt.steps import Elementwise, Fill, Join, Load, Product, Step, Window


def shrink(program: Program, fails: Callable[[Program], bool]) -> Program:
    """No single change makes the result smaller and keeps it failing. Each try costs a compilation."""
    tried = {program.source}
    vain: set[Hashable] = set()
    while True:
        # A change that did not help before seldom helps now, so it waits until nothing else is left.
        for change, smaller in sorted(_smaller(program), key=lambda each: (each[0] in vain, _weight(each[1]))):
            if smaller.source not in tried:
                tried.add(smaller.source)
                if fails(smaller):
                    program = smaller
                    break
                vain.add(change)
        else:
            return program


def _smaller(program: Program) -> Iterator[tuple[Hashable, Program]]:
    """The correct programs that one change gives."""
    for change, changed in _changes(program):
        with suppress(InapplicableError):
            if _weight(pruned := changed.pruned()) < _weight(program) and pruned.calls:
                yield change, pruned


def _weight(program: Program) -> tuple[int, int, int]:
    operations = sum(not isinstance(step, Load) for step in program.steps) + len(program.outputs)
    return operations, sum(bool(step.tile) for step in program.steps), len(program.source)


def _changes(program: Program) -> Iterator[tuple[Hashable, Program]]:
    """Each with a name that stays the same when other steps are removed."""
    steps, outputs = program.steps, program.outputs
    names = [replace(step, inputs=(), tile=()) for step in steps]

    def with_step(at: int, step: Step) -> Program:
        return replace(program, steps=(*steps[:at], step, *steps[at + 1 :]))

    yield "no option", replace(program, combines_axes=False)
    yield "no tiles", replace(program, steps=tuple(replace(step, tile=()) for step in steps))
    yield "static", replace(program, steps=tuple(map(_static, steps)))
    for place, at in enumerate(outputs if len(outputs) > 1 else ()):
        yield ("only", names[at]), replace(program, outputs=(at,))
        yield ("not stored", names[at]), replace(program, outputs=(*outputs[:place], *outputs[place + 1 :]))
    for at, step in enumerate(steps):
        yield ("loaded", names[at]), with_step(at, Load(program.types[at]))
        for operand in step.inputs:
            yield ("bypassed", names[at], names[operand]), _bypassed(program, at, operand)
        for number, simpler in enumerate(_simpler(step)):
            yield ("simpler", names[at], number), with_step(at, simpler)


def _bypassed(program: Program, at: int, operand: int) -> Program:
    def rewired(places: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(operand if place == at else place for place in places)

    steps = tuple(replace(step, inputs=rewired(step.inputs)) for step in program.steps)
    return replace(program, steps=steps, outputs=rewired(program.outputs))


def _static(step: Step) -> Step:
    if isinstance(step, Load):
        return replace(step, of=step.of.whole(), moves=False)
    return replace(step, of=step.of.whole()) if isinstance(step, Fill) else step


def _simpler(step: Step) -> Iterator[Step]:
    yield replace(step, tile=())
    match step:
        case Window():
            yield replace(step, alternates=False)
        case Elementwise():
            yield replace(step, formula="{} + 1.0", inputs=step.inputs[:1])
        case Product():
            yield replace(step, cube=(64, 64, 64), splits_k=False)
        case Join():
            for place in range(len(step.inputs)):
                yield replace(step, inputs=(*step.inputs[:place], *step.inputs[place + 1 :]))
