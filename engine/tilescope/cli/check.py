"""`tilescope check`"""

import linecache
from argparse import Namespace
from functools import partial
from pathlib import Path

from tilescope.caching import sharing_work
from tilescope.checks.findings import Code
from tilescope.checks.ignores import apply_ignores
from tilescope.checks.verdict import Findings, Verdict
from tilescope.cli.annotating import write_annotations
from tilescope.cli.baselines import only_new, open_baseline, write_baseline
from tilescope.cli.bug_reports import save_bug_report
from tilescope.cli.explain import codes_named, explanation
from tilescope.cli.forking import can_fork, forked
from tilescope.cli.output import BAD_INPUT, write_json, write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import open_run, source_of
from tilescope.cli.settings import apply_settings, naming_the_setting
from tilescope.diagnostics import Severity
from tilescope.formats.io.kernel_source import lines_near, places_to_look
from tilescope.formats.runs import enclosing_run
from tilescope.graph.model import SourceLine, Version
from tilescope.graph.run import Run
from tilescope.mends.offering import with_mends
from tilescope.miscompiles.checking import check_with_passes, when_asked
from tilescope.render import findings as rendering
from tilescope.render import preconditions, verdicts
from tilescope.render.text import aligned

JSON_VERSION = 1
_STRICT_STATUSES = {Verdict.PASSED: 0, Verdict.FAILED: 1, Verdict.UNDECIDED: 3}
_MAX_SOURCE_BYTES = 2**24


def run_check(options: Namespace) -> int:
    if options.explain is not None:
        codes = sorted(codes_named([options.explain], "--explain") or Code)
        write_text("\n\n".join(map(explanation, codes)))
        return 0
    apply_settings(options)
    selected, ignored = codes_named(options.select, "--select") or set(Code), codes_named(options.ignore, "--ignore")
    version = Version(options.pypto_version) if options.pypto_version else None
    source, by_kernel = source_of(options.path, options), dict[str, Findings]()
    checked: list[tuple[Run, Findings]] = []
    with naming_the_setting(options, "baseline"):
        baseline = open_baseline(options)
    # A fork would share the command's place in an open archive.
    start = forked if can_fork() and (source or options.path.is_dir()) else when_asked
    with progress("Checking") as report:
        checker = partial(check_with_passes, assume=options.assume, chip=options.chip, version=version, progress=report)

        @sharing_work()
        def check(run: Run) -> Findings:
            chosen = run.choose(options.pass_name, options.function)
            with naming_the_setting(options, "assume", about="assumption"):
                findings = checker(chosen, tensor_only=options.tensor_only, effort=options.effort, start=start)
            checked.append((chosen, findings))
            shown = apply_ignores(findings, chosen).only(selected - ignored)
            return with_mends(shown, findings, chosen, partial(checker, tensor_only=True))

        if source:
            from tilescope.cli.sources import check_source

            by_kernel, findings = check_source(source, options, check)
        else:
            findings = check(open_run(options))
    if options.bug_report:
        save_bug_report(options.bug_report, findings, checked)
    read_lines = partial(lines_near, enclosing_run(options.path) or options.path, None)
    if options.write_baseline:
        baseline = write_baseline(options.write_baseline, baseline, findings, read_lines)
    findings = only_new(findings, baseline, read_lines)
    by_kernel = {name: only_new(found, baseline, read_lines) for name, found in by_kernel.items()}
    if options.format in ("sarif", "github"):
        write_annotations(findings, options.format, source.file if source else options.path, read_lines)
    elif options.format == "json":
        kernels = [{"name": name, **verdicts.as_json(found)} for name, found in by_kernel.items()]
        write_json({"version": JSON_VERSION, **verdicts.as_json(findings), **({"kernels": kernels} if source else {})})
    else:
        texts = [
            rendering.as_text(finding, lambda line: _source_line(line, options.path))
            for finding in preconditions.others(findings)
        ]
        texts += filter(None, [preconditions.as_text(findings, by_kernel)])
        if len(by_kernel) > 1:
            texts.append(aligned(("kernel", "verdict"), [(name, found.verdict) for name, found in by_kernel.items()]))
        write_text("\n\n".join([*texts, f"{rendering.summary(findings)}\n{verdicts.as_line(findings)}"]))
    return exit_status(findings, is_strict=source is not None if options.strict is None else options.strict)


def exit_status(findings: Findings, *, is_strict: bool) -> int:
    if any(finding.code is Code.BAD_INPUT for finding in findings):
        return BAD_INPUT
    if is_strict:
        return _STRICT_STATUSES[findings.verdict]
    return int(any(finding.severity is Severity.ERROR for finding in findings))


def _source_line(source: SourceLine, checked: Path) -> str | None:
    """From the path in the dump or, for a run from another machine, a file of that name beside it."""
    for path in places_to_look(source.file, enclosing_run(checked) or checked):
        try:
            if path.suffix == ".py" and path.is_file() and path.stat().st_size < _MAX_SOURCE_BYTES:
                return linecache.getline(str(path), source.line)
        except (OSError, ValueError):
            continue
    return None
