"""Tells the findings that a baseline has from the new ones, wherever their lines have moved."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from tilescope.checks.findings import Finding
from tilescope.checks.ignores import ReadLines
from tilescope.checks.verdict import Findings
from tilescope.diagnostics import Message, Plural
from tilescope.formats.baseline import Entry
from tilescope.formats.io.kernel_source import file_name
from tilescope.formats.io.statements import statements_by_line
from tilescope.graph.model import SourceLine


class Fingerprints:
    """Describes the findings of one check as a baseline does."""

    def __init__(self, findings: Findings, read_lines: ReadLines) -> None:
        self._findings = findings
        self._statements = cache(lambda file: statements_by_line(read_lines(file) or ()))
        files = {file_name(line.file) for line in findings.lines} - {""}
        self._main_file = min(files, default=file_name(findings.checked.run))

    def _place(self, line: SourceLine | None) -> tuple[str, str, str]:
        """The file, the function and the statement."""
        if line is None or not line.file:
            return self._main_file, "", ""
        found = self._statements(line.file).get(line.line)
        return (file_name(line.file), found.function, found.text) if found else (file_name(line.file), "", "")

    def entry(self, finding: Finding) -> Entry:
        return Entry(*self._place(finding.source), str(finding.code), str(_without_line_numbers(finding.message)))

    def updated(self, baseline: Iterable[Entry]) -> list[Entry]:
        """These findings, and the baseline's entries for the kernels that were not checked."""
        lines = [None, *self._findings.lines, *(finding.source for finding in self._findings)]
        checked = {self._place(line)[:2] for line in lines}
        others = [entry for entry in baseline if (entry.file, entry.function) not in checked]
        return [*others, *(self.entry(found) for found in self._findings if not found.code.check.leaves_undecided)]

    def only_new(self, baseline: Sequence[Entry]) -> Findings:
        """Each entry hides at most one finding, so a second copy of a fault is new."""
        unused = defaultdict[tuple[str, str], list[Entry]](list)
        for entry in baseline:
            unused[entry.file, entry.code].append(entry)
        new = {k: self.entry(finding) for k, finding in enumerate(self._findings)}
        for is_alike in _FROM_CLOSEST:
            for k, entry in list(new.items()):
                candidates = unused[entry.file, entry.code]
                if match := next((old for old in candidates if is_alike(old, entry)), None):
                    candidates.remove(match)
                    del new[k]
        known = [finding for k, finding in enumerate(self._findings) if k not in new]
        text = Plural("{n:,} finding that is in the baseline", "{n:,} findings that are in the baseline", len(known))
        return self._findings.without(known, "baseline-findings", text)


def _is_same_statement(old: Entry, new: Entry) -> bool:
    """The message can differ, since it has sizes in it, and a later release can word it otherwise."""
    return bool(old.statement) and old.function == new.function and _bare(old.statement) == _bare(new.statement)


def _bare(statement: str) -> str:
    """Without what a formatter changes."""
    return "".join(statement.split()).replace("'", '"').replace(",)", ")").replace(",]", "]")


_FROM_CLOSEST: tuple[Callable[[Entry, Entry], bool], ...] = (
    lambda old, new: old.message == new.message and _is_same_statement(old, new),
    _is_same_statement,
    lambda old, new: old.message == new.message and not (old.statement and new.statement),
)


def _without_line_numbers(part: object) -> object:
    if isinstance(part, SourceLine):
        return file_name(part.file)
    if not isinstance(part, Message):
        return part
    template = part.plural if isinstance(part, Plural) and part.count != 1 else part.template
    return template.format_map({name: _without_line_numbers(value) for name, value in part.arguments.items()})
