"""Tries each seed's kernel, and shrinks those that the compiler breaks."""

from collections.abc import Callable, Sequence
from enum import StrEnum

from msgspec import Struct

from conformance.hunt.judging import Cause, cause, difference
from conformance.hunt.program import Call, Program
from conformance.hunt.quick_compiler import QuickCompiler, RefusedError
from conformance.hunt.shrinking import shrink
from conformance.hunt.trial import CANNOT_RUN, ENDS, breaking_pass, compiled, wrong
from tilescope import Run

_TO_SHRINK = tuple(name for name in ENDS if name != "InferDynShape")


class Outcome(StrEnum):
    AGREES = "right"
    MISCOMPILED = "miscompiled"
    REFUSED = "refused by the compiler"
    CANNOT_RUN = "the last graph cannot be run"
    WRONG_AT_FIRST = "already wrong as a tensor graph"


class Tried(Struct):
    outcome: Outcome
    effect: str = ""
    is_reported: bool = False
    """Whether Tilescope's own comparison, at sizes of its own, finds a difference."""


class Shrunk(Struct):
    source: str
    cause: Cause


def try_kernel(
    compiler: QuickCompiler,
    source: str,
    calls_for: Callable[[Run], Sequence[Call]],
    passes: tuple[str, ...] | None = ENDS,
) -> Tried:
    try:
        with compiled(compiler, source, passes) as run:
            calls = calls_for(run)
            if effect := wrong(run, None, calls):
                return Tried(Outcome.WRONG_AT_FIRST, effect)
            if (effect := wrong(run, "last", calls)).startswith(CANNOT_RUN):
                return Tried(Outcome.CANNOT_RUN, effect)
            return Tried(Outcome.MISCOMPILED if effect else Outcome.AGREES, effect, difference(run)[1] is not None)
    except RefusedError as error:
        return Tried(Outcome.REFUSED, str(error).splitlines()[0])


def shrink_program(compiler: QuickCompiler, program: Program) -> Shrunk:
    """The same pass must stay guilty, or a rare bug would shrink into a common one."""
    with compiled(compiler, program.source, None) as run:
        guilty = breaking_pass(run, program.calls)

    def fails(smaller: Program) -> bool:
        try:
            with compiled(compiler, smaller.source, (*_TO_SHRINK, guilty)) as run:
                effects = (wrong(run, stage, smaller.calls) for stage in (f"After_{guilty}", "last"))
                is_broken = all(effect and not effect.startswith(CANNOT_RUN) for effect in effects)
                return is_broken and not wrong(run, f"Before_{guilty}", smaller.calls)
        except RefusedError:
            return False

    smallest = shrink(program, fails)
    with compiled(compiler, smallest.source, None) as run:
        return Shrunk(smallest.source, cause(run, smallest.calls))
