"""Compiles and checks a kernel's file again whenever it is saved."""

import logging
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from tilescope import api
from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Checked, Findings
from tilescope.compile import refusals
from tilescope.compile.checking import check_session, run_to_the_end
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Job, Session, run_source
from tilescope.compile.source import ALL_PASSES
from tilescope.diagnostics import Diagnostic, InputError
from tilescope.graph.run import Run
from tilescope.miscompiles.finding import lacks_its_pass

_POLL_SECONDS = 0.05
_KEPT_BUILDS = 3
"""A browser reads a run lazily, and can be a build or two behind."""


class Build(NamedTuple):
    """What one version of the file gave."""

    number: int
    time: datetime
    runs: dict[str, Run]
    """Where nothing compiled, those of the build before."""
    by_kernel: dict[str, Findings]
    findings: Findings
    problems: Sequence[Diagnostic] = ()
    """Refusals, and why the file stopped."""
    new: Sequence[Finding] = ()
    gone: Sequence[Finding] = ()
    is_stale: bool = False
    """Whether the runs are from an earlier version."""


class Watch:
    """Raises InputError if no kernel of the file compiles at first. `on_build` is called in another thread later."""

    def __init__(
        self, interpreter: Interpreter, job: Job, scratch: Path, on_build: Callable[[Session, Build], object]
    ) -> None:
        self.job, self.is_busy = job, False
        self._interpreter, self._scratch, self._on_build = interpreter, scratch, on_build
        self._stamps: dict[Path, object] = {job.source.file.absolute(): None}
        self._folders: list[Path] = []
        self._is_asked, self._is_stopped = threading.Event(), threading.Event()
        self.latest = Build(0, datetime.now(), {}, {}, Findings((), Checked("", "", 0, 0)))
        self._build()
        if not self.latest.runs:
            first = self.latest.problems[0]
            raise InputError(first.place, first.message, first.hint)

    def start(self, announce: Callable[[], object]) -> None:
        """`announce` is called whenever `latest` has changed."""
        threading.Thread(target=self._watch, args=[announce], daemon=True).start()

    def stop(self) -> None:
        self._is_stopped.set()

    def dump_all_passes(self) -> None:
        self.job, self.is_busy = self.job._replace(dumps=ALL_PASSES), True
        self._is_asked.set()

    def _watch(self, announce: Callable[[], object]) -> None:
        before = self._stamps
        while not self._is_stopped.wait(_POLL_SECONDS):
            now = _stamps_of(self._stamps)
            # An editor can save in several steps, so the files must be the same twice.
            if self._is_asked.is_set() or before == now != self._stamps:
                self._is_asked.clear()
                try:
                    self._build()
                    announce()
                except Exception:  # The next save must still be followed.
                    if not self._is_stopped.is_set():
                        logging.getLogger(__name__).exception("%s could not be checked", self.job.source)
            before = now

    def _build(self) -> None:
        self.is_busy, self._stamps = True, _stamps_of(self._stamps)
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            self.job.source.lines()
            session = run_to_the_end(
                self.job,
                lambda job, compute: run_source(self._interpreter, job, Path(tempfile.mkdtemp(dir=folder)), compute),
            )
            # A module with a syntax error is not among the imported ones.
            named = [Path(problem.at.file) for problem in session.problems if problem.at]
            self._stamps = _stamps_of([*session.imported, *named]) | self._stamps
            self.latest = self._described(session)
            self._on_build(session, self.latest)
        except InputError as error:
            self.latest = self._unchanged([error.diagnostic])
        finally:
            self.is_busy = False
        self._folders += [] if self.latest.is_stale else [folder]
        for old in [folder] if self.latest.is_stale else self._folders[:-_KEPT_BUILDS]:
            shutil.rmtree(old, ignore_errors=True)
        del self._folders[:-_KEPT_BUILDS]

    def _described(self, session: Session) -> Build:
        runs = {kernel.name: kernel.run for kernel in session.kernels if not kernel.refusal}
        problems = session.problems or ([] if runs else [refusals.no_calls(self.job.source)])
        diagnostics = [problem.as_error(session.name).diagnostic for problem in problems]
        if not runs:
            return self._unchanged(diagnostics)
        by_kernel, findings = check_session(session, self.job, api.check)
        if lacks_its_pass(findings) and self.job.dumps != ALL_PASSES:
            self.dump_all_passes()
        before = self.latest.findings if self.latest.runs else findings
        # A finding of a kernel that no longer compiles is not known to be gone.
        gone = [] if problems else _missing(before, findings)
        number = self.latest.number + 1
        return Build(number, datetime.now(), runs, by_kernel, findings, diagnostics, _missing(findings, before), gone)

    def _unchanged(self, problems: Sequence[Diagnostic]) -> Build:
        number = self.latest.number + 1
        return self.latest._replace(
            number=number, time=datetime.now(), problems=problems, new=(), gone=(), is_stale=True
        )


def _missing(findings: Sequence[Finding], others: Sequence[Finding]) -> list[Finding]:
    """Those that `others` lacks. Lines do not count, because an edit moves them."""
    unmatched = Counter((other.code, str(other.message)) for other in others)
    found = []
    for finding in findings:
        unmatched[key := (finding.code, str(finding.message))] -= 1
        if unmatched[key] < 0 and finding.code not in (Code.NEEDS, Code.INCOMPLETE_RUN):
            found.append(finding)
    return found


def _stamps_of(files: Iterable[Path]) -> dict[Path, object]:
    stamps: dict[Path, object] = dict.fromkeys(files)
    for file in stamps:
        with suppress(OSError):
            status = file.stat()
            stamps[file] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps
