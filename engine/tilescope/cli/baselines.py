"""`tilescope check --baseline` and `--write-baseline`."""

from argparse import Namespace
from pathlib import Path

from tilescope.checks.baseline import Fingerprints
from tilescope.checks.findings import Code
from tilescope.checks.ignores import ReadLines
from tilescope.checks.verdict import Findings
from tilescope.cli.output import say
from tilescope.cli.saving import save
from tilescope.diagnostics import InputError, Message
from tilescope.formats.baseline import Entry, baseline_bytes, read_baseline


def open_baseline(options: Namespace) -> list[Entry]:
    """Before the check, so that a wrong file is refused at once. Only a baseline is ever written over."""
    target: Path | None = options.write_baseline
    if target is None:
        return read_baseline(options.baseline) if options.baseline else []
    try:
        return read_baseline(target) if target.is_file() and target.stat().st_size else []
    except InputError as error:
        hint = Message("It was not written over. Remove it, or give --write-baseline another file.")
        raise InputError(error.diagnostic.place, error.diagnostic.message, hint) from None


def write_baseline(path: Path, earlier: list[Entry], findings: Findings, read_lines: ReadLines) -> list[Entry]:
    if any(finding.code is Code.BAD_INPUT for finding in findings):
        say(f"note: {path} was not written, because the input has errors")
        return earlier
    entries = Fingerprints(findings, read_lines).updated(earlier)
    save(path, baseline_bytes(entries))
    say(f"note: {path} now has {len(entries):,} finding{'s' * (len(entries) != 1)}")
    return entries


def only_new(findings: Findings, baseline: list[Entry], read_lines: ReadLines) -> Findings:
    return Fingerprints(findings, read_lines).only_new(baseline) if baseline else findings
