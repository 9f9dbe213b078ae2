"""Findings as text, as JSON, and their pictures."""

from collections import Counter
from collections.abc import Callable, Sequence
from html import escape
from itertools import pairwise

from tilescope.checks.findings import Code, Finding, Mend
from tilescope.diagnostics import Severity, clauses, phrases
from tilescope.execute.replay.picture import Mark, Picture
from tilescope.graph.model import SourceLine
from tilescope.language import N_, _
from tilescope.miscompiles.finding import Miscompiled
from tilescope.render import miscompiles, wording
from tilescope.render.text import aligned, printable, text_width

_LOOKS = {
    Mark.DATA: (N_("data"), "#8fd6bd"),
    Mark.PADDING: (N_("padding"), "#d5d9e0"),
    Mark.UNWRITTEN: (N_("never written"), "#f59c8f"),
    Mark.LEAKED: (N_("padding as data"), "#f59c8f"),
    Mark.OUTSIDE: (N_("outside"), "#f59c8f"),
    Mark.UNTOUCHED: (N_("untouched"), "#eef0f4"),
    Mark.TWICE: (N_("written twice"), "#f6b26b"),
    Mark.UNREAD: (N_("never read"), "#f6b26b"),
}
_WIDTH, _HEIGHT, _LEFT, _TOP = 300, 120, 64, 18
_TEXT_BANDS = 8


def summary(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = [wording.counted(counts[severity], severity) for severity in Severity]
    is_open = any(finding.code is Code.UNDECIDED for finding in findings)
    return clauses(phrases(*parts), is_open and _("some checks are undecided"))


def location(finding: Finding) -> str:
    place = str(finding.place._replace(file=""))
    return phrases(finding.pass_name, place)


def as_text(finding: Finding, read_line: Callable[[SourceLine], str | None]) -> str:
    source = finding.source
    margin = " " * len(str(source.line)) if source else " "
    lines = [f"{finding.severity}[{finding.code}]: {finding.message}"]
    where = source and (f"{source.file}:{source.line}" if source.file else f"line {source.line}")
    lines.append(f"{margin}--> {where or finding.place.file}")
    if source and (code := read_line(source)):
        code = code.expandtabs(4).rstrip()
        underline = " " * (len(code) - len(code.lstrip())) + "^" * len(code.strip())
        lines += [f"{margin} |", f"{source.line} | {code}", f"{margin} | {underline}"]
    details: dict[str, object] = {
        "in": location(finding) if finding.severity is not Severity.NOTE or not source else "",
        "line": "" if finding.is_own_line or not source else "the operation has none, so this is the nearest one's",
        **related_lines(finding),
        "counterexample": wording.values_text(finding.witness, finding.names),
        **(miscompiles.details(finding) if isinstance(finding, Miscompiled) else {}),
        "fix": finding.fix if finding.code is not Code.NEEDS else "",
    }
    for name, detail in details.items():
        first, *more = detail if isinstance(detail, list) else [detail]
        lines += [f"{margin} = {name}: {first}", *(f"{margin}     {line}" for line in more)] if first else []
    text = [printable(line) for line in lines]
    if finding.mend:
        text += [f"{margin} = patch: {mend_title(finding.mend)}"]
        text += [f"{margin}     {printable(line.expandtabs(4))}" for line in mend_diff(finding.mend)]
    if finding.picture:
        text += [f"{margin} = replay of {printable(picture_title(finding.picture))}:"]
        text += [f"{margin}     {line}" for line in _picture_text(finding.picture).splitlines()]
    return "\n".join(text)


def related_lines(finding: Finding) -> dict[str, str]:
    """By a label that is still to be translated."""
    return {N_("goes wrong at"): str(finding.seen_at or ""), N_("called from"): ", ".join(map(str, finding.callers))}


def mend_title(mend: Mend) -> str:
    if mend.is_whole:
        return _("With this change, the kernel's tensor graphs pass the check.")
    return _("With this change, the finding is gone, and the check finds nothing new.")


def mend_diff(mend: Mend) -> list[str]:
    """Without the indentation that all its lines share."""
    indent = min(len(change.before) - len(change.before.lstrip()) for change in mend.changes)
    lines = ((f"@@ {at} @@", f"-{before[indent:]}", f"+{after[indent:]}") for at, before, after in mend.changes)
    return [line for three in lines for line in three]


def _line_json(line: SourceLine) -> dict[str, object]:
    return {"file": line.file, "line": line.line}


def _mend_json(mend: Mend) -> dict[str, object]:
    changes = [{**_line_json(at), "before": before, "after": after} for at, before, after in mend.changes]
    return {"changes": changes, "passes": mend.is_whole}


def as_json(finding: Finding) -> dict[str, object]:
    place, source = finding.place, finding.source
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": str(finding.message),
        "pass": finding.pass_name or None,
        "source": source and {"file": source.file, "line": source.line, "own": finding.is_own_line},
        "seen_at": finding.seen_at and _line_json(finding.seen_at),
        "callers": list(map(_line_json, finding.callers)),
        "witness": dict(finding.witness),
        "fix": str(finding.fix),
        "mend": finding.mend and _mend_json(finding.mend),
        "file": place.file,
        "function": place.function or None,
        "operation": place.operation,
        "opcode": place.opcode or None,
        "tensor": place.tensor,
        "picture": finding.picture and _picture_json(finding.picture),
        **({"miscompile": miscompiles.as_json(finding)} if isinstance(finding, Miscompiled) else {}),
    }


def _picture_json(picture: Picture) -> dict[str, object]:
    marks = [[_LOOKS[mark][0] for mark in row] for row in picture.marks]
    return {
        "title": str(picture.title), "axes": picture.axes, "rows": picture.rows, "columns": picture.columns,
        "marks": marks,
    }  # fmt: skip


def picture_title(picture: Picture) -> str:
    return _("{title} ({axes})").format(title=picture.title, axes=wording.directions_text(*picture.axes))


def _bands(edges: Sequence[int]) -> list[str]:
    return [str(start) if end == start + 1 else f"{start}…{end - 1}" for start, end in pairwise(edges)]


def _picture_text(picture: Picture) -> str:
    rows = zip(_bands(picture.rows)[:_TEXT_BANDS], picture.marks, strict=False)
    cells = [[band, *(_LOOKS[mark][0] for mark in row[:_TEXT_BANDS])] for band, row in rows]
    return aligned(["", *_bands(picture.columns)[:_TEXT_BANDS]], cells)


def _spans(edges: Sequence[int], length: int) -> list[tuple[float, float]]:
    """To scale, but with room for a label in even the thinnest band."""
    sizes = [max((end - start) / (edges[-1] - edges[0]), 0.25) for start, end in pairwise(edges)]
    return [(length * sum(sizes[:k]) / sum(sizes), length * size / sum(sizes)) for k, size in enumerate(sizes)]


def picture_svg(picture: Picture) -> str:
    def label(x: float, y: float, text: str, anchor: str = "middle", colour: str = "#1b2230") -> str:
        return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'

    height = max(_HEIGHT, 20 * len(picture.marks))
    rows, columns = _spans(picture.rows, height), _spans(picture.columns, _WIDTH)
    parts = [
        label(_LEFT + x + w / 2, 7, band, colour="#7d8696")
        for (x, w), band in zip(columns, _bands(picture.columns), strict=True)
    ]
    for (y, h), band, marks in zip(rows, _bands(picture.rows), picture.marks, strict=True):
        parts.append(label(_LEFT - 6, _TOP + y + h / 2, band, "end", "#7d8696"))
        for (x, w), mark in zip(columns, marks, strict=True):
            text, colour = _(_LOOKS[mark][0]), _LOOKS[mark][1]
            frame = f'x="{_LEFT + x:.0f}" y="{_TOP + y:.0f}" width="{w:.0f}" height="{h:.0f}"'
            parts.append(f'<rect {frame} fill="{colour}" stroke="#7d8696"><title>{text}</title></rect>')
            parts.append(label(_LEFT + x + w / 2, _TOP + y + h / 2, text if text_width(text) * 6 < w else text[:1]))
    size = f'width="{_LEFT + _WIDTH + 2}" height="{_TOP + height + 2}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">{"".join(parts)}</svg>'
    )
