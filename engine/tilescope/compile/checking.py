"""One verdict for all the kernels that a file calls."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from time import monotonic
from typing import NamedTuple

from tilescope.checks.findings import Code, Finding
from tilescope.checks.ignores import IGNORED, sharing_ignores
from tilescope.checks.verdict import Checked, Compared, Findings, LeftOut, Stated
from tilescope.compile import refusals
from tilescope.compile.refusals import Problem
from tilescope.compile.session import Compute, Job, Kernel, Session
from tilescope.compile.source import COMPUTED_PASS
from tilescope.diagnostics import InputError, Message, Place, Plural
from tilescope.graph.model import SourceLine
from tilescope.graph.run import Run

Check = Callable[[Run], Findings]

_EXPLAIN_A_REFUSAL = (Code.TILE_TOO_LARGE, Code.UNALIGNED, Code.SIZE_OVERFLOW)
_MEND_AND_REPEAT = Message("The kernel was not checked. Correct this, and check again.")
_LATER_KERNELS = Message("A kernel that the file calls after this point was not checked.")


class Outcome(NamedTuple):
    by_kernel: dict[str, Findings]
    findings: Findings
    """Those of all kernels, and of the file itself."""


def run_to_the_end(job: Job, run: Callable[[Job, Compute | None], Session]) -> Session:
    """Kernels are not computed, unless the file stops for lack of their results. Then it is run a second time."""
    session = run(job, None)
    has_raised = session.status > 0 and not session.unavailable
    if not has_raised or not session.lacks_results or any(kernel.refusal for kernel in session.kernels):
        return session
    from tilescope.compile.computing import Computer

    passes = job.dumps.passes and (*job.dumps.passes, COMPUTED_PASS)
    again = run(job._replace(dumps=job.dumps._replace(passes=passes)), Computer(deadline=monotonic() + job.timeout))
    return again if len(again.called) >= len(session.called) else session


def check_session(session: Session, job: Job, check: Check, kernels: Iterable[Kernel] | None = None) -> Outcome:
    by_kernel = sharing_ignores({kernel.name: check_kernel(kernel, check) for kernel in (kernels or session.kernels)})
    problems = session.obstacles or ([] if session.kernels else [refusals.no_calls(job.source)])
    own = [_finding(Code.UNDECIDED, problem, session.name, _LATER_KERNELS) for problem in problems]
    distinct: dict[object, Finding] = {}
    for finding in (*(finding for findings in by_kernel.values() for finding in findings), *own):
        distinct.setdefault(identity(finding), finding)
    accounts = [findings.checked for findings in by_kernel.values()]
    left_out = list(_merged(each for account in accounts for each in account.left_out))
    if session.obstacles:
        left_out.append(LeftOut("rest-of-file", 1, Message("the rest of the file, because it stopped early")))
    passes = {account.pass_name for account in accounts if account.pass_name}
    compared = [account.compared for account in accounts if account.compared]
    checked = Checked(
        session.name,
        passes.pop() if len(passes) == 1 else "",
        sum(account.functions for account in accounts),
        sum(account.operations for account in accounts),
        tuple(left_out),
        Compared(compared[0].stage, tuple(bound for each in compared for bound in each.bounds)) if compared else None,
    )
    lines = {line for findings in by_kernel.values() for line in findings.lines}
    stated = _with_all_calls(each for findings in by_kernel.values() for each in findings.stated)
    return Outcome(by_kernel, Findings(distinct.values(), checked, lines, stated))


def check_kernel(kernel: Kernel, check: Check) -> Findings:
    """Of a refused kernel only a part was dumped. It is checked only for what can explain the refusal."""
    if kernel.refusal is None:
        return check(kernel.run)
    try:
        found = check(kernel.run)
        causes = [finding for finding in found if finding.code in _EXPLAIN_A_REFUSAL]
        ignored = [each for each in found.checked.left_out if each.kind == IGNORED]
    except InputError:  # The compiler can refuse a kernel before it dumps anything.
        causes, ignored = [], []
    refusal = _finding(Code.INCOMPLETE_RUN, kernel.refusal, kernel.label, _MEND_AND_REPEAT)
    text = Plural("{n:,} kernel that did not compile", "{n:,} kernels that did not compile", 1)
    return Findings(
        [*causes, refusal], Checked(kernel.label, "", 0, 0, (LeftOut("refused-kernels", 1, text), *ignored))
    )


def identity(finding: Finding) -> object:
    """Equal for the same finding in two signatures of one kernel."""
    return finding.code, str(finding.message), finding.source or finding.place


def _finding(code: Code, problem: Problem, name: str, fix: Message) -> Finding:
    return Finding(code, problem.message, problem.hint or fix, Place(name), source=problem.at)


def _with_all_calls(stated: Iterable[Stated]) -> Iterator[Stated]:
    """A helper's comment, or an assumption, is stated for several kernels."""
    counts: dict[tuple[str, SourceLine | None], list[tuple[int, ...]]] = {}
    for each in stated:
        counts.setdefault((each.text, each.source), []).append(each[2:])
    return (Stated(*key, *map(sum, zip(*alike, strict=True))) for key, alike in counts.items())


def _merged(left_out: Iterable[LeftOut]) -> Iterator[LeftOut]:
    by_kind: dict[tuple[str, str], list[LeftOut]] = {}
    for each in left_out:
        by_kind.setdefault((each.kind, each.text.template), []).append(each)
    for (kind, _template), alike in by_kind.items():
        number, text = sum(each.number for each in alike), copy(alike[0].text)
        if isinstance(text, Plural):
            text.count, text.arguments = number, {**text.arguments, "n": number}
        yield LeftOut(kind, number, text)
