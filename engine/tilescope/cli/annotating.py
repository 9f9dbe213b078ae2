"""`tilescope check --format sarif` and `--format github`."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath

from tilescope.checks.baseline import Fingerprints
from tilescope.checks.ignores import ReadLines
from tilescope.checks.verdict import Findings
from tilescope.cli.output import write_bytes, write_json
from tilescope.diagnostics import InputError
from tilescope.formats.io.kernel_source import find_source, places_to_look
from tilescope.formats.runs import enclosing_run
from tilescope.graph.model import SourceLine
from tilescope.render.annotations import as_github, as_sarif


def write_annotations(findings: Findings, format_name: str, checked: Path, read_lines: ReadLines) -> None:
    """A service shows a finding beside its line only if the path is relative to the checkout."""
    checkout = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()

    def in_checkout(path: Path) -> Path:
        real = path.resolve()
        return real.relative_to(checkout) if real.is_relative_to(checkout) else real

    @cache
    def source_file(recorded: str) -> PurePath:
        with suppress(InputError):
            if found := find_source(places_to_look(recorded, enclosing_run(checked) or checked), Path):
                return in_checkout(found[0])
        return PureWindowsPath(recorded) if "\\" in recorded else PurePath(recorded)

    def locate(source: SourceLine | None) -> tuple[PurePath, int | None]:
        if source and source.file:
            return source_file(source.file), source.line if source.line > 0 else None
        return in_checkout(checked), None

    if format_name == "sarif":
        write_json(as_sarif(findings, locate, Fingerprints(findings, read_lines), checkout))
    else:
        write_bytes(as_github(findings, locate).encode(errors="backslashreplace"))
