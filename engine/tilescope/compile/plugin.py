"""`pytest --tilescope`: checks and computes each kernel that a test calls."""

import linecache
import sys
import tempfile
from collections import Counter
from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from tilescope import api
from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Findings, Verdict
from tilescope.compile import child, events
from tilescope.compile.checking import check_kernel
from tilescope.compile.computing import Computer
from tilescope.compile.interpreter import unusable
from tilescope.compile.session import CPU_NOTE, Kernel, Session
from tilescope.compile.source import TO_CHECK_AND_COMPUTE
from tilescope.diagnostics import Severity
from tilescope.graph.record import Argument
from tilescope.render import preconditions
from tilescope.render.findings import as_text

UNDECIDED = 3
_VERDICT = "tilescope"
"""The user property that takes a test's verdict to the report, and so across pytest-xdist's processes."""


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        if missing := child.missing_packages():
            error = unusable(events.Unusable(tuple(missing)), sys.executable, has_choice=False)
            raise pytest.UsageError(f"--tilescope: {error}")
        scratch = tempfile.TemporaryDirectory(prefix="tilescope-")
        config.add_cleanup(scratch.cleanup)
        self._session = Session("pytest", Path(scratch.name), Computer())
        self._findings: dict[Kernel, Findings] = {}
        self._arguments: dict[Kernel, set[tuple[Argument, ...]]] = {}
        """Those of the calls with which each kernel was last checked."""
        self._verdicts: Counter[object] = Counter()
        child.import_compiler(scratch.name)
        from tilescope.compile.child.interception import intercept

        intercept(self._answer, self._session.scratch, TO_CHECK_AND_COMPUTE._asdict(), computes=True)

    def _answer(self, event: child.Event) -> child.Event:
        reply: child.Event = msgspec.to_builtins(self._session.handle(msgspec.convert(event, events.JobEvent)))
        return reply

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        try:
            return (yield)
        except BaseException:
            self._judge(item, has_failed=True)
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        try:
            yield
        except BaseException as error:
            if not isinstance(error, (KeyboardInterrupt, pytest.exit.Exception)):
                self._judge(item, has_failed=True)
            raise
        self._judge(item, has_failed=False)

    def _judge(self, item: pytest.Item, *, has_failed: bool) -> None:
        """Fails or skips the test for what its kernels did. A test that failed by itself keeps its own failure."""
        __tracebackhide__ = True
        session = self._session
        checks = [self._check(kernel) for kernel in dict.fromkeys(session.called) if not kernel.refusal]
        cannot_run = session.cannot_run
        session.begin_again()
        faults = [f for found in checks for f in found if f.severity is not Severity.NOTE]
        doubts = [f for found in checks for f in found if f.code.check.leaves_undecided]
        if any(found.verdict is Verdict.FAILED for found in checks):
            item.user_properties.append((_VERDICT, Verdict.FAILED.value))
            texts = [as_text(fault, lambda at: linecache.getline(at.file, at.line)) for fault in faults]
            text = "\n\n".join([*texts, *filter(None, map(preconditions.as_text, checks))])
            if has_failed and not cannot_run:
                item.add_report_section("call", "tilescope", text)
                return
            raise pytest.fail.Exception(f"{_headline(faults[0])}\n\n{text}", pytrace=False) from None
        if cannot_run or (doubts and not has_failed):
            item.user_properties.append((_VERDICT, Verdict.UNDECIDED.value))
            reason = cannot_run[0] if cannot_run else _headline(doubts[0])
            raise pytest.skip.Exception(f"undecided: {reason}", _use_item_location=True)
        if checks:
            item.user_properties.append((_VERDICT, (Verdict.FAILED if has_failed else Verdict.PASSED).value))

    def _check(self, kernel: Kernel) -> Findings:
        """A test answers for its own calls only, so a kernel with preconditions is checked again for other calls."""
        calls = [
            call for called, call in zip(self._session.called, self._session.calls, strict=True) if called is kernel
        ]
        arguments = {call.arguments for call in calls}
        earlier = self._findings.get(kernel)
        is_about_calls = earlier is not None and (earlier.stated or preconditions.inferred(earlier))
        is_broken = any(found.code is Code.BROKEN_PRECONDITION for found in earlier or ())  # It names a call's line.
        if earlier is None or is_broken or (is_about_calls and arguments != self._arguments[kernel]):
            kernel.keep_only(calls)
            self._arguments[kernel] = arguments
            self._findings[kernel] = check_kernel(kernel, api.check)
            del kernel.run  # A suite has too many kernels to keep their graphs.
        return self._findings[kernel]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._verdicts.update(value for name, value in report.user_properties if name == _VERDICT)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if self._verdicts[Verdict.UNDECIDED] and session.exitstatus == pytest.ExitCode.OK and not is_worker:
            session.exitstatus = UNDECIDED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        counts = ", ".join(f"{self._verdicts[verdict]} {verdict}" for verdict in Verdict)
        terminalreporter.section("tilescope")
        terminalreporter.line(f"Tests that call a kernel: {counts}." if self._verdicts else "No test called a kernel.")
        if self._verdicts[Verdict.UNDECIDED]:
            terminalreporter.line("An undecided test is skipped. Add -rs to see why.")
        if self._verdicts:
            terminalreporter.line(CPU_NOTE)


def _headline(finding: Finding) -> str:
    place = f"{finding.source.file}:{finding.source.line}" if finding.source else finding.place.file
    return f"{place}: {finding.severity}[{finding.code}]: {finding.message}"
