"""Put a frame, a chain of steps and perhaps a fault together."""

import random
from collections.abc import Sequence

from conformance.generator.builder import Builder, InapplicableError, require
from conformance.generator.faults import IN_CHAIN
from conformance.generator.frame import Frame, draw_block, write_block
from conformance.generator.model import DType, Fault, Kernel, Value
from conformance.generator.steps import ELEMENTWISE, STRUCTURAL, Step
from conformance.generator.steps.layout import compute
from conformance.generator.steps.reductions import reduce_axis

# Consecutive seeds take turns to feature each step, so that a modest number of kernels uses them all. Structural steps
# have more cases to get wrong, and get two turns.
FEATURED = (*STRUCTURAL, *ELEMENTWISE, *STRUCTURAL)
CHAINABLE = tuple(step for step in STRUCTURAL if not step.alone)
MAX_DRAFTS = 20_000
# A suite has one round of all the faults for this many correct kernels.
CORRECT_PER_ROUND = 60


def generate(seed: int, fault: Fault | str | None = None) -> Kernel:
    """The kernel of this seed: correct as regards valid shapes, or else with exactly one fault of the given kind."""
    planted = None if fault is None else Fault(fault)
    rng = random.Random(f"{seed} {planted}")
    featured = None if planted else FEATURED[seed % len(FEATURED)]
    for _ in range(MAX_DRAFTS):
        draft = _Draft(rng)
        try:
            draft.write(featured, planted)
        except InapplicableError:
            continue
        source, lines = draft.builder.render()
        parameters, reference = tuple(draft.builder.parameters), draft.builder.render_reference()
        return Kernel(seed, source, tuple(draft.steps), planted, lines, parameters, reference)
    raise RuntimeError(f"seed {seed}: no kernel fits {featured.name if featured else planted}")


def generate_suite(count: int, seed: int = 0) -> list[Kernel]:
    """`count` correct kernels from consecutive seeds, and then a few with each kind of fault.

    Only a faulty kernel shows what the compiler does with operands that disagree, or a size beyond its tile.
    """
    planted = [generate(seed + number, fault) for number in range(count // CORRECT_PER_ROUND) for fault in Fault]
    return [*(generate(seed + number) for number in range(count)), *planted]


class _Draft:
    """One try at a kernel. It is dropped as soon as something that it must hold does not fit."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.builder = Builder(rng)
        self.steps: list[str] = []

    def write(self, featured: Step | None, fault: Fault | None) -> None:
        block = featured.block(self.rng) if featured and featured.block else draw_block(self.rng)
        frame = Frame(self.builder, block, fault)
        alone = featured is not None and featured.alone
        value = frame.open(self.rng.choice((DType.F32, DType.F32, DType.F16)), may_unroll=not alone)
        if featured and alone:
            value = self._apply(featured, value)
            require(not any(axis.ragged for axis in value.axes))
        elif fault == Fault.LARGER_THAN_TILE:
            # Tiling that splits a view clamps each piece, which would mend the fault.
            self.builder.split_tiles = False
            value = self._chain(compute(self.builder, value), self.rng.randint(0, 3), ELEMENTWISE)
        else:
            value = self._middle(frame, value, featured)
        frame.declare_output(value)
        if frame.loops and not alone and self.builder.chance(0.18):
            self._branch(frame, value)
        else:
            frame.write(value)

    def _middle(self, frame: Frame, value: Value, featured: Step | None) -> Value:
        builder = self.builder
        value = self._chain(value, self.rng.randint(0, 2))
        if featured:
            value = self._apply(featured, value)
            if not any(axis.ragged for axis in value.axes) and builder.chance(0.1):
                extra = compute(builder, value)
                write_block(builder, builder.parameter(extra.axes, extra.dtype, "z"), extra, extra.axes)
        elif frame.fault in IN_CHAIN and frame.faulty_loop:
            value = IN_CHAIN[frame.fault](builder, value, frame.faulty_loop)
        value = self._chain(value, self.rng.randint(1, 2))
        for place, axis in enumerate(value.axes):
            if axis.ragged:
                value = reduce_axis(builder, value, place)
        return value

    def _apply(self, step: Step, value: Value) -> Value:
        value = step.apply(self.builder, value)
        self.steps.append(step.name)
        return value

    def _chain(self, value: Value, length: int, table: Sequence[Step] | None = None) -> Value:
        goal = len(self.steps) + length
        for _ in range(20 * length):
            step = self.rng.choice(table or self.rng.choice((ELEMENTWISE, CHAINABLE, CHAINABLE)))
            if result := self.builder.attempt(step.apply, value):
                value = result
                self.steps.append(step.name)
            if len(self.steps) == goal:
                break
        require(len(self.steps) == goal)
        return value

    def _branch(self, frame: Frame, value: Value) -> None:
        builder = self.builder
        test, numpy = frame.condition()
        for headers in ((f"if {test}:", f"if {numpy}:"), ("else:", "else:")):
            builder.emit(*headers)
            builder.depth += 1
            builder.tile_shape = ()
            frame.write(builder.convert(self._chain(value, 1, ELEMENTWISE), value.dtype))
            builder.depth -= 1
