"""`python -m conformance --hunt N`: runs the hunt, and prints what it found."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from textwrap import indent

from conformance.compiler import require_compiler
from conformance.hunt.drawing import draw
from conformance.hunt.journal import remembered
from conformance.hunt.judging import Cause, cause
from conformance.hunt.quick_compiler import QuickCompiler
from conformance.hunt.search import Outcome, Shrunk, Tried, shrink_program, try_kernel
from conformance.hunt.trial import compiled
from conformance.hunt.written import written

PROGRESS_EVERY = 100
UNKNOWN = "no known bug"


def run_hunt(count: int, seed: int, cache: Path) -> int:
    """The exit status is 1 if Tilescope misses a miscompile, names another pass or gives a false alarm."""
    require_compiler()
    with QuickCompiler() as compiler:
        hunt = _Hunt(compiler, cache / "hunt")
        for line in (*hunt.random_kernels(range(seed, seed + count)), *hunt.upstream_fixes()):
            print(line)
    for failure in hunt.failures:
        print(f"FAILED: {failure}")
    return 1 if hunt.failures else 0


class _Hunt:
    def __init__(self, compiler: QuickCompiler, journal: Path) -> None:
        self._compiler, self._journal = compiler, journal
        self.failures: list[str] = []

    def random_kernels(self, seeds: range) -> Iterator[str]:
        outcomes: dict[Outcome, list[int]] = defaultdict(list)
        groups: dict[str, dict[int, Shrunk]] = defaultdict(dict)
        for number, seed in enumerate(seeds, 1):
            program = draw(seed)
            work = partial(try_kernel, self._compiler, program.source, lambda _run: program.calls)  # noqa: B023
            tried = self._judged(f"seed {seed}", remembered(self._journal, Tried, program.source, work))
            outcomes[tried.outcome].append(seed)
            if tried.outcome is Outcome.MISCOMPILED:
                shrinking = partial(shrink_program, self._compiler, program)
                shrunk = remembered(self._journal, Shrunk, program.source, shrinking)
                groups[self._group(f"seed {seed}, shrunk", shrunk.cause)][seed] = shrunk
            if number % PROGRESS_EVERY == 0:
                print(f"{number} of {len(seeds)} kernels", file=sys.stderr)
        yield f"random kernels: {len(seeds)}"
        for outcome in filter(outcomes.__contains__, Outcome):
            found = outcomes[outcome]
            yield f"  {outcome}: {len(found)}" + _seeds(found) * (outcome not in (Outcome.AGREES, Outcome.MISCOMPILED))
        for title, members in sorted(groups.items(), key=lambda group: -len(group[1])):
            smallest = min(members.values(), key=lambda shrunk: len(shrunk.source))
            yield f"\n{title}: {len(members)}{_seeds(list(members))}"
            yield f"  In the smallest, {smallest.cause.effect}:"
            yield indent(smallest.source[smallest.source.index("def ") :].rstrip(), "    ")

    def upstream_fixes(self) -> Iterator[str]:
        kernels = written("fixes.py").values()
        outcomes: Counter[Outcome] = Counter()
        yield f"\nkernels for upstream's fixes: {len(kernels)}"
        for kernel in kernels:
            tried = self._judged(kernel.name, try_kernel(self._compiler, kernel.source, kernel.calls_for, None))
            outcomes[tried.outcome] += 1
            if tried.outcome is Outcome.MISCOMPILED:
                with compiled(self._compiler, kernel.source, None) as run:
                    title = self._group(kernel.name, cause(run, kernel.calls_for(run)))
                yield f"  {kernel.subject} {kernel.name}: {title}; {tried.effect}"
            elif tried.outcome is not Outcome.AGREES:
                yield f"  {kernel.subject} {kernel.name}: {tried.outcome}; {tried.effect}"
        yield "  " + ", ".join(f"{outcome}: {count}" for outcome, count in outcomes.most_common())

    def _judged(self, name: str, tried: Tried) -> Tried:
        if tried.outcome is Outcome.MISCOMPILED and not tried.is_reported:
            self.failures.append(f"{name}: Tilescope misses that {tried.effect}")
        if tried.outcome is Outcome.AGREES and tried.is_reported:
            self.failures.append(f"{name}: Tilescope reports a miscompile that the hunt's own sizes do not show")
        if tried.outcome is Outcome.WRONG_AT_FIRST:
            self.failures.append(f"{name}: in the tensor graph, {tried.effect}")
        return tried

    def _group(self, name: str, found: Cause) -> str:
        if found.named != found.guilty:
            self.failures.append(f"{name}: {found.guilty} breaks it, and Tilescope names {found.named or 'no pass'}")
        return f"{found.guilty}, {found.bug or UNKNOWN}"


def _seeds(seeds: list[int]) -> str:
    return f" (seeds {', '.join(map(str, seeds[:12]))}{', …' * (len(seeds) > 12)})"
