"""A run pass by pass: how large its graphs are, which passes changed nothing, and where each finding first appears."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tilescope.checks.findings import Code, Finding
from tilescope.compare.matching import STRUCTURAL_KINDS
from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.graph.model import GraphKind
from tilescope.graph.run import Entry, Run, Stage
from tilescope.language import N_

_LANDMARKS = ("tensor", "tile", "block", "execute")


class Counts(NamedTuple):
    operations: int
    tensors: int


@dataclass
class Pass:
    """What is None has not been worked out yet. A refused run's last pass has no `after`."""

    number: int
    name: str
    before: Stage | None = None
    after: Stage | None = None
    counts: Counts | None = None
    growth: int = 0
    """In operations."""
    changed_files: int | None = None
    findings: Sequence[Finding] | None = None
    """The errors and warnings."""
    problem: Diagnostic | None = None
    """Why its files cannot be read."""

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage in (self.before, self.after) if stage]

    @property
    def can_be_checked(self) -> bool:
        """The first pass dumps only the program's entry, which computes nothing."""
        return any(entry.kind not in STRUCTURAL_KINDS for stage in self.stages for entry in stage.entries)


@dataclass
class Appearance:
    """Lines and IDs change from pass to pass, so findings with one code in one function count as one."""

    finding: Finding
    """As it first appeared."""
    first: Stage
    last: Stage
    is_from_start: bool
    """Whether the earliest graphs have it, so that no pass brought it in."""


def passes_of(run: Run) -> list[Pass]:
    passes: dict[str, Pass] = {}
    for stage in run.stages:
        match stage.name.split("_"):
            case ["Before" | "After" as side, number, name]:
                setattr(passes.setdefault(f"{number}_{name}", Pass(int(number), name)), side.lower(), stage)
    return list(passes.values())


def pass_around(run: Run) -> list[Stage]:
    """The Before and After of the chosen pass."""
    stages = next((found.stages for found in passes_of(run) if run.stage in found.stages), [])
    if len(stages) < 2:
        hint = Message("Give a second graph, or a run and a --pass that has both a Before and an After.")
        raise InputError(Place(run.name), Message("there is nothing to compare it with"), hint)
    return stages


def landmarks(run: Run, near: str = "") -> dict[str, Run]:
    """The Tensor, Tile, Block and Execute graphs that the run has, where possible of the function named `near`."""
    body, found = near.partition("_LEAF")[0].removesuffix("_ROOT"), {}
    for name in filter(run.find_stage, _LANDMARKS):
        graph = run.choose(name)
        akin = (entry for entry in graph.entries if f"{entry.name}_".startswith(f"{body}_"))
        found[name] = graph.choose(function=next(akin, graph.entry).name)
    return found


def stage_with(run: Run, function: str) -> Stage:
    """The chosen stage if it has the function, and else the default one, or the last that has it."""
    stages = (run.stage, run.default_stage, *run.stages[::-1])
    return next(stage for stage in stages if any(entry.name == function for entry in stage.entries))


def _fingerprint(entry: Entry) -> Hashable:
    content = entry.read().content
    return len(content), hash(content)


def _is_of_a_graph(finding: Finding) -> bool:
    """That a run broke off is no fault of its earlier passes."""
    return finding.severity is not Severity.NOTE and finding.code is not Code.INCOMPLETE_RUN


class Timeline:
    """Fills in as `work` is stepped through, so that a large run shows at once. Equal files are worked on once."""

    def __init__(self, run: Run, check: Callable[[Run], Sequence[Finding]]) -> None:
        self.passes = passes_of(run)
        self.appearances: dict[tuple[Code, str], Appearance] = {}
        self.last_checked: Stage | None = None
        self._run, self._check = run, check
        self._counts: dict[Hashable, Counts] = {}
        self._files: dict[Stage, dict[str, Hashable]] = {}
        self._findings: dict[Hashable, list[Finding]] = {}

    def work(self) -> Iterator[tuple[float, Message]]:
        """Gives the share that is done, and what comes next."""
        steps = [(N_("Reading pass {number:02}"), self._measure), (N_("Checking pass {number:02}"), self._examine)]
        for phase, (doing, step) in enumerate(steps):
            for done, found in enumerate(self.passes):
                yield (phase + done / len(self.passes)) / len(steps), Message(doing, number=found.number)
                try:
                    if not found.problem:
                        step(found)
                except InputError as error:
                    found.problem = error.diagnostic

    def _measure(self, found: Pass) -> None:
        counts = [self._count(stage) for stage in found.stages]
        found.counts, found.growth = counts[-1], counts[-1].operations - counts[0].operations
        if found.before and found.after:
            before, after = self._files[found.before], self._files[found.after]
            found.changed_files = sum(before.get(name) != after.get(name) for name in {*before, *after})

    def _count(self, stage: Stage) -> Counts:
        """Once there are leaves, the tile graph only repeats them, and they are what the passes work on."""
        files = self._files[stage] = {entry.name: _fingerprint(entry) for entry in stage.entries}
        lowered = [entry for entry in stage.entries if entry.kind in (GraphKind.LEAF, GraphKind.ROOT)]
        entries = lowered or stage.entries
        for entry in entries:
            if files[entry.name] not in self._counts:
                function = entry.load()
                self._counts[files[entry.name]] = Counts(len(function.operations), len(function.tensors))
        counts = [self._counts[files[entry.name]] for entry in entries]
        return Counts(sum(n.operations for n in counts), sum(n.tensors for n in counts))

    def _examine(self, found: Pass) -> None:
        findings = None
        for stage in found.stages:
            bodies = tuple(self._files[stage][e.name] for e in stage.entries if e.kind not in STRUCTURAL_KINDS)
            if not bodies:
                continue
            if bodies not in self._findings:
                everything = self._check(self._run.choose(stage.name))
                self._findings[bodies] = list(filter(_is_of_a_graph, everything))
            findings = self._findings[bodies]
            known = dict(self.appearances)  # A reader in another thread keeps a table that holds still.
            for finding in findings:
                new = Appearance(finding, stage, stage, self.last_checked is None)
                known.setdefault((finding.code, finding.place.function), new).last = stage
            self.appearances, self.last_checked = known, stage
        found.findings = findings
