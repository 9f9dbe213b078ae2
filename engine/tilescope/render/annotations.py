"""Findings for a CI service: SARIF 2.1.0, and the workflow commands of GitHub Actions."""

from collections import Counter
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path, PurePath
from typing import TypeAlias
from urllib.parse import quote

import msgspec

from tilescope.checks.baseline import Fingerprints
from tilescope.checks.findings import Code, Finding, Mend
from tilescope.checks.verdict import Findings, Verdict
from tilescope.diagnostics import Severity
from tilescope.graph.model import SourceLine
from tilescope.render import findings as rendering
from tilescope.render import preconditions, verdicts, wording
from tilescope.render.text import printable

Locate: TypeAlias = Callable[[SourceLine | None], tuple[PurePath, int | None]]
"""Gives a line's file, relative to the checkout where it lies in it, and its number. With none, the checked file."""

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"
_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def _text(finding: Finding) -> str:
    details = {
        "line": "" if finding.is_own_line or not finding.source else "the nearest operation's",
        **rendering.related_lines(finding),
        "counterexample": wording.values_text(finding.witness, finding.names),
        "fix": finding.fix,
        "patch": finding.mend and rendering.mend_title(finding.mend),
    }
    lines = [str(finding.message), *(f"{name}: {text}" for name, text in details.items() if text)]
    lines += rendering.mend_diff(finding.mend) if finding.mend else ()
    return "\n".join(map(printable, lines))


def as_github(findings: Findings, locate: Locate) -> str:
    """One command for each finding, the preconditions and the verdict. No text stands outside a command."""
    commands = []
    for finding in preconditions.others(findings):
        file, line = locate(finding.source)
        where = {"file": printable(file.as_posix()), "line": line, "title": f"Tilescope {finding.code}"}
        commands.append(_command(_COMMANDS[finding.severity], where, _text(finding)))
    if listed := preconditions.as_text(findings):
        commands.append(_command("notice", {"title": "Tilescope preconditions"}, listed))
    level = "warning" if findings.verdict is Verdict.UNDECIDED else "notice"
    verdict = f"{rendering.summary(findings)}\n{verdicts.as_line(findings)}"
    return "".join([*commands, _command(level, {"title": "Tilescope verdict"}, verdict)])


def _command(name: str, properties: Mapping[str, object], message: str) -> str:
    escapes = str.maketrans(_IN_PROPERTY)
    given = ",".join(f"{key}={str(value).translate(escapes)}" for key, value in properties.items() if value)
    return f"::{name} {given}::{message.translate(str.maketrans(_IN_MESSAGE))}\n"


def as_sarif(findings: Findings, locate: Locate, fingerprints: Fingerprints, checkout: Path) -> dict[str, object]:
    from importlib.metadata import version  # It is slow to import.

    codes, seen = sorted({finding.code for finding in findings}), Counter[str]()
    results = []
    for finding in findings:
        entry = fingerprints.entry(finding)
        identity = entry.file, entry.function, entry.code, entry.statement or entry.message
        seen[digest := sha256(msgspec.json.encode(identity)).hexdigest()[:32]] += 1
        results.append(
            {
                "ruleId": finding.code,
                "ruleIndex": codes.index(finding.code),
                "level": finding.severity,
                "message": _message(_text(finding)),
                "locations": [{"physicalLocation": _location(*locate(finding.source))}],
                **_related(finding, locate),
                **({"fixes": [_fix(finding.mend, locate)]} if finding.mend else {}),
                "partialFingerprints": {"tilescope/v1": f"{digest}:{seen[digest]}"},
                "properties": {"witness": dict(finding.witness)},
            }
        )
    whole = verdicts.as_json(findings)
    run = {
        "tool": {"driver": {"name": "Tilescope", "version": version("tilescope"), "rules": list(map(_rule, codes))}},
        "invocations": [{"executionSuccessful": Code.BAD_INPUT not in codes}],
        "originalUriBaseIds": {_ROOT: {"uri": checkout.as_uri().removesuffix("/") + "/"}},
        "results": results,
        "properties": {key: whole[key] for key in ("verdict", "checked", "stated")},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _related(finding: Finding, locate: Locate) -> dict[str, object]:
    lines = [("It goes wrong here.", finding.seen_at)] if finding.seen_at else []
    lines += [("The helper is called here.", line) for line in finding.callers]
    related = [
        {"id": number, "physicalLocation": _location(*locate(line)), "message": _message(text)}
        for number, (text, line) in enumerate(lines, 1)
    ]
    return {"relatedLocations": related} if related else {}


def _fix(mend: Mend, locate: Locate) -> dict[str, object]:
    """A region of one line and no columns is that line's text, without its line break."""
    by_file: dict[PurePath, list[object]] = {}
    for change in mend.changes:
        replacement = {"deletedRegion": {"startLine": change.at.line}, "insertedContent": {"text": change.after}}
        by_file.setdefault(locate(change.at)[0], []).append(replacement)
    changes = [{**_location(file, None), "replacements": replacements} for file, replacements in by_file.items()]
    return {"description": _message(rendering.mend_title(mend)), "artifactChanges": changes}


def _message(text: str) -> dict[str, str]:
    """Single braces would be placeholders."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _rule(code: Code) -> dict[str, object]:
    explanation = str(code.check.explanation)
    return {
        "id": code,
        "shortDescription": _message(explanation.partition(". ")[0].removesuffix(".") + "."),
        "fullDescription": _message(explanation),
        "help": _message(f"{explanation}\n\nFor an example, run: tilescope check --explain {code}"),
        "defaultConfiguration": {"level": code.severity},
    }


def _location(file: PurePath, line: int | None) -> dict[str, object]:
    if file.is_absolute():
        artifact = {"uri": file.as_uri()}
    else:
        artifact = {"uri": quote(file.as_posix(), errors="surrogateescape"), "uriBaseId": _ROOT}
    return {"artifactLocation": artifact, **({"region": {"startLine": line}} if line else {})}
