"""Whether the results still agree after each pass, at the sizes that a check chose."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from enum import Enum, auto

from tilescope.checks.findings import Code
from tilescope.checks.verdict import Findings
from tilescope.diagnostics import InputError, Message
from tilescope.graph.run import Run, Stage
from tilescope.miscompiles.finding import Miscompiled

_MAX_TRIALS = 4


class Result(Enum):
    AGREES = auto()
    WRONG = auto()
    UNKNOWN = auto()


class Progression:
    """Fills in as `work` is stepped through. Equal files are run once."""

    def __init__(self, run: Run, check: Callable[[], Findings]) -> None:
        self._run, self._check = run, check
        self.finding: Miscompiled | None = None
        self.bounds: Sequence[Mapping[str, int]] = ()
        self.results: dict[str, Result] = {}
        """By stage."""
        self.causes: dict[str, Message] = {}
        """Why a stage was not run."""
        self.obstacle: Message | None = None
        """Why none was."""
        self.is_done = False

    def work(self) -> Iterator[float]:
        """Gives the share that is done."""
        yield 0.0
        try:
            yield from self._run_each(self._check())
        except InputError as error:
            self.obstacle = error.diagnostic.message
        self.is_done = True

    def _run_each(self, findings: Findings) -> Iterator[float]:
        # The solver and the executor are imported only once a page asks for results.
        from tilescope.miscompiles.checking import why_not_compared

        if (compared := findings.checked.compared) is None:
            self.obstacle = why_not_compared(findings)
            return
        from tilescope.miscompiles.repairs import is_right
        from tilescope.miscompiles.trials import Tester

        self.finding = next((found for found in findings if isinstance(found, Miscompiled)), None)
        repaired = [found.witness for found in findings if found.code is Code.REPAIRED]
        self.bounds = [self.finding.bound] if self.finding else [*repaired, *compared.bounds][:_MAX_TRIALS]
        tester = Tester(self._run, compared.facts)
        trials, known = [tester.trial(bound) for bound in self.bounds], dict[Hashable, Result]()
        for done, stage in enumerate(link.stage for link in tester.chain[1:]):
            yield done / len(tester.chain)
            try:
                # Until the compiler has worked out the valid shapes, the executor does, so that counts too.
                key = tester.graphs(stage).has_final_shapes, *_fingerprints(stage)
                if key not in known:
                    is_same = all(is_right(tester, stage, trial) for trial in trials)
                    known[key] = Result.AGREES if is_same else Result.WRONG
                result = known[key]
            except InputError as error:
                result, self.causes[stage.name] = Result.UNKNOWN, error.diagnostic.message
            self.results = self.results | {stage.name: result}  # A reader in another thread keeps what it has.

    @property
    def first_wrong(self) -> str | None:
        """The stage from which the result stays wrong."""
        return self.finding.stages[1] if self.finding else None

    def is_repaired(self, stage: str) -> bool:
        """Whether the result is wrong there, and right again later."""
        results = list(self.results.items())
        later = results[results.index((stage, Result.WRONG)) :] if self.results.get(stage) is Result.WRONG else ()
        return any(result is Result.AGREES for _stage, result in later)


def _fingerprints(stage: Stage) -> Iterator[Hashable]:
    return (hash(entry.read().content) for entry in stage.entries)
