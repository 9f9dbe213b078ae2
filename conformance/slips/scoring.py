"""Checks a kernel and its real faults with no options, and counts the faults that give a new error or warning."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from time import process_time
from typing import NamedTuple

import msgspec

import tilescope
from conformance.slips import store
from conformance.slips.edits import Kind
from conformance.slips.executing import Effect, Executed
from tilescope.checks.checker import check_run
from tilescope.checks.ignores import apply_ignores
from tilescope.diagnostics import Severity
from tilescope.graph.chips import DEFAULT_CHIP

TARGET = 0.9


class Alarm(msgspec.Struct, frozen=True):
    code: str
    is_error: bool
    line: str
    """With the file's name alone, which a mutant's copy keeps."""
    message: str


class Checked(msgspec.Struct, frozen=True):
    engine: str
    """A hash of the source that checked it."""
    verdict: str
    alarms: tuple[Alarm, ...]
    """The errors and warnings that name a fault. One that leaves the verdict undecided is not among them."""
    seconds: float


class Score(NamedTuple):
    name: str
    slip: store.Slip
    executed: Executed
    checked: Checked | None = None
    new: Sequence[Alarm] = ()

    def __str__(self) -> str:
        if self.checked is None:
            return f"{self.executed.effect}: {self.name}"
        codes = ", ".join(sorted({alarm.code for alarm in self.new}))
        return f"{f'caught by {codes}' if self.new else 'MISSED'}: {self.name} ({self.checked.seconds:.1f} s)"


@cache
def _engine() -> str:
    files = sorted(Path(tilescope.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def check(folder: Path) -> Checked:
    """The result is kept until the engine's source changes."""
    checked = store.load(folder / store.FINDINGS, Checked)
    if checked is None or checked.engine != _engine():
        engine, began = _engine(), process_time()
        run = tilescope.load(folder / store.RUN)
        findings = apply_ignores(check_run(run, (), DEFAULT_CHIP, None), run)  # Trying mends would change no alarm.
        alarms = tuple(
            Alarm(
                each.code.value, each.severity is Severity.ERROR, Path(str(each.source or "")).name, str(each.message)
            )
            for each in findings
            if each.severity is not Severity.NOTE and not each.code.check.leaves_undecided
        )
        checked = Checked(engine, findings.verdict.value, alarms, process_time() - began)
        store.save(folder / store.FINDINGS, checked)
    return checked


def new_alarms(original: Checked, mutant: Checked) -> list[Alarm]:
    """Other words at the same line are nothing new. An error in place of a warning is."""

    def is_known(alarm: Alarm) -> bool:
        alike = (old for old in original.alarms if (old.code, old.line) == (alarm.code, alarm.line))
        return any(old.is_error >= alarm.is_error for old in alike)

    return [alarm for alarm in mutant.alarms if not is_known(alarm)]


def summary(scores: Sequence[Score]) -> Iterator[str]:
    real = [score for score in scores if score.executed.effect is Effect.REAL]
    for score in real:
        if not score.new and score.checked:
            yield f"\nMissed: {score.name}, whose verdict is {score.checked.verdict}\n  {score.slip}"
            yield f"  At {score.executed.trial}: {score.executed.symptom}"
    yield f"\n{'Kind':22} {'Made':>5} {'Real':>5} {'Caught':>7}"
    for kind in (*Kind, "all"):
        made, faults = ([each for each in some if kind in (each.slip.kind, "all")] for some in (scores, real))
        caught = sum(bool(score.new) for score in faults)
        yield f"{kind:22} {len(made):5} {len(faults):5} {caught:7}" + (
            f" ({caught / len(faults):.0%})" if faults else ""
        )
    numbers = [score for score in real if score.executed.is_only_numbers]
    yield f"\nReal ones that show only as wrong numbers: {len(numbers)}, and {sum(bool(s.new) for s in numbers)} caught"
    for effect in Effect:
        if effect is not Effect.REAL:
            yield f"Not counted, as it {effect}: {sum(score.executed.effect is effect for score in scores)}"


def meets_target(scores: Sequence[Score]) -> bool:
    real = [score for score in scores if score.executed.effect is Effect.REAL]
    return bool(real) and sum(bool(score.new) for score in real) >= TARGET * len(real)
