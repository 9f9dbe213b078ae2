"""`tilescope check`"""

import linecache
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from tilescope.checks.checker import check_run
from tilescope.checks.findings import Code
from tilescope.cli.output import BAD_INPUT, write_json, write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import open_run
from tilescope.diagnostics import InputError, Message, Place, Severity
from tilescope.graph.model import SourceLine, Version
from tilescope.render import findings as rendering

JSON_VERSION = 1
_MAX_SOURCE_BYTES = 2**24


def run_check(options: Namespace) -> int:
    selected, ignored = _codes(options.select, "--select") or set(Code), _codes(options.ignore, "--ignore")
    version = Version(options.pypto_version) if options.pypto_version else None
    with progress("Checking") as report:
        everything = check_run(open_run(options), options.assume, options.chip, version, report)
    findings = [finding for finding in everything if finding.code in selected - ignored]
    if options.format == "json":
        write_json({"version": JSON_VERSION, "findings": list(map(rendering.as_json, findings))})
    else:
        texts = [rendering.as_text(finding, lambda line: _source_line(line, options.path)) for finding in findings]
        write_text("\n\n".join([*texts, rendering.summary(findings)]))
    if any(finding.code is Code.BAD_INPUT for finding in findings):
        return BAD_INPUT
    return int(any(finding.severity is Severity.ERROR for finding in findings))


def _codes(texts: Sequence[str], option: str) -> set[Code]:
    names = [name.strip().lower().replace("_", "-") for text in texts for name in text.split(",") if name.strip()]
    for name in names:
        if name not in list(Code):
            hint = Message("The codes are: {codes}", codes=", ".join(Code))
            raise InputError(Place(within=option), Message("there is no code {name}", name=name), hint)
    return set(map(Code, names))


def _source_line(source: SourceLine, checked: Path) -> str | None:
    """From the path in the dump or, for a run from another machine, a file of that name beside it."""
    name = str(source).rpartition(":")[0]
    for path in (Path(source.file), checked / name, checked.parent / name):
        try:
            if path.suffix == ".py" and path.is_file() and path.stat().st_size < _MAX_SOURCE_BYTES:
                return linecache.getline(str(path), source.line)
        except (OSError, ValueError):
            continue
    return None
