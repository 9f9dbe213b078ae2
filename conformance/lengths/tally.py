"""Executes each kernel with lengths against NumPy, and compares its findings with those that its variant should get."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

import tilescope
from conformance.compiler import Compiled
from conformance.lengths.calls import calls_of
from conformance.lengths.design import Design, Variant

_TOLERANCE = 1e-4


def disagreement(run: tilescope.Run, design: Design, *, whole_blocks: bool, pass_name: str | None = None) -> str:
    """The first thing that goes wrong on numbers, or an empty text."""
    for call in calls_of(design, whole_blocks=whole_blocks):
        execution = tilescope.run(run, call.arguments, pass_name=pass_name)
        if not execution.ok:
            return f"at the lengths {call.lengths}: {execution.problems[0]}"
        if not np.allclose(execution.outputs.get("y", 0), call.expected, _TOLERANCE, _TOLERANCE):
            return f"at the lengths {call.lengths}: y differs from NumPy"
    return ""


def is_as_designed(run: tilescope.Run, design: Design) -> bool:
    """Whether the numbers bear the variant out. The checker has no part in this."""
    if design.variant.has_whole_blocks and disagreement(run, design, whole_blocks=True):
        return False
    return bool(disagreement(run, design, whole_blocks=False)) == (design.variant is not Variant.CORRECT)


@dataclass
class LengthTally:
    made: Counter[Variant] = field(default_factory=Counter)
    right: Counter[Variant] = field(default_factory=Counter)
    miscompiled: int = 0
    wrong: list[str] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)
    """Kernels that the compiler refuses, or whose numbers are not what their variant says."""

    def add(self, design: Design, compiled: Compiled) -> None:
        name = f"{design}, {compiled.source}"
        run = None if compiled.refusal else tilescope.load(compiled.output)
        if run is None or not is_as_designed(run, design):
            self.unusable.append(f"{name}: {compiled.refusal or 'the numbers do not bear it out'}")
            return
        findings = tilescope.check(run)
        alarms = [each for each in findings if each.severity != "note" and not each.code.check.leaves_undecided]
        if any(alarm.code == "miscompiled" for alarm in alarms) and self._is_miscompiled(run, design):
            self.miscompiled += 1
            alarms = [alarm for alarm in alarms if alarm.code != "miscompiled"]
        is_open = any(each.code.check.leaves_undecided for each in findings)
        found = min((alarm.severity.value for alarm in alarms), default="undecided" if is_open else "none")
        self.made[design.variant] += 1
        if found in design.variant.expected:
            self.right[design.variant] += 1
        else:
            codes = "".join(f"; {alarm.code} at line {alarm.source and alarm.source.line}" for alarm in alarms)
            self.wrong.append(f"{name}: expected {' or '.join(design.variant.expected)}, and got {found}{codes}")

    @staticmethod
    def _is_miscompiled(run: tilescope.Run, design: Design) -> bool:
        """In a faulty kernel NumPy cannot tell, so the finding counts neither for nor against the checker."""
        if design.variant.is_faulty:
            return True
        return bool(disagreement(run, design, whole_blocks=design.variant.has_whole_blocks, pass_name="last"))

    def lines(self) -> Iterator[str]:
        yield (
            f"lengths:  {self.right.total()} of {self.made.total()} kernels get their verdict; "
            f"{self.miscompiled} are also reported as miscompiled"
        )
        yield from (f"  {self.right[variant]} of {made}: {variant}" for variant, made in self.made.items())
        yield from (f"  wrong: {text}" for text in self.wrong)
        yield from (f"  not counted: {text}" for text in self.unusable)

    def failures(self) -> Iterator[str]:
        if self.wrong:
            yield "a kernel with lengths gets another verdict than it should"
        if self.unusable:
            yield "a kernel with lengths is refused, or its numbers are not those of its variant"
