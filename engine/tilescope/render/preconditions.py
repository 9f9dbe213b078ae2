"""What a kernel expects of its caller, as one list: first what its author states, then what the check inferred."""

from collections.abc import Mapping

from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Findings, Stated
from tilescope.diagnostics import Plural, phrases
from tilescope.language import _
from tilescope.render.text import printable, text_width

_ALIGNED_WIDTH = 60


def inferred(findings: Findings) -> list[Finding]:
    return [finding for finding in findings if finding.code is Code.NEEDS]


def others(findings: Findings) -> list[Finding]:
    """The findings that are not lines of the list."""
    return [finding for finding in findings if finding.code is not Code.NEEDS]


def calls_text(stated: Stated) -> str:
    """Empty where no call was recorded."""
    counts = (
        Plural("broken by {n:,} recorded call", "broken by {n:,} recorded calls", stated.calls_broken),
        Plural("met by {n:,} recorded call", "met by {n:,} recorded calls", stated.calls_met),
        Plural("not checked on {n:,} recorded call", "not checked on {n:,} recorded calls", stated.calls_unchecked),
    )
    return phrases(*(text for text in counts if text.count))


def origin_text(stated: Stated) -> str:
    return _("stated at {line}").format(line=stated.source) if stated.source else _("assumed")


def inferred_text(finding: Finding) -> str:
    return _("inferred from {line}").format(line=finding.source) if finding.source else _("inferred")


def _lines(findings: Findings) -> list[str]:
    rows = [(f"requires {each.text}", phrases(origin_text(each), calls_text(each))) for each in findings.stated]
    rows += [(str(each.message), inferred_text(each)) for each in inferred(findings)]
    rows = [(printable(text), printable(note)) for text, note in rows]
    width = max((text_width(text) for text, _note in rows if text_width(text) <= _ALIGNED_WIDTH), default=0)
    return [f"  {text}{' ' * (width - text_width(text))}  ({note})" for text, note in rows]


def as_text(findings: Findings, by_kernel: Mapping[str, Findings] = {}) -> str:
    """Empty where there is none. Of several kernels each has its own list, and equal lists are printed once."""
    lists: dict[str, list[str]] = {}
    for name, found in by_kernel.items() if len(by_kernel) > 1 else [("", findings)]:
        if lines := _lines(found):
            lists.setdefault("\n".join(lines), []).append(name)
    titles = {text: f" of {printable(', '.join(names))}" if any(names) else "" for text, names in lists.items()}
    return "\n\n".join(f"preconditions{title}:\n{text}" for text, title in titles.items())


def as_json(stated: Stated) -> dict[str, object]:
    return {
        "text": stated.text,
        "source": stated.source and {"file": stated.source.file, "line": stated.source.line},
        "calls": {"met": stated.calls_met, "broken": stated.calls_broken, "unchecked": stated.calls_unchecked},
    }
