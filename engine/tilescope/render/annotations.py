"""Findings for a CI service: SARIF 2.1.0, and the workflow commands of GitHub Actions."""

from collections import Counter
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path, PurePath
from typing import TypeAlias
from urllib.parse import quote

import msgspec

from tilescope.checks.baseline import Fingerprints
from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Findings, Verdict
from tilescope.diagnostics import Severity
from tilescope.render import findings as rendering
from tilescope.render import preconditions, verdicts, wording
from tilescope.render.text import printable

Locate: TypeAlias = Callable[[Finding], tuple[PurePath, int | None]]
"""Gives a finding's file, relative to the checkout where it lies in it, and its line."""

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"
_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def _text(finding: Finding) -> str:
    details = {
        "line": "" if finding.is_own_line or not finding.source else "the nearest operation's",
        "witness": wording.values_text(finding.witness, {}),
        "fix": finding.fix,
    }
    lines = [str(finding.message), *(f"{name}: {text}" for name, text in details.items() if text)]
    return "\n".join(map(printable, lines))


def as_github(findings: Findings, locate: Locate) -> str:
    """One command for each finding, the preconditions and the verdict. No text stands outside a command."""
    commands = []
    for finding in preconditions.others(findings):
        file, line = locate(finding)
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
                "locations": [{"physicalLocation": _location(*locate(finding))}],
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
