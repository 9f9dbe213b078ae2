"""`# tilescope: ignore[CODE]` hides the findings of that code on its statement."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple, TypeAlias

from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Findings
from tilescope.diagnostics import Message, Place, Plural, Severity
from tilescope.formats.io.statements import Statement, statements_by_line
from tilescope.graph.model import SourceLine
from tilescope.graph.run import Run
from tilescope.symbolic.parsing import half_width

ReadLines: TypeAlias = Callable[[str], Sequence[str] | None]
"""Gives the lines of a source file that a graph names, or None where it is not at hand."""
IGNORED = "ignored-findings"

_COMMENT = re.compile(r"#\s*tilescope\s*:\s*ignore\b\s*(?:[\[【]([^\]】#]*)[\]】])?", re.IGNORECASE)
_NEED_A_RECORD = (Code.UNUSED_PARAMETER, Code.DROPPED_VALID_SHAPE)
_NEED_LATER_PASSES = (Code.MISCOMPILED, Code.REPAIRED)
_NAME_A_CODE = Message("Name the code in brackets, as in `# tilescope: ignore[unused-result]`.")
_REMOVE = Message("Remove it, or move it to the line of the finding.")


class _Ignore(NamedTuple):
    at: SourceLine
    name: str
    """One of the comment's codes, or empty if it has none."""
    statement: Statement


def apply_ignores(findings: Findings, run: Run, read_lines: ReadLines | None = None) -> Findings:
    """The findings that no comment hides, and a warning for each comment that is wrong or unused."""
    lines = findings.lines | {line for finding in findings for line, _ in _places(finding) if line}
    ignores = [
        ignore
        for file in sorted({line.file for line in lines})
        for ignore in _ignores_in(file, (read_lines or run.source_lines)(file) or (), lines)
    ]
    if not ignores:
        return findings
    covering = {(SourceLine(each.at.file, line), each.name) for each in ignores for line in each.statement.lines}
    hidden = [f for f in findings if not covering.isdisjoint(_places(f)) and not f.code.check.leaves_undecided]
    used = {place for finding in hidden for place in _places(finding)}
    # A check of a part of the kernel, or one that gave up, may have missed the finding that a comment is for.
    is_whole = not (run.chosen_pass or run.chosen_function or any(f.code.check.leaves_undecided for f in findings))
    warnings, needed = [], set[tuple[SourceLine | None, Message]]()
    for ignore in ignores:
        if any((SourceLine(ignore.at.file, line), ignore.name) in used for line in ignore.statement.lines):
            needed.add((ignore.at, _unused(ignore.name)))
        elif (ignore.at, Code.UNUSED_IGNORE) not in covering:
            is_checked = is_whole and (ignore.name not in _NEED_A_RECORD or run.read_record is not None)
            is_checked &= ignore.name not in _NEED_LATER_PASSES or findings.checked.compared is not None
            if problem := _mistake(ignore.name) or (is_checked and (_unused(ignore.name), _REMOVE)):
                warnings.append(Finding(Code.UNUSED_IGNORE, *problem, Place(run.name), source=ignore.at))
    text = Plural("{n:,} finding that a comment hides", "{n:,} findings that comments hide", len(hidden))
    rest = findings.without(hidden, IGNORED, text)
    result = rest.with_findings(sorted([*rest, *warnings], key=lambda found: list(Severity).index(found.severity)))
    result.needed_ignores = frozenset(needed)
    return result


def _places(finding: Finding) -> list[tuple[SourceLine | None, str]]:
    """A comment can stand on the line to change, on the one that goes wrong, or on one that calls the helper."""
    return [(line, finding.code) for line in (finding.source, finding.seen_at, *finding.callers)]


def sharing_ignores(by_kernel: Mapping[str, Findings]) -> dict[str, Findings]:
    """A comment in a helper is not unused if one of the kernels that call the helper needs it."""
    needed = {ignore for findings in by_kernel.values() for ignore in findings.needed_ignores}
    return {
        name: findings.with_findings(found for found in findings if (found.source, found.message) not in needed)
        for name, findings in by_kernel.items()
    }


def _ignores_in(file: str, text: Sequence[str], checked: frozenset[SourceLine]) -> Iterator[_Ignore]:
    """Those in the functions that were checked, and outside any function. The rest belong to other kernels."""
    if not any("tilescope" in line.casefold() for line in text):
        return
    by_line = statements_by_line(text)
    functions = {"", *(by_line[at.line].function for at in checked if at.file == file and at.line in by_line)}
    for first, statement in by_line.items():
        if first == statement.lines[0] and statement.function in functions:
            for line, comment in statement.comments:
                for found in _COMMENT.finditer(half_width(comment)):
                    names = re.findall(r"[^\s,、]+", (found[1] or "").lower().replace("_", "-")) or [""]
                    yield from (_Ignore(SourceLine(file, line), name, statement) for name in dict.fromkeys(names))


def _unused(name: str) -> Message:
    return Message("the comment ignores {code}, and this line has no such finding", code=name)


def _mistake(name: str) -> tuple[Message, Message] | None:
    if not name:
        return Message("the comment names no code, so it hides nothing"), _NAME_A_CODE
    if name not in list(Code):
        close = get_close_matches(name, list(Code), 1)
        fix = Message("Did you mean {code}?", code=close[0]) if close else _NAME_A_CODE
        return Message("there is no code {name}", name=name), fix
    if Code(name).check.leaves_undecided:
        cause = Message("{code} says that something was not checked, so it cannot be ignored", code=name)
        return cause, Message("Remove the comment.")
    return None
